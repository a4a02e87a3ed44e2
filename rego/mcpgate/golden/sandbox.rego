# Finds sandboxes that a server could leave, or whose network no call can use.
# Paths are compared as text, so symbolic links are not followed.
package mcpgate.golden

import data.mcpgate.request
import future.keywords.not

# METADATA
# description: Entries of a sandbox that let the server out of it, and rules that close its whole network.
# scope: document
sandbox_problems contains sprintf("%s: sandbox.%s has %s, %s", [server, access, path, problem]) if {
	some server, table in data.servers
	some access in {"read", "write"}
	some path in table.sandbox[access]
	problem := _why_too_wide(path)
}

sandbox_problems contains problem if {
	some server, table in data.servers
	some path in table.sandbox.write
	not _why_too_wide(path)
	harm := min(_harms(server, _normal_path(path)))
	problem := sprintf(
		"%s: sandbox.write has %s, so it could %s: list only folders for its data, and move the rest to read",
		[server, path, harm],
	)
}

sandbox_problems contains problem if {
	some server, table in data.servers
	some entry in table.sandbox.net
	regex.match(`^(?i:localhost|127\.[0-9.]+|\[::1\]):237[56]$`, entry)
	problem := sprintf(
		"%s: sandbox.net has %s, so it could have Docker run a program outside: remove that entry",
		[server, entry],
	)
}

sandbox_problems contains problem if {
	some server, table in data.servers
	destination := table.sandbox.net[0]

	# One set of messages for each persona who may start the server.
	refusals := [_blanket_refusals(persona, request.egress(server, destination)) |
		some persona, _ in data.golden
		_decide(persona, request.connect(server)).allow
	]
	not set() in refusals
	problem := sprintf(
		`%s: sandbox.net is of no use, since the rule "%v" refuses every connection: add input.kind != "egress" to it`,
		[server, min(refusals[0])],
	)
}

_why_too_wide(path) := "which hides where it leads: write the path without .." if {
	".." in split(path, "/")
} else := "which is every file: list only the folders that it needs" if {
	_normal_path(path) == ""
} else := "which holds a whole home folder: list only the folders in it that it needs" if {
	_contains_path(_normal_path(path), _home)
}

# What a server could do if it may write a path. Each harm completes the words "so it could".
_harms(server, path) := (_harms_to_places(path) | _harms_to_sockets(path)) | _harms_to_programs(server, path)

_harms_to_places(path) := {harm |
	some harm, prefixes in _guarded_prefixes
	_overlaps(concat("", [path, "/"]), prefixes)
}

_harms_to_sockets(path) := {_use_a_socket | regex.match(`(docker|podman|containerd|agent)[^/]*\.sock$`, path)}

_harms_to_programs(server, path) := {sprintf("change %s, which its launch runs", [word]) |
	some entry in [entry | some section in ["servers", "catalogs"]; entry := _table_or_catalog(section, server)]
	some word in _program_files(entry.launch)
	some program in _absolute_paths(word, entry)
	_contains_path(path, _normal_path(program))
}

# The table's launch may have a * where the recorded one has the script.
_table_or_catalog("servers", server) := data.servers[server]

_table_or_catalog("catalogs", server) := data.catalogs[server]

# The programs and scripts that a launch names by a path.
# A command without a slash is left out: it is looked up on PATH, which a bundle doesn't know.
_program_files(launch) := (_programs(launch) - commands) | scripts if {
	commands := {word |
		some word in _programs(launch)
		regex.match(`^[^/]*$|^[^/].*\s`, word)
	}
	scripts := {word |
		some argument in launch
		some word in regex.find_n(`[^\s"';&|()=]+`, argument, -1)
		regex.match(`\.([cm]?[jt]s|py|rb|php|sh|jar|dll)$`, word)
	}
}

# Where a word of a launch leads. A relative one leads nowhere that is known unless the cwd is absolute.
_absolute_paths(word, _) := {word} if regex.match(_absolute, word)

