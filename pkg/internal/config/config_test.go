package config_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/spf13/pflag"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

func write(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("got  %v\nwant %s", err, want)
	}
}

func TestAFlagBeatsAVariableBeatsTheFile(t *testing.T) {
	dir := t.TempDir()
	file := write(t, dir, "a.yaml", "\ufeffnames: bare\r\nlog_level: error\r\nuser:\r\npolicy: {source: rules}\r\naudit: {dir: file}\r\n")
	t.Setenv("MCPGATE_AUDIT_DIR", "/variable")
	t.Setenv("MCPGATE_LOG_LEVEL", "warn")
	t.Setenv("MCPGATE_USER_GROUPS", "a,b")
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.String("log-level", "", "")
	_ = flags.Set("log-level", "debug")
	s, err := config.Load(file, flags)
	if err != nil {
		t.Fatal(err)
	}
	got := []string{s.Names, s.Audit.Dir, s.LogLevel, s.Policy.Source, strings.Join(s.User.Groups, " ")}
	if want := []string{"bare", "/variable", "debug", filepath.Join(dir, "rules"), "a b"}; !slices.Equal(got, want) || s.User.ID == "" {
		t.Errorf("got %q for user %q, want %q", got, s.User.ID, want)
	}
}

func TestBadSettings(t *testing.T) {
	for text, want := range map[string]string{
		"policy:\n  sorce: a": `:2: unknown key "policy.sorce"; did you mean "policy.source"?`,
		"names: dots":         `:1: names is "dots", but must be one of: underscore, dotted, bare`,
		"catalog_refresh: 30": ":1: catalog_refresh is \"30\", but must be a duration",
		"user: {groups: a}":   ":1: user.groups must be a list",
		"user: {id: 007}":     ":1: user.id must be text: put 007 in quotes",

		"policy:\n  baselines: company":          ":2: policy.baselines must be a list",
		"policy:\n  baselines:\n  - {source: a}": ":3: a baseline needs a name",
		"policy:\n  baselines:\n  - {name: a}":   ":3: the baseline a needs a source",

		"policy:\n  baselines:\n  - {name: a, source: a, key: [b]}":                 `:3: unknown key "policy.baselines.key"; did you mean "policy.baselines.keys"?`,
		"policy:\n  baselines:\n  - {name: a, source: a}\n  - {name: a, source: b}": ":4: two baselines are called a",

		"policy: here":          ":1: expected settings here",
		"names: bare\nnames: a": `:2: "names" is already set on line 1`,
	} {
		_, err := config.Load(write(t, t.TempDir(), "a.yaml", text), new(pflag.FlagSet))
		wantError(t, err, "a.yaml"+want)
	}
}

func TestServerLists(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, ".env", "\ufeff# Secrets.\r\nexport FROM_FILE='a b'\r\nBOTH=file\r\n")
	t.Setenv("BOTH", "environment")
	list, err := config.LoadServers(write(t, dir, "mcp.json", "\ufeff"+`{"servers": { // a comment
		"My Files": {"command": "npx -y 'a b'", "env": {"PORT": 3001, "V": "${env:FROM_FILE} ${BOTH} ${NONE:-c}"}, "autoApprove": [],},
	}} // the end`))
	if err != nil {
		t.Fatal(err)
	}
	server, err := list.Servers[0].Expand(list.Vars)
	got := fmt.Sprintf("%s %q %q %v", server.Name, server.Launch(), server.Env, err)
	if want := `My_Files ["npx" "-y" "a b"] map["PORT":"3001" "V":"a b environment c"] <nil>`; got != want || server.Cwd != dir {
		t.Errorf("got %s in %s", got, server.Cwd)
	}
}

func TestBadServerLists(t *testing.T) {
	for text, want := range map[string]string{
		`{}`: `: has no "mcpServers"`,
		"{\"servers\": {\n\"a\": {\"url\": private-value}}}":          ":2:14: not valid JSON",
		"{\"servers\": {\n\"a\": {\"args\": \"private-value\"}}}":     ":2: /servers/a/args must be a list",
		"{\"servers\": {\"a\": {},\n\"a\": {}}}":                      ":2: /servers/a: duplicate",
		`{"servers": {"a": {}}}`:                                      `: server "a" needs either "command" or "url"`,
		`{"servers": {"a": {"url": "u", "type": "ws"}}}`:              `: server "a" has a url, so its "type" must be`,
		`{"servers": {"a b": {"url": "u"}, "a.b": {"url": "other"}}}`: `: servers "a b" and "a.b" would both be called a_b`,
	} {
		_, err := config.LoadServers(write(t, t.TempDir(), "mcp.json", text))
		wantError(t, err, "mcp.json"+want)
		if strings.Contains(fmt.Sprint(err), "private-value") {
			t.Errorf("the error quotes a value: %v", err)
		}
	}
}

