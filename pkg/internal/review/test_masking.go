package review

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpgate/mcpgate/pkg/internal/credential"
	"github.com/mcpgate/mcpgate/pkg/internal/pin"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// checkMasking finds the rows that an earlier mcpgate wrote from a masked definition. A schema with
// "[masked]d" in place of "required" is valid, and enforces less than its reviewer thought.
func (p *Project) checkMasking() []Failure {
	var failures []Failure
	for _, name := range p.rowNames() {
		if damaged := p.maskedInSchema(name); len(damaged) > 0 {
			failures = append(failures, Failure{Place: p.locateRow(name, "schema"), Message: fmt.Sprintf(
				"%s: masking damaged its schema, at %s: run mcpgate snapshot, and then restore those words, or delete the row and allow it again",
				name, strings.Join(damaged, ", "))})
		}
	}
	return failures
}

// maskedInSchema leaves out the texts that the server itself spells so, as a tool that redacts may.
func (p *Project) maskedInSchema(name Name) []string {
	damaged := credential.Damage(p.row(name).RawSchema)
	entry, err := p.entry(name)
	if err != nil || len(damaged) == 0 {
		return damaged
	}
	sorted, _ := pin.Of(entry.Definition)
	exact, _ := pin.Exact(entry.Definition)
	if entry.Pin != sorted && entry.Pin != exact {
		return damaged // the record is not what the server sent
	}
	return slices.DeleteFunc(damaged, func(text string) bool {
		return strings.Contains(string(entry.Definition), strings.Trim(string(wire.JSON(text)), `"`))
	})
}
