package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/mcpgate/mcpgate/pkg/internal/clients"
	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/fleet"
	"github.com/mcpgate/mcpgate/pkg/internal/launch"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/release"
	"github.com/mcpgate/mcpgate/pkg/internal/sandbox"
	"github.com/mcpgate/mcpgate/pkg/internal/untrusted"
)

// checkMachine only warns: what the machine lacks is a problem where a table insists on it, which checkServers finds.
func (c *checkup) checkMachine(context.Context) {
	if runtime.GOOS != "linux" {
		c.report(warning, "only Linux has a sandbox, so servers run unconfined here", "")
		return
	}
	machine := sandbox.Machine()
	if machine.Namespaces == nil {
		c.report(fine, "user namespaces work, for the shield and for lists of hosts", "")
	} else {
		c.report(warning, "without user namespaces there is no shield, and no list of hosts: "+machine.Namespaces.Error(), machine.NamespaceFix)
	}
	if err := (sandbox.Spec{Level: sandbox.Full}).Check(machine); err == nil {
		c.report(fine, fmt.Sprintf("Landlock has version %d, which can confine files", machine.Landlock), "")
	} else {
		why, fix := whyAndFix(err)
		c.report(warning, fmt.Sprintf("Landlock has version %d, and no sandbox can confine files: %s", machine.Landlock, why), fix)
	}
	switch {
	case machine.Namespaces == nil:
		c.report(fine, "seccomp need not stand in for namespaces", "")
	case machine.Seccomp == nil:
		c.report(fine, "seccomp works, and closes the network of a sandbox that lists no host", "")
	default:
		c.report(warning, "seccomp can't stand in for namespaces: "+machine.Seccomp.Error(), machine.NamespaceFix)
	}
}

// whyAndFix takes apart the reason for which a server gets less of a sandbox than it should.
func whyAndFix(shortfall error) (why, fix string) {
	if unavailable, isMachine := errors.AsType[sandbox.UnavailableError](shortfall); isMachine {
		return unavailable.Why, unavailable.Fix
	}
	return shortfall.Error(), ""
}

func (c *checkup) checkSettings(context.Context) {
	settings, err := c.app.settings(c.cmd)
	if err != nil {
		c.report(problem, err.Error(), "")
		return
	}
	if managed := settings.Managed; managed != nil {
		c.report(fine, managed.File+" sets "+cmp.Or(strings.Join(managed.Keys, ", "), "nothing"), "")
		if managed.Locked != nil {
			c.report(fine, "that also locks "+strings.Join(managed.Locked, ", "), "")
		}
	}
	if isMissing(settings.File) && isMissing(settings.ServersFile) && !settings.IsPersonal() {
		c.report(warning, "there is no project here", "mcpgate init --from FILE makes one, and --config names one elsewhere")
		return
	}
	c.settings = settings
	c.account, err = launch.LookupAccount(settings.RunAs)
	if err == nil && settings.Listen != "" {
		err = settings.CheckService()
	}
	switch {
	case err != nil:
		c.report(problem, err.Error(), "")
	case settings.IsPersonal():
		c.report(fine, "this user's secrets and data are in "+settings.Dir(), "")
	case isMissing(settings.File):
		c.report(fine, "there is no "+displayPath(settings.File)+", so the defaults hold", "")
	default:
		c.report(fine, displayPath(settings.File)+" is valid", "")
	}
}

