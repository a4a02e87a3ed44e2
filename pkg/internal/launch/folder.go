package launch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/mcpgate/mcpgate/pkg/internal/fileutil"
)

// A privateFolder is a server's own, outside the project. All of one account's lie in one folder, which the shield hides.
type privateFolder struct {
	path     string
	hasParts bool // it has a home and a temp folder beside the working one
}

func (f privateFolder) home() string { return filepath.Join(f.path, "home") }

func (f privateFolder) temp() string { return filepath.Join(f.path, "tmp") }

func (f privateFolder) work() string {
	if f.hasParts {
		return filepath.Join(f.path, "work")
	}
	return f.path
}

// makePrivateFolder makes one that only the account can enter.
func makePrivateFolder(project string, account *Account, hasParts bool) (privateFolder, error) {
	var failures error
	for _, parent := range privateFolderParents(project, account) {
		path, err := makeFolderIn(filepath.Join(parent, fmt.Sprint("mcpgate-servers-", os.Getuid())))
		if err != nil {
			failures = errors.Join(failures, err)
			continue
		}
		folder := privateFolder{path, hasParts}
		if err := folder.prepare(account); err != nil {
			return privateFolder{}, errors.Join(fmt.Errorf("can't prepare its folder: %w", err), os.RemoveAll(path))
		}
		return folder, nil
	}
	return privateFolder{}, fmt.Errorf("can't make a folder for it: set TMPDIR to a writable folder: %w", failures)
}

// makeFolderIn makes a folder with a new name in one that is the host's own, and that nobody else can list.
func makeFolderIn(parent string) (string, error) {
	if err := os.Mkdir(parent, 0o711); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	info, err := os.Lstat(parent)
	if err != nil {
		return "", err
	}
	if !info.IsDir() || !isOwn(info) {
		return "", fmt.Errorf("%s is not a folder of this account's", parent)
	}
	if err := os.Chmod(parent, 0o711); err != nil { // whatever the umask is
		return "", err
	}
	return os.MkdirTemp(parent, "")
}

// prepare makes the folder's parts, and hands all of it to the account.
func (f privateFolder) prepare(account *Account) error {
	var parts []string
	if f.hasParts {
		parts = []string{f.home(), f.temp(), f.work()}
	}
	for _, part := range parts {
		if err := os.Mkdir(part, 0o700); err != nil {
			return err
		}
	}
	if account == nil {
		return nil
	}
	for _, path := range append(parts, f.path) {
		if err := os.Lchown(path, int(account.uid), int(account.gid)); err != nil {
			return err
		}
	}
	return nil
}

// privateFolderParents lists where a private folder may go, best first.
func privateFolderParents(project string, account *Account) []string {
	parents := append([]string{os.TempDir()}, sharedTempFolders...)
	// Package managers look for settings in the folders above their own, and anyone can write to /tmp.
	if cache, err := os.UserCacheDir(); err == nil && account == nil {
		parents = slices.Insert(parents, 0, cache)
	}
	parents = slices.DeleteFunc(parents, func(parent string) bool { return !filepath.IsAbs(parent) })
	outside := slices.DeleteFunc(slices.Clone(parents), func(parent string) bool { return fileutil.Contains(project, parent) })
	if len(outside) == 0 {
		return parents // the project is the root folder, as it can be in a container
	}
	return outside
}
