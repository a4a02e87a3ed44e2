package review

import (
	"context"
	"fmt"
	"slices"

	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/sandbox"
	"github.com/mcpgate/mcpgate/pkg/internal/untrusted"
)

// Trace finds the rows and rules behind a decision, and what would change it.
func Trace(ctx context.Context, p *policy.Policy, in *policy.Input, decision policy.Decision) *Explanation {
	server := in.Server.Name
	name := Name{in.Kind, in.Server.Name, in.Name + in.URI}
	e := &Explanation{Name: name.String(), Kind: in.Kind, User: in.User.ID, Decision: decision}
	asked := in.AsAsked()
	cite := func(what string, keys ...string) {
		e.Sources = append(e.Sources, Source{p.Locate(append([]string{"servers", server}, keys...)...), what})
	}
	citeRow := func(what string, keys ...string) {
		e.Sources = append(e.Sources, Source{p.LocateRow(in.Kind, server, in.Name+decision.Pattern, keys...), what})
	}
	citeRules := func(kinds ...string) {
		for _, rule := range firedSinceStart(ctx, p.Decider(), &asked) {
			if slices.Contains(kinds, rule.Name) {
				e.Sources = append(e.Sources, RuleSource(rule.Name, rule.Place))
			}
		}
	}
	accept := "review it with mcpgate snapshot and mcpgate diff, then run mcpgate accept " + untrusted.ShellWord(server)

	table := p.Servers[server]
	if table != nil && len(in.Server.Launch) > 0 && in.Server.Sandbox != "" { // a record of the first release has no level
		e.Sandbox = describeSandbox(table, sandbox.Level(in.Server.Sandbox))
	}
	if decision.Layer != "" {
		e.Remedy = "the team's bundle can't lift this: meet the rule, or ask those who keep the baseline " + decision.Layer
		return e
	}
	isConnection := asked.Kind == policy.KindEgress
	switch decision.Reason {
	case policy.Allowed:
		switch {
		case isConnection:
			cite("its net covers it; mcpgate still refuses an internal address that is not listed", "sandbox", "net")
		case in.Kind == policy.KindEgress:
			cite("it may start, and no sandbox limits its connections")
		case in.Kind == policy.KindServer:
			cite("the server's table")
		default:
			citeRow("its row")
		}
	case policy.SandboxUnavailable:
		e.Sandbox = "unavailable, so it is not started"
		cite("its sandbox", "sandbox")
		e.Remedy = "mcpgate doctor says what this machine lacks; optional: true lets it start without its sandbox"
	case policy.EgressRefused:
		cite("its net covers it, but mcpgate refuses it", "sandbox", "net")
		e.Remedy = "if an internal address is wanted, list it: mcpgate allow " + untrusted.ShellWord(server) + " --host ADDRESS:PORT"
	case policy.ServerNotAllowed:
		e.Remedy = accept
	case policy.ServerPin:
		cite("the server's table", "launch")
		e.Remedy = "put mcp.json back as it was, or " + accept
	case policy.ServerAsRoot, policy.ServerHostFiles:
		cite("the server's table")
	case policy.NotInTable:
		if table == nil {
			break
		}
		if isConnection {
			cite("no entry here covers it", "sandbox", "net")
			e.Remedy = allowHost(server, in.Name)
			break
		}
		if denied, key := table.Refused(in.Kind); in.Kind == policy.KindResource {
			cite("no pattern here matches it", "resources")
		} else if slices.Contains(denied, in.Name) {
			cite("it was reviewed and denied", key, fmt.Sprint(slices.Index(denied, in.Name)))
		} else {
			cite("nobody has reviewed it: it is in neither " + name.section() + " nor " + key)
		}
		e.Remedy = fmt.Sprintf("mcpgate allow %s%s --risk read|write|destructive", Name{name.Kind, server, untrusted.ShellWord(in.Name + in.URI)}, name.flag())
	case policy.InvalidURI:
		e.Remedy = "write the URI without dot segments, empty segments or needless escapes"
	case policy.DefinitionChanged:
		citeRow("the pin that was approved", "pin")
		e.Remedy = accept
	case policy.Group:
		if table.Excludes(in.User) {
			key := accessKey(table.Users)
			cite("the server's "+key, key)
		} else if row := p.Row(in.Kind, server, in.Name+decision.Pattern); row != nil {
			key := accessKey(row.Users)
			citeRow("the row's "+key, key)
		}
		e.Remedy = "add one of the user's groups to groups, or their id to users; or ask with --group or --user"
	case policy.Expired:
		if table.Expires.HasPassed(in.Time) {
			cite("the server's expiry", "expires")
		} else {
			citeRow("the row's expiry", "expires")
		}
		e.Remedy = "write a later date there, or remove expires"
	case policy.Rule:
		if isConnection {
			citeRules("hide", "deny", "ask")
			e.Remedy = `change the rule; one that is not meant for connections needs input.kind != "egress"`
			break
		}
		citeRules("hide", "deny")
		e.Remedy = "change the request so that no such rule holds, or change the rule"
	case policy.ApprovalRequired:
		citeRow("its row", "risk")
		citeRules("ask")
		e.Remedy = "a person approves the call; approval: none on the row waives that only where its risk is the reason"
		if row := p.Row(in.Kind, server, in.Name+decision.Pattern); row != nil && row.Approvers != nil {
			citeRow("who may approve", "approvers")
			e.Remedy = "one of its approvers, other than the caller, approves the call on the page of the shared service"
		}
	case policy.SecretInArgs:
		citeRow("its row", "risk")
		e.Remedy = "take the credential or the placeholder out of the arguments; no approval lifts this"
	case policy.InvalidArgs:
		citeRow("its row's schema", "schema")
		e.Remedy = "change the arguments, or widen the schema by hand"
	}
	return e
}

// firedSinceStart returns the rules that hold for a question, or else those that keep its server from starting.
func firedSinceStart(ctx context.Context, decider *policy.Decider, in *policy.Input) []policy.FiredRule {
	if decider.Decide(ctx, in).Effect != policy.Deny {
		if refusal, question := decider.RefusalOfStart(ctx, in); refusal != nil {
			in = question
		}
	}
	return decider.Fired(ctx, in)
}

// accessKey returns the key to cite where a table or a row leaves a user out.
func accessKey(users []string) string {
	if users != nil {
		return "users"
	}
	return "groups"
}
