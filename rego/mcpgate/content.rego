# What the content of a call's arguments refuses, what is redacted from its result, and what withholds that result.
# The host runs the detectors, and gives what they found as input.found, input.holds and input.result.found.
package mcpgate

import future.keywords.not

_detectors := {"credential", "secret", "card", "ssn", "iban", "email"}

# Several servers may share one credential, and each of those may be sent it.
_call_refusals contains _refuse("secret", message) if {
	message := "the arguments hold a credential that is not this server's: leave it out"
	some owners in input.holds.credentials
	not input.server.name in owners
}

_call_refusals contains _refuse("secret", message) if {
	input.holds.placeholder == true
	_row.risk != "read"
	message := concat(" ", [
		"the arguments hold a placeholder, such as [redacted:secret] or [masked], which the host shows in place of",
		"a real value, and writing it would destroy that value: change only the other lines, with an edit that",
		"leaves out each line with a placeholder, or ask the user to make the change",
	])
}

# The name stays out of the message, since a rule may have computed it from an argument.
_call_refusals contains _refuse("redact", "a redact rule gives a name that is not a detector's") if {
	some name in _added_detectors
	not name in _detectors
}

_questions contains _refuse("approval", "it would send out a secret, such as a key or a token") if {
	"egress" in _row.labels
	input.found.secret > 0
}

# The host redacts these besides those that the table names. A connection has no result.
_added_detectors contains name if {
	_calls_a_visible_name
	input.kind != "egress"
	some name in data.rules.redact
}

_fields contains {"redact": sort(_added_detectors)} if {
	input.phase == "call"
	count(_added_detectors) > 0
}

_result_stage contains _refuse_all("withhold", data.rules.withhold) if {
	input.phase == "result"
	count(_table_refusals) == 0
	count(data.rules.withhold) > 0
}