_absolute_paths(word, entry) := {concat("/", [entry.cwd, word]) | regex.match(_absolute, entry.cwd)} if {
	not regex.match(_absolute, word)
}

_absolute := `^(/|~|\$\{(HOME|env:HOME|userHome)\})`

# All home folders count as one, since the bundle doesn't know which account runs the server.
_home := "/home/user"

# One spelling for each place. The root folder is "".
_normal_path(path) := plain if {
	expanded := regex.replace(path, `^(~|\$\{(HOME|env:HOME|userHome)\})`, _home)
	clean := concat("", [sprintf("/%s", [part]) | some part in split(expanded, "/"); not part in {"", "."}])
	in_home := regex.replace(clean, `^(/root|(/var)?/home/[^/]+)(/|$)`, concat("", [_home, "$3"]))
	in_run := regex.replace(in_home, `^/var/run(/|$)`, "/run$1")
	plain := regex.replace(in_run, `^(/run/user/|/tmp/ssh-)[^/]+`, "${1}any")
}

_contains_path(folder, path) if startswith(concat("", [path, "/"]), concat("", [folder, "/"]))

# The folder lies in one of the others, or holds one of them. All end in a slash.
_overlaps(prefix, prefixes) if strings.any_prefix_match(prefix, prefixes)

_overlaps(prefix, prefixes) if strings.any_prefix_match(prefixes, prefix)

_guarded_prefixes[harm] := {concat("", [replace(place, "~", _home), "/"]) | some place in places} if {
	some harm, places in _guarded_places
}

_use_a_socket := "use the socket of a service that acts outside the sandbox, such as Docker or ssh-agent"

_guarded_places := {
	"change a shell's start-up files": [
		"~/.bashrc", "~/.bashrc.d", "~/.bash_profile", "~/.bash_login", "~/.bash_logout", "~/.bash_aliases", "~/.profile",
		"~/.zshrc", "~/.zshenv", "~/.zprofile", "~/.zlogin", "~/.cshrc", "~/.tcshrc", "~/.config/fish",
	],
	"change the account's SSH keys and settings": ["~/.ssh"],
	"change what the account runs outside the sandbox": [
		"~/bin", "~/.local/bin", "~/.gitconfig", "~/.config/git", "~/.config/autostart", "~/.config/environment.d",
		"~/.config/systemd", "~/.local/share/systemd",
	],
	"change the system's programs or settings": [
		"/bin", "/sbin", "/lib", "/lib32", "/lib64", "/boot", "/etc", "/nix", "/proc", "/sys", "/dev/mem", "/var/spool/cron",
		"/usr/bin", "/usr/sbin", "/usr/lib", "/usr/lib64", "/usr/libexec", "/usr/share",
		"/usr/local/bin", "/usr/local/sbin", "/usr/local/lib", "/usr/local/etc",
	],
	_use_a_socket: [
		"/run/docker.sock", "/run/docker", "/run/containerd", "/run/podman", "/run/dbus", "/run/systemd",
		"/run/user/any/bus", "/run/user/any/systemd", "/run/user/any/podman", "/run/user/any/gnupg",
		"/run/user/any/keyring", "/tmp/ssh-any", "/tmp/.X11-unix", "~/.docker", "~/.gnupg",
	],
}

# The messages of the rules that refuse both a connection and a tool call without a name or arguments.
# Such a rule was written for tools, and refuses connections by accident.
_blanket_refusals(persona, connection) := _rule_messages(persona, connection) & _rule_messages(persona, tool_call) if {
	tool_call := object.union(connection, {"kind": "tool", "name": ""})
}

_rule_messages(persona, question) := denied | asked if {
	asking := _asked_by(persona, question)

	# regal ignore:with-outside-test-context
	denied := {message | some message in data.rules.deny} with input as asking

	# regal ignore:with-outside-test-context
	asked := {message | some message in data.rules.ask} with input as asking
}
