# Checks that each launch is exact. A launch "floats" if it may run another program tomorrow, as npx name does.
package mcpgate.golden

import future.keywords.not

# METADATA
# description: Launches and URLs that could be another program tomorrow.
# scope: document
launch_problems contains sprintf("%s: needs a launch or a url", [server]) if {
	some server, table in data.servers
	not table.launch
	not table.url
}

launch_problems contains sprintf("%s: its url has a * or a variable in the host", [server]) if {
	some server, table in data.servers
	url := table.url
	not _has_fixed_host(url)
}

launch_problems contains sprintf("%s: its launch has %s in place of the program", [server, word]) if {
	some server, table in data.servers
	some word in _programs(table.launch)
	regex.match(`^(\*|\$\{[^}]*\})$`, word)
}

launch_problems contains sprintf("%s: %s", [server, float.problem]) if {
	some server, table in data.servers
	some float in floating(table.launch)
}

# METADATA
# description: |
#   What a command line leaves open: each package or image that it fetches without
#   an exact version, and each URL of a bridge whose host is not spelled out.
floating(launch) := floats if {
	words := _words(launch)
	floats := _floating_packages(words) | _floating_urls(words)
}

# The host has neither a * nor a variable.
_has_fixed_host(url) if regex.match(`^https?://([^/?#@]*@)?[^/?#@*$]+([/?#]|$)`, url)

# A bridge is a stdio server that passes everything on to the first URL that it is given.
_floating_urls(words) := {{"target": url, "family": "bridge", "problem": problem} |
	some start, word in words
	regex.match(_bridge.program, word)
	urls := _possible_urls(_until_separator(array.slice(words, start + 1, count(words))))
	url := urls[0]
	not _has_fixed_host(url)
	problem := sprintf("%s floats: spell out the host of the bridge's URL, as in https://host/mcp?key=${KEY}", [url])
}

_possible_urls(arguments) := [url |
	some i, word in arguments
	url := regex.replace(word, _bridge.url_flag, "")
	regex.match(`^(\*|\$|https?://)`, url)
	not _is_value(_bridge, arguments, i)
]

# The programs that a launch runs: the command, what a wrapper such as env runs, and an interpreter's script.
_programs(launch) := {launch[0]} | {word |
	some i in (_position_after_wrappers(launch) | _positions_of_shells(launch))
	some word in ({launch[i]} | _script_run_by(array.slice(launch, i, count(launch))))
}

# The position of the first word that is not a wrapper, a flag or NAME=value. The set is empty if there is none.
_position_after_wrappers(launch) := {min(positions)} if {
	positions := {i |
		some i, word in launch
		not regex.match(_wrapper, _program_name(word))
		not regex.match(`^-|^\w+=`, word)
	}
} else := set()

_positions_of_shells(launch) := {i | some i, word in launch; regex.match(_shell, _program_name(word))}

# If a command starts an interpreter, its first operand. Otherwise the set is empty.
_script_run_by(command) := {operands[0]} if {
	regex.match(_interpreter, _program_name(command[0]))
	operands := [word |
		some word in array.slice(command, 1, count(command))
		not regex.match(`^(-|/[a-zA-Z]$)`, word)
	]
} else := set()

_wrapper := `^(env|exec|nice|nohup|sudo)$`

_shell := `^((ba|z|da)?sh|cmd|pwsh|powershell)$`

_interpreter := `^((ba|z|da)?sh|cmd|pwsh|powershell|node|python[\d.]*|ruby|bun)$`
