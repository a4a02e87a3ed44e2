package core

import (
	"fmt"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/report"
)

// newReporter returns nil without report.url.
func (h *Host) newReporter(hostName string, vars config.Vars) (*report.Reporter, error) {
	if h.Settings.Report.URL == "" {
		return nil, nil
	}
	return report.New(report.Options{
		Settings: h.Settings, Vars: vars, Host: hostName, Version: h.Version, Log: h.Log,
		Record: h.recordEvent, Snapshot: h.reportedSnapshot,
	})
}

func (h *Host) recordEvent(record audit.Record) error {
	if refusal := h.journal.Event(h.Catalog.Active().Decider, record); refusal != nil {
		return refusal
	}
	return nil
}

// reportedSnapshot is nil until the first attempts to load the policy are over.
func (h *Host) reportedSnapshot() *report.Snapshot {
	if h.tasks.Context().Err() != nil {
		return h.lastSnapshot.Load() // from before the servers were stopped
	}
	select {
	case <-h.loaded:
	default:
		return nil
	}
	status := h.Status()
	snapshot := &report.Snapshot{Layers: status.Layers(), Servers: status.Servers}
	if h.Settings.Listen == "" {
		snapshot.User = h.CurrentUser().ID
	}
	for i, layer := range snapshot.Layers {
		snapshot.Layers[i].LastError = h.journal.Loggable(layer.LastError)
	}
	return snapshot
}

// noteUnsent is given the audit files that the retention is about to delete.
func (h *Host) noteUnsent(files []string) {
	for _, lost := range report.Unsent(h.Reporter, h.Settings.Audit.Dir, files) {
		h.Log.Error().Str("file", lost.Name).Int64("bytes", lost.Bytes).Msg("audit.keep_days deletes records that the collector never got")
		detail := fmt.Sprintf("audit.keep_days deletes %s, of which %d bytes were never sent", lost.Name, lost.Bytes)
		h.journal.Note(h.Catalog.Active().Decider, audit.Record{Event: audit.ReportLostEvent, Detail: detail})
	}
}
