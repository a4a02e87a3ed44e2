package command

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/ballast"
	"github.com/mcpgate/mcpgate/pkg/internal/replay"
)

func (a *app) replayCommand() *cobra.Command {
	var location string
	var strict, asJSON bool
	cmd := &cobra.Command{
		Use:     "replay [FOLDER]",
		Short:   "Decide the recorded calls and connections again under another policy, without contacting a server",
		Example: "  mcpgate audit replay --policy ./policy --since 30d --fail-on-change\n  mcpgate audit replay ./collected --policy ./policy --bundles ./releases",
		Args:    takes(0, 1),
	}
	parseFilter := addFilterFlags(cmd)
	addBaselineFlag(cmd, "a baseline to try, in place of a recorded one of that name")
	cmd.Flags().StringVar(&location, "policy", "", "the new policy's `source`: a folder, a .tar.gz or a URL (default policy.source)")
	cmd.Flags().BoolVar(&strict, "fail-on-change", false, "exit with 1 unless there are calls, and all are known to be unchanged")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	addBundlesFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.replay(cmd, args, parseFilter, location, strict, asJSON)
	}
	return cmd
}

func (a *app) replay(cmd *cobra.Command, args []string, parseFilter func() (*audit.Filter, error), location string, strict, asJSON bool) error {
	filter, err := parseFilter()
	if err != nil {
		return err
	}
	filter.Events = true // a connection's record is one
	settings, err := a.auditSettings(cmd, args)
	if err != nil {
		return err
	}
	ctx := cmd.Context()
	baselines, err := flaggedBaselines(cmd, settings)
	if err != nil {
		return err
	}
	candidate, err := readPolicy(ctx, settings, cmp.Or(location, settings.Policy.Source))
	if location == "" && errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w; name the policy to try with --policy", err)
	}
	if err != nil {
		return err
	}
	archive, err := a.openArchive(cmd, settings)
	if err != nil {
		return err
	}
	replayer, err := replay.New(ctx, candidate, archive)
	if err != nil {
		return err
	}
	if err := replayer.Try(ctx, baselines); err != nil {
		return err
	}
	defer ballast.Add(12 << 20)() // a replay allocates fast, and keeps little
	report, err := replayer.Run(ctx, func(visit func(*audit.Record)) error { return a.eachRecord(ctx, settings, *filter, visit) })
	for _, digest := range slices.Sorted(maps.Keys(replayer.Unarchived)) {
		a.say("warning: more is undetermined without an archived bundle, since no rule can count as unchanged: " + replayer.Unarchived[digest].Error())
	}
	if err != nil {
		return err
	}
	if asJSON {
		err = printJSON(a.out, report)
	} else {
		err = a.printReplay(report, candidate.Revision)
	}
	switch {
	case err != nil || !strict:
		return err
	case report.Changes != nil:
		return errReported
	case report.Unchanged == 0:
		return failure{errors.New("there was no call to replay")}
	}
	return nil
}

func (a *app) printReplay(report *replay.Report, revision string) error {
	a.printf("Under revision %s: %d unchanged, %d now denied, %d now allowed, %d undetermined.",
		revision, report.Unchanged, report.NowDenied, report.NowAllowed, report.Undetermined)
	var rows [][]string
	for _, group := range report.Changes {
		rows = append(rows, []string{string(group.Change), group.Name, group.User, strconv.Itoa(group.Calls), group.Example, group.Reason})
	}
	return a.printGroups([]string{"CHANGE", "NAME", "USER", "CALLS", "EXAMPLE", "WHY"}, rows)
}
