package command

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/fileutil"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/release"
	"github.com/mcpgate/mcpgate/pkg/internal/untrusted"
)

type enrollFlags struct {
	keys, groups, baselines, baselineKeys, baselineScopes, baselineServices []string
	scope, service, user, report, reportService                             string
	labels                                                                  map[string]string
	yes, force                                                              bool
}

func (a *app) enrollCommand() *cobra.Command {
	var f enrollFlags
	cmd := &cobra.Command{
		Use:   "enroll SOURCE --key FILE",
		Short: "Set this machine up to take its policy and its servers from a signed bundle",
		Long:  "Set this machine up to take its policy and its servers from a signed bundle.\nIt verifies the bundle, shows what it enables, and writes mcpgate.yaml. It starts no server.",
		Args:  takes(1, 1),
		RunE:  func(cmd *cobra.Command, args []string) error { return a.enroll(cmd.Context(), args[0], &f) },
	}
	cmd.Flags().StringArrayVar(&f.keys, "key", nil, "a public key `file` that may sign the bundle; may be repeated")
	cmd.Flags().StringVar(&f.scope, "scope", "", "the scope that it must be signed for")
	cmd.Flags().StringVar(&f.service, "service", "", "a `file` with the credentials for the bundle server")
	cmd.Flags().StringVar(&f.user, "user", "", "the user's `id` (default the OS user)")
	cmd.Flags().StringArrayVar(&f.groups, "group", nil, "a `group` of the user; may be repeated")
	cmd.Flags().StringArrayVar(&f.baselines, "baseline", nil, "a baseline, as `NAME=SOURCE`; may be repeated")
	cmd.Flags().StringArrayVar(&f.baselineKeys, "baseline-key", nil, "a baseline's public key, as `NAME=FILE`; may be repeated")
	cmd.Flags().StringArrayVar(&f.baselineScopes, "baseline-scope", nil, "a baseline's scope, as `NAME=SCOPE`")
	cmd.Flags().StringArrayVar(&f.baselineServices, "baseline-service", nil, "the credentials for a baseline's server, as `NAME=FILE`")
	cmd.Flags().StringVar(&f.reportService, "report-service", "", "a `file` with the credentials for the collector")
	cmd.Flags().StringVar(&f.report, "report", "", "the `URL` to report status and decisions to")
	cmd.Flags().StringToStringVar(&f.labels, "label", nil, "a label for the reports, as `NAME=VALUE`; may be repeated")
	cmd.Flags().BoolVar(&f.yes, "yes", false, "don't ask")
	cmd.Flags().BoolVar(&f.force, "force", false, "replace other settings, and keep a copy of them")
	return cmd
}

