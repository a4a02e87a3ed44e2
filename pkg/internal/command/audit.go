package command

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/audit/search"
	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/core"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/release"
)

func (a *app) auditCommand() *cobra.Command {
	return parent("audit", "Search and verify the audit log, and replay it against another policy",
		a.showCommand(), a.auditVerifyCommand(), a.replayCommand(), a.auditHostsCommand(), a.auditSendCommand())
}

// auditSettings loads the settings, with the folder in the operands, if there is one, as the audit log.
// It fails if there is no such log, so that a check can't pass on an absent one.
func (a *app) auditSettings(cmd *cobra.Command, operands []string) (*config.Settings, error) {
	settings, err := a.settings(cmd)
	if err != nil {
		return nil, err
	}
	settings.Audit.Dir = operandOr(operands, settings.Audit.Dir)
	_, err = os.Stat(settings.Audit.Dir)
	switch {
	case err == nil:
		return settings, nil
	case len(operands) > 0:
		return nil, fmt.Errorf("there is no audit log: %w", err)
	}
	return nil, fmt.Errorf("there is no audit log: %w; no host has run with these settings, or audit.dir is wrong; for a collected log, name its folder", err)
}

// viewAudit returns the log as it is now, and warns of what is damaged in it.
func (a *app) viewAudit(ctx context.Context, log *search.Log) (*search.View, error) {
	view, err := log.View(ctx)
	if err != nil {
		return nil, err
	}
	damage := view.Damage()
	for _, at := range damage.Places {
		a.warnOfDamage(at)
	}
	if more := damage.Lines - len(damage.Places); more > 0 {
		a.say(fmt.Sprintf("warning: so are %d more, of %d damaged lines in all", more, damage.Lines))
	}
	return view, nil
}

func (a *app) warnOfDamage(at audit.Place) {
	a.say(fmt.Sprintf("warning: %s is not a record, and is left out: run mcpgate audit verify", displayPath(at.String())))
}

// eachRecord gives the records that a filter picks in the log of some settings, oldest first.
func (a *app) eachRecord(ctx context.Context, settings *config.Settings, filter audit.Filter, visit func(*audit.Record)) error {
	view, err := a.viewAudit(ctx, core.OpenAudit(settings))
	if err != nil {
		return err
	}
	return view.Each(ctx, filter, func(record *audit.Record) error {
		visit(record)
		return nil
	})
}

// addFilterFlags adds the flags that select records. Call the returned function once the flags are parsed.
func addFilterFlags(cmd *cobra.Command) func() (*audit.Filter, error) {
	filter := new(audit.Filter)
	flags := cmd.Flags()
	flags.StringVar(&filter.User, "user", "", "only this user's")
	flags.StringVar(&filter.Server, "server", "", "only this server's")
	flags.StringVar(&filter.Name, "name", "", "only this tool, prompt or URI, as in get_issue or github.get_issue")
	flags.StringVar(&filter.Host, "host", "", "only this host's: its machine's name, its id, or NAME/ID")
	flags.StringVar(&filter.Decision, "decision", "", "only allow, or only deny")
	flags.StringVar(&filter.Outcome, "outcome", "", "only this outcome, such as unknown")
	flags.StringVar(&filter.Revision, "revision", "", "only under this revision or policy digest")
	flags.StringVar(&filter.ID, "id", "", "only this call, and the events that it caused")
	arguments := flags.StringArray("arg", nil, "only with this logged argument, as `NAME=VALUE`; repeat it for more")
	since := flags.String("since", "", "only from this `time`, date or duration ago, such as 2h or 7d")
	until := flags.String("until", "", "only before this `time`")
	return func() (_ *audit.Filter, err error) {
		filter.Args, err = audit.ParseArguments(*arguments)
		if err != nil {
			return nil, fmt.Errorf("--%w", err)
		}
		if *since != "" {
			filter.Since, err = parseMoment(*since, past)
			if err != nil {
				return nil, fmt.Errorf("--since: %w", err)
			}
		}
		if *until != "" {
			filter.Until, err = parseMoment(*until, past)
			if err != nil {
				return nil, fmt.Errorf("--until: %w", err)
			}
		}
		if err := filter.Check(); err != nil {
			return nil, fmt.Errorf("--%w", err)
		}
		return filter, nil
	}
}

func addBundlesFlag(cmd *cobra.Command) {
	cmd.Flags().StringArray("bundles", nil, "where the log lacks the bundles that its records name: the `source` of one, or a folder of .tar.gz files")
}

// openArchive returns the bundles of the log, with those that --bundles names.
func (a *app) openArchive(cmd *cobra.Command, settings *config.Settings) (*release.Archive, error) {
	archive := &release.Archive{AuditDir: settings.Audit.Dir}
	supply := func(location string) error {
		source, err := openSource(settings, location)
		if err != nil {
			return err
		}
		return archive.Supply(cmd.Context(), source)
	}
	locations, _ := cmd.Flags().GetStringArray("bundles")
	for _, location := range locations {
		packed := packedBundlesIn(location)
		if len(packed) == 0 {
			if err := supply(location); err != nil {
				return nil, fmt.Errorf("--bundles: %w", err)
			}
		}
		for _, path := range packed {
			if err := supply(path); err != nil {
				a.say("warning: --bundles: one is left out: " + err.Error())
			}
		}
	}
	return archive, nil
}

// packedBundlesIn returns the .tar.gz files under a folder, and none for any other location.
func packedBundlesIn(location string) (paths []string) {
	_ = fs.WalkDir(os.DirFS(location), ".", func(name string, _ fs.DirEntry, _ error) error {
		if strings.HasSuffix(name, ".tar.gz") {
			paths = append(paths, filepath.Join(location, name))
		}
		return nil
	})
	return paths
}

// readPolicy compiles a bundle that no host is to run, so it needs no signature.
func readPolicy(ctx context.Context, settings *config.Settings, location string) (*policy.Policy, error) {
	source, err := openSource(settings, location)
	if err != nil {
		return nil, err
	}
	files, err := source.Fetch(ctx)
	if err != nil {
		return nil, err
	}
	return policy.Compile(ctx, source.Name, files)
}
