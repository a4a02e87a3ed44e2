package command

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/review"
)

// A workspace is what a review command works on.
type workspace struct {
	*review.Project
	settings *config.Settings
}

func writes() bool    { return true }
func onlyReads() bool { return false }

// reviewing makes cmd a review command: it gets --policy, and its folder opened.
// If it edits, which a flag may decide, no other command can edit the folder meanwhile.
func (a *app) reviewing(cmd *cobra.Command, edits func() bool, run func(cmd *cobra.Command, args []string, w workspace) error) *cobra.Command {
	addPolicyFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		dir, settings, err := a.sourceFolder(cmd)
		if err != nil {
			return err
		}
		if edits() {
			unlock, err := review.Lock(cmd.Context(), dir)
			if err != nil {
				return err
			}
			defer unlock()
		}
		project, err := review.Open(cmd.Context(), dir)
		if err != nil {
			return err
		}
		return run(cmd, args, workspace{project, settings})
	}
	return cmd
}

func addPolicyFlag(cmd *cobra.Command) {
	cmd.Flags().String("policy", "", "the policy's source `folder` (default policy.source if that is a folder, else policy)")
	_ = cmd.MarkFlagDirname("policy")
}

func (a *app) policyDir(cmd *cobra.Command) (string, *config.Settings, error) {
	settings, err := a.settings(cmd)
	if err != nil {
		return "", nil, err
	}
	if dir, _ := cmd.Flags().GetString("policy"); dir != "" {
		return dir, settings, nil
	}
	if info, err := os.Stat(settings.Policy.Source); err == nil && info.IsDir() {
		return displayPath(settings.Policy.Source), settings, nil
	}
	return displayPath(filepath.Join(settings.Dir(), "policy")), settings, nil
}

// sourceFolder is policyDir for a command that can't do without the folder.
// A new project is of no use on an enrolled host, so its user is told where the policy is kept.
func (a *app) sourceFolder(cmd *cobra.Command) (string, *config.Settings, error) {
	dir, settings, err := a.policyDir(cmd)
	if err != nil {
		return "", nil, err
	}
	_, missing := os.Stat(dir)
	if missing != nil && settings.ServersInBundle() && !cmd.Flags().Changed("policy") {
		return "", nil, fmt.Errorf("this machine takes its servers and policy from a published bundle, and %s needs that bundle's sources: "+
			"run it in the project of the team that publishes it. Here, mcpgate explain says why a call is refused", cmd.CommandPath())
	}
	return dir, settings, nil
}

// displayPath shortens a path under the current folder, which is also what CI annotations need.
func displayPath(path string) string {
	here, _ := os.Getwd()
	if relative, err := filepath.Rel(here, path); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return path
}

func addByFlag(cmd *cobra.Command) {
	cmd.Flags().String("by", "", "`who` has reviewed it (default git's user.email, else the OS user)")
}

func approver(cmd *cobra.Command, settings *config.Settings) string {
	if by, _ := cmd.Flags().GetString("by"); by != "" {
		return by
	}
	git := exec.CommandContext(cmd.Context(), "git", "config", "user.email")
	git.Dir = settings.Dir()
	email, _ := git.Output() // without git, or without a name in it, there is the account
	return cmp.Or(strings.TrimSpace(string(email)), config.OSUser())
}

// completing offers the shell what a project has.
func (a *app) completing(choices func(p *review.Project) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, _ string) (offered []string, _ cobra.ShellCompDirective) {
		if dir, _, err := a.policyDir(cmd); err == nil {
			if project, err := review.Open(cmd.Context(), dir); err == nil {
				offered = slices.DeleteFunc(choices(project), func(name string) bool { return !plainWord.MatchString(name) })
			}
		}
		return offered, cobra.ShellCompDirectiveNoFileComp
	}
}

// Servers choose these names, and completion scripts hand them to a shell.
var plainWord = regexp.MustCompile(`^[\w./-]+$`)

func serverNames(p *review.Project) []string { return slices.Sorted(maps.Keys(p.Catalogs)) }
