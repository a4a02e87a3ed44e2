package review

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/credential"
	"github.com/mcpgate/mcpgate/pkg/internal/fileutil"
	"github.com/mcpgate/mcpgate/pkg/internal/launch"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/sandbox"
	"github.com/mcpgate/mcpgate/pkg/internal/untrusted"
)

// A sandboxDraft is what a server's launch says that it needs.
type sandboxDraft struct {
	Access
	notes []string

	server config.Server // as spelled
	vars   config.Vars
	masker credential.Masker
	home   string   // the folder that ~ means to the server, or "" if that is not this account's
	code   []string // what it runs, and so must never change
}

var (
	// Names of flags and variables.
	outputLabel = regexp.MustCompile(`(?i)(^|[_-])(out|output|cache|logs?|state|store|storage|memory|downloads?|te?mp|user[_-]data)([_-]?(dir|directory|folder|file|path))*$`)
	codeLabel   = regexp.MustCompile(`^(--directory|--project|--from|--prefix|-jar|-cp|PYTHONPATH|NODE_PATH|CLASSPATH|VIRTUAL_ENV|PATH)$`)

	scriptFile   = regexp.MustCompile(`\.([cm]?[jt]s|py|rb|php|sh|jar|dll)$`)
	databaseFile = regexp.MustCompile(`\.(db|sqlite3?|duckdb)$`)

	packageFiles = []string{"package.json", "pyproject.toml", "deno.json", "Gemfile", "composer.json"}
)

// draftSandbox gives a server what its entry names. A folder is writable only if an allowed tool writes,
// or the name of its flag or variable says that the server keeps something there.
func draftSandbox(r Recorder, server config.Server, table *policy.Table) (*sandboxDraft, error) {
	expanded, err := server.Expand(r.Vars)
	if err != nil {
		return nil, err
	}
	d := &sandboxDraft{server: server, vars: r.Vars, masker: r.Masker.For(server.Name).ExceptWords()}
	if _, hasOwnHome := server.Env["HOME"]; r.Account == nil && !hasOwnHome {
		d.home, _ = os.UserHomeDir() // without one, paths stay as they are
	}
	if program, err := launch.FindProgram(expanded, r.Account); err == nil {
		d.code = []string{program}
	}
	fields := labelledValues(server)
	for _, field := range fields {
		d.addCode(field)
	}
	toolsWrite := HasWritingTools(table)
	if server.Cwd != "" {
		d.addPath(expanded.Cwd, toolsWrite)
	}
	for _, field := range fields {
		d.addData(field, toolsWrite)
	}
	d.addHosts(expanded)
	return d, nil
}

// HasWritingTools reports whether a table allows a tool that does more than read.
func HasWritingTools(table *policy.Table) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(table.Tools)), func(row *policy.Row) bool { return row.Risk != policy.Read })
}

// labelledValues returns an entry's variables, and its arguments, each with the flag that it belongs to.
func labelledValues(server config.Server) (fields []credential.Field) {
	flag := ""
	for _, arg := range server.Args {
		text := string(arg)
		if !strings.HasPrefix(text, "-") {
			fields = append(fields, credential.Field{Label: flag, Text: text})
			flag = ""
		} else if name, value, hasValue := strings.Cut(text, "="); hasValue {
			fields = append(fields, credential.Field{Label: name, Text: value})
			flag = ""
		} else {
			flag = text
		}
	}
	for _, name := range server.EnvNames() {
		fields = append(fields, credential.Field{Label: name, Text: string(server.Env[name])})
	}
	return fields
}

// pathsIn returns all in a value that could be a path, also as a word of a shell's command line.
func (d *sandboxDraft) pathsIn(value string) []string {
	value = strings.ReplaceAll(value, "sqlite://", "")
	probe := config.Server{Cwd: d.server.Cwd, Args: []config.Scalar{config.Scalar(value)}}
	if _, err := os.Stat(value); err != nil {
		for word := range strings.FieldsSeq(value) {
			probe.Args = append(probe.Args, config.Scalar(strings.Trim(word, `"'`)))
		}
	}
	paths := probe.GivenPaths(d.vars)
	if probe.Cwd != "" {
		paths = paths[1:] // the cwd itself
	}
	return slices.Compact(slices.Sorted(slices.Values(paths)))
}

