package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/subosito/gotenv"

	"github.com/mcpgate/mcpgate/pkg/internal/fileutil"
)

// BackupSuffix is in the name of each copy that mcpgate makes of a person's file.
const BackupSuffix = ".mcpgate-backup"

// BackupPath returns the path for a copy of a file that is made now.
func BackupPath(file string) string {
	return file + BackupSuffix + time.Now().UTC().Format("-20060102T150405.000Z")
}

var notInVariable = regexp.MustCompile(`[^A-Z0-9]+`)

// VariableName joins words into the name of an environment variable.
func VariableName(words ...string) string {
	return strings.Trim(notInVariable.ReplaceAllString(strings.ToUpper(strings.Join(words, "_")), "_"), "_")
}

// ExtractSecrets returns the credentials that the entries spell out, under new
// variable names. With replace, the entries refer to those variables from then on.
func (l *ServerList) ExtractSecrets(replace bool) map[string]string {
	secrets := map[string]string{}
	isContested := l.contestedVariables()
	for i, server := range l.Servers {
		keep := func(label, value string) (reference string) {
			name := l.freeName(VariableName(server.Name, label), secrets, server.Env)
			secrets[name] = value
			return "${" + name + "}"
		}
		server = server.MapCredentials(func(found Credential) string {
			reference := Reference.FindStringSubmatch(found.Value)
			if reference == nil {
				return keep(found.Label, found.Value)
			}
			name, fallback := reference[1], strings.TrimPrefix(reference[2], ":-")
			switch {
			case fallback == "":
				return found.Value
			case isContested[name] && l.Vars.DotEnv[name] == "":
				// Under its own name in .env, this default would reach the other entries too.
				value, _ := l.Vars.Expand(reference[0]) // with a default it can't fail
				return strings.Replace(found.Value, reference[0], keep(name, value), 1)
			}
			// The environment wins over .env, as it does over a default.
			secrets[name] = cmp.Or(l.Vars.DotEnv[name], fallback)
			return strings.Replace(found.Value, reference[2], "", 1)
		})
		if replace {
			l.Servers[i] = server
		}
	}
	if replace {
		l.Vars.DotEnv = maps.Collect(maps.All(l.Vars.DotEnv))
		maps.Copy(l.Vars.DotEnv, secrets)
	}
	return secrets
}

// contestedVariables returns the variables whose references don't all have the same default.
func (l *ServerList) contestedVariables() map[string]bool {
	defaults, isContested := map[string]string{}, map[string]bool{}
	for _, server := range l.Servers {
		for _, reference := range server.references() {
			name, fallback := reference[1], reference[2]
			if earlier, isSeen := defaults[name]; isSeen && earlier != fallback {
				isContested[name] = true
			}
			defaults[name] = fallback
		}
	}
	return isContested
}

// freeName returns wanted, with a number added if that name is in use.
// It avoids the entry's own variables too, since an argument that refers to one is left for the server.
func (l *ServerList) freeName(wanted string, taken map[string]string, own map[string]Scalar) string {
	name := wanted
	for suffix := 2; ; suffix++ {
		_, isOwn := own[name]
		if _, set := l.Vars.lookup(name); !set && !isOwn && taken[name] == "" {
			return name
		}
		name = fmt.Sprint(wanted, "_", suffix)
	}
}

// AppendEnv adds variables to a .env file, which only its owner may then read.
func AppendEnv(path string, variables map[string]string) error {
	if len(variables) == 0 {
		return nil
	}
	text, err := fileutil.ReadText(path)
	if errors.Is(err, fs.ErrNotExist) {
		text = []byte("# Values for ${...} in mcp.json. Keep this file out of version control.\n")
	} else if err != nil {
		return err
	} else if err := os.Chmod(path, 0o600); err != nil {
		return err
	}
	lines := []string{strings.TrimRight(string(text), "\n")}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		line, err := envLine(name, variables[name])
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		lines = append(lines, line)
	}
	return fileutil.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o600)
}

// envLine picks a spelling that reads back the same: .env has no quoting that suits every value.
func envLine(name, value string) (string, error) {
	escaped := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "\n", `\n`, "\r", `\r`).Replace(value)
	for _, spelled := range []string{"'" + value + "'", `"` + escaped + `"`, value} {
		if read, err := gotenv.Unmarshal(name + "=" + spelled); err == nil && read[name] == value {
			return name + "=" + spelled, nil
		}
	}
	return "", fmt.Errorf("the value for %s can't be written there: export it, and write ${%[1]s} in its place", name)
}
