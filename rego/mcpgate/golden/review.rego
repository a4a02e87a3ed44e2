# Compares the recorded catalogs with the tables.
package mcpgate.golden

import data.mcpgate.request
import future.keywords.not

# METADATA
# description: What the servers offer that nobody has reviewed as it is now.
# scope: document
review_problems contains "there is no catalog: run mcpgate snapshot" if {
	count(_recorded_servers) == 0
	not _is_baseline
}

review_problems contains sprintf("%s: has no catalog: run mcpgate snapshot", [server]) if {
	some server, _ in data.servers
	not server in _recorded_servers
}

review_problems contains sprintf("%s: %s: review it, then run mcpgate accept %s", [server, message, server]) if {
	some server in _recorded_servers

	# regal ignore:with-outside-test-context
	decision := data.mcpgate.decision with input as request.connect(server)
	decision.reason in {"server_not_allowed", "server_pin"}
	some message in decision.messages
}

review_problems contains sprintf("%s: has no verdict: allow it or deny it%s", [_full_name(item), flag]) if {
	some item in ((_offered - object.keys(_rows)) - _denied)
	_section_of(item) != "resources"
	flag := _prompt_flag(item)
}

review_problems contains sprintf("%s: has a row, but the server no longer offers it", [_full_name(item)]) if {
	some item in (object.keys(_rows) - _offered)
	_server_of(item) in _recorded_servers
}

review_problems contains sprintf("%s: its definition is not the pinned one", [_full_name(item)]) if {
	some item, row in _rows
	[section, server, name] := item
	offered_pin := data.catalogs[server][section][name].pin
	not row.pin in {offered_pin, "none"}
}

_prompt_flag(item) := ", with --prompt" if {
	_section_of(item) == "prompts"
} else := ""

_recorded_servers contains server if some server, _ in data.catalogs
