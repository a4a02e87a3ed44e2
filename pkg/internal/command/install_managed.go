package command

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/mcpgate/mcpgate/pkg/internal/clients"
	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/fileutil"
)

// A managedInstall holds the flags that go with install --managed.
type managedInstall struct {
	dryRun  bool
	root    string
	program string
}

func (a *app) installManaged(ctx context.Context, client string, opts managedInstall, yes bool) (err error) {
	gate := clients.Gate{Program: opts.program, Settings: config.ManagedFile()}
	if gate.Program == "" {
		gate.Program, err = os.Executable()
		if err != nil {
			return err
		}
	}
	if !filepath.IsAbs(gate.Program) {
		return fmt.Errorf("--program is %q, but must be a full path, such as /usr/local/bin/mcpgate", gate.Program)
	}
	plan, err := clients.PlanManaged(client, runtime.GOOS, opts.root, gate)
	if err != nil {
		return err
	}
	if opts.root == "" && !opts.dryRun {
		if err := checkManagedGate(gate); err != nil {
			return fmt.Errorf("nothing was changed: %w", err)
		}
	}
	for _, file := range plan.Files {
		a.printf("%s:", file.Path)
		switch {
		case opts.dryRun:
			fmt.Fprintf(a.out, "%s\n", file.Text)
		case file.IsNeeded():
			a.printf("  gets the entry mcpgate, for %s", gate.Program)
		default:
			a.printf("  has the gate already")
		}
	}
	a.printf("%s", plan.Effect)
	a.printWarnings(plan.Warnings)
	if opts.dryRun || !slices.ContainsFunc(plan.Files, clients.ManagedChange.IsNeeded) {
		return nil
	}
	if !yes && opts.root == "" {
		if err := a.confirm(ctx, "Change this for every user?"); err != nil {
			return err
		}
	}
	for _, file := range plan.Files {
		backup, err := file.Apply()
		if err != nil {
			return fmt.Errorf("can't write %s: %w", file.Path, err)
		}
		if backup != "" {
			a.printf("The old file is at %s", backup)
		}
	}
	a.printf("Done. It holds from the client's next start.")
	return nil
}

// checkManagedGate finds what would keep the gate from starting, or let one user replace it for all.
func checkManagedGate(gate clients.Gate) error {
	if isMissing(gate.Settings) {
		return fmt.Errorf("the client would start the gate with %s, so write that file first", gate.Settings)
	}
	if _, err := config.Load(gate.Settings, nil); err != nil {
		return err
	}
	if err := fileutil.CheckRootOnly(gate.Program); err != nil {
		return fmt.Errorf("every user would run %s, but %w; --program names another copy", gate.Program, err)
	}
	return nil
}
