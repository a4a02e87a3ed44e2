package audit

// A Shadow is what a shadow bundle would have done with a call, or why that is not known.
type Shadow struct {
	Decision       string `json:"decision,omitzero"`
	Reason         string `json:"reason,omitzero"`
	Rule           string `json:"rule,omitzero"`            // the file:line of the first rule that held
	EnforcedReason string `json:"enforced_reason,omitzero"` // what the policy in force said to the same question
	Differs        bool   `json:"differs,omitzero"`

	Unanswered Unanswered `json:"unanswered,omitzero"`

	Revision     string `json:"revision,omitzero"`
	PolicyDigest string `json:"policy_digest,omitzero"`
}

// Unanswered says why a record lacks the answer of the shadow bundle.
type Unanswered string

// The causes.
const (
	ShadowLate    Unanswered = "late"      // a [ShadowLateEvent] follows, unless the host ends first
	ShadowBusy    Unanswered = "busy"      // too many calls were waiting for it
	ShadowMissing Unanswered = "no_bundle" // it has no valid bundle
	ShadowFailed  Unanswered = "failed"    // the host could not gather its facts
)
