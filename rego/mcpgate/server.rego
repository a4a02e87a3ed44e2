package mcpgate

import future.keywords.not

# Each reference goes straight to the field it needs. Binding a whole table to
# a variable would make stock OPA copy every row for every decision.

_server_refusal := _refuse("not_in_table", "no server offers this name") if {
	input.server.name == ""
} else := _refuse("server_not_allowed", "the server has no table in the policy") if {
	not data.servers[input.server.name].approved_by
} else := _refuse("server_pin", "its launch or url in mcp.json is not the one in the table") if {
	not _launch_is_pinned
} else := _refuse("server_pin", _unlisted_env_message) if {
	some name in input.server.env
	not name in data.servers[input.server.name].env
} else := _refuse("server_pin", "it reports another version than the table's") if {
	data.servers[input.server.name].version
	not _version_is_pinned
} else := _refuse("server_as_root", _as_root_message) if {
	input.server.root
	not data.servers[input.server.name].allow_root == true
} else := _refuse("server_host_files", _host_files_message) if {
	input.server.host_files
	not data.servers[input.server.name].allow_host_files == true
} else := _refuse("group", "the server is limited to groups that the user is not in") if {
	_outside_groups(data.servers[input.server.name].groups)
}

_as_root_message := concat(" ", [
	"it would run as root: set run_as in mcpgate.yaml to an unprivileged account,",
	"or allow_root: true in its table",
])

_host_files_message := concat(" ", [
	"its arguments name a folder that holds the host's own policy, settings or audit log:",
	"give it a narrower folder, or set allow_host_files: true in its table",
])

_unlisted_env_message := sprintf("mcp.json sets variables that the table's env does not list: %s", [concat(", ", [name |
	some name in input.server.env
	not name in data.servers[input.server.name].env
])])

_launch_is_pinned if {
	pinned := data.servers[input.server.name].launch
	_same_words(pinned, input.server.launch)
} else if {
	pinned := data.servers[input.server.name].url
	_same_url(pinned, input.server.url)
}

_same_words(pinned, words) if {
	pinned == words
} else if {
	count(pinned) == count(words)
	every i, word in pinned {
		word in {"*", words[i]}
	}
}

# A * stands for one path segment or one query value, so it can't add a parameter.
_same_url(pinned, url) if {
	pinned == url
} else if {
	pattern := replace(glob.quote_meta(pinned), `\*`, "*")
	glob.match(pattern, ["/", "?", "&", "#", "@", `\`], url)
}

_version_is_pinned if input.server.version == data.servers[input.server.name].version

# A server has no version before it is started. The host asks again once it has.
_version_is_pinned if {
	input.phase == "connect"
	input.server.version == ""
}

_outside_groups(groups) if not _in_any(groups)

_in_any(groups) if {
	some group in input.user.groups
	group in groups
}
