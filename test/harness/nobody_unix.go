//go:build unix

package harness

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// nobodyID is the user and group id of the account nobody.
const nobodyID = 65534

// AsNobody makes a command run as nobody. Only root can start it.
func AsNobody(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobodyID, Gid: nobodyID}}
}

// GiveToNobody makes nobody the owner of the project and its scratch folder, so that no file mode keeps that account out.
func (p *Project) GiveToNobody() {
	p.T.Helper()
	Must(p.T, filepath.WalkDir(filepath.Dir(p.Dir), func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Lchown(path, nobodyID, nobodyID)
	}))
}

// RunAsNobody gives the project to nobody, who runs all later commands, with the scratch folder as home.
func (p *Project) RunAsNobody() {
	p.T.Helper()
	p.GiveToNobody()
	p.Env = append(p.Env, "HOME="+p.Scratch)
	p.Adjust = func(cmd *exec.Cmd) {
		AsNobody(cmd)
		if cmd.Args[0] == "mcpgate" {
			cmd.Path = "/proc/self/exe" // the copy on PATH is in a folder that only root can enter
		}
	}
}
