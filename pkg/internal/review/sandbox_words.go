package review

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpgate/mcpgate/pkg/internal/launch"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/sandbox"
)

// describeSandbox says in words what a stdio server can reach at the level that it gets.
func describeSandbox(table *policy.Table, level sandbox.Level) string {
	switch {
	case level == sandbox.Full && table.Sandboxed().IsFull():
		box := table.Sandbox
		return fmt.Sprintf("full: beyond the system's and its own folders, it reads %s; writes %s; connects to %s",
			listOrNothing(box.Read), listOrNothing(box.Write), listOrNothing(box.Net))
	case level == sandbox.Shield:
		return "shield: mcpgate's files and other processes are closed to it, but other files and the network are open"
	}
	return "none: it reaches all that its account can, mcpgate's files too"
}

func listOrNothing(entries []string) string {
	if len(entries) == 0 {
		return "nothing"
	}
	return strings.Join(entries, ", ")
}

// sandboxNotes names the stdio servers that have no full sandbox, on one line for each cause.
func (p *Project) sandboxNotes() []string {
	var shielded, lifted, containers []string
	for _, server := range slices.Sorted(maps.Keys(p.Policy.Servers)) {
		switch table := p.Policy.Servers[server]; {
		case table.URL != "":
		case launch.StartsContainer(table.Launch):
			containers = append(containers, server)
		case table.SandboxLevel() == sandbox.Shield:
			shielded = append(shielded, server)
		case table.SandboxLevel() == sandbox.None:
			lifted = append(lifted, server)
		}
	}

	var notes []string
	if shielded != nil {
		notes = append(notes, fmt.Sprintf("no sandbox limits the files and hosts of %s: run mcpgate sandbox %s",
			strings.Join(shielded, ", "), strings.Join(shielded, " ")))
	}
	if lifted != nil {
		notes = append(notes, fmt.Sprintf("sandbox: none lets %s read and change mcpgate's own files: remove it to get the shield", strings.Join(lifted, ", ")))
	}
	if containers != nil {
		notes = append(notes, fmt.Sprintf("no sandbox reaches into the container of %s: limit its mounts and network in the launch", strings.Join(containers, ", ")))
	}
	return notes
}
