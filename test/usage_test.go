package test

import (
	"bufio"
	"os"
	"testing"
	"time"

	"github.com/creack/pty"

	. "github.com/mcpgate/mcpgate/test/harness"
)

func TestHelpShowsASwitchWithoutAValue(t *testing.T) {
	t.Parallel()
	p := Empty(t)
	for _, args := range [][]string{{"servers", "list", "--help"}, {"help", "servers", "list"}} {
		help := p.Run(0, args...).Stdout
		Contains(t, help, "--json  ", "--yes  ", "--user string")
		Lacks(t, help, "true", "false")
	}
}

func TestAFlagThatWouldHaveNoEffectIsRefused(t *testing.T) {
	t.Parallel()
	p := SupportBot(t)
	Contains(t, p.Run(2, "allow", "github", "--host", "a.test", "--approvers", "leads").Stderr, "in a command of their own")
	for _, flag := range []string{"--policy=policy", "--host=a.test", "--verified", "--prompt", "--resource"} {
		Contains(t, p.Run(2, "explain", "0123456789abcdef01234567", flag).Stderr, "has no effect")
	}
}

func TestControlCEndsAQuestion(t *testing.T) {
	p := project(t)
	p.Server("s", "get").Allow("get")
	cmd := p.Command("mcpgate", "servers", "enable", "s")
	terminal, err := pty.Start(cmd)
	Must(t, err)
	defer terminal.Close()
	giveUp := time.AfterFunc(Patience, func() { _ = cmd.Process.Kill() })
	defer giveUp.Stop()

	shown, err := bufio.NewReader(terminal).ReadString('?')
	Must(t, err)
	Contains(t, shown, "Turn it on?")
	_, err = terminal.WriteString("\x03")
	Must(t, err)
	_ = cmd.Wait()
	Equal(t, "exit code", cmd.ProcessState.ExitCode(), 1)
}

func TestEnrollKeepsTheSettingsThatItReplacesPrivate(t *testing.T) {
	team, _ := publishing(t)
	publish(team, 1)
	laptop := Empty(t)
	laptop.Write("mcpgate.yaml", "names: bare\n")
	enroll(laptop, team, 0, "--yes", "--force")
	info, err := os.Stat(laptop.Path("mcpgate.yaml"))
	Must(t, err)
	Equal(t, "mode", info.Mode().Perm(), 0o600)
}
