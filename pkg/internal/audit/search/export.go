package search

import (
	"bufio"
	"encoding/csv"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/untrusted"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// JSONWriter returns a visitor that exports records as JSON Lines. The caller flushes out.
func JSONWriter(out *bufio.Writer) func(*audit.Record) error {
	return func(r *audit.Record) error {
		_, err := fmt.Fprintln(out, untrusted.RevealJSON(wire.JSON(r)))
		return err
	}
}

// CSVWriter writes a header, and returns a visitor that exports records as rows which no spreadsheet would run.
// The caller flushes out, which must have at least the default size.
func CSVWriter(out *bufio.Writer) func(*audit.Record) error {
	rows := csv.NewWriter(out) // which shares the buffer
	_ = rows.Write(strings.Fields("time id event method user server name decision reason outcome risk approved_by by revision policy_digest duration_ms args detail host"))
	return func(r *audit.Record) error {
		cells := []string{
			r.Time.Format(time.RFC3339Nano), r.ID, string(r.Event), r.Method, r.User, r.Server, r.Name, r.Decision, r.Reason, string(r.Outcome),
			r.Risk, r.ApprovedBy, r.By, r.Revision, r.PolicyDigest, strconv.FormatFloat(r.DurationMS, 'f', -1, 64), untrusted.RevealJSON(r.Args), r.Detail, r.Host,
		}
		for i, cell := range cells {
			cells[i] = untrusted.Cell(cell)
		}
		return rows.Write(cells)
	}
}
