package command

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/review"
	"github.com/mcpgate/mcpgate/pkg/internal/untrusted"
)

var risks = []string{string(policy.Read), string(policy.Write), string(policy.Destructive), string(review.AsHinted)}

const updateGoldenHint = "mcpgate test --update brings the golden lists in line."

type allowFlags struct {
	terms              review.Terms // those that the flags give as they are
	risk, until, trial string
	examples, except   []string
	asJSON             bool
	access             review.Access
}

func (a *app) allowCommand() *cobra.Command {
	var flags allowFlags
	cmd := &cobra.Command{
		Use:   "allow SERVER.TOOL[=RISK]...",
		Short: "Allow tools, prompts or resources: write a whole row for each",
		Long: "Allow tools, prompts or resources: write a whole row for each.\n" +
			"With --trial, name servers: each of their names without a row gets one that expires.\n" +
			"With --host, --read or --write, name only a server: it widens that server's sandbox.",
		Example: "  mcpgate allow github.get_issue files.read_file github.add_comment=write --risk read\n" +
			"  mcpgate allow github.merge_pr=write --user ada --until 7d\n" +
			"  mcpgate allow github files --trial 14d --except github.delete_repo\n" +
			"  mcpgate allow github --host api.github.com",
		Args:              takes(1, math.MaxInt),
		ValidArgsFunction: a.completing((*review.Project).Names),
	}
	set := cmd.Flags()
	set.StringVar(&flags.risk, "risk", "", "what a call can do: read, write or destructive, or hints to take the server's word")
	_ = cmd.RegisterFlagCompletionFunc("risk", cobra.FixedCompletions(risks, cobra.ShellCompDirectiveNoFileComp))
	set.StringArrayVar(&flags.examples, "example", nil, "arguments that must pass, as `JSON`, or SERVER.TOOL=JSON for one of the names; may be repeated")
	set.BoolVar(&flags.asJSON, "json", false, "print JSON")
	set.StringSliceVar(&flags.terms.Labels, "label", nil, "what a call touches: untrusted, private or egress")
	set.StringSliceVar(&flags.terms.Targets, "target", nil, "an `argument` that says where a call's effect or data goes, such as to")
	set.BoolVar(&flags.terms.WriteKey, "write-key", false, "make callers give a key, so that a retry does not run again")
	set.StringSliceVar(&flags.terms.LogArgs, "log-args", nil, "`arguments` whose values go into the audit log, for each name that takes them")
	set.StringArrayVar(&flags.terms.Users, "user", nil, "a `user` whom the row is for; may be repeated")
	set.StringArrayVar(&flags.terms.Groups, "group", nil, "a `group` that the row is for; may be repeated")
	set.StringSliceVar(&flags.terms.Approvers, "approvers", nil, "`groups` of which a member, other than the caller, must approve each call")
	set.StringVar(&flags.until, "until", "", "when the row expires: a `time`, a date, a duration such as 7d, or never")
	set.BoolVar(&flags.terms.RefreshSchema, "refresh-schema", false, "bring a row's schema in line with the server's, and keep what you narrowed")
	set.StringVar(&flags.trial, "trial", "", "allow all of the servers' names for this `duration`, such as 14d")
	set.StringSliceVar(&flags.except, "except", nil, "`names` to leave out of the trial, as TOOL or SERVER.TOOL")
	addAccessFlags(cmd, &flags.access)
	addKindFlags(cmd)
	addByFlag(cmd)
	return a.reviewing(cmd, writes, func(cmd *cobra.Command, args []string, w workspace) error {
		flags.terms.By = approver(cmd, w.settings)
		switch {
		case !flags.access.IsEmpty():
			return a.widen(cmd, w, args, flags)
		case set.Changed("trial"):
			return a.startTrial(cmd, w, args, flags)
		}
		return a.allow(cmd, w, args, flags)
	})
}

func (a *app) allow(cmd *cobra.Command, w workspace, args []string, flags allowFlags) error {
	grants, err := parseGrants(cmd, args, flags)
	if err != nil {
		return err
	}
	approvals, err := w.Allow(cmd.Context(), grants)
	if err != nil {
		return err
	}
	if flags.asJSON {
		return printJSON(a.out, approvals)
	}
	for _, approval := range approvals {
		a.printApproval(approval, flags.terms.By)
	}
	var names []review.Name
	for _, grant := range grants {
		names = append(names, grant.Name)
	}
	a.suggestWriteAccess(w, names)
	a.printf(updateGoldenHint)
	return nil
}

// parseGrants gives each name of the operands its terms.
func parseGrants(cmd *cobra.Command, args []string, flags allowFlags) ([]review.Grant, error) {
	if flags.risk != "" && !slices.Contains(risks, flags.risk) {
		return nil, errors.New("say what a call can do, with --risk read, write or destructive, or take the server's word with --risk hints")
	}
	if flags.except != nil {
		return nil, errors.New("--except leaves names out of a trial, so it needs --trial")
	}
	terms := flags.terms
	if cmd.Flags().Changed("until") {
		expires, err := parseExpiry("--until", flags.until)
		if err != nil {
			return nil, err
		}
		terms.Expires = expires
	}
	operands, ownRisks := cutRisks(cmd, args)
	names, err := parseNames(cmd, operands)
	if err != nil {
		return nil, err
	}
	ownRisks = ownRisks[len(operands)-len(names):] // the first operand may be only a server
	var grants []review.Grant
	for i, name := range names {
		terms.Risk = policy.Risk(cmp.Or(ownRisks[i], flags.risk))
		grants = append(grants, review.Grant{Name: name, Terms: terms})
	}
	return grants, addExamples(grants, flags.examples)
}

