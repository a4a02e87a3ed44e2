# What a server's table refuses, whichever of its names is asked about.
package mcpgate

import future.keywords.not

_table := data.servers[input.server.name]

_server_refusals contains _refuse("offered", "no server offers this name") if input.server.name == ""

_server_refusals contains _refuse("table", "the server has no table in the policy") if not _table

_server_refusals contains _refuse("table", "the server's table has no approved_by") if {
	is_object(_table)
	not _table.approved_by
}

_server_refusals contains _refuse("launch", message) if {
	not _table.launch == input.server.launch
	not _table.url == input.server.url
	not _fits_wildcards(_table, input.server)
	message := sprintf(
		"its launch or url is not the table's: mcp.json has %s, the table %s",
		[_spelled(input.server), _spelled(_table)],
	)
}

_server_refusals contains _refuse("cwd", _other_cwd_message(_table, input.server)) if _cwd(_table) != _cwd(input.server)

_server_refusals contains _refuse("env_names", message) if {
	unlisted := [name | some name in input.server.env; not _lists_variable(_table, name)]
	count(unlisted) > 0
	message := sprintf("mcp.json sets variables that the table's env does not list: %s", [concat(", ", unlisted)])
}

_server_refusals contains _refuse("env_values", message) if {
	is_object(_table.env)
	some name, pinned in _table.env
	pinned != "*"
	not input.server.env_values[name] == pinned
	message := sprintf("the table pins %s to %q, but %s", [name, pinned, _value_advice(input.server, name)])
}

_server_refusals contains _refuse("version", "it reports another version than the table's") if {
	_table.version
	not _table.version == input.server.version
	not _not_yet_started
}

_server_refusals contains _refuse("root", message) if {
	input.server.root
	not _table.allow_root == true
	message := concat(" ", [
		"it would run as root: set run_as in mcpgate.yaml to an unprivileged account,",
		"or allow_root: true in its table",
	])
}

_server_refusals contains _refuse("host_files", message) if {
	input.server.host_files
	not _table.allow_host_files == true
	message := concat(" ", [
		"its cwd or arguments name a folder that holds the host's own policy, settings or audit log:",
		"give it a narrower folder, or set allow_host_files: true in its table",
	])
}

_fits_wildcards(table, server) if {
	count(table.launch) == count(server.launch)
	every i, word in table.launch {
		word in {"*", server.launch[i]}
	}
}

# A * stands for one path segment or one query value, so it can't add a parameter.
_fits_wildcards(table, server) if {
	pattern := replace(glob.quote_meta(table.url), `\*`, "*")
	glob.match(pattern, ["/", "?", "&", "#", "@", `\`], server.url)
}

_spelled(entry) := concat("", [concat(" ", object.get(entry, "launch", [])), object.get(entry, "url", "")])

_cwd(entry) := object.get(entry, "cwd", "")

_other_cwd_message(table, server) := sprintf(
	`the table has the cwd %q, but mcp.json has none: write "cwd": %q there, or take it out of the table`,
	[table.cwd, table.cwd],
) if {
	_cwd(server) == ""
}

_other_cwd_message(_, server) := sprintf(
	"mcp.json has the cwd %q, which the table does not pin: if that folder is right, write cwd: %q in its table",
	[server.cwd, server.cwd],
) if {
	_cwd(server) != ""
}

_lists_variable(table, name) if {
	not is_object(table.env)
	name in table.env
}

_lists_variable(table, name) if is_string(table.env[name])

_value_advice(server, name) := advice if {
	value := server.env_values[name]
	advice := sprintf("mcp.json has %q: put it back, or write %s: %q in the table's env", [value, name, value])
}

_value_advice(server, name) := advice if {
	not is_string(server.env_values[name])
	name in server.env
	advice := sprintf(`its value is a credential, or not on record: run mcpgate snapshot, or write %s: "*"`, [name])
}

_value_advice(server, name) := "mcp.json does not set it: set it there, or take it out of the table's env" if {
	not is_string(server.env_values[name])
	not name in server.env
}

# A server has no version before it is started. The host asks again once it has.
_not_yet_started if {
	input.phase == "connect"
	input.server.version == ""
}
