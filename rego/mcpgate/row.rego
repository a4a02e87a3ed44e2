package mcpgate

import future.keywords.not

_row_of(table) := table.tools[input.name] if input.kind == "tool"

_row_refusal(row) := _refuse("not_in_table", "its row has no known risk") if {
	not row.risk in {"read", "write", "destructive"}
} else := _refuse("definition_changed", "the server's definition is not the one that was reviewed") if {
	not row.pin == input.pin
	not _unpinned(row)
} else := _refuse("group", "the row is limited to groups that the user is not in") if {
	groups := row.groups
	not _in_any(groups)
}

_unpinned(row) if {
	row.pin == "none"
	input.pin != ""
}

_questions(row) := {"the table asks for approval of every call to this tool"} if {
	row.approval == "required"
} else := {"this tool is destructive"} if {
	row.risk == "destructive"
	not row.approval
} else := set()
