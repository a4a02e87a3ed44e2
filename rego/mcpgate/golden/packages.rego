# Finds the packages and images that a command line fetches, and those of them that have no exact version.
# In `npx -y name@1.2.3 --port 80`, the runner is npx, -y is its option, and name@1.2.3 is the operand and the target.
package mcpgate.golden

import future.keywords.not

# Beside its problem, each float has what mcpgate init needs to ask the right registry for a version.
_floating_packages(words) := {object.union(float, context) |
	some start, word in words
	program := _program_name(word)
	some runner in _runners
	program in runner.programs
	run := _parse_run(runner, array.slice(words, start + 1, count(words)))
	context := {"family": runner.family, "runner": program, "before": array.slice(words, 0, start), "options": run.options}
	some float in _floats_of_run(_families[runner.family], run)
}

# Parses the words after a runner. The operand is an index into the arguments, which begin after the subcommand.
_parse_run(runner, words) := {"arguments": arguments, "operand": operand, "options": _options(family, flags)} if {
	family := _families[runner.family]
	length := _subcommand_length(runner.subcommand, words)
	arguments := array.slice(words, length, count(words))
	operand := _operand_index(family, arguments)
	flags := array.concat(array.slice(words, 0, length), _arguments_of_runner(runner, arguments, operand))
}

# With most runners, the flags after the first operand are the server's.
_arguments_of_runner(runner, arguments, operand) := _until_separator(arguments) if {
	runner.flags_follow
} else := array.slice(arguments, 0, operand)

# After an unknown flag, the operand may be that flag's value, so nothing can be called exact.
# The place of a target keeps it in the set twice if the launch names it twice.
_floats_of_run(family, run) := {{"target": flag, "problem": problem}} if {
	flag := _unknown_flag(family, run.arguments, run.operand)
	problem := sprintf(
		"%s may be what is run, or the value of %s: write %s=VALUE if that flag takes one, or else put -- after it",
		[run.arguments[run.operand], flag, flag],
	)
} else := {{"target": target, "place": place, "problem": sprintf("%s floats: %s", [target, _advice(family, target)])} |
	some place, target in _targets(family, run)
	not _is_exact(family, target)
}

# All that a run fetches: the main package, and those that flags such as --with add.
_targets(family, run) := array.concat(_main_targets(family, run), [requirement |
	some option in run.options
	option.flag in family.extra_package_flags

	# A comma separates requirements, but not extras or the bounds of one range.
	some requirement in regex.find_n(`(?:[^,\[]|\[[^\]]*\]|,\s*[<>=!~])+`, option.value, -1)
])

# A flag such as --from names the package in place of the operand, and one such as --version completes the operand.
_main_targets(family, run) := named if {
	named := [option.value | some option in run.options; option.flag in family.package_flags]
	count(named) > 0
} else := versioned if {
	operand := run.arguments[run.operand]
	versioned := [concat("@", [operand, option.value]) | some option in run.options; option.flag == family.version_flag]
	count(versioned) > 0
} else := [operand] if {
	operand := run.arguments[run.operand]
	regex.match(object.get(family, "fetches", ""), operand)
} else := []

_is_exact(family, target) if {
	not _has_open_end(target)
	some pattern in family.exact
	regex.match(pattern, _as_path(trim_space(target)))
}

# A variable may stand for a folder on the way, or a login in a URL, but not for the start or the end.
_has_open_end(target) if regex.match(`^[*$]|[*$][^/]*$`, _as_path(target))

_as_path(target) := regex.replace(replace(target, `\`, "/"), `^\$\{(env:)?(HOME|USERPROFILE)\}/`, "/")

_advice(family, target) := "spell it out, without a * or a variable" if {
	regex.match(`^[*$]`, target)
} else := sprintf("name a commit by all its 40 digits, as in %s", [family.git_example]) if {
	regex.match(family.git, target)
} else := "download it, and name the file by its full path" if {
	regex.match(`https?://`, target)
} else := sprintf("write an exact version, as in %s", [family.example])
