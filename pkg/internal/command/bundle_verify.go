package command

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/mcpgate/mcpgate/pkg/internal/release"
)

func (a *app) verifyCommand() *cobra.Command {
	var keys []string
	var scope string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "verify [SOURCE]",
		Short: "Check a bundle as mcpgate run would, except for its serial",
		Long:  "Check a bundle's size, signature, expiry, table and Rego. With --key, SOURCE defaults to bundle.tar.gz;\nwithout, the source, the keys and the scope are the settings'.",
		Args:  takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.verifyBundle(cmd, args, keys, scope, asJSON)
		},
	}
	cmd.Flags().StringArrayVar(&keys, "key", nil, "a public key `file`; may be repeated")
	cmd.Flags().StringVar(&scope, "scope", "", "the scope that it must be signed for")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func (a *app) verifyBundle(cmd *cobra.Command, args, keys []string, scope string, asJSON bool) error {
	settings, err := a.settings(cmd)
	if err != nil {
		return err
	}
	location := operandOr(args, defaultBundle)
	if keys == nil {
		location = operandOr(args, settings.Policy.Source)
		keys = settings.Policy.Keys
		scope = cmp.Or(scope, settings.Policy.Scope)
	}
	if len(keys) == 0 {
		return errors.New("there is no key to verify with: pass --key, or set policy.keys")
	}
	verifier, err := release.NewVerifier(keys, scope)
	if err != nil {
		return err
	}
	source, err := openSource(settings, location)
	if err != nil {
		return err
	}
	files, err := source.Fetch(cmd.Context())
	if err != nil {
		return failure{err}
	}
	b, err := verifier.Load(cmd.Context(), source.Name, files)
	if err != nil {
		return failure{err}
	}
	return a.printBundle(source.Name, scope, b, asJSON)
}
