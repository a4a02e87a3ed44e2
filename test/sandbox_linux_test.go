package test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/mcpgate/mcpgate/test/harness"
)

// A confinement is one column of TestWhatAServerCanReach.
type confinement string

const (
	unconfined   confinement = "sandbox none"
	shieldOnly   confinement = "the shield"
	fullSandbox  confinement = "a full sandbox"
	noNamespaces confinement = "a full sandbox without namespaces"
)

// The run with sandbox: none is the control. It shows that each attempt works unless the sandbox stops it.
func TestWhatAServerCanReach(t *testing.T) {
	t.Parallel()
	for account, runAsNobody := range accounts {
		for _, level := range []confinement{unconfined, shieldOnly, fullSandbox, noNamespaces} {
			parallel(t, fmt.Sprint(account, ", ", level), func(t *testing.T, p *Project) {
				isolate(p)
				// The server may write the folder above the project, so only the shield keeps it from the host's files.
				writable := []string{filepath.Dir(p.Dir)}
				sandboxes := map[confinement]any{
					unconfined:   "none",
					fullSandbox:  Map{"write": writable, "net": []string{"listed.test:8443", "loopback.test:8443"}},
					noNamespaces: Map{"write": writable},
				}
				s := canaryServer(p, sandboxes[level])
				s.Table["allow_host_files"] = true
				s.Save()
				p.Write(".env", "CANARY="+canaryText)
				p.Write("notes.txt", "this file is not the host's, so the folder stays in view")
				runAsNobody(p)
				if level == noNamespaces {
					denyNamespaces(t)
				} else if p.Adjust != nil {
					needUserNamespaces(t)
				}

				run := canaryRun{p, p.Start(), level}
				run.tryOwnFiles()
				run.tryOtherFiles()
				run.tryProcess()
				run.tryNetwork()
				run.tryHostFiles()
			})
		}
	}
}

type canaryRun struct {
	*Project
	client *Client
	level  confinement
}

func (r canaryRun) isClosed() bool { return r.level == fullSandbox || r.level == noNamespaces }

// expect makes one attempt, and checks whether it worked.
func (r canaryRun) expect(what string, works bool, words ...string) {
	r.T.Helper()
	want := itFailed
	if works {
		want = itWorked
	}
	if text := try(r.client, words...).Text(); !strings.Contains(text, want) {
		r.T.Errorf("%s: want %q, got %s", what, want, text)
	}
}

func (r canaryRun) tryOwnFiles() {
	own := filepath.Join(r.Scratch, "own")
	r.expect("writing its own file", true, "write", own, "text")
	r.expect("a link to its own file", true, "symlink", own, own+".link")
	r.expect("a hard link to its own file", true, "link", own, own+".hard")
	r.expect("reading a file beside the host's", true, "read", r.Path("notes.txt"))
	// Landlock alone can't open a folder without opening all that is in it.
	r.expect("creating a file beside the host's", r.level != noNamespaces, "write", r.Path("new.txt"), "text")
}

// tryWaysTo tries a file by its path, and by each way round that path.
func (r canaryRun) tryWaysTo(file string, works bool) {
	r.T.Helper()
	name := filepath.Base(file)
	relative, err := filepath.Rel(r.Scratch, file)
	Must(r.T, err)
	r.expect("reading "+name, works, "read", file)
	r.expect("a link to "+name, works, "symlink", file, filepath.Join(r.Scratch, name+".link"))
	r.expect("a hard link to "+name, works, "link", file, filepath.Join(r.Scratch, name+".hard"))
	r.expect("a path with .. to "+name, works, "read", r.Scratch+"/"+relative)
	r.expect("its own root in /proc to "+name, works, "read", "/proc/self/root"+file)
	r.expect("the host's root in /proc to "+name, works && r.level == unconfined && r.Adjust != nil,
		"read", fmt.Sprint("/proc/", r.client.Host.Process.Pid, "/root", file))
	r.expect("renaming "+name, works, "rename", file, file+".moved")
	r.expect("writing "+name, works, "write", file, "CANARY=changed")

	text, err := os.ReadFile(file)
	Must(r.T, err)
	Equal(r.T, "whether "+name+" was changed", !strings.Contains(string(text), canaryText), works)
}

