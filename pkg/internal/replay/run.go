package replay

import (
	"context"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/tasks"
)

const batchSize = 128

// CanDecide reports whether a record is of a call, or of a connection out of a sandbox.
func CanDecide(record *audit.Record) bool {
	return record.Phase != audit.Event || record.IsConnection()
}

// Run decides the calls among the records that read visits, and counts the verdicts in the records' order.
// One batch is decided, on all cores, while the next is read. The error is that of read.
func (r *Replayer) Run(ctx context.Context, read func(visit func(*audit.Record)) error) (*Report, error) {
	batches := make(chan []*audit.Record, 1)
	var readErr error
	go func() {
		defer close(batches)
		var batch []*audit.Record
		readErr = read(func(record *audit.Record) {
			if CanDecide(record) {
				batch = append(batch, record)
			}
			if len(batch) == batchSize {
				batches <- batch
				batch = nil
			}
		})
		batches <- batch
	}()

	report := new(Report)
	var verdicts [batchSize]Verdict
	for batch := range batches {
		tasks.Spread(len(batch), func(i int) { verdicts[i] = r.verdictOn(ctx, batch[i]) })
		for i, record := range batch {
			report.add(record, verdicts[i])
		}
	}
	report.sort()
	return report, readErr
}
