// Package clients reads and rewires the files in which MCP clients list their servers.
//
// What differs between clients is in one table, in this file. [Read] uses it to turn a client's
// file into entries. [File.Import] gives them in the terms of mcp.json, and [File.Plan] works
// out the file in which the gate takes their place.
package clients

import "time"

// A client says how one program spells its list of servers.
type client struct {
	name string

	// Patterns for the end of a path. A project's file lies that far below the project.
	// In a home folder, the same name is a person's own file, which applies to every project.
	projectFiles, personalFiles []string
	// signs tell its file from others at any other path: the file's name, a key of the file or of
	// an entry, or the type of an entry. Without signs, it is enough that one of its sections is there.
	signs []string

	// sections hold the servers. The gate's entry goes in the first that exists, or else in the last.
	sections []path
	// notServers are members of a section that are settings.
	notServers []string
	// keys are those of an entry, besides commonKeys.
	keys      keys
	variables syntax
	// narrow applies the settings outside an entry that switch it off or hide its tools.
	narrow func(*File) error

	// gateType is the type of the gate's entry, where the client needs one.
	gateType string
	// commandIsList says that the arguments follow the program in command.
	commandIsList bool
	// envKey holds an entry's variables, where that is not env.
	envKey string
	// timeouts are keys that the gate's entry takes over from those it replaces, with their defaults.
	timeouts map[string]float64
	// allowLists name the only servers that the client loads, so they must name the gate.
	allowLists []path
	// managed is nil for a client whose servers no system file can give.
	managed *managed
}

// jsonClients are tried in order, first by their paths and then by their signs.
var jsonClients = []*client{
	{
		name:          "Claude Desktop",
		personalFiles: []string{"claude_desktop_config.json"},
		signs:         []string{"globalShortcut"},
		sections:      []path{mcpServers},
	},
	{
		name:          "Claude Code",
		projectFiles:  []string{".mcp.json"},
		personalFiles: []string{".claude.json"},
		signs:         []string{"projects", "headersHelper", "disabledMcpServers", "disabledMcpjsonServers"},
		sections:      []path{mcpServers},
		variables:     syntax{plain: true},
		narrow:        narrowClaudeCode,
		managed: &managed{
			effect: "Claude Code then loads only the servers in this file, and none that a user adds.",
			files: []managedFile{{
				linux:   "/etc/claude-code/managed-mcp.json",
				darwin:  "/Library/Application Support/ClaudeCode/managed-mcp.json",
				windows: `C:\Program Files\ClaudeCode\managed-mcp.json`,
			}},
		},
		keys: keys{
			"timeout":       callTimeout(time.Millisecond),
			"headersHelper": headersFromCommand,
			"oauth":         claudeCodeOAuth,
			"alwaysLoad":    notCarried(clientOnly),
		},
	},
	{
		name:         "Cursor",
		projectFiles: []string{".cursor/mcp.json"},
		signs:        []string{"auth"},
		sections:     []path{mcpServers},
		keys: keys{
			"auth": object(keys{"CLIENT_ID": clientID, "CLIENT_SECRET": clientSecret, "scopes": scopes}),
		},
	},
	{
		name:          "Gemini CLI",
		projectFiles:  []string{".gemini/settings.json"},
		personalFiles: []string{"gemini-cli/settings.json", "GeminiCli/settings.json"},
		signs:         []string{"settings.json", "mcp", "httpUrl", "includeTools", "excludeTools", "trust", "allowMCPServers", "excludeMCPServers"},
		sections:      []path{mcpServers},
		variables:     syntax{plain: true, bare: true, unsetIsEmpty: true},
		narrow:        narrowGemini,
		timeouts:      map[string]float64{"timeout": 600_000},
		allowLists:    geminiAllowLists,
		managed: &managed{
			effect: "Gemini CLI then loads only the servers that mcp.allowed names.",
			files: []managedFile{{
				linux:   "/etc/gemini-cli/settings.json",
				darwin:  "/Library/Application Support/GeminiCli/settings.json",
				windows: `C:\ProgramData\gemini-cli\settings.json`,
			}},
		},
		keys: keys{
			"httpUrl":              streamableURL,
			"timeout":              callTimeout(time.Millisecond),
			"includeTools":         onlyTools,
			"excludeTools":         hiddenTools,
			"trust":                unless("false", notCarried(approvals)),
			"authProviderType":     unless("dynamic_discovery", needsClient("signs in with Google's credentials, where mcpgate needs oauth or headers")),
			"targetAudience":       notCarried(clientOnly),
			"targetServiceAccount": notCarried(clientOnly),
		},
	},
	{
		name:          "Windsurf",
		personalFiles: []string{"mcp_config.json"},
		signs:         []string{"serverUrl", "disabledTools"},
		sections:      []path{mcpServers},
		variables:     syntax{plain: true},
		keys: keys{
			"serverUrl":     remoteURL,
			"disabledTools": hiddenTools,
			"alwaysAllow":   notCarried(approvals),
		},
	},
	{
		name:          "opencode",
		projectFiles:  []string{".opencode/opencode.json*", "opencode.json*"},
		personalFiles: []string{".config/opencode/*.json*"},
		signs:         []string{"local", "remote"},
		sections:      []path{{"mcp", "servers"}, {"mcp"}}, // versions 2 and 1
		notServers:    []string{"servers", "timeout"},
		variables:     syntax{noDollar: true, unsetIsEmpty: true},
		narrow:        narrowOpencode,
		gateType:      "local",
		commandIsList: true,
		envKey:        "environment",
		timeouts:      map[string]float64{"timeout": 60_000},
		managed: &managed{
			effect: "opencode still loads the servers that a user adds, and those go around the gate.",
			files: []managedFile{{
				linux:   "/etc/opencode/opencode.json",
				darwin:  "/Library/Application Support/opencode/opencode.json",
				windows: `C:\ProgramData\opencode\opencode.json`,
			}},
		},
		keys: keys{
			"command":     commandList,
			"environment": env,
			"timeout":     opencodeTimeout,
			"codemode":    notCarried(clientOnly),
		},
	},
	{
		name:          "VS Code",
		projectFiles:  []string{".vscode/mcp.json"},
		personalFiles: []string{"User/mcp.json", "User/profiles/*/mcp.json", "data/Machine/mcp.json"},
		sections:      []path{{"servers"}},
		variables:     syntax{tilde: true},
		gateType:      "stdio",
		keys:          vsCodeKeys,
	},
	{
		name:          "VS Code",
		projectFiles:  []string{".vscode/settings.json"},
		personalFiles: []string{"User/settings.json", "User/profiles/*/settings.json"},
		sections:      []path{{"mcp", "servers"}},
		variables:     syntax{tilde: true},
		gateType:      "stdio",
		keys:          vsCodeKeys,
	},
	{
		name:          "Zed",
		projectFiles:  []string{".zed/settings.json"},
		personalFiles: []string{"zed/settings.json", "Zed/settings.json"},
		sections:      []path{{"context_servers"}},
		timeouts:      map[string]float64{"timeout": 60},
		keys: keys{
			"command":  zedCommand,
			"timeout":  callTimeout(time.Second),
			"source":   harmless,
			"settings": zedSettings,
			"remote":   unless("false", needsClient("runs it on the remote machine of a project")),
		},
	},
	anyClient,
}

