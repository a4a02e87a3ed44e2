package command

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/fleet"
	"github.com/mcpgate/mcpgate/pkg/internal/launch"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/policy/suite"
	"github.com/mcpgate/mcpgate/pkg/internal/review"
)

type explainFlags struct {
	arguments, moment string
	claims, labels    []string
	user              policy.User
	asJSON            bool
}

func (a *app) explainCommand() *cobra.Command {
	var f explainFlags
	cmd := &cobra.Command{
		Use:               "explain SERVER.TOOL|SERVER|RECORD_ID [AUDIT_FOLDER]",
		Short:             "Say why a name is hidden, or a call or a connection refused, without starting a server",
		Example:           `  mcpgate explain github.get_issue --args '{"repo": "globex/web", "number": 7}'` + "\n  mcpgate explain github --host api.github.com",
		Args:              takes(1, 2),
		ValidArgsFunction: a.completing((*review.Project).Names),
	}
	cmd.Flags().StringVar(&f.arguments, "args", "", "decide a call with these arguments, as `JSON`")
	cmd.Flags().StringVar(&f.user.ID, "user", "", "ask as this user, with a golden persona's groups if it is one")
	cmd.Flags().StringSliceVar(&f.user.Groups, "group", nil, "ask as a member of these groups")
	cmd.Flags().StringArrayVar(&f.claims, "claim", nil, "ask with this claim in the token, as `NAME=VALUE`; the value is JSON, or else text")
	cmd.Flags().BoolVar(&f.user.Verified, "verified", false, "ask as a user whom a token proved")
	cmd.Flags().StringVar(&f.user.Client, "client", "", "ask from a client of this `name`")
	cmd.Flags().StringVar(&f.moment, "time", "", "ask at this `time` or date, or this long from now, as in 14d")
	cmd.Flags().BoolVar(&f.asJSON, "json", false, "print JSON")
	cmd.Flags().StringSliceVar(&f.labels, "label", nil, "ask as a user whose calls have touched these labels")
	addBaselineFlag(cmd, "ask this baseline in place of those of the settings")
	addKindFlags(cmd)
	cmd.Flags().String("host", "", "decide a connection from the server to this `HOST[:PORT]`")
	for _, other := range []string{"args", "label", "prompt", "resource"} {
		cmd.MarkFlagsMutuallyExclusive("host", other)
	}
	addPolicyFlag(cmd)
	addBundlesFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if recordID.MatchString(args[0]) {
			return a.explainRecord(cmd, args[0], args[1:], f.asJSON)
		}
		return a.explainName(cmd, args, f)
	}
	return cmd
}

func (a *app) explainName(cmd *cobra.Command, args []string, f explainFlags) error {
	w, err := a.workspaceToExplain(cmd)
	if err != nil {
		return err
	}
	w.Baselines, err = baselinesToExplain(cmd, w.settings)
	if err != nil {
		return err
	}
	name, err := w.nameToExplain(cmd, args)
	if err != nil {
		return err
	}
	question := review.Question{Name: name, Labels: f.labels, User: w.userToExplain(cmd, f.user)}
	question.User.Claims, err = withClaims(question.User.Claims, f.claims)
	if err != nil {
		return err
	}
	if f.moment != "" {
		question.Time, err = parseMoment(f.moment, future)
		if err != nil {
			return fmt.Errorf("--time: %w", err)
		}
	}
	if f.arguments != "" {
		if err := checkJSON("--args", f.arguments); err != nil {
			return err
		}
		question.Args = jsontext.Value(f.arguments)
	}
	server, err := a.plannedServer(w.settings, name.Server, w.Policy.Servers[name.Server])
	if err != nil {
		return err
	}
	if server != nil {
		question.Facts = &server.Facts
	}
	explanation, err := w.Explain(cmd.Context(), question)
	if err != nil {
		return err
	}
	if explanation.Sandbox != "" && server != nil && server.Confinement.Shortfall != nil {
		explanation.Sandbox += fmt.Sprintf(" (%v)", server.Confinement.Shortfall)
	}
	return a.printExplanation(explanation, f.asJSON)
}

