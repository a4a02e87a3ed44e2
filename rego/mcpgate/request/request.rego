# METADATA
# title: Requests for tests
# description: |
#   Builds the input that mcpgate would send, from the recorded catalogs, so
#   that a test can ask data.mcpgate.decision about a real tool.
package mcpgate.request

# METADATA
# description: A call of the tool with this dotted name, by a user in no group.
call(name, args) := object.union(list(name), {"phase": "call", "args": args, "found": {}})

# METADATA
# description: |
#   The question whether the client may have the result of a call. The result is an object with any of
#   text, bytes, is_error and found. Detectors run only in mcpgate, so a test says what they found.
result(name, args, facts) := result_of(call(name, args), facts)

# METADATA
# description: The same question about the result of any request, such as a read.
result_of(asked, facts) := object.union(asked, {"phase": "result", "result": object.union(defaults, facts)}) if {
	defaults := {"text": "", "bytes": count(object.get(facts, "text", "")), "is_error": false, "found": {}}
}

# METADATA
# description: The question whether the tool with this dotted name is listed.
list(name) := _named("tools", name)

# METADATA
# description: A request for the prompt with this dotted name.
prompt(name, args) := object.union(_named("prompts", name), {"phase": "call", "args": args, "found": {}})

# METADATA
# description: A read of a resource.
read(server, address) := object.union(about("resources", server, address), {"phase": "call", "found": {}})

# METADATA
# description: A connection from a server's sandbox to host:port.
egress(server, destination) := object.union(connect(server), {"phase": "call", "kind": "egress", "name": destination})

# METADATA
# description: The question whether one of a server's tools, prompts or resources is listed.
# scope: document
about(section, server, name) := object.union(listing, _row_facts(_row_of_resource(server, listing))) if {
	section == "resources"
	listing := object.union(connect(server), {"phase": "list", "kind": "resource", "uri": name})
} else := object.union_n([connect(server), _row_facts(_row_of_name(section, server, name)), {
	"phase": "list",
	"kind": trim_suffix(section, "s"),
	"name": name,
	"pin": _pin(section, server, name),
}])

# METADATA
# description: The question whether this server may be started.
connect(server) := {
	"phase": "connect",
	"kind": "server",
	"user": {"id": "test", "groups": [], "claims": {}, "verified": false},
	"server": {
		"name": server,
		"launch": _recorded(server, "launch", []),
		"url": _recorded(server, "url", ""),
		"cwd": _recorded(server, "cwd", ""),
		"env": _recorded(server, "env", []),
		"env_values": _recorded(server, "env_values", {}),
		"version": _recorded(server, "version", ""),
		"root": false,
		"host_files": false,
		"sandbox": _sandbox(server),
	},
	"name": "",
	"pin": "",
	"uri": "",
	"risk": "",
	"labels": [],
	"client": "",
	"args": {},
	"approved": false,
	"time": "2026-01-07T12:00:00Z",
	"history": {"labels": []},
}

_named(section, dotted) := about(section, substring(dotted, 0, dot), substring(dotted, dot + 1, -1)) if {
	dot := indexof(dotted, ".")
}

_row_facts(row) := {
	"risk": object.get(row, "risk", ""),
	"labels": [label | some label in row.labels],
}

_row_of_name(section, server, name) := row if {
	row := data.servers[server][section][name]
} else := {}

_row_of_resource(server, listing) := row if {
	# regal ignore:with-outside-test-context
	pattern := data.mcpgate.decision.pattern with input as listing
	some row in data.servers[server].resources
	row.uri == pattern
} else := {}

_recorded(server, key, fallback) := value if {
	value := data.catalogs[server][key]
} else := fallback

_pin(section, server, name) := pin if {
	pin := data.catalogs[server][section][name].pin
} else := ""

# The level of sandbox that the server gets on a machine that can enforce every level.
_sandbox(server) := "none" if {
	data.servers[server].url
} else := "none" if {
	data.servers[server].sandbox == "none"
} else := "full" if {
	is_object(data.servers[server].sandbox)
} else := "shield"
