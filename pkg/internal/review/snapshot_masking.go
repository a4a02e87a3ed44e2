package review

import (
	"fmt"
	"strings"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/credential"
	"github.com/mcpgate/mcpgate/pkg/internal/upstream"
)

// Catalogs and tables are committed, so they must hold no credential. Yet a password must not change them
// by coincidence: this file takes out only a server's own credentials and long keys, and rewrites no schema.

// withoutCredentials returns the launch and the URL of an entry, with * where it spells out a credential.
func withoutCredentials(server config.Server, masker credential.Masker) (launch []string, url string) {
	masker = masker.For(server.Name).ExceptWords()
	masked := server.MapCredentials(func(found credential.Finding) string {
		if reference := config.Reference.FindStringSubmatch(found.Value); reference != nil && reference[2] == "" {
			return found.Value
		}
		return credential.Masked
	})
	launch = masked.Launch()
	for i, word := range launch {
		if strings.Contains(masker.Text(word), credential.Masked) {
			launch[i] = "*"
		}
	}
	return launch, strings.ReplaceAll(masker.Text(masked.URL), credential.Masked, "*")
}

// entries returns the tools or the prompts of a server as its catalog holds them.
func (r Recorder) entries(server string, definitions map[string]upstream.Definition) map[string]Entry {
	recorded := make(map[string]Entry, len(definitions))
	for name, definition := range definitions {
		if r.Masker.For(server).ExceptWords().Find(name) != nil {
			r.Say(fmt.Sprintf("warning: %s.%s: its name holds a credential, so it is not recorded", server, r.Masker.Text(name)))
			continue
		}
		masked, omitted := r.Masker.Definition(server, definition.Raw)
		for _, member := range omitted {
			r.Say(fmt.Sprintf("warning: %s.%s: its %s holds a credential, so that part is not recorded: write the row's schema by hand",
				server, name, r.Masker.Text(member)))
		}
		recorded[name] = Entry{Pin: definition.Pin, exactPin: definition.ExactPin, Definition: masked}
	}
	return recorded
}

// resourceEntries does the same for resources or templates. The host shows no URI that holds a credential.
func (r Recorder) resourceEntries(server string, definitions map[string]upstream.Definition) map[string]Entry {
	masker := r.Masker.For(server)
	recorded := make(map[string]Entry, len(definitions))
	for uri, definition := range definitions {
		if masker.Find(uri) == nil {
			recorded[uri] = Entry{Pin: definition.Pin, exactPin: definition.ExactPin, Definition: masker.JSON(definition.Raw)}
		}
	}
	return recorded
}