// addCode lets the server read the scripts that it runs, with the packages that they belong to.
func (d *sandboxDraft) addCode(field credential.Field) {
	for _, path := range d.pathsIn(field.Text) {
		if _, err := os.Stat(path); err != nil {
			continue
		}
		if scriptFile.MatchString(path) {
			path = packageOf(path)
		} else if !codeLabel.MatchString(field.Label) {
			continue
		}
		d.code = append(d.code, path)
		d.addPath(path, false)
	}
}

// packageOf returns the folder that holds a script with its dependencies, or else the script alone.
func packageOf(script string) string {
	if before, _, isInstalled := strings.Cut(script, "/node_modules/"); isInstalled {
		return before + "/node_modules"
	}
	for folder := filepath.Dir(script); !isTooWide(folder); folder = filepath.Dir(folder) {
		for _, name := range packageFiles {
			if _, err := os.Stat(filepath.Join(folder, name)); err == nil {
				return folder
			}
		}
	}
	return script
}

func (d *sandboxDraft) addData(field credential.Field, toolsWrite bool) {
	if strings.HasPrefix(field.Text, "~/") {
		d.note("in a sandbox ~ is an empty folder: in mcp.json, write ${HOME} for the ~ of %s", field.Text)
	}
	isOutput := outputLabel.MatchString(field.Label)
	for _, path := range d.pathsIn(field.Text) {
		info, err := os.Stat(path)
		isDatabase := databaseFile.MatchString(path)
		isWritten := isOutput || isDatabase && toolsWrite
		switch {
		case err != nil && !isWritten:
		case err != nil && filepath.Ext(path) == "":
			d.note("%s does not exist yet: make it, then run %s", path, Access{Write: []string{path}}.Command("allow", d.server.Name))
		case err != nil, isDatabase && isWritten:
			d.addPath(filepath.Dir(path), true) // to make the file, or its journal
		case info.IsDir():
			d.addPath(path, isWritten || toolsWrite)
		case info.Mode().IsRegular():
			d.addPath(path, isWritten)
		}
	}
}

func (d *sandboxDraft) addPath(path string, isWritten bool) {
	holdsCode := slices.ContainsFunc(d.code, func(code string) bool { return fileutil.Contains(path, code) || fileutil.Contains(code, path) })
	switch {
	case d.masker.Find(path) != nil:
		d.note("a path in its launch holds a credential, so it is left out")
	case isUnder(path, sandbox.SystemFolders, []string{"/dev/null", "/proc"}):
	case isTooWide(path):
		d.note("its launch leads to %s, which is too much to give unasked: mcpgate allow %s --read PATH or --write PATH gives a part of it",
			untrusted.ShellWord(path), d.server.Name)
	case isWritten && !holdsCode:
		d.Write = append(d.Write, d.spell(path))
	default:
		d.Read = append(d.Read, d.spell(path))
	}
}

// isTooWide reports whether a folder holds a person's home, or is one that all programs share.
func isTooWide(path string) bool {
	return holdsHome(path) || path == filepath.Dir(path) || slices.Contains([]string{"/tmp", "/var", "/var/tmp", "/run", "/dev", os.TempDir()}, path)
}

// spell writes ~ for the home folder, so that the table also fits other people.
func (d *sandboxDraft) spell(path string) string {
	if rest, isInHome := strings.CutPrefix(path, d.home+"/"); isInHome && d.home != "" {
		return "~/" + rest
	}
	return path
}

func (d *sandboxDraft) note(format string, values ...any) {
	if note := fmt.Sprintf(format, values...); !slices.Contains(d.notes, note) {
		d.notes = append(d.notes, note)
	}
}
