package command

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpgate/mcpgate/pkg/internal/review"
)

// startTrial is mcpgate allow with --trial.
func (a *app) startTrial(cmd *cobra.Command, w workspace, args []string, flags allowFlags) error {
	for _, flag := range []string{"risk", "example", "label", "target", "write-key", "until", "refresh-schema", "prompt", "resource"} {
		if cmd.Flags().Changed(flag) {
			return fmt.Errorf("--trial takes no --%s: allow the names that need it in a command of their own", flag)
		}
	}
	if slices.ContainsFunc(args, func(arg string) bool { return strings.Contains(arg, ".") }) {
		return errors.New("--trial takes whole servers, as in mcpgate allow github --trial 14d; --until limits the time of one name")
	}
	terms := flags.terms
	var err error
	terms.Expires, err = parseExpiry("--trial", flags.trial)
	if err != nil {
		return err
	}
	if terms.Expires == review.Never {
		return errors.New("a trial must end: give a duration, as in --trial 14d")
	}
	started, err := w.StartTrial(cmd.Context(), parseServers(args), flags.except, terms)
	if err != nil {
		return err
	}
	if flags.asJSON {
		return printJSON(a.out, started)
	}
	for _, approval := range started.Allowed {
		a.printf("%s is on trial as %s", approval.Name, approval.Risk)
		a.printWarnings(approval.Warnings)
	}
	for _, why := range started.Skipped {
		a.printf("Still denied: %s", why)
	}
	if len(started.Allowed) == 0 {
		a.printf("No name was put on trial. A name that has a row keeps it as it is.")
		return nil
	}
	a.printf("On trial until %s: %s. The golden lists have %s.", terms.Expires, count(len(started.Allowed), "name"), count(len(started.Golden), "new line"))
	a.printf("The model now reads the servers' text for these names, and the risks are the servers' own word. Before the trial ends, run mcpgate propose.")
	return nil
}
