package audit

// An EventName says what happened, in a record of the phase [Event]. docs/audit.md says when each is written.
type EventName string

// Events of policies.
const (
	PolicyActivatedEvent EventName = "policy_activated"
	PolicyRejectedEvent  EventName = "policy_rejected"
	ShadowActivatedEvent EventName = "shadow_activated"
	ShadowRejectedEvent  EventName = "shadow_rejected"
	ShadowLateEvent      EventName = "shadow_late" // the answer of a shadow bundle came after its call had ended
)

// Events of servers.
const (
	ServerAdmittedEvent  EventName = "server_admitted"
	ServerRefusedEvent   EventName = "server_refused"
	ServerUpEvent        EventName = "server_up"
	ServerDownEvent      EventName = "server_down"
	ServerStoppedEvent   EventName = "server_stopped"
	ServersReloadedEvent EventName = "servers_reloaded"
	CatalogDriftEvent    EventName = "catalog_drift"
	ServerRequestEvent   EventName = "server_request"
	EgressAllowedEvent   EventName = "egress_allowed"
	EgressRefusedEvent   EventName = "egress_refused"
)

// Events of requests.
const (
	ListEvent        EventName = "list"
	BodyDroppedEvent EventName = "body_dropped"
)

// Events of what people decide.
const (
	ApprovalEvent            EventName = "approval"
	ConsentEvent             EventName = "consent"
	TargetsRememberedEvent   EventName = "targets_remembered"
	TargetsForgottenEvent    EventName = "targets_forgotten"
	AccountConnectedEvent    EventName = "account_connected"
	AccountDisconnectedEvent EventName = "account_disconnected"
)

// Events of the log itself.
const (
	ReportRefusedEvent  EventName = "report_refused"
	ReportLostEvent     EventName = "report_lost"
	AuditRecoveredEvent EventName = "audit_recovered"
)