func isMissing(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

func (c *checkup) checkServerList(context.Context) {
	if c.settings == nil {
		return
	}
	list, err := c.app.localServers(c.settings)
	if err != nil {
		c.report(problem, err.Error(), "")
		return
	}
	c.list = list
	if c.settings.ServersInBundle() {
		c.report(fine, "the servers come from the bundle", "")
		return
	}
	file := displayPath(list.File)
	c.report(fine, fmt.Sprintf("%s has %s", file, count(len(list.Enabled()), "enabled server")), "")
	if spelled := list.ExtractSecrets(false); len(spelled) > 0 {
		c.report(warning, file+" spells out credentials", "move them to .env, and write ${"+strings.Join(slices.Sorted(maps.Keys(spelled)), "}, ${")+"}")
	}
	if names := list.OnlyInEnvironment(); names != nil {
		c.report(warning, "a client may not have this shell's variables: "+strings.Join(names, ", "), "put them in "+displayPath(config.EnvFile(list.File)))
	}
}

func (c *checkup) checkPolicy(ctx context.Context) {
	if c.settings == nil {
		return
	}
	c.checkBaselines(ctx)
	bundle, err := fetchLayer(ctx, c.settings, release.MainLayer(c.settings))
	if err != nil {
		c.report(problem, err.Error(), "")
		return
	}
	c.policy = bundle.Policy
	if c.list != nil && c.settings.ServersInBundle() {
		c.list = c.app.serversOf(bundle.Servers, c.list)
	}
	signature := "needs no signature"
	if bundle.Key != nil {
		signature = "is signed by " + bundle.Key.String()
	}
	c.report(fine, fmt.Sprintf("the bundle is valid, has %s, and %s", count(len(bundle.Servers), "table"), signature), "")
}

func (c *checkup) checkBaselines(ctx context.Context) {
	for _, baseline := range c.settings.Policy.Baselines {
		bundle, err := fetchLayer(ctx, c.settings, release.BaselineLayer(baseline))
		if err != nil {
			c.report(problem, fmt.Sprintf("the baseline %s: %v", baseline.Name, err), "")
			continue
		}
		c.baselines = append(c.baselines, policy.Baseline{Name: baseline.Name, Policy: bundle.Policy})
		c.report(fine, fmt.Sprintf("the baseline %s is valid, at revision %s", baseline.Name, bundle.Revision), "")
	}
}

func (c *checkup) checkFileModes(context.Context) {
	if c.settings == nil || runtime.GOOS == "windows" {
		return
	}
	s := c.settings
	before := len(c.findings)
	refuse := func(files []string, bits fs.FileMode, what, chmod string) {
		for _, file := range files {
			if info, err := os.Stat(file); err == nil && info.Mode()&bits != 0 && info.Size() > 0 {
				c.report(problem, "every account can "+what+" "+displayPath(file), "chmod "+chmod+" "+untrusted.ShellWord(displayPath(file)))
			}
		}
	}
	signingKeys, _ := filepath.Glob(filepath.Join(s.Dir(), "*.key")) // a folder whose name is no pattern has none
	secrets := append([]string{config.EnvFile(s.ServersFile), s.Audit.KeyFile, s.Service.TLSKey, s.Service.SecretKeyFile}, signingKeys...)
	refuse(slices.Compact(slices.Sorted(slices.Values(secrets))), 0o004, "read the secrets in", "go-rwx")
	refuse(s.HostFiles(), 0o002, "change", "go-w")
	if len(c.findings) == before {
		c.report(fine, "the secrets are not open to every account, and neither is the set-up", "")
	}
}

func (c *checkup) checkServers(ctx context.Context) {
	if c.list == nil {
		return
	}
	for _, entry := range c.list.Enabled() {
		if c.policy != nil && c.policy.Servers[entry.Name] == nil {
			c.report(warning, entry.Name+" has no table, so it is never started", "mcpgate snapshot, mcpgate diff, then mcpgate accept "+entry.Name)
			continue
		}
		if c.policy != nil {
			entry.Fault = cmp.Or(entry.Fault, c.policy.Servers[entry.Name].CheckEntry(entry))
		}
		expanded, err := entry.Expand(c.list.Vars)
		if err == nil && entry.Command != "" {
			_, err = launch.FindProgram(expanded, c.account)
		}
		if err != nil {
			c.report(problem, fmt.Sprintf("%s: %v", entry.Name, err), "")
		}
		if c.policy != nil {
			server := fleet.NewServer(entry, c.list.Vars, c.policy.Servers[entry.Name], c.settings, c.account)
			c.checkAdmission(ctx, server)
			for _, path := range server.Confinement.MissingPaths(expanded, c.account) {
				c.report(warning, fmt.Sprintf("the sandbox of %s lists %s, which does not exist", entry.Name, path), "create it, or take it out of the table")
			}
		}
	}
}

// admissionFixes has the refusals that are faults of the set-up. Any other is the policy's choice for this user.
var admissionFixes = map[policy.Reason]string{
	policy.ServerPin:       "if the change is wanted: mcpgate snapshot, mcpgate diff, then mcpgate accept SERVER",
	policy.ServerAsRoot:    "set run_as in the settings to an unprivileged account",
	policy.ServerHostFiles: "move the project, narrow the server's folder, or set allow_host_files: true in its table",
	policy.PolicyError:     "mcpgate test shows what fails",
}

func (c *checkup) checkAdmission(ctx context.Context, server *fleet.Server) {
	name, confinement := server.Entry.Name, server.Confinement
	user := policy.UserOf(c.settings)
	if c.signedIn != nil {
		user = *c.signedIn
	}
	decision := policy.NewDecider(c.policy, c.baselines...).Decide(ctx, server.ConnectInput(user, "")).Decision(nil)
	if fix, isFault := admissionFixes[decision.Reason]; isFault {
		c.report(problem, fmt.Sprintf("%s is refused: %s", name, decision), strings.ReplaceAll(fix, "SERVER", name))
	} else if !decision.Allow && decision.Reason != policy.SandboxUnavailable {
		c.report(warning, fmt.Sprintf("%s is refused for this user: %s", name, decision), "")
	}
	switch {
	case server.Entry.Command == "":
		c.report(fine, name+" is remote, so it needs no sandbox", "")
	case confinement.Refusal() != nil:
		why, fix := whyAndFix(confinement.Shortfall)
		c.report(problem, name+" is not started without its sandbox: "+why, cmp.Or(fix, "mend that")+", or set optional: true in its sandbox")
	case confinement.Shortfall != nil:
		why, fix := whyAndFix(confinement.Shortfall)
		c.report(warning, fmt.Sprintf("%s runs with the sandbox level %s: %s", name, confinement.Level, why), fix)
	case confinement.Level == sandbox.Full:
		c.report(fine, name+" runs in a full sandbox", "")
	case confinement.Level == sandbox.Shield:
		c.report(warning, name+" has only the shield, so it can reach your other files and any host", "mcpgate sandbox "+name)
	default:
		c.report(warning, name+" has sandbox: none, so it can read mcpgate's secrets", "mcpgate sandbox "+name)
	}
}

func (c *checkup) checkClients(context.Context) {
	here, _ := os.Getwd() // without one, only the person's own files are found
	fix := "mcpgate init --from "
	if c.settings != nil {
		if c.settings.Listen != "" {
			return // a service's clients are on other machines
		}
		fix = "mcpgate install "
	}
	before := len(c.findings)
	for _, path := range clients.Find(here) {
		file, err := clients.Read(path)
		if err != nil || c.settings != nil && path == c.settings.ServersFile {
			continue // an editor's settings need not list servers
		}
		hasGate, direct := file.Wiring()
		if direct != nil {
			c.report(warning, fmt.Sprintf("%s reaches these servers without the gate: %s", path, strings.Join(direct, ", ")), fix+untrusted.ShellWord(path))
		} else if hasGate {
			c.report(fine, path+" goes through the gate", "")
		}
	}
	if c.settings != nil && len(c.findings) == before {
		c.report(warning, "no client in a usual place starts the gate", "mcpgate install FILE, with your client's file")
	}
}
