# The tests that every bundle gets. A failing test prints each name that is wrong, and why.
# They have no test case for each name: OPA traces every step of such a test, which takes quadratic time.
package mcpgate.golden_test

import data.mcpgate.golden

test_each_persona_sees_exactly_its_golden_list if _none(golden.persona_problems)

test_every_other_name_is_refused_at_call_time if _none(golden.refusal_problems)

test_accept_fixtures_are_allowed if _none(golden.fixture_problems)

test_every_catalog_name_is_reviewed if _none(golden.review_problems)

test_every_row_is_complete if _none(golden.table_problems)

test_no_launch_floats if _none(golden.launch_problems)

test_no_sandbox_defeats_itself if _none(golden.sandbox_problems)

_none(problems) if {
	# regal ignore:print-or-trace-call
	print(concat("\n", problems))
	count(problems) == 0
}