// anyClient is the layout that most clients share.
var anyClient = &client{name: "the client", sections: []path{mcpServers}, variables: syntax{plain: true}}

// codex is the one client with a TOML file.
var codex = &client{
	name:         "Codex",
	projectFiles: []string{".codex/config.toml"},
	sections:     []path{{"mcp_servers"}},
	timeouts:     map[string]float64{"tool_timeout_sec": 60, "startup_timeout_sec": 10, "startup_timeout_ms": 10_000},
	managed: &managed{
		effect: "Codex then loads only the servers that requirements.toml names.",
		files: []managedFile{{
			linux:  "/etc/codex/managed_config.toml",
			darwin: "/etc/codex/managed_config.toml",
		}, {
			linux:       "/etc/codex/requirements.toml",
			darwin:      "/etc/codex/requirements.toml",
			windows:     `C:\ProgramData\OpenAI\Codex\requirements.toml`,
			isAllowList: true,
		}},
	},
	keys: keys{
		"env_vars":                     forwardedEnv,
		"http_headers":                 headers,
		"env_http_headers":             forwardedHeaders,
		"bearer_token_env_var":         bearerFromEnv,
		"http_headers_helper":          headersFromCommand,
		"auth":                         unless("oauth", needsClient("signs in with an account of Codex's, where mcpgate needs oauth or headers")),
		"environment_id":               unless("local", needsClient("runs it in another environment")),
		"experimental_environment":     unless("local", needsClient("runs it in another environment")),
		"scopes":                       scopes,
		"enabled_tools":                onlyTools,
		"disabled_tools":               hiddenTools,
		"tool_timeout_sec":             callTimeout(time.Second),
		"startup_timeout_sec":          notCarried(startTimeout),
		"startup_timeout_ms":           notCarried(startTimeout),
		"default_tools_approval_mode":  notCarried(approvals),
		"tools":                        notCarried(approvals),
		"oauth_resource":               notCarried(discovered),
		"required":                     notCarried(clientOnly),
		"supports_parallel_tool_calls": notCarried(clientOnly),
	},
}

// commonKeys mean the same to each client that has them. People copy entries between clients,
// so a server that one of them switches off or confines is never started, whatever file it is in.
var commonKeys = keys{
	"type":           transport,
	"command":        command,
	"args":           args,
	"env":            env,
	"envFile":        envFile,
	"cwd":            cwd,
	"url":            remoteURL,
	"headers":        headers,
	"oauth":          oauth,
	"disabled":       offWhen(true),
	"enabled":        offWhen(false),
	"sandboxEnabled": unless("false", needsClient("confines it to the editor's sandbox, whose rules mcpgate does not take over")),
	"name":           harmless,
	"description":    harmless,
}

var vsCodeKeys = keys{
	"sandbox": notCarried("it holds rules for the editor's own sandbox"),
	"dev":     notCarried(clientOnly),
	"gallery": harmless,
	"version": harmless,
}

var oauthKeys = keys{
	"clientId":              clientID,
	"client_id":             clientID,
	"clientSecret":          clientSecret,
	"client_secret":         clientSecret,
	"scopes":                scopes,
	"scope":                 scopes,
	"callbackPort":          callbackPort,
	"callback_port":         callbackPort,
	"redirectUri":           redirectURI,
	"redirect_uri":          redirectURI,
	"issuer":                issuer,
	"grant":                 grant,
	"enabled":               harmless,
	"authorizationUrl":      notCarried(discovered),
	"tokenUrl":              notCarried(discovered),
	"authServerMetadataUrl": notCarried(discovered),
}

var (
	mcpServers         = path{"mcpServers"}
	headersFromCommand = needsClient("runs a command for its headers, where mcpgate needs them in headers")
	geminiAllowLists   = []path{{"mcp", "allowed"}, {"allowMCPServers"}}
)

// Why a key is not carried over.
const (
	approvals    = "the policy says which calls need approval"
	clientOnly   = "only the client has a use for it"
	discovered   = "mcpgate takes it from the server's metadata"
	startTimeout = "mcpgate gives each server a minute to start"
)
