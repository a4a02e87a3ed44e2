# METADATA
# title: mcpgate
# description: |
#   Decides what passes between an agent and its MCP servers. The table in
#   data.servers says what may; a team's rules in data.rules only narrow that.
package mcpgate

import future.keywords.not

# METADATA
# description: The contract between this library and the host.
version := 1

# METADATA
# description: The verdict on one server, listing or call. Doubt refuses.
# entrypoint: true
# scope: document
default decision := {
	"allow": false,
	"reason": "policy_error",
	"messages": ["the input has no known phase"],
}

decision := object.union(_review, _verdict) if input.phase in {"connect", "list", "call"}

_verdict := _server_refusal if {
	_server_refusal
} else := _row_refusal if {
	input.phase != "connect"
	_row_refusal
} else := _refuse_all("rule", data.rules.hide) if {
	count(data.rules.hide) > 0
} else := _call_refusal if {
	input.phase == "call"
	_call_refusal
} else := {"allow": true, "reason": "allowed", "messages": []}

_call_refusal := _refuse_all("rule", data.rules.deny) if {
	count(data.rules.deny) > 0
} else := _refuse_all("approval_required", _questions) if {
	count(_questions) > 0
	not input.approved == true
}

_questions contains message if some message in data.rules.ask

_questions contains "the table asks for approval of every call to this tool" if _row.approval == "required"

_questions contains "this tool is destructive" if {
	_row.risk == "destructive"
	not _row.approval
}

_refuse(reason, message) := {"allow": false, "reason": reason, "messages": [message]}

_refuse_all(reason, messages) := {
	"allow": false,
	"reason": reason,
	"messages": sort([sprintf("%v", [message]) | some message in messages]),
}
