package policy

import (
	"cmp"
	_ "embed"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/args"
	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/detect"
)

// A Phase is the moment at which the host asks.
type Phase string

// The phases.
const (
	Connect Phase = "connect"
	List    Phase = "list"
	Call    Phase = "call"
	Result  Phase = "result" // asked only if the policy has a withhold rule
)

// A Kind is the sort of thing that the host asks about.
type Kind string

// Section returns the key under which a table or a catalog holds the things of a kind, such as tools.
func (k Kind) Section() string { return string(k) + "s" }

// The kinds.
const (
	KindServer   Kind = "server"
	KindTool     Kind = "tool"
	KindPrompt   Kind = "prompt"
	KindResource Kind = "resource"
	KindGrant    Kind = "grant"  // what a server may ask of a client
	KindEgress   Kind = "egress" // a connection out of a sandbox
)

// InputSchema is the JSON Schema of Rego's input.
//
//go:embed input.schema.json
var InputSchema jsontext.Value

// An Input is one question to the policy. Its JSON form is Rego's input.
type Input struct {
	Phase    Phase       `json:"phase"`
	Kind     Kind        `json:"kind"`
	User     User        `json:"user"`
	Server   Server      `json:"server"`
	Name     string      `json:"name"`
	Pin      string      `json:"pin"`
	URI      string      `json:"uri"`
	Args     args.Object `json:"args,omitzero"`
	Approved bool        `json:"approved"`
	Approver *Approver   `json:"approver,omitzero"` // nil unless the approval was given on the service's page
	Time     time.Time   `json:"time"`              // in UTC
	History  History     `json:"history"`

	// The decider fills these in, with [Input.Completed].
	Risk   Risk     `json:"risk"`
	Labels []string `json:"labels"`
	Client string   `json:"client"`

	Found  detect.Counts `json:"found,omitzero"` // in the arguments; nil if they were not scanned
	Holds  *Holds        `json:"holds,omitzero"` // nil if they hold nothing of the host's
	Result *ResultFacts  `json:"result,omitzero"`

	// Only a baseline is told these, by [Input.ForBaseline].
	Sandbox   *Sandbox `json:"sandbox,omitzero"` // the table's full one
	SortedPin string   `json:"-"`                // of the live definition, whatever the row pins; "" if it is Pin
}

// A User is who asks.
type User struct {
	ID     string      `json:"id"`
	Groups []string    `json:"groups"`
	Claims args.Object `json:"claims"`

	// Verified is true where a token proved the id and the groups, and false where the settings gave them.
	Verified bool `json:"verified"`

	// Client is the name that the user's client gave itself. Rules see it as input.client.
	Client string `json:"-"`

	// SignedOut says why there is no user where a sign-in is required. Everything is refused then.
	SignedOut string `json:"-"`
	// On the service, these say where a request came from. They are for its records, and rules don't see them.
	Address string `json:"-"`
	Session string `json:"-"` // a digest of the session's id
}

// MaxClientName is how many bytes of a client's name are kept.
const MaxClientName = 128

// Completed returns the input with what follows from its user and from its row, which may be nil.
// A recorded input keeps its client.
func (in *Input) Completed(row *Row) *Input {
	completed := *in
	completed.Client = cmp.Or(in.User.Client, in.Client)
	completed.Risk = ""
	completed.Labels = nil
	if row != nil {
		completed.Risk = row.Risk
		completed.Labels = row.Labels
	}
	return &completed
}

// UserOf returns whom the settings name: the caller wherever no token says who that is.
func UserOf(settings *config.Settings) User {
	return User{ID: settings.User.ID, Groups: settings.User.Groups}
}

// Server is what the host knows about a server.
type Server struct {
	Name      string            `json:"name"`
	Launch    []string          `json:"launch"`
	URL       string            `json:"url"`
	Cwd       string            `json:"cwd"`
	Env       []string          `json:"env"`
	EnvValues map[string]string `json:"env_values"` // only those that are no secret
	Version   string            `json:"version"`
	Root      bool              `json:"root"`
	HostFiles bool              `json:"host_files"`
	Sandbox   string            `json:"sandbox"` // full, shield or none

	// Pinnable is not part of the input. It holds the values that [Server.Under] may add to EnvValues.
	Pinnable map[string]string `json:"-"`
	// Plain holds those of them that can't be a key. A baseline is told them, whatever the table pins.
	Plain map[string]string `json:"-"`
}

// History is what the user's earlier calls have touched.
type History struct {
	Labels  []string `json:"labels"`
	Targets []string `json:"targets,omitempty"` // that are remembered as known for this user and server
}

// Now is the time for an input.
func Now() time.Time { return time.Now().UTC().Truncate(time.Second) }
