package command

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/replay"
)

var recordID = regexp.MustCompile(`^[0-9a-f]{24}$`)

// questionFlags describe a question to the policy, which a record has already settled.
var questionFlags = []string{"args", "user", "group", "claim", "client", "verified", "time", "label", "baseline", "policy", "host", "prompt", "resource"}

func (a *app) explainRecord(cmd *cobra.Command, id string, folder []string, asJSON bool) error {
	if i := slices.IndexFunc(questionFlags, cmd.Flags().Changed); i >= 0 {
		return fmt.Errorf("a record is explained as it was, so --%s has no effect: to try another call, name its tool", questionFlags[i])
	}
	settings, err := a.auditSettings(cmd, folder)
	if err != nil {
		return err
	}
	var call *audit.Record
	err = a.eachRecord(cmd.Context(), settings, audit.Filter{ID: id}, func(record *audit.Record) {
		if record.ID == id && replay.CanDecide(record) {
			call = record
		}
	})
	if err != nil {
		return err
	}
	if call == nil {
		return fmt.Errorf("%s has no call with the id %s, and no connection", displayPath(settings.Audit.Dir), id)
	}
	archive, err := a.openArchive(cmd, settings)
	if err != nil {
		return err
	}
	explanation, err := replay.Explain(cmd.Context(), archive, call)
	if err != nil {
		return err
	}
	explanation.Revision = call.Revision
	switch {
	case asJSON:
	case call.Phase == audit.Event:
		a.printf("At %s, under revision %s:", call.Time.Format(time.RFC3339), call.Revision)
	default:
		a.printf("At %s, under revision %s, with the outcome %s:", call.Time.Format(time.RFC3339), call.Revision, call.Outcome)
	}
	return a.printExplanation(explanation, asJSON)
}
