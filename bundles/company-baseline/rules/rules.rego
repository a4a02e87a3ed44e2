# METADATA
# description: What holds in the whole company, whatever a team's own bundle allows.
package rules

import data.company
import future.keywords.not

ask contains "a destructive call needs a person's approval" if {
	input.kind == "tool"
	_is_destructive
}

hide contains "a stdio server must run in a full sandbox" if {
	count(input.server.launch) > 0
	input.server.sandbox != "full"
}

hide contains "a sandbox must not list the whole disk or a whole home folder" if {
	some access in ["read", "write"]
	some folder in input.sandbox[access]
	_is_wide(folder)
}

hide contains "contractors get no private data" if {
	_is_contractor
	"private" in input.labels
}

# A team may forget the label private, so detectors also look at the result itself.
redact contains detector if {
	_is_contractor
	some detector in ["card", "email", "iban", "ssn"]
}

_is_destructive if input.risk == "destructive"

# A team chooses a row's risk, and may choose too low a one. It can't choose the tool's name.
_is_destructive if {
	some word in regex.find_n(`[A-Z]?[a-z]+|[A-Z]+`, input.name, -1)
	lower(word) in company.destructive_words
}

_is_wide(folder) if {
	some wide in company.wide_folders
	trim_right(folder, "/.") == trim_right(wide, "/")
}

_is_wide(folder) if contains(folder, "..")

_is_contractor if {
	some group in input.user.groups
	group in company.contractor_groups
}
