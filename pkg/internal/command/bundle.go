package command

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/release"
)

const defaultBundle = "bundle.tar.gz"

func (a *app) bundleCommand() *cobra.Command {
	return parent("bundle", "Make keys, and build, verify and publish signed bundles", a.keygenCommand(), a.buildCommand(), a.verifyCommand(), a.pushCommand())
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
		a.field("signed by", "not checked, since no key was given")
	}
}

// openSource sends the settings' credentials only to the server that they are for.
func openSource(settings *config.Settings, location string) (*release.Source, error) {
	vars, err := config.LoadVars(settings.ServersFile)
	if err != nil {
		return nil, err
	}
	return release.NewSource(location, release.ServiceFor(settings, location), vars)
}
