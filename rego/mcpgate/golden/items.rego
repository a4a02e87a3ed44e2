# METADATA
# title: The golden suite
# description: |
#   Checks a bundle's tables, catalogs and golden lists against each other. Each rule that ends
#   in _problems is a set of messages, and a test in golden_test.rego fails unless it is empty.
package mcpgate.golden

import future.keywords.not

# An item is one tool, prompt or resource, written as [section, server, name]: for example,
# ["tools", "github", "get_issue"]. The name of a resource is its URI or its template.
_sections := {"tools", "prompts", "resources"}

# Each tool and prompt needs a verdict: either a row, or a place in this list of its table.
_denied_list_of := {"tools": "denied", "prompts": "denied_prompts"}

# The row of each tool and prompt that has one.
_rows[[section, server, name]] := row if {
	some server, table in data.servers
	some section, _ in _denied_list_of
	some name, row in table[section]
}

# The items that were reviewed and denied.
_denied contains [section, server, name] if {
	some server, table in data.servers
	some section, key in _denied_list_of
	some name in table[key]
}

# The items in the recorded catalogs.
_offered contains [section, server, name] if {
	some server, catalog in data.catalogs
	some key, section in {"tools": "tools", "prompts": "prompts", "resources": "resources", "templates": "resources"}
	some name, _ in catalog[key]
}

_offered_resources contains item if {
	some item in _offered
	_section_of(item) == "resources"
}

# Items that no catalog has. They stand for whatever a server may add tomorrow.
_invented contains ["tools", "a_server_nobody_has_yet", "a_name_no_server_has_yet"]

_invented contains [section, server, name] if {
	some server, _ in data.servers
	some section, name in {
		"tools": "a_name_no_server_has_yet",
		"prompts": "a_name_no_server_has_yet",
		"resources": "a-scheme-no-server-has-yet://a",
	}
}

_section_of([section, _, _]) := section

_server_of([_, server, _]) := server

# How a golden list and a message spell an item: a resource by its URI, and anything else as server.name.
_full_name([section, server, name]) := name if {
	section == "resources"
} else := concat(".", [server, name])

# A baseline is a bundle that has only rules, and so offers nobody anything.
_is_baseline if {
	not data.servers
	not data.catalogs
	not data.golden
}
