package review

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/mcpgate/mcpgate/pkg/internal/args"
	"github.com/mcpgate/mcpgate/pkg/internal/compare"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/untrusted"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// schemaMismatches lists where the row's schema no longer matches the server's parameters.
func schemaMismatches(row *policy.Row, entry Entry) (found []string) {
	own := asSchema(row.RawSchema)
	server := entry.schema()
	if !server.describesArguments() || row.Schema == nil {
		return nil
	}
	ours, theirs := own.declared(own), server.declared(server)
	for _, name := range slices.Sorted(maps.Keys(ours)) {
		was, now := typeOf(asSchema(ours[name])), typeOf(asSchema(theirs[name]))
		if theirs[name] == nil {
			found = append(found, fmt.Sprintf("the row's schema no longer fits: the server does not take %q", name))
		} else if was != now && was != "any" && now != "any" && (was != "integer" || now != "number") {
			found = append(found, fmt.Sprintf("the row's schema no longer fits: %q is %s there, but %s for the server", name, was, now))
		}
	}
	for _, name := range server.texts("required") {
		if !slices.Contains(own.texts("required"), name) {
			found = append(found, fmt.Sprintf("the row's schema no longer fits: the server requires %q", name))
		}
	}
	validator, err := args.CompileSchema(wire.JSON(server))
	if found != nil || err != nil {
		return found
	}
	for i, fixture := range row.Fixtures.Accept {
		if refusal := check(validator, fixture); refusal != nil {
			return []string{fmt.Sprintf("the row's schema no longer fits: the server would refuse accept fixture %d: %v", i+1, refusal)}
		}
	}
	return nil
}

// refusedValues warns of each value that a row's schema shows to the model and does not pass.
func refusedValues(row *policy.Row) (warnings []string) {
	if row.Schema == nil {
		return nil
	}
	for _, refused := range row.Schema.RefusedValues() {
		warnings = append(warnings, fmt.Sprintf("its schema advertises %s for %s, which the row refuses (%v): edit the row's schema if the server takes it",
			untrusted.Shorten(string(refused.Value), 100), cmp.Or(refused.Parameter, "the arguments"), refused.Why))
	}
	return warnings
}

// closedObjects warns of each object that the server says is open to other properties, and the row closes.
func closedObjects(path string, server, own schema) (warnings []string) {
	if server == nil || own == nil {
		return nil
	}
	if open := server["additionalProperties"].Kind(); (open == 't' || open == '{') && own["additionalProperties"].Kind() == 'f' {
		warnings = append(warnings, fmt.Sprintf("the server takes unnamed properties in %s, which the row refuses: add those that you need to its schema", path))
	}
	theirs, ours := server.properties(), own.properties()
	for _, name := range compare.Keys(theirs, ours) {
		warnings = append(warnings, closedObjects(path+"."+name, asSchema(theirs[name]), asSchema(ours[name]))...)
	}
	return append(warnings, closedObjects(path+"[]", asSchema(server["items"]), asSchema(own["items"]))...)
}
