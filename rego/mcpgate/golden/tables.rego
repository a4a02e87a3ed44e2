# Checks that each table and row is complete.
package mcpgate.golden

import future.keywords.not

# METADATA
# description: Tables and rows that lack something that a review must record.
# scope: document
table_problems contains sprintf("%s: needs approved_by", [server]) if {
	some server, table in data.servers
	not _has_text(table.approved_by)
}

table_problems contains sprintf("%s: is both allowed and denied", [_full_name(item)]) if {
	some item in (object.keys(_rows) & _denied)
}

table_problems contains sprintf("%s: needs %s", [_full_name(item), requirement]) if {
	some item, row in _rows
	some requirement, is_met in {
		"a risk: read, write or destructive": _has_risk(row),
		"a pin, or pin: none with a description": _has_pin(row),
		"approved_by": _has_approver(row, data.servers[_server_of(item)]),
	}
	not is_met
}

table_problems contains sprintf("%s: needs %s", [_full_name(item), requirement]) if {
	some item, row in _rows
	_section_of(item) == "tools"
	some requirement, is_met in {
		"a schema": _has_schema(row),
		"an accept fixture and a reject fixture": _has_fixtures(row),
	}
	not is_met
}

table_problems contains sprintf("%s: resource %d needs a uri and a risk", [server, i + 1]) if {
	some server, table in data.servers
	some i, row in table.resources
	not _is_complete_resource(row)
}

_is_complete_resource(row) if {
	_has_text(row.uri)
	_has_risk(row)
}

# These default to false, since one undefined value would make a whole object of requirements undefined.
default _has_risk(_) := false

_has_risk(row) if row.risk in {"read", "write", "destructive"}

default _has_pin(_) := false

_has_pin(row) if {
	is_string(row.pin)
	regex.match(`^sha256:[0-9a-f]{64}$`, row.pin)
}

_has_pin(row) if {
	row.pin == "none"
	_has_text(row.description)
}

default _has_schema(_) := false

_has_schema(row) if is_object(row.schema)

_has_schema(row) if row.schema == true

default _has_fixtures(_) := false

_has_fixtures(row) if {
	every kind in ["accept", "reject"] {
		is_array(row.fixtures[kind])
		count(row.fixtures[kind]) > 0
	}
}

default _has_approver(_, _) := false

_has_approver(row, _) if _has_text(row.approved_by)

_has_approver(row, table) if {
	not row.approved_by
	_has_text(table.approved_by)
}

_has_text(value) if {
	is_string(value)
	trim_space(value) != ""
}
