package mcpgate

import future.keywords.not

_row := data.servers[input.server.name].tools[input.name] if input.kind == "tool"

_row_refusal := _refuse("not_in_table", "the table has no row for it") if {
	not _row.risk in {"read", "write", "destructive"}
} else := _refuse("definition_changed", "the server's definition is not the one that was reviewed") if {
	not _definition_is_pinned
} else := _refuse("group", "the row is limited to groups that the user is not in") if {
	_outside_groups(_row.groups)
}

_definition_is_pinned if {
	input.pin != ""
	_row.pin in {input.pin, "none"}
}

default _review := {}

_review := {"risk": _row.risk, "approved_by": _row.approved_by} if {
	_row.approved_by
} else := {"risk": _row.risk, "approved_by": data.servers[input.server.name].approved_by}
