# Tries the example arguments of each row against the rules.
package mcpgate.golden

import future.keywords.not

# METADATA
# description: |
#   Accept fixtures that the rules refuse for every persona who sees the name,
#   and those under accept_for that they refuse for that persona.
# scope: document
fixture_problems contains sprintf("%s: accept fixture %d is refused (%s)", [_full_name(item), i + 1, why]) if {
	some item, personas in _seen_by
	some i, args in _accept_fixtures(item)
	decisions := {_decide(persona, _approved_call(item, args)) | some persona in personas}
	every decision in decisions {
		not decision.allow
	}
	why := min({_reason_with_messages(decision) | some decision in decisions})
}

fixture_problems contains problem if {
	some item, row in _rows
	some persona, fixtures in row.fixtures.accept_for
	some i, fixture in fixtures
	decision := _decide(persona, _approved_call(item, _without_ignored_args(item, fixture)))
	not decision.allow
	why := _reason_with_messages(decision)
	problem := sprintf("%s: accept fixture %d of %s is refused (%s)", [_full_name(item), i + 1, persona, why])
}

fixture_problems contains sprintf("%s: accept_for has %s, who is no persona", [_full_name(item), persona]) if {
	some item, row in _rows
	some persona, _ in row.fixtures.accept_for
	not data.golden[persona]
}

_seen_by[item] contains persona if {
	some persona, items in _visible
	some item in items
}

_accept_fixtures(item) := [_without_ignored_args(item, fixture) | some fixture in _rows[item].fixtures.accept]

# mcpgate drops the arguments under ignore_args before any rule sees them.
_without_ignored_args(item, args) := object.remove(args, ignored) if {
	table := data.servers[_server_of(item)]
	ignored := _ignored_by(table) | _ignored_by(_rows[item])
}

_ignored_by(table_or_row) := {name | some name in table_or_row.ignore_args}
