package confine

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// buildFileView arranges the new mount namespace: a /proc of its own, the host's files covered and,
// in a closed sandbox, everything read-only that the plan doesn't let the server write.
func buildFileView(plan *Plan) error {
	// Mounts of the host's still arrive, as an automounter needs, but none of these goes back.
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return fmt.Errorf("detaching the mounts: %w", err)
	}
	if err := pin(plan.Pin); err != nil {
		return err
	}
	if err := unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return fmt.Errorf("mounting /proc: %w", err)
	}
	if plan.Closed {
		if err := closeFiles(plan); err != nil {
			return err
		}
	}
	// Root can write these without any capability, and so run a program outside.
	for _, path := range append([]string{"/proc/sys", "/proc/sysrq-trigger", "/sys"}, plan.Protect...) {
		if err := makeReadOnly(path); err != nil && !isOutOfReach(err) {
			return err
		}
	}
	return keepHidden(plan.Hide, plan.Keep)
}

// isOutOfReach reports whether the helper failed to find a path or to get to it. The server has no more rights than the helper.
func isOutOfReach(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.EACCES) || errors.Is(err, unix.ENOTDIR)
}

func makeReadOnly(path string) error {
	tree, err := cloneTree(path)
	if err != nil {
		return err
	}
	defer unix.Close(tree)
	if err := unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}); err != nil {
		return fmt.Errorf("making %s read-only: %w", path, err)
	}
	return attach(tree, path)
}

// pin keeps paths from being renamed or removed, which the kernel refuses for whatever is a mount point anywhere
// in the namespace. The mounts go under a copy of the whole tree. The server sees only that copy,
// so it meets no new boundary between file systems when it moves its own files.
func pin(paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	view, err := cloneTree("/")
	if err != nil {
		return err
	}
	defer unix.Close(view)
	// The deepest comes first, since covering a folder takes away what is below it.
	for _, path := range slices.Backward(slices.Sorted(slices.Values(paths))) {
		if err := cover(path, nil); err != nil {
			return err
		}
	}
	if err := attach(view, "/"); err != nil {
		return err
	}
	if err := errors.Join(unix.Fchdir(view), unix.Chroot(".")); err != nil {
		return fmt.Errorf("entering the new view: %w", err)
	}
	return nil
}

// closeFiles covers what Landlock doesn't: changes of a file's mode, owner, times and attributes.
func closeFiles(plan *Plan) error {
	writable := map[string]int{}
	for _, path := range append([]string{"/proc"}, plan.Write...) {
		tree, err := cloneTree(path)
		if isOutOfReach(err) {
			continue
		} else if err != nil {
			return err
		}
		defer unix.Close(tree)
		writable[path] = tree
	}
	if !slices.Contains(plan.Write, "/") {
		if err := unix.MountSetattr(unix.AT_FDCWD, "/", unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}); err != nil {
			return fmt.Errorf("making the files read-only: %w", err)
		}
		for _, path := range slices.Sorted(maps.Keys(writable)) {
			if err := attach(writable[path], path); err != nil {
				return err
			}
		}
	}
	if err := unix.Mount("tmpfs", sharedMemory, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=1777"); err != nil {
		return fmt.Errorf("mounting %s: %w", sharedMemory, err)
	}
	for path, text := range nameSettings {
		if err := replaceFile(path, text); err != nil {
			return err
		}
	}
	return nil
}

// sharedMemory is the sandbox's own. Browsers and Python's multiprocessing need it.
const sharedMemory = "/dev/shm"

// nameSettings send each look-up to the host. The machine's own may name a socket that is out of reach.
var nameSettings = map[string]string{
	"/etc/resolv.conf":   "nameserver " + DNSAddress + "\n",
	"/etc/hosts":         "127.0.0.1 localhost\n",
	"/etc/nsswitch.conf": "hosts: files dns\npasswd: files\ngroup: files\n",
}

// replaceFile shows other text at a path. Where the machine has no such file, its defaults do the same.
func replaceFile(path, text string) error {
	if _, err := os.Lstat(path); err != nil {
		return nil //nolint:nilerr // there is no file to replace
	}
	draft := filepath.Join(sharedMemory, "draft")
	defer os.Remove(draft)
	if err := errors.Join(os.WriteFile(draft, []byte(text), 0o444), os.Chmod(draft, 0o444)); err != nil {
		return err
	}
	tree, err := cloneTree(draft)
	if err != nil {
		return err
	}
	defer unix.Close(tree)
	return attach(tree, path)
}

// cover puts something that can't be opened over a file, a link or a folder. Of the paths to keep, those within it
// stay in view. A path that does not exist is passed over.
func cover(path string, keep []string) error {
	info, err := os.Lstat(path)
	if isOutOfReach(err) {
		return nil
	} else if err != nil {
		return err
	}
	if info.IsDir() {
		return coverFolder(path, keep)
	}
	device, err := cloneTree(os.DevNull)
	if err != nil {
		return err
	}
	defer unix.Close(device)
	unusable := &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_NODEV | unix.MOUNT_ATTR_RDONLY}
	if err := unix.MountSetattr(device, "", unix.AT_EMPTY_PATH, unusable); err != nil {
		return fmt.Errorf("hiding %s: %w", path, err)
	}
	return attach(device, path)
}

func coverFolder(folder string, keep []string) error {
	kept := map[string]int{}
	for _, path := range keep {
		if !strings.HasPrefix(path, folder+"/") {
			continue
		}
		tree, err := cloneTree(path)
		if err != nil {
			return err
		}
		defer unix.Close(tree)
		kept[path] = tree
	}
	// It can be passed through, but not listed.
	if err := unix.Mount("tmpfs", folder, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=111"); err != nil {
		return fmt.Errorf("hiding %s: %w", folder, err)
	}
	for _, path := range slices.Sorted(maps.Keys(kept)) {
		if err := errors.Join(makePassable(path), attach(kept[path], path)); err != nil {
			return err
		}
	}
	if err := unix.MountSetattr(unix.AT_FDCWD, folder, 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}); err != nil {
		return fmt.Errorf("hiding %s: %w", folder, err)
	}
	return nil
}

// makePassable makes the folders up to a mount point, whatever the umask is. The server inherits that umask.
func makePassable(path string) error {
	umask := unix.Umask(0)
	defer unix.Umask(umask)
	return os.MkdirAll(path, 0o111)
}

// cloneTree returns a copy of the mounts at a path, which is not attached anywhere yet.
func cloneTree(path string) (int, error) {
	tree, err := unix.OpenTree(unix.AT_FDCWD, path, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	if err != nil {
		return 0, fmt.Errorf("copying the mount at %s: %w", path, err)
	}
	return tree, nil
}

// attach does not follow a link at the end of the path, but covers the link itself.
func attach(tree int, path string) error {
	if err := unix.MoveMount(tree, "", unix.AT_FDCWD, path, unix.MOVE_MOUNT_F_EMPTY_PATH); err != nil {
		return fmt.Errorf("mounting on %s: %w", path, err)
	}
	return nil
}
