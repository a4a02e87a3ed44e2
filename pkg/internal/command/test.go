package command

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/review"
)

type testFlags struct {
	update, mend bool
	values       []string
}

func (a *app) testCommand() *cobra.Command {
	var f testFlags
	var refresh bool
	cmd := &cobra.Command{Use: "test", Short: "Run all that opa test runs, and check the rules, fixtures and expiry dates", Args: takes(0, 0)}
	cmd.Flags().BoolVar(&f.update, "update", false, "first make the golden lists what each persona really sees")
	cmd.Flags().BoolVar(&refresh, "refresh-library", false, "first replace the bundle's copy of the library with this mcpgate's")
	cmd.Flags().BoolVar(&f.mend, "mend-fixtures", false, "first give the accept fixtures that the rules refuse values that pass")
	cmd.Flags().StringArrayVar(&f.values, "value", nil, "with --mend-fixtures, the value to use, as `ARGUMENT=VALUE`")
	addBaselineFlag(cmd, "also hold the golden lists and the fixtures against this baseline")
	addDataFlag(cmd)
	parseFormat := addFormatFlags(cmd, "text", "json", "junit", "github")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		dir, _, err := a.sourceFolder(cmd)
		if err != nil || !refresh {
			return err
		}
		err = review.RefreshLibrary(cmd.Context(), dir)
		if errors.Is(err, review.ErrNoLibraryCopy) {
			a.say("note: " + err.Error())
			return nil
		}
		return err
	}
	return a.reviewing(cmd, func() bool { return f.update || f.mend }, func(cmd *cobra.Command, _ []string, w workspace) error {
		return a.test(cmd, w, parseFormat, f)
	})
}

func (a *app) test(cmd *cobra.Command, w workspace, parseFormat func() (string, error), f testFlags) error {
	format, err := parseFormat()
	if err != nil {
		return err
	}
	if !f.mend && f.values != nil {
		return errors.New("--value needs --mend-fixtures")
	}
	if f.update {
		changes, err := w.UpdateGolden(cmd.Context(), policy.UserOf(w.settings))
		if err != nil {
			return err
		}
		for _, change := range changes {
			a.say(change)
		}
	}
	if err := a.mendFixtures(cmd, w, f); err != nil {
		return err
	}
	w.Baselines, err = flaggedBaselines(cmd, w.settings)
	if err != nil {
		return err
	}
	if err := addOutsideData(cmd, w); err != nil {
		return err
	}
	report, err := w.Test(cmd.Context())
	if err != nil {
		return err
	}
	printers := map[string]func(*review.Report) error{
		"text": a.printReport, "junit": a.printJUnit, "github": a.printAnnotations,
		"json": func(report *review.Report) error { return printJSON(a.out, report) },
	}
	if err := printers[format](report); err != nil || report.Failed == 0 {
		return err
	}
	return errReported
}

func (a *app) mendFixtures(cmd *cobra.Command, w workspace, f testFlags) error {
	if !f.mend {
		return nil
	}
	given := map[string]string{}
	for _, pair := range f.values {
		argument, value, ok := strings.Cut(pair, "=")
		if !ok {
			return fmt.Errorf("--value %s: write ARGUMENT=VALUE, as in repo=acme/web", pair)
		}
		given[argument] = value
	}
	changes, err := w.MendFixtures(cmd.Context(), given)
	if err != nil {
		return err
	}
	for _, change := range changes {
		a.say(change)
	}
	return nil
}

func (a *app) printReport(report *review.Report) error {
	for _, test := range report.Tests {
		causes := test.Causes()
		if causes != nil {
			fmt.Fprintln(a.out, a.paint(red, "FAIL"), a.safe(test.Package+"."+test.Name))
		}
		for _, failure := range causes {
			a.printf("  %s: %s", failure.Place, failure.Message)
		}
	}
	if effects := report.Effects(); effects > 0 {
		a.printf("Further failures about the same names: %d. Fix these first, or see them all with --json.", effects)
	}
	for _, note := range report.Notes {
		a.printf("note: %s", note)
	}
	return a.printTally(report)
}

func (a *app) printTally(report *review.Report) error {
	tally := fmt.Sprintf("%d passed, %d failed", report.Passed, report.Failed)
	colour := green
	if report.Skipped > 0 {
		tally += fmt.Sprintf(", %d skipped", report.Skipped)
	}
	if report.Failed > 0 {
		colour = red
	}
	_, err := fmt.Fprintln(a.out, a.paint(colour, tally))
	return err
}
