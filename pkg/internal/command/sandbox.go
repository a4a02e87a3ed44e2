package command

import (
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/fileutil"
	"github.com/mcpgate/mcpgate/pkg/internal/review"
)

func (a *app) sandboxCommand() *cobra.Command {
	var extra review.Access
	cmd := &cobra.Command{
		Use:   "sandbox SERVER...",
		Short: "Confine servers to the files and hosts that their launch names",
		Long: "Write a sandbox into each server's table, with the files and hosts that its launch names. It starts the server in\n" +
			"that sandbox first, and changes nothing unless the catalog is the same there. What a sandbox has already, it keeps.",
		Example:           "  mcpgate sandbox files\n  mcpgate sandbox github --host api.github.com",
		Args:              takes(1, math.MaxInt),
		ValidArgsFunction: a.completing(serverNames),
	}
	addAccessFlags(cmd, &extra)
	addRootFlags(cmd)
	return a.reviewing(cmd, writes, func(cmd *cobra.Command, names []string, w workspace) error {
		return a.sandbox(cmd, w, names, extra)
	})
}

func addAccessFlags(cmd *cobra.Command, access *review.Access) {
	cmd.Flags().StringArrayVar(&access.Net, "host", nil, "a `host` that the server may reach, with :port unless that is 443; may be repeated")
	cmd.Flags().StringArrayVar(&access.Read, "read", nil, "a `path` that the server may read; may be repeated")
	cmd.Flags().StringArrayVar(&access.Write, "write", nil, "a `path` that the server may read and change; may be repeated")
}

func (a *app) sandbox(cmd *cobra.Command, w workspace, names []string, typed review.Access) error {
	extra, err := review.ParseAccess(typed)
	if err != nil {
		return err
	}
	list, err := a.servers(cmd.Context(), w.settings)
	if err != nil {
		return err
	}
	var servers []config.Server
	for _, name := range names {
		server, isListed := list.FindEnabled(config.SafeName(name))
		if !isListed {
			return noSuchServer(list, name)
		}
		servers = append(servers, server)
	}
	recorder, err := a.recorder(cmd, w.settings)
	if err != nil {
		return err
	}
	recorder.Vars = list.Vars
	recorder.Masker = a.masker

	var outcome error
	for _, server := range servers {
		attempt := w.Sandbox(cmd.Context(), recorder, server, extra)
		if attempt.Err != nil {
			outcome = errReported
		} else if err := w.Commit(cmd.Context()); err != nil {
			return err
		}
		a.printAttempt(attempt, extra)
	}
	return outcome
}

// printAttempt says what a server was given and refused. extra is what the person had added to the draft.
func (a *app) printAttempt(attempt review.SandboxAttempt, extra review.Access) {
	switch {
	case attempt.Err == nil:
		a.printf("%s: sandboxed, and its catalog is the same inside", attempt.Server)
	case errors.Is(attempt.Err, review.ErrFailsInside):
		a.printf("%s: nothing was changed, since %v", attempt.Server, attempt.Err)
	default:
		a.printf("%s: nothing was changed: %v", attempt.Server, attempt.Err)
		return
	}
	a.printAccess(attempt.Sandbox)
	a.printWarnings(attempt.Notes)
	a.printRefused(attempt.Refused)
	switch {
	case attempt.Err != nil && attempt.Missing.IsEmpty():
		a.printf("  Add what it needs with --read PATH, --write PATH or --host HOST: %s", extra.Command("sandbox", attempt.Server))
	case attempt.Err != nil:
		a.printf("  If it should have that, run: %s", extra.With(attempt.Missing).Command("sandbox", attempt.Server))
	case !attempt.Missing.IsEmpty():
		a.printf("  If it should have that, run: %s", attempt.Missing.Command("allow", attempt.Server))
	default:
		a.printf("  If a call needs more: mcpgate allow %s --host HOST, --read PATH or --write PATH", attempt.Server)
	}
}

func (a *app) printAccess(access review.Access) {
	line := func(key string, entries []string, otherwise string) {
		if len(entries) > 0 {
			otherwise = strings.Join(entries, ", ")
		}
		a.printf("  %-6s %s", key+":", otherwise)
	}
	line("read", access.Read, "only the system's folders and its own program")
	line("write", access.Write, "only its private folder")
	line("net", access.Net, "no host")
}

func (a *app) printRefused(hosts []review.RefusedHost) {
	for _, host := range hosts {
		a.printf("  The sandbox refused a connection to %s: %s.", host.Destination, host.Why)
	}
}

// widen is mcpgate allow with --host, --read or --write.
func (a *app) widen(cmd *cobra.Command, w workspace, args []string, flags allowFlags) error {
	rowFlags := []string{
		"risk", "example", "label", "target", "write-key", "log-args", "user", "group", "approvers",
		"until", "refresh-schema", "trial", "except", "prompt", "resource",
	}
	if len(args) > 1 || strings.Contains(args[0], ".") || slices.ContainsFunc(rowFlags, cmd.Flags().Changed) {
		return errors.New("--host, --read and --write widen the sandbox of one whole server, as in mcpgate allow github --host api.github.com: " +
			"allow tools in a command of their own")
	}
	more, err := review.ParseAccess(flags.access)
	if err != nil {
		return err
	}
	server := config.SafeName(args[0])
	access, err := w.Widen(cmd.Context(), server, more)
	if err != nil {
		return err
	}
	if flags.asJSON {
		return printJSON(a.out, access)
	}
	a.printf("The sandbox of %s now gives:", server)
	a.printAccess(access)
	for _, path := range slices.Concat(more.Read, more.Write) {
		if isMissing(fileutil.Resolve("/", path)) {
			a.printWarnings([]string{path + " does not exist here: a server gets only the paths that exist when it starts"})
		}
	}
	return nil
}

// suggestWriteAccess tells of each server that may now write, but has a sandbox in which it can only read.
func (a *app) suggestWriteAccess(w workspace, names []review.Name) {
	var told []string
	for _, name := range names {
		table := w.Policy.Servers[name.Server]
		isReadOnly := table.Sandbox.IsFull() && len(table.Sandbox.Read) > 0 && len(table.Sandbox.Write) == 0
		if isReadOnly && review.HasWritingTools(table) && !slices.Contains(told, name.Server) {
			told = append(told, name.Server)
			a.printf("The sandbox of %s lets it change no file: mcpgate sandbox %[1]s makes the folders of its launch writable.", name.Server)
		}
	}
}
