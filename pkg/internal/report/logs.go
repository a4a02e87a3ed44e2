package report

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gofrs/flock"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/report/format"
)

const (
	batchBytes = 512 << 10 // of audit lines; the line that passes it is a batch's last
	lockRetry  = 20 * time.Millisecond
)

// SendLogs sends the records that the audit folder has now, whichever host wrote them.
// If another host is sending, it waits for its turn.
func (r *Reporter) SendLogs(ctx context.Context) error {
	if err := r.ledger.create(); err != nil {
		return err
	}
	turn := flock.New(r.ledger.path(lockFile))
	defer turn.Close()
	if _, err := turn.TryLockContext(ctx, lockRetry); err != nil {
		return err
	}
	u := upload{Reporter: r, positions: r.ledger.positions()}
	err := u.run(ctx)
	if err != nil || u.hasSent {
		r.noteAttempt(logsFile, "records", err)
	}
	return err
}

// An upload is one turn at sending a folder.
type upload struct {
	*Reporter
	positions audit.Positions
	hasSent   bool

	// The batch: events, and for each the position that is reached once it is delivered.
	events []format.Event
	ends   []position
	bytes  int
}

type position struct {
	file   string
	offset int64
}

// run passes over a file that can't be read, so that it holds up no other. It stops when the collector fails.
func (u *upload) run(ctx context.Context) error {
	unsent, readErr := u.positions.Unsent(u.opts.Settings.Audit.Dir)
	for _, rest := range unsent {
		var sendErr error
		err := rest.Read(func(line []byte, offset int64) bool {
			if len(line) == 0 {
				sendErr = u.skipTo(ctx, position{rest.Name, offset})
				return sendErr == nil
			}
			u.add(rest, line, offset)
			if u.bytes >= batchBytes {
				sendErr = u.flush(ctx)
			}
			return sendErr == nil
		})
		if sendErr != nil {
			return sendErr
		}
		readErr = errors.Join(readErr, err)
	}
	return errors.Join(u.flush(ctx), readErr)
}

func (u *upload) add(rest audit.Unsent, line []byte, offset int64) {
	if rest.Closing {
		u.events = append(u.events, format.ClosingEvent(rest.Chain, line, rest.Modified, u.labels))
	} else {
		u.events = append(u.events, format.RecordEvent(rest.Chain, line, u.labels))
	}
	u.ends = append(u.ends, position{rest.Name, offset})
	u.bytes += len(line)
}

// skipTo passes over bytes that are no record, once all before them is delivered.
func (u *upload) skipTo(ctx context.Context, end position) error {
	if err := u.flush(ctx); err != nil {
		return err
	}
	return u.advance(end)
}

func (u *upload) advance(ends ...position) error {
	for _, end := range ends {
		u.positions[end.file] = end.offset
	}
	return save(u.ledger, positionsFile, u.positions)
}

// flush delivers the batch in order. While the collector refuses the content, it tries half as many events.
func (u *upload) flush(ctx context.Context) error {
	count := len(u.events)
	for len(u.events) > 0 {
		count = min(count, len(u.events))
		err := u.collector.sendEvents(ctx, u.events[:count])
		isRefused := mayBlameContent(err)
		if isRefused && count > 1 {
			count /= 2
			continue
		}
		if isRefused {
			err = u.giveUp(ctx, u.events[0], u.ends[0].file, err)
		}
		if err != nil {
			return err
		}
		if err := u.advance(u.ends[:count]...); err != nil {
			return err
		}
		u.hasSent = true
		u.events = u.events[count:]
		u.ends = u.ends[count:]
		if isRefused {
			count = len(u.events)
		}
	}
	u.bytes = 0
	return nil
}

// giveUp returns nil if an event need not be sent again. That takes proof that the fault is with this one event:
// the collector accepts a short notice in its place, and then refuses it once more.
func (u *upload) giveUp(ctx context.Context, event format.Event, file string, refusal error) error {
	if err := u.collector.sendEvents(ctx, []format.Event{event.Refused(refusal.Error())}); err != nil {
		return err
	}
	if err := u.collector.sendEvents(ctx, []format.Event{event}); !mayBlameContent(err) {
		return err
	}
	if event.Result.Event != string(audit.ReportRefusedEvent) { // or each refusal of such a record would make another
		detail := fmt.Sprintf("the collector refuses record %d of %s: %v", event.RequestID, file, refusal)
		if err := u.opts.Record(audit.Record{Event: audit.ReportRefusedEvent, Detail: detail}); err != nil {
			return fmt.Errorf("%s, and that can't be recorded: %w", detail, err)
		}
	}
	u.opts.Log.Error().Err(refusal).Str("file", file).Uint64("seq", event.RequestID).Msg("the collector refuses a record, which is now only in the audit log")
	return nil
}
