package mcpgate.golden

import data.mcpgate.request
import future.keywords.not

# METADATA
# description: What the servers offer that nobody has reviewed as it is now.
# scope: document
review_problems contains "there is no catalog: run mcpgate snapshot" if count(_catalogued) == 0

review_problems contains sprintf("%s: has no catalog: run mcpgate snapshot", [server]) if {
	some server, _ in data.servers
	not server in _catalogued
}

review_problems contains sprintf("%s: %s: review it, then run mcpgate accept %s", [server, message, server]) if {
	some server in _catalogued

	# regal ignore:with-outside-test-context
	decision := data.mcpgate.decision with input as request.connect(server)
	decision.reason in {"server_not_allowed", "server_pin"}
	some message in decision.messages
}

review_problems contains sprintf("%s: has no verdict: allow it or deny it", [name]) if {
	some name in ((_offered - _rows) - _denied)
}

review_problems contains sprintf("%s: has a row, but the server no longer offers it", [_dotted(server, name)]) if {
	some server in _catalogued
	some name, _ in data.servers[server].tools
	not data.catalogs[server].tools[name]
}

review_problems contains sprintf("%s: its definition is not the pinned one", [_dotted(server, name)]) if {
	some server, table in data.servers
	some name, row in table.tools
	offered := data.catalogs[server].tools[name].pin
	not row.pin in {offered, "none"}
}

# METADATA
# description: Tables and rows that lack something a review must leave behind.
# scope: document
table_problems contains sprintf("%s: needs approved_by", [server]) if {
	some server, table in data.servers
	not _text(table.approved_by)
}

table_problems contains sprintf("%s: is both allowed and denied", [name]) if some name in (_rows & _denied)

table_problems contains sprintf("%s: needs %s", [_dotted(server, name), lack]) if {
	some server, table in data.servers
	some name, row in table.tools
	some lack, present in {
		"a risk: read, write or destructive": _has_risk(row),
		"a pin, or pin: none with a description": _has_pin(row),
		"a schema": _has_schema(row),
		"an accept fixture and a reject fixture": _has_fixtures(row),
		"an approver": _has_approver(row, table),
	}
	not present
}

default _has_risk(_) := false

_has_risk(row) if row.risk in {"read", "write", "destructive"}

default _has_pin(_) := false

_has_pin(row) if {
	is_string(row.pin)
	regex.match(`^sha256:[0-9a-f]{64}$`, row.pin)
}

_has_pin(row) if {
	row.pin == "none"
	_text(row.description)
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

_has_approver(row, _) if _text(row.approved_by)

_has_approver(row, table) if {
	not row.approved_by
	_text(table.approved_by)
}

_text(value) if {
	is_string(value)
	trim_space(value) != ""
}

_catalogued contains server if some server, _ in data.catalogs

_denied contains _dotted(server, name) if {
	some server, table in data.servers
	some name in table.denied
}
