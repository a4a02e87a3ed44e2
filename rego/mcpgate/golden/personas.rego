# Asks the policy for decisions. A persona is one of the example users in golden/data.yaml.
package mcpgate.golden

import data.mcpgate.request

_decide(persona, question) := decision if {
	asked := _asked_by(persona, question)

	# regal ignore:with-outside-test-context
	decision := data.mcpgate.decision with input as asked
}

_asked_by(persona, question) := object.union(question, object.filter(data.golden[persona], {"user", "time"}))

# The question whether an item is listed.
_listing([section, server, name]) := request.about(section, server, name)

# A call of an item. It counts as approved, so only a refusal that no person can lift stops it.
_approved_call(item, args) := object.union(_listing(item), {
	"phase": "call",
	"args": args,
	"approved": true,
	"approver": {"id": "", "groups": [], "verified": false, "assumed": true},
})

_reason_with_messages(decision) := concat(": ", array.concat([decision.reason], decision.messages))

# The items that the policy lists for each persona.
_visible[persona] := items if {
	some persona, _ in data.golden
	items := {item |
		some item in _may_be_visible
		_decide(persona, _listing(item)).allow
	}
}

# A tool or prompt without a row is never listed, and leaving those out keeps the suite quick.
_may_be_visible := (_offered & object.keys(_rows)) | _offered_resources
