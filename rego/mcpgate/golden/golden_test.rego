# The suite that every bundle gets. A case exists only for a problem, and is
# named after it, so the report says which tool is wrong and why.
package mcpgate.golden_test

import data.mcpgate.golden

test_each_persona_sees_exactly_its_golden_list[problem] if {
	some problem in golden.list_problems
	problem == ""
}

test_every_other_name_is_refused_at_call_time[problem] if {
	some problem in golden.refusal_problems
	problem == ""
}

test_accept_fixtures_are_allowed[problem] if {
	some problem in golden.fixture_problems
	problem == ""
}

test_every_catalog_name_is_reviewed[problem] if {
	some problem in golden.review_problems
	problem == ""
}

test_every_row_is_complete[problem] if {
	some problem in golden.table_problems
	problem == ""
}

test_no_launch_floats[problem] if {
	some problem in golden.launch_problems
	problem == ""
}
