package rules_test

import data.mcpgate
import data.mcpgate.request

test_an_issue_of_acme_is_allowed if {
	mcpgate.decision.allow with input as request.call("github.get_issue", {"repo": "acme/web", "number": 7})
}

test_other_repositories_are_refused[repo] if {
	some repo in ["globex/web", "acme-labs/web", ""]
	mcpgate.decision.reason == "rule" with input as request.call("github.list_prs", {"repo": repo})
}

test_files_outside_the_docs_are_refused[path] if {
	some path in ["/etc/billing.conf", "/srv/docs/../../etc/billing.conf", "/srv/docs-old/a.md"]
	mcpgate.decision.reason == "rule" with input as request.call("files.read_file", {"path": path})
}

test_a_rule_on_arguments_hides_no_tool if {
	mcpgate.decision.allow with input as request.list("files.read_file")
}

test_a_comment_is_held_after_an_issue_and_a_file if {
	call := object.union(request.call("github.add_comment", {"repo": "acme/web"}), {"user": {"groups": ["triage"]}})
	mcpgate.decision.allow with input as call

	history := {"history": {"labels": ["private", "untrusted"]}}
	mcpgate.decision.reason == "approval_required" with input as object.union(call, history)
}
