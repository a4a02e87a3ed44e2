package policy

import (
	"cmp"
	"context"
	"slices"

	"github.com/mcpgate/mcpgate/pkg/internal/detect"
)

// WithMain returns a decider that has another main bundle, under the same baselines.
func (d *Decider) WithMain(p *Policy) *Decider { return NewDecider(p, d.baselines...) }

// WithBaseline returns a decider in which a baseline takes the place of the one with its name.
func (d *Decider) WithBaseline(baseline Baseline) *Decider {
	baselines := slices.Clone(d.baselines)
	for i := range baselines {
		if baselines[i].Name == baseline.Name {
			baselines[i] = baseline
		}
	}
	return NewDecider(d.policy, baselines...)
}

// IsComplete reports whether each of the decider's bundles has been loaded. One may have expired since.
func (d *Decider) IsComplete() bool {
	return d.policy != nil && !slices.ContainsFunc(d.baselines, func(baseline Baseline) bool { return baseline.Policy == nil })
}

// narrow asks each baseline, and joins its verdict with the main bundle's.
//
// A baseline is asked even about a call that is refused already, since the redactions of such a call
// are applied to completions. Only a name without a row needs no second opinion: the host never forwards it.
func (d *Decider) narrow(ctx context.Context, in *Input, verdict Verdict) Verdict {
	if len(d.baselines) == 0 || verdict.Effect == Deny && verdict.Obligations.Row == nil {
		return verdict
	}
	told := in.ForBaseline(d.Table(in.Server.Name), verdict.Obligations.Row)
	for _, baseline := range d.baselines {
		verdict = verdict.narrowedBy(d.baselineVerdict(ctx, baseline, told))
	}
	return verdict
}

func (d *Decider) baselineVerdict(ctx context.Context, b Baseline, in *Input) Verdict {
	verdict := d.verdict(ctx, b.Policy, in)
	if mistake := b.Policy.respelled(in.Args); mistake != "" && verdict.Effect != Deny {
		verdict.Effect = Deny
		verdict.Findings = []Finding{{Reason: InvalidArgs, Message: mistake}}
	}
	if verdict.Reason() == PolicyError {
		verdict.Obligations.redactByRule = detect.Kinds // nobody knows what it would have redacted
	}
	for i := range verdict.Findings {
		verdict.Findings[i].Layer = b.Name
	}
	b.claim(verdict.Rules)
	if verdict.WarnFailure != "" {
		verdict.WarnFailure = InLayer(b.Name, verdict.WarnFailure)
	}
	return verdict
}

// claim marks rules as the baseline's, and returns them.
func (b Baseline) claim(rules []FiredRule) []FiredRule {
	for i := range rules {
		rules[i].Layer = b.Name
	}
	return rules
}

// toldToBaselines returns a question as the baselines are asked it.
func (d *Decider) toldToBaselines(ctx context.Context, in *Input) *Input {
	return in.ForBaseline(d.Table(in.Server.Name), d.verdict(ctx, d.policy, in).Obligations.Row)
}

// narrowedBy returns the stricter of two verdicts, with the obligations of both.
// Where they are equally strict, the earlier one gives the reason.
func (v Verdict) narrowedBy(other Verdict) Verdict {
	switch {
	case other.Effect < v.Effect:
		v.Effect = other.Effect
		v.Findings = other.Findings
	case other.Effect == v.Effect && other.Reason() == v.Reason():
		v.Findings = slices.Concat(v.Findings, other.Findings)
	}
	v.Rules = slices.Concat(v.Rules, other.Rules)
	v.WarnFailure = cmp.Or(v.WarnFailure, other.WarnFailure)
	if added := other.Obligations.redactByRule; len(added) > 0 {
		v.Obligations.Redact |= detect.SetOf(added...)
		v.Obligations.redactByRule = slices.Compact(slices.Sorted(slices.Values(slices.Concat(v.Obligations.redactByRule, added))))
	}
	return v
}

// Layer returns the name of the baseline that gave the verdict its reason, or "" if the main bundle did.
func (v Verdict) Layer() string {
	if len(v.Findings) == 0 {
		return ""
	}
	return v.Findings[0].Layer
}

// layerOf returns a refusal's own layer, or the verdict's if it only passes the verdict on, as for an approval that is missing.
func (v Verdict) layerOf(refusal *Refusal) string {
	if refusal.Reason != v.Reason() {
		return refusal.Layer
	}
	return v.Layer()
}

// InLayer says whose message it is, unless it is the main bundle's.
func InLayer(layer, message string) string {
	if layer == "" {
		return message
	}
	return "baseline " + layer + ": " + message
}

// needsOf returns all that any of the layers needs.
func needsOf(main *Policy, baselines []Baseline) needs {
	var all needs
	if main != nil {
		all = main.needs
	}
	for _, baseline := range baselines {
		if baseline.Policy == nil {
			continue
		}
		own := baseline.Policy.needs
		all.historyAlways = all.historyAlways || own.historyAlways
		all.historyTargets = all.historyTargets || own.historyTargets
		all.historyLabels = slices.Concat(all.historyLabels, own.historyLabels)
		all.lists = slices.Concat(all.lists, own.lists)
		all.content.inArgs |= own.content.inArgs
		all.content.inResult |= own.content.inResult
		all.content.resultText = all.content.resultText || own.content.resultText
		all.content.redacts = all.content.redacts || own.content.redacts
		all.content.withholds = all.content.withholds || own.content.withholds
		all.content.literals = slices.Clip(all.content.literals)
		for _, literal := range own.content.literals {
			all.content.literals = append(all.content.literals, InLayer(baseline.Name, literal))
		}
	}
	return all
}
