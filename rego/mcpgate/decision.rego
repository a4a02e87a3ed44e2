# METADATA
# title: mcpgate
# description: |
#   Decides what passes between an agent and its MCP servers. The table in
#   data.servers says what may; a team's rules in data.rules only narrow that.
#
#   Independent rules in server.rego, row.rego, access.rego, uri.rego, sandbox.rego, content.rego,
#   call.rego and approvers.rego each add a refusal to a set. This file orders them, and allows only if there is none.
package mcpgate

import future.keywords.not

# METADATA
# description: The contract between this library and the host.
version := 1

# METADATA
# description: |
#   The table keys, beyond those of the first release, that this library enforces.
#   The host refuses a bundle whose tables use one that its library does not list.
features := {"approvers", "content", "cwd", "env_values", "expires", "sandbox", "targets", "users"}

# METADATA
# description: The verdict on one server, listing or call. Doubt refuses.
# entrypoint: true
# scope: document
default decision := {
	"allow": false,
	"reason": "policy_error",
	"messages": ["the input is not a question that this library knows"],
}

decision := _allowed if count(_refusals) == 0

decision := _decision({"allow": false, "reason": check.reason, "messages": _messages(check.name, _refusals)}) if {
	count(_refusals) > 0
	check := _checks[min({_position[refusal.check] | some refusal in _refusals})]
}

_allowed := _decision({"allow": true, "reason": "allowed", "messages": []}) if {
	input.phase in {"connect", "list", "call", "result"}
}

# A rule adds a field to the decision by adding an object to _fields. It can't replace one of the verdict's.
_decision(verdict) := object.union(object.union_n([field | some field in _fields]), verdict)

# Every check that can refuse, with its reason. Of those that do, the first one here gives the verdict.
_checks := [
	{"name": "uri", "reason": "invalid_uri"},
	{"name": "offered", "reason": "not_in_table"},
	{"name": "table", "reason": "server_not_allowed"},
	{"name": "launch", "reason": "server_pin"},
	{"name": "cwd", "reason": "server_pin"},
	{"name": "env_names", "reason": "server_pin"},
	{"name": "env_values", "reason": "server_pin"},
	{"name": "version", "reason": "server_pin"},
	{"name": "root", "reason": "server_as_root"},
	{"name": "host_files", "reason": "server_host_files"},
	{"name": "sandbox", "reason": "sandbox_unavailable"},
	{"name": "server_expires", "reason": "expired"},
	{"name": "server_groups", "reason": "group"},
	{"name": "row", "reason": "not_in_table"},
	{"name": "pin", "reason": "definition_changed"},
	{"name": "row_expires", "reason": "expired"},
	{"name": "row_groups", "reason": "group"},
	{"name": "grant", "reason": "not_granted"},
	{"name": "net", "reason": "not_in_table"},
	{"name": "hide", "reason": "rule"},
	{"name": "deny", "reason": "rule"},
	{"name": "secret", "reason": "secret_in_args"},
	{"name": "redact", "reason": "policy_error"},
	{"name": "withhold", "reason": "withheld"},
	{"name": "approval", "reason": "approval_required"},
]

_position[check.name] := i if some i, check in _checks

# Refusals are gathered in four stages, and a stage is evaluated only if those before it have none.
# So a team's rule is never asked about a name that the table refuses, and can't fail on one.
# A result has a stage of its own, after the table's.
_refusals := _name_refusals if not input.phase in {"call", "result"}

_refusals := union({_name_refusals, _call_stage, _approval_stage}) if input.phase == "call"

_refusals := union({_name_refusals, _result_stage}) if input.phase == "result"

_name_refusals := union({_table_refusals, _expiry_refusals, _hide_stage})

# What refuses a whole server is a set of its own, so that the host need not work it out again for each name.
_table_refusals := union({_server_refusals, _row_refusals})

_hide_stage contains _refuse_all("hide", data.rules.hide) if {
	not input.phase == "result"
	count(_table_refusals) == 0
	count(_expiry_refusals) == 0
	count(data.rules.hide) > 0
}

_call_stage contains refusal if {
	_calls_a_visible_name
	some refusal in _call_refusals
}

_approval_stage contains question if {
	_calls_a_visible_name
	count(_call_refusals) == 0
	some question in _questions
	not input.approved == true
}

_calls_a_visible_name if {
	input.phase == "call"
	count(_name_refusals) == 0
}

_refuse(check, message) := _refuse_all(check, [message])

_refuse_all(check, messages) := {"check": check, "messages": messages}

_messages(check, refusals) := sort([sprintf("%v", [message]) | some message in messages]) if {
	messages := {message |
		some refusal in refusals
		refusal.check == check
		some message in refusal.messages
	}
}
