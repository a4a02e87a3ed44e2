# Whom a table or a row is for, and until when. The holder is either of them.
#
# The host knows _names_user, _has_expired and _pattern_has_expired by name. Where no table has their key, it
# keeps its answers from one user and one moment to the next.
package mcpgate

import future.keywords.not

_server_refusals contains _refuse("server_groups", _limited("server", _table)) if _excludes_user(_table)

_row_refusals contains _refuse("row_groups", _limited("row", _row)) if _excludes_user(_row)

# These are a set of their own, so that the table's other refusals don't depend on the time.
# Their first condition spares most rows of a long list the function's call.
_expiry_refusals contains _refuse("server_expires", message) if {
	_table.expires
	_has_expired(_table)
	message := sprintf("the server's table expired at %v", [_table.expires])
}

_expiry_refusals contains _refuse("row_expires", message) if {
	_row.expires
	_has_expired(_row)
	message := sprintf("the row expired at %v", [_row.expires])
}

# A holder with neither groups nor users is open to everyone.
_excludes_user(holder) if {
	some key in ["groups", "users"]
	holder[key]
	not _has_a_group_of_user(holder)
	not _names_user(holder)
}

_has_a_group_of_user(holder) if {
	some group in input.user.groups
	group in holder.groups
}

_names_user(holder) if input.user.id in holder.users

_limited(what, holder) := sprintf("the %s is limited to users and groups that do not include the user", [what]) if {
	holder.users
} else := sprintf("the %s is limited to groups that the user is not in", [what])

_has_expired(holder) if {
	holder.expires
	not time.parse_rfc3339_ns(input.time) < _moment(holder.expires)
}

_pattern_has_expired(row) if _has_expired(row)

# A date begins at midnight in UTC.
_moment(text) := time.parse_rfc3339_ns(text) if {
	contains(text, "T")
} else := time.parse_ns("2006-01-02", text)
