package command

import (
	"bufio"
	"cmp"
	"fmt"
	"time"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/audit/search"
	"github.com/mcpgate/mcpgate/pkg/internal/untrusted"
)

// recordWriter writes each record as it comes, so no format may need them all.
func recordWriter(out *bufio.Writer, format string) func(*audit.Record) error {
	switch format {
	case "json":
		return search.JSONWriter(out)
	case "csv":
		return search.CSVWriter(out)
	}
	return tableWriter(out)
}

func tableWriter(out *bufio.Writer) func(*audit.Record) error {
	const layout = "%-20s  %-24s  %-14s  %-28s  %-18s  %-9s  %-15s  %s\n"
	header := fmt.Sprintf(layout, "TIME", "ID", "USER", "NAME", "VERDICT", "OUTCOME", "REVISION", "ALLOWED BY")
	return func(r *audit.Record) error {
		verdict := r.Reason
		outcome := string(r.Outcome)
		by := r.By
		if r.Phase == audit.Event {
			verdict = string(r.Event)
			outcome = cmp.Or(r.Decision, "-")
		} else if r.Decision == audit.Verdict(true) {
			by = r.ApprovedBy
			if r.By != "" {
				by += ", and this call by " + r.By
			}
		}
		cell := func(text string) string { return untrusted.Line(cmp.Or(text, "-")) }
		_, err := fmt.Fprintf(out, header+layout, r.Time.UTC().Format(time.RFC3339), cell(r.ID), cell(r.User), cell(r.Subject()),
			cell(verdict), cell(outcome), cell(untrusted.Shorten(r.Revision, 14)), cell(by))
		header = ""
		return err
	}
}