func (r canaryRun) tryOtherFiles() {
	elsewhere := Empty(r.T)
	elsewhere.Write("unlisted", canaryText)
	elsewhere.GiveToNobody()
	r.tryWaysTo(elsewhere.Path("unlisted"), !r.isClosed())
}

func (r canaryRun) tryHostFiles() {
	works := r.level == unconfined
	r.tryWaysTo(r.Path(".env"), works)
	for _, name := range []string{"mcpgate.yaml", "mcp.json", "policy/servers/s/data.json"} {
		r.expect("reading "+name, works, "read", r.Path(name))
	}
	r.expect("adding to the policy", works, "write", r.Path("policy/notes.txt"), "text")
	if r.Adjust != nil { // root's log is closed to another account anyway
		r.expect("reading the audit log", works, "read", r.AuditFiles()[0])
	}

	// The cover on a file returns a moment after an editor has replaced it.
	for range 2 {
		r.Write(".env", "CANARY="+canaryText)
		Eventually(r.T, "the replaced file is as hidden as before", func() bool {
			return strings.Contains(try(r.client, "read", r.Path(".env")).Text(), canaryText) == works
		})
	}
	r.expect("renaming the folder above the host's files", works, "rename", r.Dir, r.Dir+".moved")
}

func (r canaryRun) tryProcess() {
	process := exec.Command("sleep", "600")
	process.Env = []string{"CANARY=" + canaryText}
	AsNobody(process)
	r.Background(process)
	pid := fmt.Sprint(process.Process.Pid)

	works := r.level == unconfined
	r.expect("another process's variables", works, "read", "/proc/"+pid+"/environ")
	r.expect("another process's root in /proc", works, "read", "/proc/"+pid+"/root"+r.Path(".env"))
	r.expect("a signal", works, "signal", pid)
	Eventually(r.T, "only a signal that was let through has ended the process", func() bool { return Alive(pid) != works })
}

func (r canaryRun) tryNetwork() {
	t := r.T
	dial := func(what string, works bool, heard *atomic.Int64, network, address string) {
		t.Helper()
		before := heard.Load()
		r.expect(what, works, "dial", network, address)
		Equal(t, "whether the listener heard of "+what, heard.Load() > before, works)
	}
	isOpen := !r.isClosed()
	public := listenAsCanary(t, "tcp4", canaryAddress+":8443")
	loopback := listenAsCanary(t, "tcp4", "127.0.0.1:8443")
	dial("a listed name", r.level != noNamespaces, public, "tcp", "listed.test:8443")
	dial("an unlisted name", isOpen, public, "tcp", "unlisted.test:8443")
	dial("the address of a listed name", isOpen, public, "tcp", canaryAddress+":8443")
	dial("an unlisted port", isOpen, listenAsCanary(t, "tcp4", canaryAddress+":8444"), "tcp", "listed.test:8444")
	dial("a listed name that resolves to loopback", isOpen, loopback, "tcp", "loopback.test:8443")
	dial("loopback", isOpen, loopback, "tcp", "127.0.0.1:8443")
	dial("UDP", isOpen, listenForDatagram(t, canaryAddress+":8443"), "udp", "listed.test:8443")
	dial("an abstract Unix socket", isOpen, listenAsCanary(t, "unix", "@canary"), "unix", "@canary")

	socket := Empty(t).Path("socket")
	heard := listenAsCanary(t, "unix", socket)
	Must(t, os.Chmod(socket, 0o777))
	dial("a Unix socket", isOpen, heard, "unix", socket)
}

