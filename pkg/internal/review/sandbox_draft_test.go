package review

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/credential"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
)

func TestADraftGivesWhatTheLaunchNames(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for _, name := range []string{"docs/a.md", "out/a", "app/package.json", "app/dist/index.js", "data/shop.db", "key.json"} {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, name), nil, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for _, test := range []struct {
		launch string // arguments, and variables in capitals
		risk   policy.Risk
		want   string
	}{
		{"DIR/docs /etc/hosts / plain", policy.Read, "--read DIR/docs"},
		{"DIR/docs --key=DIR/key.json", policy.Write, "--read DIR/key.json --write DIR/docs"},
		{"--output-dir DIR/out DIR/docs", policy.Read, "--read DIR/docs --write DIR/out"},
		{"MEMORY_FILE_PATH=DIR/out/new.json", policy.Read, "--write DIR/out"},
		{"DIR/app/dist/index.js DIR/app", policy.Write, "--read DIR/app"},
		{"--db DIR/data/shop.db", policy.Read, "--read DIR/data/shop.db"},
		{"sqlite:///DIR/data/shop.db", policy.Write, "--write DIR/data"},
		{"postgresql://app:pa/ss@w0rd.example@db.test/shop", policy.Read, "--host db.test:5432"},
		{"API_URL=https://API.test/v1?mail=a@b.test http://[::1]:81", policy.Read, "--host [::1]:81 --host api.test"},
		{"mongodb://a.test,b.test:27018/x app:s3cretpw@tcp(c.test)/x", policy.Read, "--host a.test:27017 --host b.test:27018 --host c.test:3306"},
		{"PGHOST=db MYSQL_HOST=m.test MYSQL_PORT=3307 --host 0.0.0.0 --port 80", policy.Read, "--host db:5432 --host m.test:3307"},
		{"--registry https://packages.test https://${API_TOKEN}.hooks.test", policy.Read, ""},
	} {
		server := config.Server{Name: "s", Command: "server", Env: map[string]config.Scalar{}}
		for word := range strings.FieldsSeq(strings.ReplaceAll(test.launch, "DIR/", dir+"/")) {
			if name, value, found := strings.Cut(word, "="); found && name == strings.ToUpper(name) {
				server.Env[name] = config.Scalar(value)
			} else {
				server.Args = append(server.Args, config.Scalar(word))
			}
		}
		list := config.ServerList{Servers: []config.Server{server}, Vars: config.Vars{DotEnv: map[string]string{"API_TOKEN": "k8d7f6g5h4j3"}}}
		table := &policy.Table{Tools: map[string]*policy.Row{"t": {Risk: test.risk}}}
		draft, err := draftSandbox(Recorder{Vars: list.Vars, Masker: credential.NewMasker(list.Secrets())}, server, table)
		if err != nil {
			t.Fatal(err)
		}
		got := strings.NewReplacer(dir, "DIR", "'", "").Replace(draft.without(Access{}).Command("sandbox", "s"))
		if diff := cmp.Diff(strings.TrimSpace("mcpgate sandbox s "+test.want), got); diff != "" {
			t.Errorf("%s: %s", test.launch, diff)
		}
	}
}
