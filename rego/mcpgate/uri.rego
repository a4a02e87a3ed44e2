# The row that decides on a resource's URI, and the URIs that no row may decide on.
package mcpgate

import future.keywords.not

_row_refusals contains _refuse("uri", "its meaning would depend on who decodes it") if {
	input.kind == "resource"
	not _plain_uri(input.uri)
}

_row_refusals contains _refuse("uri", "it is another spelling of a URI that a narrower row covers") if {
	input.kind == "resource"
	_respelled
}

_resource_row := _table.resources[_best_match[1]] if not _respelled

# Of the rows that match, the one that spells out most of the URI decides, so that a
# narrow row with groups or labels is not undone by a wide one, whatever their order.
_best_match := best if {
	_plain_uri(input.uri)
	best := min({[_rank(row), i] |
		some i in _candidate_rows
		row := _table.resources[i]
		_covers(row.uri, input.uri)
	})
}

# A server may take the URI for one that a narrower row covers, which would then have had no say.
_respelled if {
	count(_table.resources) > 1
	not _is_template
	is_array(_best_match)
	some i in _loose_candidate_rows
	row := _table.resources[i]
	[_rank(row), i] < _best_match
	_might_match(row.uri, _uri_readings)
}

_uri_readings := _readings(input.uri)

_is_template if contains(input.uri, "{")

# The lowest rank wins. A template stands for many URIs, so any row that is open to the user will do.
_rank(row) := 1 if {
	_is_template
	_is_closed(row)
} else := 0 - count(replace(row.uri, "*", ""))

_is_closed(row) if _excludes_user(row)

_is_closed(row) if _pattern_has_expired(row)

_covers(pattern, address) if {
	_is_template
	_overlap(pattern, address)
}

_covers(pattern, address) if {
	not _is_template
	_matches(pattern, address)
}

# The cheap test comes first, since OPA keeps only a hundred compiled expressions.
_matches(pattern, address) if {
	startswith(address, _prefix(pattern))
	regex.match(_expression(pattern), address)
}

# No wildcard matches ? or #, and in a query none matches &: each would add to the URI's meaning.
_expression(pattern) := concat("", ["^", _path_expression(path), _query_expression(query), "$"]) if {
	[path, query] := _path_and_query(pattern)
}

_path_and_query(pattern) := [path, trim_prefix(pattern, path)] if [path] := regex.find_n(`^[^?]*`, pattern, 1)

_path_expression(path) := _with_wildcards(path, `[^?#]*`, `[^/?#]*`)

_query_expression(query) := _with_wildcards(query, `[^&#]*`, `[^&#/]*`)

_with_wildcards(pattern, across, within) := replace(replace(_quoted(pattern), `\*\*`, across), `\*`, within)

_quoted(text) := regex.replace(text, `[\\.+*?()|\[\]{}^$]`, `\$0`)

_variable := `\{[^{}]*\}`

# A template is listed if it might give an allowed URI: the fixed text at its start and at
# its end agrees with the pattern's. Each read is decided on its own URI all the same.
_overlap(pattern, template) if {
	contains(pattern, "*")
	ours := split(pattern, "*")
	theirs := regex.split(_variable, template)
	_one_begins_the_other(ours[0], theirs[0])
	_one_begins_the_other(strings.reverse(ours[count(ours) - 1]), strings.reverse(theirs[count(theirs) - 1]))
}

_overlap(pattern, template) if {
	not contains(pattern, "*")
	fixed := [_quoted(part) | some part in regex.split(_variable, template)]
	regex.match(concat("", ["^", concat(".*", fixed), "$"]), pattern)
}

_one_begins_the_other(a, b) if startswith(a, b)

_one_begins_the_other(a, b) if startswith(b, a)

# A plain URI means the same whoever decodes it, and however often.
_plain_uri(address) if {
	text := _without_variables(address)
	regex.match(`^[A-Za-z][A-Za-z0-9+.-]*:`, text)
	not regex.match(_ambiguous, text)
	not _hides_a_segment(text)
}

# A segment that has only dots, spaces and ignorable characters may be read as an empty one, or as a dot segment.
_hides_a_segment(text) if {
	regex.match(`%[89A-Fa-f]|[^\x00-\x7f]`, text)
	some segment in split(_decoded(text), "/")
	regex.match(`^[. ]*($|[;?#])`, regex.replace(segment, _ignorable, ""))
	regex.match(concat("", [`^[. ]*`, _ignorable]), segment)
}

# Only lists hold templates.
_without_variables(address) := regex.replace(address, _variable, "x") if {
	input.phase == "list"
} else := address

_ambiguous := concat("|", [
	# Characters that parsers drop, or take for a slash or a template.
	`[\pC\pZ\\{}]`,
	# Dot segments, with whatever some readers strip from their end.
	`[/:=]\.(\.|%20)*($|[/?#;&]|%3[Bb])`,
	# An empty segment, after which a path starts again at the root.
	`[^:/]//|////`,
	# A segment that is empty once its parameters or spaces are stripped.
	`/(%20)*(;|%3[Bb])|/(%20)+($|[./?#])`,
	# A broken escape, and one that would be an escape again once decoded.
	`%($|[^0-9A-Fa-f]|.$|.[^0-9A-Fa-f])|%25([0-9A-Fa-f]{2}|u)`,
	# Escaped controls, separators, and characters that need no escape.
	`(?i:%([01].|7f|2[3d-f]|3[0-9f]|4[1-9a-f]|5[0-9acf]|6[1-9a-f]|7[0-9ae]))`,
	# Overlong UTF-8, and what Unicode normalisation turns into a dot, a slash or a percent sign.
	`(?i:%c[01]|%e0%[89]|%f0%8|%e2%80%a[4-6]|%ef%b8%[9b][09]|%ef%b9%(92|a8|aa)|%ef%bc%(8[5ef]|bc))`,
	`[\x{2024}-\x{2026}\x{fe19}\x{fe30}\x{fe52}\x{fe68}\x{fe6a}\x{ff05}\x{ff0e}\x{ff0f}\x{ff3c}]`,
])
