package config_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
)

func expandEntry(t *testing.T, entry string) config.Server {
	t.Helper()
	dir := t.TempDir()
	write(t, dir, ".env", "TOKEN=from-the-host\n")
	list, err := config.LoadServers(write(t, dir, "mcp.json", `{"mcpServers": {"s": `+entry+`}}`))
	if err != nil {
		t.Fatal(err)
	}
	server, err := list.Servers[0].Expand(list.Vars)
	if err != nil {
		t.Fatal(err)
	}
	return server
}

func TestWhoExpandsAnArgument(t *testing.T) {
	for _, c := range []struct{ name, flag, arg, env, want string }{
		{"the entry's own variable", "--header", "Authorization:${AUTH}", `{"AUTH": "Bearer ${TOKEN}"}`, "Authorization:${AUTH}"},
		{"its own, in a script", "-c", "serve ${AUTH} ${TOKEN}", `{"AUTH": "a"}`, "serve ${AUTH} from-the-host"},
		{"its own, which the host has too", "--key", "${TOKEN}", `{"TOKEN": "another"}`, "${TOKEN}"},
		{"passed on, in a header", "--header", "X-Key:${TOKEN}", `{"TOKEN": "${env:TOKEN}"}`, "X-Key:${TOKEN}"},
		{"passed on, elsewhere", "--key", "${TOKEN}", `{"TOKEN": "${TOKEN}"}`, "from-the-host"},
		{"the host's, by its prefix", "--key", "${env:TOKEN}", `{"TOKEN": "another"}`, "from-the-host"},
		{"an escaped dollar sign", "-c", "echo ${$}{file%.txt}", `{}`, "echo ${file%.txt}"},
	} {
		server := expandEntry(t, `{"command": "a", "args": ["`+c.flag+`", "`+c.arg+`"], "env": `+c.env+`}`)
		if got := string(server.Args[1]); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestNullAndUnsetOptionalValuesAreLeftOut(t *testing.T) {
	const values = `{"A": null, "B": "${?NOT_SET_ANYWHERE}", "C": "Bearer ${?TOKEN}", "D": ""}`
	want := map[string]config.Scalar{"C": "Bearer from-the-host", "D": ""}
	if diff := cmp.Diff(want, expandEntry(t, `{"command": "a", "env": `+values+`}`).Env); diff != "" {
		t.Errorf("env: %s", diff)
	}
	if diff := cmp.Diff(want, expandEntry(t, `{"url": "http://a.test", "headers": `+values+`}`).Headers); diff != "" {
		t.Errorf("headers: %s", diff)
	}
}

func TestAMovedArgumentIsNotTakenForTheEntrysOwnVariable(t *testing.T) {
	list := &config.ServerList{Servers: []config.Server{{
		Name: "github", Args: []config.Scalar{"--token", "k7Qm2xV9pLw4Zr8T"}, Env: map[string]config.Scalar{"GITHUB_TOKEN": "x3Lp8wQ1nVb6Ys2R"},
	}}}
	list.ExtractSecrets(true)
	server, err := list.Servers[0].Expand(list.Vars)
	if err != nil || server.Args[1] != "k7Qm2xV9pLw4Zr8T" {
		t.Errorf("got %q, %v", server.Args, err)
	}
}

func TestMovingADefaultToDotEnvChangesNoServersValue(t *testing.T) {
	const first, second = "k7Qm2xV9pLw4Zr8T", "x3Lp8wQ1nVb6Ys2R"
	for name, c := range map[string]struct{ dotEnv, other, wantOwn, wantOther string }{
		"the same default":      {"", "${SHARED_TOKEN:-" + first + "}", first, first},
		"another default":       {"", "${SHARED_TOKEN:-" + second + "}", first, second},
		"an optional reference": {"", "${?SHARED_TOKEN}", first, ""},
		"a value that .env has": {"SHARED_TOKEN=" + second, "", second, ""},
		"a value that both use": {"SHARED_TOKEN=" + second, "${SHARED_TOKEN}", second, second},
	} {
		dir := t.TempDir()
		envFile := write(t, dir, ".env", c.dotEnv)
		list, err := config.LoadServers(write(t, dir, "mcp.json", `{"mcpServers": {
			"a": {"command": "a", "env": {"TOKEN": "${SHARED_TOKEN:-`+first+`}"}},
			"b": {"command": "b", "env": {"TOKEN": "`+c.other+`"}}}}`))
		if err != nil {
			t.Fatal(err)
		}
		if err := config.AppendEnv(envFile, list.ExtractSecrets(true)); err != nil {
			t.Fatal(err)
		}
		vars, err := config.LoadVars(list.File)
		if err != nil {
			t.Fatal(err)
		}
		for i, want := range []string{c.wantOwn, c.wantOther} {
			server, err := list.Servers[i].Expand(vars)
			if got := string(server.Env["TOKEN"]); got != want || err != nil {
				t.Errorf("%s: %s gets %q, want %q; error %v", name, server.Name, got, want, err)
			}
		}
		if spelled := fmt.Sprint(list.Servers); strings.Contains(spelled, first) || strings.Contains(spelled, second) {
			t.Errorf("%s: a secret is left in %s", name, spelled)
		}
	}
}
