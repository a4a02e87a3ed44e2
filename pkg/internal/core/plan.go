package core

import (
	"context"
	"reflect"

	"github.com/rs/zerolog"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/config"
)

// Servers returns the server list that is in force.
func (h *Host) Servers() *config.ServerList { return h.Catalog.Active().List }

// reloadServers follows mcp.json and .env. While they can't be read, the last good list holds.
func (h *Host) reloadServers(context.Context) {
	list, err := h.Settings.LocalServers()
	h.noteServersError(err)
	if err != nil {
		return
	}

	h.planning.Lock()
	defer h.planning.Unlock()
	active := h.Catalog.Active().Plan
	plan := h.plan(active.Decider, list)
	if plan.SameServers(active) {
		return
	}
	h.Masker.Add(plan.List.Secrets())
	h.journal.Note(plan.Decider, audit.Record{Event: audit.ServersReloadedEvent})
	h.Log.Info().Str("file", list.File).Msg("the server list has changed")
	h.Catalog.Activate(plan)
}

// noteServersError reports each fault of the server list once.
func (h *Host) noteServersError(err error) {
	var message *string
	if err != nil {
		message = new(h.journal.Loggable(err.Error()))
	}
	before := h.serversError.Swap(message)
	if reflect.DeepEqual(before, message) {
		return
	}
	if message != nil {
		h.Log.Error().Str(zerolog.ErrorFieldName, *message).Msg("the server list stays as it was")
	}
	h.noteStatusChange()
}
