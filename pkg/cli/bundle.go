package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpgate/mcpgate/pkg/config"
	"github.com/mcpgate/mcpgate/pkg/policy"
	"github.com/mcpgate/mcpgate/pkg/release"
)

const defaultBundle = "bundle.tar.gz"

// parent makes a command that only holds others.
func parent(use, short string, children ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		return fmt.Errorf("%s needs a command:\n\n%s", cmd.CommandPath(), cmd.UsageString())
	}}
	cmd.AddCommand(children...)
	return cmd
}

func (a *app) bundleCommand() *cobra.Command {
	return parent("bundle", "Make keys, and build, verify and publish signed bundles", a.keygenCommand(), a.buildCommand(), a.verifyCommand(), a.pushCommand())
}

func (a *app) keygenCommand() *cobra.Command {
	var algorithm string
	cmd := &cobra.Command{
		Use:   "keygen [NAME]",
		Short: "Write a key pair: NAME.key and NAME.pub (default signing)",
		Args:  takes(0, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			name := append(args, "signing")[0]
			public, err := release.GenerateKey(name, algorithm)
			if err == nil {
				a.printf("%s.key signs bundles: keep it secret, and out of version control.", name)
				a.printf("%s goes into each host's policy.keys.", public)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&algorithm, "alg", "RS256", "RS256 or ES256")
	return cmd
}

// bundleFacts are what build and verify report.
type bundleFacts struct {
	Source   string             `json:"source"`
	Revision string             `json:"revision"`
	Digest   string             `json:"policy_digest"`
	Serial   *int64             `json:"serial,omitzero"`
	Expires  time.Time          `json:"expires_at,omitzero"`
	Scope    string             `json:"scope,omitzero"`
	Key      *release.PublicKey `json:"key,omitzero"`
}

func (a *app) printBundle(source, scope string, b release.Bundle, asJSON bool) error {
	if asJSON {
		return printJSON(a.out, bundleFacts{source, b.Revision, b.Digest, b.Serial, b.Expires, scope, b.Key})
	}
	a.printf("%s", source)
	a.printRelease(release.Status{Revision: b.Revision, Digest: b.Digest, Serial: b.Serial, Expires: b.Expires, Key: b.Key})
	if scope != "" {
		a.field("scope", scope)
	}
	return nil
}

func (a *app) field(name, value string) { a.printf("  %-13s %s", name, value) }

func (a *app) printRelease(s release.Status) {
	a.field("revision", s.Revision)
	a.field("digest", s.Digest)
	if s.Serial != nil {
		a.field("serial", fmt.Sprint(*s.Serial))
	}
	if !s.Expires.IsZero() {
		a.field("expires", s.Expires.Format(time.RFC3339))
	}
	if s.Key != nil {
		a.field("signed by", s.Key.String())
	} else {
		a.field("signed by", "nobody that was checked")
	}
}

func (a *app) verifyCommand() *cobra.Command {
	var keys []string
	var scope string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "verify [SOURCE]",
		Short: "Check a bundle as a host would, but for its serial",
		Long:  "Check a bundle's size, signature, expiry, table and Rego. With --key, SOURCE defaults to bundle.tar.gz;\nwithout, the source, the keys and the scope are the settings'.",
		Args:  takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			settings, err := a.settings(cmd)
			if err != nil {
				return err
			}
			location := append(args, defaultBundle)[0]
			if keys == nil {
				location = append(args, settings.Policy.Source)[0]
				keys, scope = settings.Policy.Keys, cmp.Or(scope, settings.Policy.Scope)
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
		},
	}
	cmd.Flags().StringArrayVar(&keys, "key", nil, "a public key `file`; may be repeated")
	cmd.Flags().StringVar(&scope, "scope", "", "the scope that it must be signed for")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

// openSource sends the settings' credentials only to the server that they are for.
func openSource(settings *config.Settings, location string) (*release.Source, error) {
	vars, err := config.LoadVars(settings.ServersFile)
	if err != nil {
		return nil, err
	}
	service := ""
	own, ownErr := url.Parse(settings.Policy.Source)
	if asked, err := url.Parse(location); err == nil && ownErr == nil && asked.Scheme == own.Scheme && asked.Host == own.Host {
		service = settings.Policy.Service
	}
	return release.NewSource(location, service, vars)
}

func (a *app) pushCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "push [FILE] oci://REGISTRY/NAME:TAG",
		Short:   "Publish a bundle (default " + defaultBundle + ") to an OCI registry, with Docker's credentials",
		Example: "  mcpgate bundle push oci://registry.example.com/security/mcp-policy:production",
		Args:    takes(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			args = append([]string{defaultBundle}, args...)
			file, reference := args[len(args)-2], args[len(args)-1]
			if !strings.HasPrefix(reference, "oci://") {
				return fmt.Errorf("usage: %s", cmd.UseLine())
			}
			files, err := policy.ReadFiles(file)
			if err != nil {
				return err
			}
			p, err := release.CheckPublishable(cmd.Context(), file, files)
			if err != nil {
				return failure{err}
			}
			archive, err := os.ReadFile(file)
			if err != nil {
				return err
			}
			digest, err := release.Push(cmd.Context(), reference, archive, p.Revision)
			if err != nil {
				return failure{err}
			}
			a.printf("Pushed revision %s to %s (%s).", p.Revision, reference, digest)
			return nil
		},
	}
}
