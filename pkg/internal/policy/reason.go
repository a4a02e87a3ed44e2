package policy

import "fmt"

// A Reason is a stable code for why something was allowed or refused.
type Reason string

// Reasons that the Rego library gives.
const (
	Allowed            Reason = "allowed"
	ServerNotAllowed   Reason = "server_not_allowed"
	ServerPin          Reason = "server_pin"
	ServerAsRoot       Reason = "server_as_root"
	ServerHostFiles    Reason = "server_host_files"
	SandboxUnavailable Reason = "sandbox_unavailable"
	NotInTable         Reason = "not_in_table"
	DefinitionChanged  Reason = "definition_changed"
	Group              Reason = "group"
	Expired            Reason = "expired"
	Rule               Reason = "rule"
	ApprovalRequired   Reason = "approval_required"
	InvalidURI         Reason = "invalid_uri"
	NotGranted         Reason = "not_granted"
	SecretInArgs       Reason = "secret_in_args"
	Withheld           Reason = "withheld"
)

// Reasons that the [Decider] gives when Rego has no answer.
const (
	NoPolicy    Reason = "no_policy"
	PolicyError Reason = "policy_error"
	SignedOut   Reason = "signed_out"
)

// Reasons for which the host refuses something that the policy may have allowed.
const (
	InvalidArgs       Reason = "invalid_args"
	InvalidRequest    Reason = "invalid_request"
	TooLarge          Reason = "too_large"
	Busy              Reason = "busy"
	Cancelled         Reason = "cancelled"
	AmbiguousName     Reason = "ambiguous_name"
	ServerUnavailable Reason = "server_unavailable"
	ServerDisabled    Reason = "server_disabled"
	LoginRequired     Reason = "login_required"
	NotSupported      Reason = "not_supported"
	EgressRefused     Reason = "egress_refused"
	RateLimited       Reason = "rate_limited"
	WriteKey          Reason = "write_key"
	StateUnavailable  Reason = "state_unavailable"
	AuditUnavailable  Reason = "audit_unavailable"
)

// IsAboutName reports whether the library gives a reason before it looks at any argument.
func (r Reason) IsAboutName() bool {
	switch r {
	case NoPolicy, SignedOut, ServerNotAllowed, ServerPin, ServerAsRoot, ServerHostFiles, SandboxUnavailable, NotInTable, DefinitionChanged, Group, Expired:
		return true
	}
	return false
}

// IsHosts reports whether a reason has nothing to do with any policy, so that no other policy could lift it.
func (r Reason) IsHosts() bool {
	switch r {
	case SignedOut, InvalidRequest, TooLarge, Busy, Cancelled, ServerUnavailable, ServerDisabled, LoginRequired, NotSupported,
		RateLimited, WriteKey, StateUnavailable, AuditUnavailable:
		return true
	}
	return false
}

// NotAvailable is all that a client is told about a hidden or unknown name.
const NotAvailable Reason = "not_available"

// A Refusal is the host's own reason not to go on. It stands beside the policy's [Verdict], and can only narrow it.
type Refusal struct {
	Reason  Reason
	Message string
	Page    string // the URL of a page on which the user can remove the cause, if there is one

	// These are set only where the policy keeps the server from starting.
	Layer string // the baseline that does so, if one does
	Rules []FiredRule
}

// Refuse returns a refusal with a formatted message.
func Refuse(reason Reason, format string, values ...any) *Refusal {
	return &Refusal{Reason: reason, Message: fmt.Sprintf(format, values...)}
}

func (r *Refusal) Error() string { return string(r.Reason) + ": " + r.Message }
