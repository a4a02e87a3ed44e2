# Compares each persona's golden lists with what the policy lets that persona see and call.
package mcpgate.golden

import future.keywords.not

# METADATA
# description: The names that each persona really sees. mcpgate test --update writes them into the golden lists.
sight[persona][section] := {_full_name(item) | some item in items; _section_of(item) == section} if {
	some persona, items in _visible
	some section in _sections
}

# The names that each persona should see.
_golden_list[persona][section] := {name | some name in entry[section]} if {
	some persona, entry in data.golden
	some section in _sections
}

# METADATA
# description: Differences between what a persona sees and its golden list.
# scope: document
persona_problems contains "golden/data.yaml has no persona: add one with a user and its tools" if {
	count(_visible) == 0
	not _is_baseline
}

persona_problems contains sprintf("persona %s needs user.id and a list of tools", [persona]) if {
	some persona, entry in data.golden
	not _is_complete_persona(entry)
}

persona_problems contains sprintf("%s: %s sees it, but its golden list of %s lacks it", [name, persona, section]) if {
	some persona, lists in sight
	some section, seen in lists
	some name in (seen - _golden_list[persona][section])
}

persona_problems contains sprintf("%s: in the golden list of %s, but hidden (%s)", [name, persona, reason]) if {
	some persona, lists in sight
	some section, seen in lists
	some name in (_golden_list[persona][section] - seen)
	reason := _why_hidden(persona, section, name)
}

_is_complete_persona(entry) if {
	is_string(entry.user.id)
	is_array(entry.tools)
}

_why_hidden(persona, section, name) := _short_reason(_decide(persona, _listing(item))) if {
	item := min(_items_with_name[section][name])
} else := "no catalog has it"

# There may be several, since two servers can offer the same URI.
_items_with_name[_section_of(item)][_full_name(item)] contains item if some item in _offered

# Only the messages of a rule say more than the reason does.
_short_reason(decision) := _reason_with_messages(decision) if {
	decision.reason == "rule"
} else := decision.reason

# METADATA
# description: Names outside a persona's golden list that a call would reach.
refusal_problems contains sprintf("%s: %s can call it, but its golden list lacks it", [name, persona]) if {
	some persona, _ in data.golden
	some item in (_offered | _invented)
	name := _full_name(item)
	not name in _golden_list[persona][_section_of(item)]
	some args in array.concat([{}], _accept_fixtures(item))
	not _decide(persona, _with_some_pin(_approved_call(item, args))).allow == false
}

# An invented name has no pin. That alone would get it refused, even by a library that wrongly allows the name.
_with_some_pin(call) := object.union(call, {"pin": "sha256:0"}) if {
	call.pin == ""
} else := call
