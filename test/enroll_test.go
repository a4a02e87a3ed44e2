package test

import (
	"os"
	"testing"

	. "github.com/mcpgate/mcpgate/test/harness"
)

// publishing returns a project whose server s has a table that says all about its launch.
func publishing(t *testing.T) (*Project, *Server) {
	t.Helper()
	team := project(t)
	s := team.Server("s", "a", "b")
	s.Table["launch"] = []string{"mock", s.ScriptFile()}
	s.Allow("a")
	team.Run(0, "bundle", "keygen", "team", "--alg", "ES256")
	return team, s
}

func publish(team *Project, serial int64) {
	team.Write("bundle.tar.gz", string(team.Sign("policy", Release{Key: "team", Serial: serial}).Archive()))
}

func enroll(laptop, team *Project, code int, flags ...string) Output {
	laptop.T.Helper()
	return laptop.Run(code, append([]string{"enroll", team.Path("bundle.tar.gz"), "--key", team.Path("team.pub")}, flags...)...)
}

func TestAnEnrolledLaptopRunsTheBundlesServers(t *testing.T) {
	team, s := publishing(t)
	needy := team.Server("needy", "a")
	needy.Table["launch"] = []string{"mock", needy.ScriptFile()}
	needy.Table["env"] = []string{"NEEDY_TOKEN"}
	needy.Allow("a")
	open := team.Server("open", "a").Allow("a")
	publish(team, 1)

	laptop := Empty(t)
	out := enroll(laptop, team, 0, "--yes").String()
	Contains(t, out, "s.a (", "mock "+s.ScriptFile(), "needy is missing NEEDY_TOKEN", "open will not start")
	Lacks(t, out, "s.b")
	s.Untouched()

	laptop.Run(0, "call", "s.a")
	s.Got(1)
	Contains(t, laptop.Run(1, "doctor").String(), "${NEEDY_TOKEN} is not set", "launch has a *")
	laptop.Run(1, "call", "needy.a")
	laptop.Run(1, "call", "open.a")
	needy.Untouched()
	open.Untouched()

	const secret = "q8Zr-41kd-Lm0x-77aa"
	laptop.Write(".env", "NEEDY_TOKEN="+secret)
	laptop.Run(0, "call", "needy.a")
	needy.Got(1)
	Contains(t, laptop.Run(1, "call", "s.a", "--args", JSON(Map{"text": secret})).String(), "secret_in_args")
	s.Got(1)

	laptop.Run(0, "install", ".cursor/mcp.json", "--yes")
	Contains(t, laptop.Read(".cursor/mcp.json"), laptop.Path("mcpgate.yaml"))
	Contains(t, laptop.Run(0, "servers", "list").String(), "needy")
}

func TestReviewCommandsOnAnEnrolledLaptopPointToTheTeam(t *testing.T) {
	team, _ := publishing(t)
	publish(team, 1)
	laptop := Empty(t)
	enroll(laptop, team, 0, "--yes")
	for _, command := range [][]string{{"test"}, {"test", "--refresh-library"}, {"snapshot"}, {"allow", "s.b"}, {"diff"}} {
		out := laptop.Run(2, command...).String()
		Contains(t, out, "the team that publishes it")
		Lacks(t, out, "mcpgate init")
	}
}

func TestEnrollChangesNothingUnlessAllIsWell(t *testing.T) {
	team, _ := publishing(t)
	publish(team, 1)
	laptop := Empty(t)
	Contains(t, enroll(laptop, team, 1, "--yes", "--scope", "other").String(), "signed for the scope")
	enroll(laptop, team, 2) // nobody agreed
	written, err := os.ReadDir(laptop.Dir)
	Must(t, err)
	Equal(t, "files", len(written), 0)

	laptop.Write("mcpgate.yaml", "servers_from: bundle\n")
	Contains(t, laptop.Run(2, "list").String(), "needs policy.keys")
	Contains(t, enroll(laptop, team, 2, "--yes").String(), "--force")
	Equal(t, "settings", laptop.Read("mcpgate.yaml"), "servers_from: bundle\n")
	Contains(t, enroll(laptop, team, 0, "--yes", "--force").String(), "The old settings are at")
	enroll(laptop, team, 0, "--yes")
}

