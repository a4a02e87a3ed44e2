package policy

import (
	"context"
	"slices"
	"strings"
)

// A hide rule may hold only in the phase connect, as one on input.kind == "server" does. The server then never
// starts, so its names are hidden whatever the verdict on each of them is.

// StartQuestions returns what the host asks about an input's server before any request can reach it:
// whether it may start, and whether it may go on once it has reported its version.
func (in *Input) StartQuestions() []*Input {
	started := Input{Phase: Connect, Kind: KindServer, User: in.User, Server: in.Server, Time: in.Time, Client: in.Client, Sandbox: in.Sandbox}
	if started.Server.Version == "" {
		return []*Input{&started}
	}
	starting := started
	starting.Server.Version = ""
	return []*Input{&starting, &started}
}

// RefusalOfStart says why an input's server may not run, and in answer to which question. If it may, both are nil.
func (d *Decider) RefusalOfStart(ctx context.Context, in *Input) (*Refusal, *Input) {
	for _, question := range in.StartQuestions() {
		verdict := d.Decide(ctx, question)
		if verdict.Allowed() {
			continue
		}
		refusal := &Refusal{Reason: verdict.Reason(), Layer: verdict.Layer(), Message: strings.Join(verdict.Messages(), "; ")}
		if refusal.Reason == Rule {
			refusal.Rules = d.Fired(ctx, question)
		}
		return refusal, question
	}
	return nil, nil
}

// RulesWith returns the verdict's rules, and then any others that a refusal names. The refusal may be nil.
func (v Verdict) RulesWith(refusal *Refusal) []FiredRule {
	if refusal == nil {
		return v.Rules
	}
	rules := slices.Clone(v.Rules)
	for _, rule := range refusal.Rules {
		isSame := func(other FiredRule) bool { return other.Layer == rule.Layer && other.Place == rule.Place }
		if !slices.ContainsFunc(rules, isSame) {
			rules = append(rules, rule)
		}
	}
	return rules
}