func TestWhatCountsAsACredential(t *testing.T) {
	server := config.Server{
		URL:     "https://no:s1@no.test/mcp?key=s1&v=1",
		Headers: map[string]config.Scalar{"Authorization": "Bearer s1", "X-Api-Key": "s1", "Accept": "no"},
		Env: map[string]config.Scalar{
			"Api_Token": "s1", "DATABASE": "postgres://s1x:s1@db/x", "CONN": "host=db password=s1 user=a", "USE_AUTH": "true", "KEYBOARD": "us", "PATH": "/bin",
		},
		Args: []config.Scalar{
			"--password", "s1", "docs", "--api-key=s1", "--header", "Authorization: Basic s1", "--use-token", "--port", "80", "--no-auth", "/srv",
			"server --token s1 --all", "Server=db;Password=s1;", "mysql://root:s1/#s1@db/a", "http://db:80/a@b", `{"token": "s1"}`,
		},
	}
	marked := server.MapCredentials(func(config.Credential) string { return "S" })
	want := strings.NewReplacer("s1/#s1", "S", "s1x", "s1x", "s1", "S").Replace(fmt.Sprint(server))
	if got := fmt.Sprint(marked); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestArgumentsThatReachTheHostsFiles(t *testing.T) {
	dir := t.TempDir()
	if err := os.Symlink(dir, filepath.Join(dir, "link")); err != nil {
		t.Fatal(err)
	}
	for arg, want := range map[string]bool{
		".": true, "/": true, "--root=" + dir: true, "link": true, "policy/rules": true, dir + ":/data:ro": true, "file://" + dir: true,
		"docs": false, "policy-notes": false, "-y": false, "": false, "https://a.test/": false, "@acme/server@1.0.0": false,
	} {
		server := config.Server{Args: []config.Scalar{config.Scalar(arg)}}
		if server.Reaches(config.Vars{Dir: dir}, []string{filepath.Join(dir, "policy")}) != want {
			t.Errorf("%q: want %v", arg, want)
		}
	}
}

func TestSecretsSurviveTheMoveToDotEnv(t *testing.T) {
	for _, secret := range []string{"plain-value", "abc", "it's \"$HOME\" #1", `ends in \`, "two\nlines", `a\nb'`} {
		dir := t.TempDir()
		list := &config.ServerList{Servers: []config.Server{{Name: "s", Env: map[string]config.Scalar{"TOKEN": config.Scalar(secret)}}}}
		if err := config.AppendEnv(filepath.Join(dir, ".env"), list.ExtractSecrets(true)); err != nil {
			t.Fatal(err)
		}
		vars, err := config.LoadVars(filepath.Join(dir, "mcp.json"))
		expanded, _ := list.Servers[0].Expand(vars)
		if err != nil || list.Servers[0].Env["TOKEN"] != "${S_TOKEN}" || string(expanded.Env["TOKEN"]) != secret {
			t.Errorf("%q came back as %q: %v", secret, expanded.Env["TOKEN"], err)
		}
	}
}

func TestTheSchemaHasEverySetting(t *testing.T) {
	var compare func(section reflect.Type, schema wire.Object)
	compare = func(section reflect.Type, schema wire.Object) {
		properties := schema.Object("properties")
		for field := range section.Fields() {
			key := field.Tag.Get("mapstructure")
			if key != "-" && properties[key] == nil {
				t.Errorf("the schema lacks %s", key)
			} else if field.Type.Kind() == reflect.Struct {
				compare(field.Type, properties.Object(key))
			}
			delete(properties, key)
		}
		for key := range properties {
			t.Errorf("there is no setting %s", key)
		}
	}
	compare(reflect.TypeFor[config.Settings](), wire.AsObject(config.SettingsSchema))
}

func TestTheSchemaAndTheCodeRefuseTheSameValues(t *testing.T) {
	t.Parallel()
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(config.SettingsSchema))
	compiler := jsonschema.NewCompiler()
	if err := errors.Join(err, compiler.AddResource("settings.json", document)); err != nil {
		t.Fatal(err)
	}
	schema := compiler.MustCompile("settings.json")
	samples := map[reflect.Type][]string{
		reflect.TypeFor[int]():           {"-1", "0", "1"},
		reflect.TypeFor[time.Duration](): {`""`, `"30"`, `"7d"`, `"0s"`, `"0.0h0m"`, `"-1s"`, `"500ms"`, `"0.5s"`, `"1h0m"`},
		reflect.TypeFor[string]():        {`""`},
	}
	var check func(section reflect.Type, layout string)
	check = func(section reflect.Type, layout string) {
		for field := range section.Fields() {
			key := field.Tag.Get("mapstructure")
			if key == "-" || key == "log_level" { // an empty level is one that was not given
				continue
			}
			inner := fmt.Sprintf(layout, `{"`+key+`": %s}`)
			if field.Type.Kind() == reflect.Struct {
				check(field.Type, inner)
			}
			for _, sample := range samples[field.Type] {
				text := fmt.Sprintf(inner, sample)
				value, _ := jsonschema.UnmarshalJSON(strings.NewReader(text))
				_, refusal := config.Parse("a.yaml", []byte(text), nil)
				if fault := schema.Validate(value); (fault == nil) != (refusal == nil) {
					t.Errorf("%s: the schema says %v, and the code %v", text, fault, refusal)
				}
			}
		}
	}
	check(reflect.TypeFor[config.Settings](), "%s")
}