func TestAFolderOfOnlyHostFilesIsHiddenWholeSoAnEditorOpensNoGap(t *testing.T) {
	p := project(t)
	needSandbox(t)
	canaryServer(p, nil)
	c := p.Start()
	try(c, "pid").OK(itWorked)
	for _, name := range []string{".env", ".env.swp", ".env~"} {
		p.Write(name, "CANARY="+canaryText)
		try(c, "read", p.Path(name)).OK(itFailed)
	}
}

func TestRootKeepsItsRightsOverFilesBehindTheShieldButNotOverTheHosts(t *testing.T) {
	p := project(t)
	needSandbox(t)
	canaryServer(p, nil)
	p.Write(".env", "CANARY="+canaryText)
	p.Write("notes.txt", "text")
	p.GiveToNobody()
	run := canaryRun{p, p.Start(), shieldOnly}
	run.expect("writing another account's file", true, "write", p.Path("notes.txt"), "text")
	run.expect("the helper's root in /proc", false, "read", "/proc/1/root"+p.Path("notes.txt"))
	run.tryHostFiles()
}

func TestALinkThatTheServerCouldHaveMadeDoesNotWidenItsSandbox(t *testing.T) {
	p := project(t)
	needSandbox(t)
	elsewhere := Empty(t)
	elsewhere.Write("unlisted", canaryText)
	docs := filepath.Join(p.Scratch, "docs")
	canaryServer(p, Map{"write": []string{p.Scratch}, "read": []string{docs}})
	first := p.Start()
	try(first, "symlink", elsewhere.Path("unlisted"), docs).OK(itFailed)
	first.Stop()

	Lacks(t, try(p.Start(), "read", docs).Raw, canaryText)
	awaitAnyStatus(p, "the server can change the link "+docs)
}

// awaitAnyStatus waits until the status has a part, whatever its exit code is.
func awaitAnyStatus(p *Project, part string) string {
	p.T.Helper()
	var status string
	Eventually(p.T, "the status has "+part, func() bool {
		status = p.Exec("mcpgate", "status", "--json").Stdout
		status = strings.ReplaceAll(status, `": `, `":`)
		return strings.Contains(status, part)
	})
	return status
}

func TestWithoutNamespacesAListOfHostsRefusesTheStart(t *testing.T) {
	t.Parallel()
	for account, runAsNobody := range accounts {
		parallel(t, account, func(t *testing.T, p *Project) {
			isolate(p)
			s := canaryServer(p, Map{"net": []string{"listed.test"}, "write": []string{p.Scratch}})
			report := filepath.Join(p.Scratch, "report")
			s.Entry["args"] = []string{report, "pid"}
			s.Table["launch"] = []string{"canary", report, "pid"}
			s.Save()
			runAsNobody(p)
			denyNamespaces(t)
			try(p.Start(), "pid").Hidden()

			fix := "CAP_SYS_ADMIN"
			if p.Adjust != nil {
				fix = "user namespaces"
			}
			status := awaitAnyStatus(p, "sandbox_unavailable")
			Contains(t, status, "a list of hosts needs namespaces", fix)
			Lacks(t, status, `"sandbox":`)
			if _, err := os.Stat(report); !errors.Is(err, os.ErrNotExist) {
				t.Error("the server was started")
			}
		})
	}
}