func (a *app) enroll(ctx context.Context, source string, f *enrollFlags) error {
	draft, err := draftEnrollment(source, f)
	if err != nil {
		return err
	}
	text, err := draft.text()
	if err != nil {
		return err
	}
	old, err := os.ReadFile(a.configFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	replaces := err == nil && !bytes.Equal(old, text)
	if replaces && !f.force {
		return fmt.Errorf("%s holds other settings: pass --force to replace them and keep a copy, or enroll in another folder", a.configFile)
	}
	settings, err := config.Parse(a.configFile, text, nil)
	if err != nil {
		return err
	}
	if !settings.ServersInBundle() || settings.Policy.Source != draft.Policy.Main.Source {
		return errors.New("an MCPGATE_ variable or a managed setting overrides policy.source or servers_from, so this enrollment would have no effect")
	}
	local, err := settings.LocalServers()
	if err != nil {
		return err
	}
	bundle, err := a.showVerified(ctx, local.Vars, draft.Policy.Main)
	if err != nil {
		return err
	}
	for _, baseline := range draft.Policy.Baselines {
		if _, err := a.showVerified(ctx, local.Vars, baseline); err != nil {
			return fmt.Errorf("the baseline %s: %w", baseline.Name, err)
		}
	}
	list := policy.ServerList(bundle.Servers, local)
	a.printEnrollment(bundle.Policy, list, f.report)

	if !f.yes {
		if err := a.confirm(ctx, "Trust these keys to choose the programs that run here, now and in later bundles?"); err != nil {
			return err
		}
	}
	if replaces {
		backup := config.BackupPath(a.configFile)
		if err := fileutil.WriteFile(backup, old, 0o600); err != nil {
			return err
		}
		a.printf("The old settings are at %s", backup)
		// The new settings would keep the old file's mode, and a source's URL may hold a token.
		if err := os.Chmod(a.configFile, 0o600); err != nil {
			return err
		}
	}
	if err := draft.write(settings, text); err != nil {
		return err
	}
	a.printf("Wrote %s. Next: mcpgate install FILE, with your client's configuration file.", a.configFile)
	a.printMissing(list, config.EnvFile(settings.ServersFile))
	return nil
}

// showVerified fetches a bundle, checks it as a host would, and prints who signed it.
func (a *app) showVerified(ctx context.Context, vars config.Vars, wanted enrolledBundle) (release.Bundle, error) {
	source, err := release.NewSource(wanted.Source, wanted.Service, vars)
	if err != nil {
		return release.Bundle{}, err
	}
	files, err := source.Fetch(ctx)
	if err != nil {
		return release.Bundle{}, failure{err}
	}
	bundle, err := wanted.verifier.Load(ctx, source.Name, files)
	if err != nil {
		return bundle, failure{err}
	}
	return bundle, a.printBundle(source.Name, wanted.Scope, bundle, false)
}

// printEnrollment shows what a person agrees to: programs, addresses, variables and names.
func (a *app) printEnrollment(p *policy.Policy, list *config.ServerList, report string) {
	for _, entry := range list.Servers {
		a.printf("%s", entry.Name)
		if entry.URL != "" {
			a.field("connects to", entry.URL)
		} else {
			words := entry.Launch()
			for i, word := range words {
				words[i] = untrusted.ShellWord(word)
			}
			a.field("starts", strings.Join(words, " "))
		}
		if entry.Cwd != "" {
			a.field("in", entry.Cwd)
		}
		table := p.Servers[entry.Name]
		for _, name := range slices.Sorted(maps.Keys(table.Env.Pinned)) {
			a.field("with", name+"="+table.Env.Pinned[name])
		}
		if variables := entry.Variables(); variables != nil {
			a.field("is given your", strings.Join(variables, ", "))
		}
		for _, kind := range []policy.Kind{policy.KindTool, policy.KindPrompt} {
			for _, name := range slices.Sorted(maps.Keys(table.Rows(kind))) {
				a.field(string(kind), describeRow(entry.Name+"."+name, table.Rows(kind)[name]))
			}
		}
		for _, row := range table.Resources {
			a.field(string(policy.KindResource), describeRow(row.URI, row))
		}
	}
	if list.Servers == nil {
		a.printf("The bundle has no servers yet.")
	} else {
		a.printf("The policy may allow you fewer of these names: mcpgate list shows yours.")
	}
	if report != "" {
		a.printf("This machine's status and decisions will be reported to %s", report)
	}
}

func describeRow(name string, row *policy.Row) string {
	if row.Risk == "" {
		return name
	}
	return fmt.Sprintf("%s (%s)", name, row.Risk)
}

// printMissing says what keeps each server from starting.
func (a *app) printMissing(list *config.ServerList, envFile string) {
	var warnings []string
	for _, entry := range list.Servers {
		if entry.Fault != nil {
			warnings = append(warnings, fmt.Sprintf("%s will not start: %v", entry.Name, entry.Fault))
		} else if unset := entry.Unset(list.Vars); unset != nil {
			warnings = append(warnings, fmt.Sprintf("%s is missing %s: add each to %s as NAME=value", entry.Name, strings.Join(unset, ", "), displayPath(envFile)))
		}
	}
	a.printWarnings(warnings)
}
