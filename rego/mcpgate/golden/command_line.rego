# Reads a launch as its runner would: which words are flags, their values, and the first operand.
package mcpgate.golden

import future.keywords.not

# The words of a launch. A script, as in sh -c "npx name", is split into its own words.
# That is done twice, since a script may quote another one.
_words(launch) := _split_scripts(_split_scripts(launch))

_split_scripts(arguments) := [word | some argument in arguments; some word in _split_script(argument)]

_split_script(argument) := words if {
	_is_script(argument)
	words := [regex.replace(word, `["']`, "") |
		some word in regex.find_n(`(?:\$\([^)]*\)|"[^"]*"|'[^']*'|[^\s"';&|()])+`, argument, -1)
		word != `\`
	]
} else := [argument]

# An argument is a script if it has spaces, and a runner before its last word.
# That leaves out a path with spaces, such as C:\Program Files\nodejs\npx.cmd.
_is_script(argument) if {
	regex.match(`\s`, argument)
	pieces := regex.find_n(`[^\s"';&|()\x60]+`, argument, -1)
	some piece in array.slice(pieces, 0, count(pieces) - 1)
	_is_runner_or_bridge(piece)
}

_is_runner_or_bridge(word) if {
	name := _program_name(word)
	some runner in _runners
	name in runner.programs
}

_is_runner_or_bridge(word) if regex.match(_bridge.program, word)

# Gives npx for /usr/bin/npx, NPX.CMD and $(which npx).
_program_name(word) := regex.replace(lower(word), `^.*[/\\]|^\$\(.*\s|\.(cmd|exe|bat|ps1)$|\)$`, "")

# How many words it takes to name a subcommand. Flags may come before each part, as in docker --context x run.
_subcommand_length(subcommand, _) := 0 if subcommand == []

_subcommand_length(subcommand, arguments) := min(lengths) if {
	subcommand != []
	parts := [sprintf(`(-\S+ (\S* )?)*(%s) `, [part]) | some part in subcommand]
	pattern := concat("", array.flatten(["^", parts, "$"]))
	spaced := [sprintf("%s ", [regex.replace(word, `\s`, "_")]) | some word in arguments]
	lengths := {(i + 1) | some i, _ in spaced; regex.match(pattern, concat("", array.slice(spaced, 0, i + 1)))}
}

# The index of the first word that is neither a flag nor its value; past the end if there is none.
_operand_index(family, arguments) := min({count(arguments)} | {i |
	some i, word in arguments
	not startswith(word, "-")
	not _is_value(family, arguments, i)
})

# The word at i is the value of the flag before it.
_is_value(family, arguments, i) if regex.match(family.takes_value, arguments[i - 1])

# The flag just before the operand, if the operand might be its value.
_unknown_flag(family, arguments, operand) := flag if {
	operand < count(arguments)
	flag := arguments[operand - 1]
	flag != "--"
	not _is_value(family, arguments, operand - 1)
	not contains(flag, "=")
	not _attached_value(family, flag)
	not regex.match(family.switches, flag)
}

_options(family, arguments) := [_option(family, arguments, i) |
	some i, word in arguments
	startswith(word, "-")
	not _is_value(family, arguments, i)
]

_option(family, arguments, i) := {"flag": arguments[i], "value": arguments[i + 1]} if {
	regex.match(family.takes_value, arguments[i])
} else := option if {
	option := _attached_value(family, arguments[i])
} else := {"flag": arguments[i], "value": ""}

# A flag and its value in one word, as in --with=a or -wa.
_attached_value(family, word) := {"flag": parts[1], "value": parts[2]} if {
	parts := regex.find_all_string_submatch_n(`^(--[^=]+)=(.*)$`, word, 1)[0]
} else := {"flag": parts[1], "value": parts[2]} if {
	parts := regex.find_all_string_submatch_n(`^(-\w)=?(.+)$`, word, 1)[0]
	regex.match(family.takes_value, parts[1])
}

_until_separator(arguments) := array.slice(arguments, 0, end) if {
	end := min({count(arguments)} | {i | some i, word in arguments; word == "--"})
}