func TestANewBundleReplacesAProcessAndFailsNoCall(t *testing.T) {
	team, s := publishing(t)
	publish(team, 1)
	laptop := Empty(t)
	enroll(laptop, team, 0, "--yes")
	laptop.Replace("mcpgate.yaml", "policy:\n", "policy:\n  poll: 50ms\n")
	client := laptop.Start()
	client.Call("s__a", "{}").OK()

	s.Table["env"] = Map{"EDITION": "second"}
	s.Save()
	publish(team, 2)
	Eventually(t, "a second process has started", func() bool {
		client.Call("s__a", "{}").OK()
		return len(s.Processes()) == 2
	})
	client.Call("s__a", "{}").OK()
}

func TestAcceptRecordsHeadersWithoutTheirSecrets(t *testing.T) {
	p := project(t)
	s := p.ServerOn(LegacyHTTP, "web", "a")
	s.Entry["headers"] = Map{"Authorization": "Bearer q8Zr41kdLm0x77aaPq", "X-Region": "eu", "X-Api-Key": "${WEB_KEY:-z9Yr41kdLm0x77aaPq}"}
	s.Table = nil
	s.Save()
	p.Run(0, "snapshot")
	p.Run(0, "accept", "web")
	table := p.Read("policy/servers/web/data.yaml")
	Contains(t, table, "Bearer ${WEB_", "X-Region: eu", "${WEB_KEY}")
	Lacks(t, table, "41kdLm0x")
	Contains(t, p.Run(0, "accept", "web").String(), "nothing to accept")
}

func TestSnapshotAndDiffNoticeAHeaderThatIsNotTheTables(t *testing.T) {
	p := project(t)
	s := p.ServerOn(LegacyHTTP, "web", "a")
	s.Entry["headers"] = Map{"X-Readonly": "true"}
	s.Table = nil
	s.Save()
	p.Run(0, "snapshot")
	p.Run(0, "accept", "web")
	p.Run(0, "snapshot", "--check")

	p.Replace("mcp.json", `"true"`, `"false"`)
	Contains(t, p.Run(1, "snapshot", "--check").Stdout, "X-Readonly", "mcpgate accept web")
	Contains(t, p.Run(0, "diff").Stdout, "X-Readonly")
	p.Run(0, "accept", "web")
	p.Run(0, "snapshot", "--check")
}

func TestTheFleetGuide(t *testing.T) {
	p := project(t)
	s := p.Server("s", "a")
	s.Table = nil
	s.Entry["env"] = Map{"REGION": "eu", "API_KEY": "${S_API_KEY}", "TOKEN": "q8Zr41kdLm0x77aaPq"}
	s.Save()
	p.Write(".env", "S_API_KEY=z9Yr41kdLm0x77aaPq")
	p.Run(0, "snapshot", "--allow-root")
	p.Run(0, "accept", "s", "--allow-root", "--pin-env")
	Contains(t, p.Read("policy/servers/s/data.yaml"), `REGION: "eu"`, `API_KEY: "${S_API_KEY}"`, `TOKEN: "*"`)
	p.Run(0, "snapshot", "--check")
	p.Run(0, "test", "--update")
	guide := Sections(t, "docs/fleet.md")
	for _, section := range []string{"Publish", "Enroll a laptop"} {
		if p.Transcript(Code(guide[section], "console")) == 0 {
			t.Errorf("%s has no commands", section)
		}
	}

	p.Rules(Code(guide["Data from outside git"], "rego"))
	p.Run(1, "test")
	p.Transcript(Code(guide["Data from outside git"], "console"))
	Contains(t, p.Exec("sh", "-c", "tar xzOf bundle.tar.gz").Stdout, "mallory")
	Contains(t, p.Run(2, "test", "--data", "servers.s.tools=blocked.json").String(), "only from the policy's folder")
	p.Write("empty.json", "")
	Contains(t, p.Run(2, "test", "--data", "lists.blocked=empty.json").String(), "a list or a mapping")
}
