package core

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/fileutil"
	"github.com/mcpgate/mcpgate/pkg/internal/fleet"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/upstream"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// A Report is all that a host tells the console.
type Report struct {
	Status
	Instances []Instance `json:"instances,omitzero"`

	ID  string `json:"-"` // tells the running hosts apart
	dir string // of its catalogs
}

// An Instance is one server as it runs for one user.
type Instance struct {
	Server  string                    `json:"server"`
	User    string                    `json:"user"`
	Client  string                    `json:"client,omitzero"`
	Catalog string                    `json:"catalog,omitzero"` // a digest of what it offers; "" unless it is up
	Refused []fleet.RefusedConnection `json:"refused,omitzero"`

	offer *upstream.Offer // only in the host that runs it
}

// A storedOffer is a catalog on disk. It holds no credential.
type storedOffer struct {
	Version   string                         `json:"version"`
	Digest    [sha256.Size]byte              `json:"digest"`
	Tools     map[string]upstream.Definition `json:"tools"`
	Prompts   map[string]upstream.Definition `json:"prompts"`
	Resources map[string]upstream.Definition `json:"resources"`
	Templates map[string]upstream.Definition `json:"templates"`
}

// Report returns the host's status and instances, without waiting for anything.
func (h *Host) Report() Report {
	report := Report{Status: h.Status()}
	for _, seen := range h.Fleet.Sightings() {
		instance := Instance{
			Server: seen.Server, User: seen.User.ID, Client: h.journal.Loggable(seen.User.Client), Refused: seen.Refused, offer: seen.Offer,
		}
		if seen.Offer.Err == nil {
			instance.Catalog = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %x", seen.Server, seen.Offer.Version, seen.Offer.Digest)))
		}
		report.Instances = append(report.Instances, instance)
	}
	return report
}

// Offer returns the masked catalog of an instance that is up. The report is this host's own, or one from [Reports].
func (h *Host) Offer(report Report, instance Instance) (*upstream.Offer, error) {
	if instance.offer == nil {
		return readOffer(filepath.Join(report.dir, instance.Catalog+".json"))
	}
	text := h.encodeOffer(instance)
	_ = h.keepLastOffer(instance.Server, text) // without it, the console says that it has not seen the server
	return decodeOffer(text)
}

// LastOfferFile names the file with the catalog that a server last had in any host. It outlasts the host.
func LastOfferFile(settings *config.Settings, server string) string {
	return filepath.Join(settings.Cache, "catalogs", fmt.Sprintf("%x.json", sha256.Sum256([]byte(server))))
}

// LastOffer reads the [LastOfferFile].
func LastOffer(settings *config.Settings, server string) (*upstream.Offer, error) {
	return readOffer(LastOfferFile(settings, server))
}

func (h *Host) keepLastOffer(server string, text []byte) error {
	path := LastOfferFile(h.Settings, server)
	if kept, err := os.ReadFile(path); err == nil && slices.Equal(kept, text) {
		return nil
	}
	return fileutil.WritePrivate(path, text)
}

// storeCatalogs makes a folder hold the catalogs of these instances, and no others. A file is written once.
func (h *Host) storeCatalogs(dir string, instances []Instance) (err error) {
	isWanted := map[string]bool{}
	for _, instance := range instances {
		name := instance.Catalog + ".json"
		if instance.Catalog == "" || isWanted[name] {
			continue
		}
		isWanted[name] = true
		path := filepath.Join(dir, name)
		if _, missing := os.Stat(path); missing != nil {
			text := h.encodeOffer(instance)
			err = errors.Join(err, fileutil.WritePrivate(path, text), h.keepLastOffer(instance.Server, text))
		}
	}
	files, _ := os.ReadDir(dir) // there is no folder before the first catalog
	for _, file := range files {
		if !isWanted[file.Name()] {
			err = errors.Join(err, os.Remove(filepath.Join(dir, file.Name())))
		}
	}
	return err
}

// encodeOffer masks a catalog. The pins stay those of the definitions as the server sent them.
func (h *Host) encodeOffer(instance Instance) []byte {
	offer, table := instance.offer, h.Catalog.Active().Decider.Table(instance.Server)
	masked := func(kind policy.Kind, definitions map[string]upstream.Definition) map[string]upstream.Definition {
		result := make(map[string]upstream.Definition, len(definitions))
		for name, definition := range definitions {
			definition.Raw, _ = h.Masker.Definition(instance.Server, definition.Raw) // snapshot warns of a member that is left out
			if table.Rows(kind)[name] == nil {
				name = h.Masker.Text(name) // a name that nobody has reviewed may hold a credential
			}
			result[name] = definition
		}
		return result
	}
	return wire.JSON(storedOffer{
		Version: h.Masker.ExceptWords().Text(offer.Version), Digest: offer.Digest,
		Tools: masked(policy.KindTool, offer.Tools), Prompts: masked(policy.KindPrompt, offer.Prompts),
		Resources: masked(policy.KindResource, offer.Resources), Templates: masked(policy.KindResource, offer.Templates),
	})
}

func readOffer(path string) (*upstream.Offer, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return decodeOffer(text)
}

func decodeOffer(text []byte) (*upstream.Offer, error) {
	var stored storedOffer
	if err := json.Unmarshal(text, &stored); err != nil {
		return nil, err
	}
	return &upstream.Offer{Version: stored.Version, Catalog: upstream.Catalog{
		Tools: stored.Tools, Prompts: stored.Prompts, Resources: stored.Resources, Templates: stored.Templates, Digest: stored.Digest,
	}}, nil
}
