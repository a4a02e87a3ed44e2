package policy

import (
	"context"
	"maps"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/mcpgate/mcpgate/pkg/internal/credential"
	"github.com/mcpgate/mcpgate/pkg/internal/detect"
	"github.com/mcpgate/mcpgate/pkg/internal/policy/engine"
)

// This file gathers the facts about content that rego/mcpgate/content.rego and the team's rules decide on.

// Holds is what a call's arguments hold that came from the host.
type Holds struct {
	Credentials [][]string `json:"credentials"` // for each, the servers whose it is
	Placeholder bool       `json:"placeholder"`
}

// A ResultFacts is what withhold rules are told about something that a server said.
type ResultFacts struct {
	Text    string        `json:"text"` // with credentials masked, and nothing redacted
	Bytes   int           `json:"bytes"`
	IsError bool          `json:"is_error"`
	Found   detect.Counts `json:"found"`
}

// contentNeeds says how much of arguments and results the rules read.
type contentNeeds struct {
	inArgs     detect.Set
	inResult   detect.Set
	resultText bool
	redacts    bool
	withholds  bool
	literals   []string // the messages that withhold rules spell out
}

func (p *Policy) findContentNeeds(read []ast.Ref) contentNeeds {
	needs := contentNeeds{
		inArgs:     detect.Default | detect.SetOf(detect.Credential), // records name these, whatever the rules read
		resultText: engine.OverlapsAny(InputRef("/result/text"), read),
		redacts:    len(p.TeamRules(RedactRule)) > 0,
	}
	for _, kind := range detect.Kinds {
		if engine.OverlapsAny(InputRef("/found/"+string(kind)), read) {
			needs.inArgs |= detect.SetOf(kind)
		}
		if engine.OverlapsAny(InputRef("/result/found/"+string(kind)), read) {
			needs.inResult |= detect.SetOf(kind)
		}
	}
	for _, rule := range p.TeamRules(WithholdRule) {
		needs.withholds = true
		if message, isLiteral := literalKey(rule); isLiteral {
			needs.literals = append(needs.literals, message)
		}
	}
	return needs
}

// literalKey returns the text that a rule adds to its set, if the rule's head spells it out.
func literalKey(rule *ast.Rule) (string, bool) {
	if rule.Head.Key == nil {
		return "", false
	}
	key, isText := rule.Head.Key.Value.(ast.String)
	return string(key), isText
}

// ArgumentDetectors returns the detectors that [Decider.ScanArguments] runs.
func (d *Decider) ArgumentDetectors() detect.Set { return d.needs.content.inArgs }

// Redacts reports whether the policy has a redact rule.
func (d *Decider) Redacts() bool { return d.needs.content.redacts }

// Withholds reports whether the policy has a withhold rule. Without one, no result need be looked at.
func (d *Decider) Withholds() bool { return d.needs.content.withholds }

// IsLiteralMessage reports whether a withhold rule spells this message out, so that it quotes no result.
func (d *Decider) IsLiteralMessage(message string) bool {
	return slices.Contains(d.needs.content.literals, message)
}

// ScanArguments fills in what the detectors find in a call's arguments, or in the URI of a read.
// The masker knows the host's credentials.
func (d *Decider) ScanArguments(in *Input, masker credential.Masker) {
	detectors := d.ArgumentDetectors()
	found := detect.Counts{} // not nil, which would say that nothing was scanned
	maps.Copy(found, detectors.CountIn(in.Args))
	for kind, count := range detectors.Count(in.URI) {
		found.Add(kind, count)
	}
	var holds Holds
	scan := func(name, text string) {
		holds.Credentials = append(holds.Credentials, masker.Owners(name, text)...)
		holds.Placeholder = holds.Placeholder || detect.HoldsPlaceholder(text)
	}
	for name, text := range detect.Texts(in.Args) {
		scan(name, text)
	}
	if in.URI != "" {
		scan("", in.URI)
	}
	found.Add(detect.Credential, len(holds.Credentials))

	in.Found = found
	in.Holds = nil
	if holds.Placeholder || holds.Credentials != nil {
		slices.SortFunc(holds.Credentials, slices.Compare)
		in.Holds = &Holds{Credentials: slices.CompactFunc(holds.Credentials, slices.Equal), Placeholder: holds.Placeholder}
	}
}

// ScanResult returns as much of a result's text and findings as the rules read. It calls plainText only if they read either.
func (d *Decider) ScanResult(plainText func() string, masker credential.Masker) ResultFacts {
	var facts ResultFacts
	needs := d.needs.content
	if !needs.resultText && needs.inResult == 0 {
		return facts
	}
	text := plainText()
	facts.Found = needs.inResult.Count(text)
	if needs.inResult.Has(detect.Credential) {
		facts.Found.Add(detect.Credential, len(masker.Find(text)))
	}
	if needs.resultText {
		facts.Text = masker.Text(text)
	}
	return facts
}

// DecideResult asks whether the client may have the result of a call. A policy that expires
// while the call runs still answers, since it was in force when the call was allowed.
func (d *Decider) DecideResult(ctx context.Context, call Input, result *ResultFacts) Verdict {
	call.Phase = Result
	call.Result = result
	return d.IgnoringExpiry().Decide(ctx, &call)
}

// Redactions returns the detectors that a table names. Without a redact key, they are the default ones.
func (h *Handling) Redactions() detect.Set {
	if h.Redact == nil {
		return detect.Default
	}
	return detect.SetOf(*h.Redact...)
}

// Redactions returns the detectors that a row names, or else its server. A nil row has the default ones.
func (r *Row) Redactions() detect.Set {
	if r == nil {
		return detect.Default
	}
	return r.Handling.Redactions()
}

// What the library says in content.rego, for a bundle whose copy of it is too old to.
const (
	foreignCredential  = "the arguments hold a credential that is not this server's: leave it out"
	writtenPlaceholder = "the arguments hold a placeholder, such as [redacted:secret] or [masked], which the host shows in place of " +
		"a real value, and writing it would destroy that value: change only the other lines, with an edit that " +
		"leaves out each line with a placeholder, or ask the user to make the change"
)

// refuseUncheckedContent refuses the arguments that a library with the feature content would.
// The host redacts results under any library, so it must also keep the placeholders from being written back.
func (p *Policy) refuseUncheckedContent(in *Input, decision Decision) Decision {
	mayGoAhead := decision.Allow || decision.Reason == ApprovalRequired
	if in.Holds == nil || in.Phase != Call || !mayGoAhead || p.Enforces(FeatureContent) {
		return decision
	}
	var messages []string
	if slices.ContainsFunc(in.Holds.Credentials, func(owners []string) bool { return !slices.Contains(owners, in.Server.Name) }) {
		messages = append(messages, foreignCredential)
	}
	if in.Holds.Placeholder && decision.Risk != Read {
		messages = append(messages, writtenPlaceholder)
	}
	if messages != nil {
		decision.Allow = false
		decision.Reason = SecretInArgs
		decision.Messages = messages
	}
	return decision
}