// nameToExplain also takes a server by itself, and with --host a connection of that server's.
func (w workspace) nameToExplain(cmd *cobra.Command, args []string) (review.Name, error) {
	server := config.SafeName(args[0])
	isServer := len(args) == 1 && !strings.Contains(args[0], ".") && (w.Policy.Servers[server] != nil || w.Catalogs[server] != nil)
	if cmd.Flags().Changed("host") {
		if !isServer {
			return review.Name{}, fmt.Errorf("the policy has no server %q: name one, as in: explain github --host api.github.com", strings.Join(args, " "))
		}
		host, _ := cmd.Flags().GetString("host")
		to, err := review.ParseDestination(host)
		return review.Name{Kind: policy.KindEgress, Server: server, Name: to.String()}, err
	}
	if isServer && !slices.ContainsFunc([]string{"args", "prompt", "resource"}, cmd.Flags().Changed) {
		return review.Name{Kind: policy.KindServer, Server: server}, nil
	}
	return parseName(cmd, args)
}

// userToExplain returns the user of the settings, unless --user or --group says otherwise.
func (w workspace) userToExplain(cmd *cobra.Command, flags policy.User) policy.User {
	user := policy.UserOf(w.settings)
	if flags.ID != "" {
		user = policy.User{ID: flags.ID}
		for name, persona := range suite.Personas(cmd.Context(), w.Policy) {
			if name == flags.ID {
				user = persona.User
			}
		}
	}
	if flags.Groups != nil {
		user.Groups = flags.Groups
	}
	user.Verified = user.Verified || flags.Verified
	user.Client = flags.Client
	return user
}

// plannedServer is a server as the host would start it, or nil if there is no entry for it here.
func (a *app) plannedServer(settings *config.Settings, name string, table *policy.Table) (*fleet.Server, error) {
	if isMissing(settings.ServersFile) && !settings.ServersInBundle() {
		return nil, nil
	}
	list, err := a.localServers(settings)
	if err != nil {
		return nil, err
	}
	if settings.ServersInBundle() {
		if table == nil {
			return nil, nil
		}
		list = a.serversOf(map[string]*policy.Table{name: table}, list)
	}
	account, err := launch.LookupAccount(settings.RunAs)
	entry, isListed := list.FindEnabled(name)
	if !isListed {
		a.say("note: mcp.json lacks " + name + " or has it disabled, so mcpgate would not start it")
		return nil, err
	}
	return fleet.NewServer(entry, list.Vars, table, settings, account), err
}

func (a *app) printExplanation(e *review.Explanation, asJSON bool) error {
	for i, message := range e.Messages {
		e.Messages[i] = a.masker.Text(message)
	}
	for i, warning := range e.Warnings {
		e.Warnings[i] = a.masker.Text(warning)
	}
	for i, line := range e.Printed {
		e.Printed[i].Text = a.masker.Text(line.Text)
	}
	if asJSON {
		if err := printJSON(a.out, e); err != nil {
			return err
		}
	} else {
		a.printExplanationAsText(e)
	}
	if !e.Allow {
		return errReported
	}
	return nil
}

func (a *app) printExplanationAsText(e *review.Explanation) {
	verdict := "hidden"
	switch {
	case e.Allow:
		verdict = "allowed"
	case e.Listed:
		verdict = "listed, but this call is refused"
	case e.Kind == policy.KindServer || e.Kind == policy.KindEgress:
		verdict = "refused"
	}
	a.printf("%s is %s for %s (%s)", e.Name, verdict, e.User, e.Reason)
	if len(e.Messages) > 0 {
		a.printf("  why: %s", strings.Join(e.Messages, "; "))
	}
	for _, warning := range e.Warnings {
		a.printf("  warning: %s", warning)
	}
	if e.Risk != "" {
		a.printf("  risk: %s, approved by %s", e.Risk, e.ApprovedBy)
	}
	for _, detector := range e.Redact {
		a.printf("  a rule redacts: %s", detector)
	}
	if e.Sandbox != "" {
		a.printf("  sandbox %s", e.Sandbox)
	}
	for _, source := range e.Sources {
		a.printf("  %s: %s", source.Place, source.What)
	}
	for _, line := range e.Printed {
		a.printf("  %s: printed: %s", line.Place, line.Text)
	}
	if e.Remedy != "" {
		a.printf("  to change that: %s", e.Remedy)
	}
}
