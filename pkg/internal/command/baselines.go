package command

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/release"
)

func addBaselineFlag(cmd *cobra.Command, usage string) {
	cmd.Flags().StringArray("baseline", nil, usage+": the name of one in the settings, or `[NAME=]SOURCE`")
}

// flaggedBaselines fetches those that --baseline names.
func flaggedBaselines(cmd *cobra.Command, settings *config.Settings) (baselines []policy.Baseline, err error) {
	flags, _ := cmd.Flags().GetStringArray("baseline")
	for _, flag := range flags {
		layer := baselineNamedBy(flag, settings)
		bundle, err := fetchLayer(cmd.Context(), settings, layer)
		if err != nil {
			return nil, fmt.Errorf("--baseline: %w", err)
		}
		baselines = append(baselines, policy.Baseline{Name: layer.Name, Policy: bundle.Policy})
	}
	return baselines, nil
}

func baselineNamedBy(flag string, settings *config.Settings) release.Layer {
	configured := settings.Policy.Baselines
	if i := slices.IndexFunc(configured, func(baseline config.Baseline) bool { return baseline.Name == flag }); i >= 0 {
		return release.BaselineLayer(configured[i])
	}
	name, source, isNamed := strings.Cut(flag, "=")
	if !isNamed || !config.BaselineName().MatchString(name) {
		source = flag
		location, _, _ := strings.Cut(filepath.ToSlash(flag), "?") // a query may hold a credential
		name = strings.TrimSuffix(path.Base(location), ".tar.gz")
	}
	return release.BaselineLayer(config.Baseline{Name: name, Source: source})
}

// fetchLayer returns what a layer's source has now, verified by the layer's keys if it has any.
func fetchLayer(ctx context.Context, settings *config.Settings, layer release.Layer) (release.Bundle, error) {
	vars, err := config.LoadVars(settings.ServersFile)
	if err != nil {
		return release.Bundle{}, err
	}
	return layer.Fetch(ctx, vars)
}

// baselinesToExplain returns those that --baseline names, or else those of the settings, as this machine has them.
func baselinesToExplain(cmd *cobra.Command, settings *config.Settings) (baselines []policy.Baseline, err error) {
	if cmd.Flags().Changed("baseline") || len(settings.Policy.Baselines) == 0 {
		return flaggedBaselines(cmd, settings)
	}
	vars, err := config.LoadVars(settings.ServersFile)
	if err != nil {
		return nil, err
	}
	for _, baseline := range settings.Policy.Baselines {
		stored, err := release.Stored(cmd.Context(), settings, release.BaselineLayer(baseline), vars)
		if err != nil {
			return nil, fmt.Errorf("the baseline %s: %w", baseline.Name, err)
		}
		baselines = append(baselines, policy.Baseline{Name: baseline.Name, Policy: stored})
	}
	return baselines, nil
}