// cutRisks takes =RISK off the operands, and returns one risk for each, which may be empty. A URI keeps its =.
func cutRisks(cmd *cobra.Command, args []string) (operands, ownRisks []string) {
	areURIs, _ := cmd.Flags().GetBool("resource")
	for _, arg := range args {
		risk := ""
		if at := strings.LastIndex(arg, "="); !areURIs && at > 0 && slices.Contains(risks, arg[at+1:]) {
			risk = arg[at+1:]
			arg = arg[:at]
		}
		operands = append(operands, arg)
		ownRisks = append(ownRisks, risk)
	}
	return operands, ownRisks
}

// addExamples gives each example to the name that it begins with, or else to all.
func addExamples(grants []review.Grant, examples []string) error {
	for _, example := range examples {
		owner, arguments := "", example
		if name, rest, found := strings.Cut(example, "={"); found && !strings.Contains(name, "{") {
			owner = name
			arguments = "{" + rest
		}
		if err := checkJSON("--example", arguments); err != nil {
			return err
		}
		isOwner := func(grant review.Grant) bool { return owner == "" || owner == grant.Name.String() }
		if !slices.ContainsFunc(grants, isOwner) {
			return fmt.Errorf("--example is for %s, which is not among the names to allow", owner)
		}
		for i := range grants {
			if isOwner(grants[i]) {
				grants[i].Examples = append(grants[i].Examples, jsontext.Value(arguments))
			}
		}
	}
	return nil
}

// parseExpiry reads a moment in the future, or the word never.
func parseExpiry(flag, text string) (policy.Expiry, error) {
	if policy.Expiry(text) == review.Never {
		return review.Never, nil
	}
	moment, err := parseMoment(text, future)
	if err != nil {
		return "", fmt.Errorf("%s: %w", flag, err)
	}
	if !moment.After(time.Now()) {
		return "", fmt.Errorf("%s %s is not in the future; a date begins at midnight in UTC", flag, text)
	}
	return policy.Expiry(moment.UTC().Format(time.RFC3339)), nil
}

// printApproval shows all the text that the model will now read.
func (a *app) printApproval(approval review.Approval, by string) {
	fmt.Fprintln(a.out, a.paint(bold, a.safe(approval.Name))+a.safe(fmt.Sprintf(" is allowed as %s, approved by %s", approval.Risk, by)))
	a.printLimits(approval)
	for line := range strings.Lines(approval.Description) {
		a.printf("  | %s", strings.TrimRight(line, "\r\n"))
	}
	for _, parameter := range approval.Parameters {
		a.printf("  %s", strings.TrimSuffix(parameter.String()+": "+oneLine(parameter.Description), ": "))
	}
	if approval.Kind == policy.KindResource {
		a.printf("  Of what was recorded, it covers %d: %s", len(approval.Covers), untrusted.Shorten(strings.Join(approval.Covers, ", "), diffLineWidth))
	} else if approval.Parameters == nil {
		a.printf("  The server names no parameters.")
	}
	for _, text := range approval.Other {
		a.printf("  %s", text)
	}
	for _, change := range approval.Refreshed {
		a.printf("  schema: %s", change)
	}
	a.printWarnings(approval.Warnings)
	a.printSuggestedFlow(approval)
	fmt.Fprintln(a.out)
}

// printLimits says for whom and for how long a row holds, unless that is everyone and always.
func (a *app) printLimits(approval review.Approval) {
	audience := slices.Clone(approval.Users)
	for _, group := range approval.Groups {
		audience = append(audience, "the group "+group)
	}
	if len(audience) > 0 {
		a.printf("  Only for %s.", strings.Join(audience, ", "))
	}
	if len(approval.Approvers) > 0 {
		a.printf("  A member of %s, other than the caller, must approve each call.", strings.Join(approval.Approvers, " or "))
	}
	if approval.OnTrial {
		a.printf("  On trial until %s; --until never keeps it for good.", approval.Expires)
	} else if approval.Expires != "" {
		a.printf("  Until %s.", approval.Expires)
	}
}

func (a *app) printSuggestedFlow(approval review.Approval) {
	var flags []string
	if labels := approval.Suggested.Labels; len(labels) > 0 {
		flags = append(flags, "--label", strings.Join(labels, ","))
	}
	for _, target := range approval.Suggested.Targets {
		flags = append(flags, "--target", untrusted.ShellWord(target))
	}
	if flags != nil {
		a.printf("  Its names and hints suggest: mcpgate allow %s --risk %s %s", untrusted.ShellWord(approval.Name), approval.Risk, strings.Join(flags, " "))
	}
}
