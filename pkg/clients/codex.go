package clients

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/mcpgate/mcpgate/pkg/config"
)

// codexFormat is Codex's config.toml.
type codexFormat struct{}

type codexEntry struct {
	Command     string                   `toml:"command,omitempty"`
	Args        []config.Scalar          `toml:"args,omitempty"`
	Env         map[string]config.Scalar `toml:"env,omitempty,inline"`
	EnvVars     []string                 `toml:"env_vars,omitempty"`
	Cwd         string                   `toml:"cwd,omitempty"`
	URL         string                   `toml:"url,omitempty"`
	BearerFrom  string                   `toml:"bearer_token_env_var,omitempty"`
	Headers     map[string]config.Scalar `toml:"http_headers,omitempty"`
	HeadersFrom map[string]string        `toml:"env_http_headers,omitempty"`
	Enabled     *bool                    `toml:"enabled,omitempty"`
}

func (codexFormat) entries(f *File) ([]map[string]config.Server, error) {
	var file struct {
		Servers map[string]codexEntry `toml:"mcp_servers"`
	}
	if err := toml.Unmarshal(f.text, &file); err != nil {
		if wrong, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := wrong.Position()
			if strings.Contains(err.Error(), "cannot decode") {
				err = errors.New("this value has the wrong type; arguments and variables are text, in quotes")
			}
			return nil, fmt.Errorf("%s:%d:%d: %w", f.Path, line, column, err)
		}
		return nil, fmt.Errorf("%s: %w", f.Path, err)
	}
	section := map[string]config.Server{}
	for key, entry := range file.Servers {
		server := config.Server{
			Command: entry.Command, Args: entry.Args, Env: entry.Env, Cwd: entry.Cwd, URL: entry.URL, Headers: entry.Headers,
			Disabled: entry.Enabled != nil && !*entry.Enabled,
		}.Map(strings.Clone)
		for _, name := range entry.EnvVars {
			server.Env[name] = config.Scalar("${" + name + "}")
		}
		for header, name := range entry.HeadersFrom {
			server.Headers[header] = config.Scalar("${" + name + "}")
		}
		if entry.BearerFrom != "" {
			server.Headers["Authorization"] = config.Scalar("Bearer ${" + entry.BearerFrom + "}")
		}
		section[key] = server
	}
	return []map[string]config.Server{section}, nil
}

var (
	tableHeader  = regexp.MustCompile(`^\s*\[\[?[\w"' .:/\\~@-]+\]\]?\s*(#.*)?$`)
	serverHeader = regexp.MustCompile(`^\s*\[\s*mcp_servers\s*\.\s*(?:"([^"]*)"|'([^']*)'|([\w-]+))`)
)

// rewire works on lines, since no encoder keeps comments, and then checks that nothing else changed.
func (codexFormat) rewire(f *File, remove []string, gate config.Server) ([]byte, error) {
	var kept strings.Builder
	dropping := false
	for line := range strings.Lines(string(f.text)) {
		if tableHeader.MatchString(strings.TrimRight(line, "\r\n")) {
			key := serverHeader.FindStringSubmatch(line)
			dropping = key != nil && slices.Contains(remove, key[1]+key[2]+key[3])
		}
		if !dropping || strings.HasPrefix(strings.TrimSpace(line), "#") {
			kept.WriteString(line)
		}
	}
	entry, err := toml.Marshal(codexEntry{Command: gate.Command, Args: gate.Args, Env: gate.Env})
	if err != nil {
		return nil, err
	}
	text := fmt.Appendf(nil, "%s\n\n[mcp_servers.%s]\n%s", strings.TrimRight(kept.String(), "\r\n"), gateKey, entry)
	if !reflect.DeepEqual(unrelated(f.text, remove), unrelated(text, []string{gateKey})) {
		return nil, fmt.Errorf("%s: only servers in [mcp_servers.NAME] tables can be replaced for you, so nothing was changed", f.Path)
	}
	return text, nil
}

func unrelated(text []byte, keys []string) (document map[string]any) {
	if toml.Unmarshal(text, &document) != nil {
		return nil
	}
	servers, _ := document["mcp_servers"].(map[string]any)
	if maps.DeleteFunc(servers, func(key string, _ any) bool { return slices.Contains(keys, key) }); len(servers) == 0 {
		delete(document, "mcp_servers")
	}
	return maps.Collect(maps.All(document))
}