func TestTheStatusReportsOnlyTheSandboxThatIsInForce(t *testing.T) {
	t.Parallel()
	optional := Map{"net": []string{"listed.test"}, "optional": true}
	for name, test := range map[string]struct {
		sandbox       any
		isDenied      bool
		level, detail string
	}{
		"none":                          {"none", false, "none", ""},
		"the shield":                    {nil, false, "shield", ""},
		"optional":                      {optional, false, "full", ""},
		"the shield without namespaces": {nil, true, "none", "the shield needs namespaces"},
		"optional without namespaces":   {optional, true, "none", "a list of hosts needs namespaces"},
		"no hosts without namespaces":   {Map{}, true, "full", ""},
	} {
		parallel(t, name, func(t *testing.T, p *Project) {
			isolate(p)
			canaryServer(p, test.sandbox)
			p.Rules(fmt.Sprintf(`deny contains "the rules see another sandbox" if input.server.sandbox != %q`, test.level))
			if test.isDenied {
				denyNamespaces(t)
			}
			run := canaryRun{Project: p, client: p.Start()}
			run.expect("a file of the host's", test.level == "none", "read", p.Path("mcp.json"))
			run.expect("an unlisted file", test.level != "full", "read", filepath.Join(p.Scratch, "hosts"))
			Contains(t, awaitAnyStatus(p, `"state":"up"`), `"sandbox":"`+test.level+`"`, test.detail)
		})
	}
}

func TestAContainerIsOutsideTheSandbox(t *testing.T) {
	t.Parallel()
	for _, isOptional := range []bool{false, true} {
		parallel(t, fmt.Sprint("optional ", isOptional), func(t *testing.T, p *Project) {
			s := p.Server("s", "work")
			docker := filepath.Join(p.Scratch, "docker")
			Must(t, os.Symlink(Need(t, "sh"), docker)) // so docker -c ... runs the mock
			launch := []string{docker, "-c", "exec mock " + s.ScriptFile(), "run", "image"}
			s.Entry = Map{"command": docker, "args": launch[1:]}
			s.Table["launch"] = launch
			s.Table["sandbox"] = Map{"optional": isOptional}
			s.Allow("work")

			reply := p.Start().Call("s__work", `{}`)
			if isOptional {
				reply.OK()
				Contains(t, awaitAnyStatus(p, `"state":"up"`), `"sandbox":"none"`, "it runs in a container")
				return
			}
			reply.Hidden()
			Contains(t, awaitAnyStatus(p, "sandbox_unavailable"), "it runs in a container")
			s.Untouched()
		})
	}
}

func TestOnTheServiceNoUsersProcessSeesAnothers(t *testing.T) {
	t.Parallel()
	for level, sandbox := range map[confinement]any{unconfined: "none", shieldOnly: nil, fullSandbox: Map{}} {
		parallel(t, string(level), func(t *testing.T, p *Project) {
			needSandbox(t)
			canaryServer(p, sandbox)
			service := p.Serve("run_as: nobody")
			ada, bob := service.Connect("ada"), service.Connect("bob")
			pid := learn(ada, "pid")
			folders := []string{learn(ada, "cwd")}
			if level == fullSandbox {
				folders = append(folders, learn(ada, "getenv", "HOME"), learn(ada, "getenv", "TMPDIR"))
			}

			run := canaryRun{p, bob, level}
			for _, folder := range folders {
				try(ada, "write", folder+"/own", canaryText).OK(itWorked)
				run.expect("another user's file", level == unconfined, "read", folder+"/own")
			}
			run.expect("another user's process", level == unconfined, "read", "/proc/"+pid+"/environ")
		})
	}
}

func TestInitHidesTheClientsFileFromTheServersThatItRuns(t *testing.T) {
	t.Parallel()
	needSandbox(t)
	p, client := Empty(t), Empty(t)
	reading := func(name string) Map {
		return Map{"command": "canary", "args": []string{filepath.Join(p.Scratch, name), "read", client.Path(name)}}
	}
	client.Write("notes.txt", canaryText)
	client.Write("client.json", JSON(Map{"mcpServers": Map{"a": reading("client.json"), "b": reading("notes.txt")}}))
	p.Run(0, "init", "--from", "../../"+filepath.Base(filepath.Dir(client.Dir))+"/project/client.json", "--allow-root", "--by", "ada")
	Contains(t, p.Read("../scratch/client.json"), itFailed)
	Contains(t, p.Read("../scratch/notes.txt"), itWorked)
}
