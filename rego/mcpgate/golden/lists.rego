# METADATA
# title: The golden suite
# description: |
#   Checks a bundle made only of data. Each rule here is a set of problems, and
#   golden_test.rego fails unless it is empty.
package mcpgate.golden

import data.mcpgate.request
import future.keywords.not

# METADATA
# description: The golden lists as they would be if they were right.
sight[persona] := {"tools": names} if some persona, names in _visible

_visible[persona] := names if {
	some persona, _ in data.golden
	names := {name |
		some name in _rows
		_decide(persona, request.list(name)).allow
	}
}

# METADATA
# description: Differences between what a persona sees and its golden list.
# scope: document
sight_problems contains "golden/data.yaml has no persona: add one with a user and its tools" if count(_visible) == 0

sight_problems contains sprintf("persona %s needs user.id and a list of tools", [persona]) if {
	some persona, entry in data.golden
	not _complete(entry)
}

sight_problems contains sprintf("%s: %s sees it, but its golden list lacks it", [name, persona]) if {
	some persona, names in _visible
	some name in (names - _expected[persona])
}

sight_problems contains sprintf("%s: in the golden list of %s, but hidden (%s)", [name, persona, reason]) if {
	some persona, names in _visible
	some name in (_expected[persona] - names)
	reason := _hidden_because(persona, name)
}

# METADATA
# description: Names outside a persona's golden list that a call would reach.
refusal_problems contains sprintf("%s: %s can call it, but its golden list lacks it", [name, persona]) if {
	some persona, _ in data.golden
	some name in ((_offered | _never_offered) - _expected[persona])
	some args in array.concat([{}], _accept_fixtures(name))
	call := object.union(request.call(name, args), {"approved": true})
	not _decide(persona, _with_a_pin(call)).allow == false
}

# METADATA
# description: Accept fixtures of listed names that the rules refuse.
fixture_problems contains sprintf("%s: accept fixture %d is refused for %s (%s)", [name, i + 1, persona, why]) if {
	some persona, names in _visible
	some name in names
	some i, args in _accept_fixtures(name)
	decision := _decide(persona, object.union(request.call(name, args), {"approved": true}))
	not decision.allow
	why := concat(": ", array.concat([decision.reason], decision.messages))
}

_decide(persona, question) := decision if {
	asked := object.union(question, object.filter(data.golden[persona], {"user", "time"}))

	# regal ignore:with-outside-test-context
	decision := data.mcpgate.decision with input as asked
}

_hidden_because(persona, name) := _decide(persona, request.list(name)).reason if {
	name in _offered
} else := "no catalog has it"

# An empty pin alone would refuse an invented name, and so hide a library that allows it.
_with_a_pin(call) := object.union(call, {"pin": "sha256:0"}) if {
	call.pin == ""
} else := call

_complete(entry) if {
	is_string(entry.user.id)
	is_array(entry.tools)
}

_expected[persona] := {name | some name in entry.tools} if some persona, entry in data.golden

_rows contains _dotted(server, name) if {
	some server, table in data.servers
	some name, _ in table.tools
}

_offered contains _dotted(server, name) if {
	some server, catalog in data.catalogs
	some name, _ in catalog.tools
}

_never_offered contains "a_server_nobody_has_yet.a_name_no_server_has_yet"

_never_offered contains _dotted(server, "a_name_no_server_has_yet") if some server, _ in data.servers

_accept_fixtures(dotted) := fixtures if {
	dot := indexof(dotted, ".")
	fixtures := data.servers[substring(dotted, 0, dot)].tools[substring(dotted, dot + 1, -1)].fixtures.accept
} else := []

_dotted(server, name) := concat(".", [server, name])
