# METADATA
# title: Requests for tests
# description: |
#   Builds the input that the host would send, from the recorded catalogs, so
#   that a test can ask data.mcpgate.decision about a real tool.
package mcpgate.request

# METADATA
# description: A call of the tool with this dotted name, by a user in no group.
call(name, args) := object.union(_tool(name), {"phase": "call", "args": args})

# METADATA
# description: The question whether the tool with this dotted name is listed.
list(name) := object.union(_tool(name), {"phase": "list"})

# METADATA
# description: The question whether this server may be started.
connect(server) := {
	"phase": "connect",
	"kind": "server",
	"user": {"id": "test", "groups": [], "claims": {}},
	"server": {
		"name": server,
		"launch": _recorded(server, "launch", []),
		"url": _recorded(server, "url", ""),
		"env": _recorded(server, "env", []),
		"version": _recorded(server, "version", ""),
		"root": false,
		"host_files": false,
	},
	"name": "",
	"pin": "",
	"uri": "",
	"args": {},
	"approved": false,
	"time": "2026-01-07T12:00:00Z",
	"history": {"labels": []},
}

_tool(dotted) := object.union(connect(server), {"kind": "tool", "name": name, "pin": _pin(server, name)}) if {
	dot := indexof(dotted, ".")
	server := substring(dotted, 0, dot)
	name := substring(dotted, dot + 1, -1)
}

_recorded(server, key, fallback) := value if {
	value := data.catalogs[server][key]
} else := fallback

_pin(server, name) := pin if {
	pin := data.catalogs[server].tools[name].pin
} else := ""
