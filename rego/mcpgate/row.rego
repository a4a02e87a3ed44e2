# The row of the table that a question is about, and what it refuses.
package mcpgate

import future.keywords.not

_about_a_name if {
	input.phase in {"list", "call", "result"}
	not input.kind == "egress"
}

_row := _table.tools[input.name] if {
	_about_a_name
	input.kind == "tool"
}

_row := _table.prompts[input.name] if {
	_about_a_name
	input.kind == "prompt"
}

_row := _resource_row if {
	_about_a_name
	input.kind == "resource"
}

_fields contains {"risk": _row.risk}

_fields contains {"approved_by": object.get(_row, "approved_by", _table.approved_by)}

_fields contains {"pattern": _row.uri} if input.kind == "resource"

_row_refusals contains _refuse("row", "the table has no row for it") if {
	_about_a_name
	not _row
}

_row_refusals contains _refuse("row", "its row has no known risk") if {
	is_object(_row)
	not _row.risk in {"read", "write", "destructive"}
}

_row_refusals contains _refuse("grant", "the table's grants do not list it") if {
	input.kind == "grant"
	not input.name in _table.grants
}

# A resource has no definition to pin.
_row_refusals contains _refuse("pin", "the server's definition is not the one that was reviewed") if {
	input.kind != "resource"
	is_object(_row)
	not _pin_fits(_row)
}

_pin_fits(row) if row.pin == input.pin

# An empty pin means that the server does not offer the name.
_pin_fits(row) if {
	row.pin == "none"
	input.pin != ""
}
