package policy

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/bundle"
	"github.com/open-policy-agent/opa/v1/loader/filter"

	"github.com/mcpgate/mcpgate/pkg/internal/args"
	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/tasks"
)

// A source is a bundle that is parsed, but not yet compiled.
type source struct {
	origin  string
	files   Files
	bundle  bundle.Bundle
	modules map[string]*ast.Module // with the library, but without the stock files of its golden suite
	texts   [][]byte               // of all the modules
	trees   sync.Map               // file name to *yaml.Node, filled by locate

	// allModules adds those files. They are known to be valid and few commands need them, so they are parsed on first use.
	allModules func() map[string]*ast.Module
}

func parse(origin string, files Files) (*source, error) {
	s := &source{origin: origin, files: files, modules: map[string]*ast.Module{}}
	names := slices.Sorted(maps.Keys(files))
	isDeferred := func(name string) bool { return isGolden(name) && isStock(files, name) && isStock(files, decisionFile) }
	// Signatures are checked before a bundle gets here.
	reader := bundle.NewCustomReader(&loader{files, slices.DeleteFunc(slices.Clone(names), isDeferred)}).
		WithCapabilities(ast.CapabilitiesForThisVersion()).WithSkipBundleVerification(true)
	var problems Problems
	var err error
	tasks.Together(
		func() { s.bundle, err = reader.Read() },
		func() { problems = s.checkFiles(names) },
		func() {
			if files[decisionFile] == nil {
				builtInModules() // it is likely to be needed below
			}
		},
	)
	if len(problems) > 0 {
		return nil, problems
	}
	if err != nil {
		return nil, s.regoProblems(err)
	}
	hasLibrary := false
	for _, file := range s.bundle.Modules {
		s.modules[file.Path] = file.Parsed
		s.texts = append(s.texts, file.Raw)
		hasLibrary = hasLibrary || packageName(file.Parsed) == "mcpgate"
	}
	if hasLibrary {
		s.deferParsing("", isDeferred)
		return s, nil
	}
	maps.Copy(s.modules, builtInModules())
	for name, text := range stockFiles() {
		if !isGolden(name) {
			s.texts = append(s.texts, text)
		}
	}
	s.deferParsing(builtIn, isGolden)
	return s, nil
}

// deferParsing makes some of the stock files part of the source, with a prefix before their names, but not yet of its modules.
func (s *source) deferParsing(prefix string, isDeferred func(name string) bool) {
	var names []string
	for name, text := range stockFiles() {
		if isDeferred(name) {
			names = append(names, name)
			s.texts = append(s.texts, text)
		}
	}
	s.allModules = sync.OnceValue(func() map[string]*ast.Module {
		modules := parseStock(prefix, names)
		maps.Copy(modules, s.modules)
		return modules
	})
}

var (
	dataFile   = regexp.MustCompile(`(^|/)data\.(json|ya?ml)$`)
	strayTable = regexp.MustCompile(`(?i)^servers/.*\.(json|ya?ml)(\.txt)?$`)
	strayRules = regexp.MustCompile(`(?i)\.rego(\.txt)?$`)
)

func (s *source) checkFiles(names []string) (problems Problems) {
	for _, name := range names {
		if err := checkFile(s.display(name), name, s.files[name]); err != nil {
			problems = append(problems, Problem{Message: err.Error()})
		}
	}
	return problems
}

// checkFile refuses what OPA would pass over, or read in a way that nobody meant.
func checkFile(display, name string, text []byte) error {
	isJSON := name == ManifestFile || path.Base(name) == "data.json"
	switch {
	case isClutter(name, true):
	case bytes.HasPrefix(text, []byte(appleDoubleMagic)) && path.Ext(name) == ".rego":
		return fmt.Errorf("%s: macOS left this file, and OPA would load it as rules: delete it, as dot_clean does", display)
	case isJSON && bytes.HasPrefix(text, []byte("\ufeff")):
		return fmt.Errorf("%s:1: OPA can't read JSON that starts with a byte-order mark: save it as plain UTF-8", display)
	case isJSON:
		var value jsontext.Value
		err := json.Unmarshal(text, &value)
		if wrong, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			line := 1 + bytes.Count(text[:min(int(wrong.ByteOffset), len(text))], []byte("\n"))
			return fmt.Errorf("%s:%d: not valid JSON at %q: %w", display, line, wrong.JSONPointer, wrong.Err)
		}
	case dataFile.MatchString(name):
		_, err := config.ParseYAML(display, text)
		return err
	case strayTable.MatchString(name):
		return fmt.Errorf("%s:1: OPA would ignore this file: a table is named servers/<name>/data.yaml", display)
	case strayRules.MatchString(name) && path.Ext(name) != ".rego":
		return fmt.Errorf("%s:1: OPA would ignore this file: its name must end in .rego", display)
	case path.Base(name) == "patch.json" || path.Base(name) == bundle.WasmFile:
		return fmt.Errorf("%s: delta and Wasm bundles are not supported: build a plain one", display)
	}
	return nil
}

// digest depends on what decides and on nothing else: not on the manifest, on
// where a module lies, or on whether data is one file or many.
func (s *source) digest() string {
	sums := make([]string, len(s.texts))
	for i, text := range s.texts {
		sums[i] = digestOf(text)
	}
	slices.Sort(sums)
	return digestOf([]byte(digestOf(args.Encode(s.bundle.Data)) + strings.Join(sums, "")))
}

func digestOf(content []byte) string {
	sum := sha256.Sum256(content)
	return "sha256:" + hex.EncodeToString(sum[:])
}

func packageName(module *ast.Module) string {
	return strings.TrimPrefix(module.Package.Path.String(), "data.")
}

func isLibrary(module *ast.Module) bool {
	return module.Package.Path[1].Equal(ast.InternedTerm("mcpgate"))
}

func (s *source) hasStockLibrary() bool {
	for name, module := range s.deciding() {
		if isLibrary(module) && !strings.HasPrefix(name, builtIn) && !isStock(s.files, name) {
			return false
		}
	}
	return true
}

// deciding returns the modules that a decision may need.
func (s *source) deciding() map[string]*ast.Module {
	modules := maps.Clone(s.modules)
	maps.DeleteFunc(modules, func(_ string, module *ast.Module) bool { return isLibrarySuite(module) })
	return modules
}

// The suite plays no part in a decision, and compiling it would slow every start.
func isLibrarySuite(module *ast.Module) bool {
	name := packageName(module)
	return isLibrary(module) && (name == "mcpgate.golden" || strings.HasSuffix(name, "_test")) || name == "mcpgate_test"
}

// A loader hands files in memory to OPA's bundle reader.
type loader struct {
	files Files
	names []string
}

func (l *loader) NextFile() (*bundle.Descriptor, error) {
	if len(l.names) == 0 {
		return nil, io.EOF
	}
	name := l.names[0]
	l.names = l.names[1:]
	return bundle.NewDescriptor(name, name, bytes.NewBuffer(l.files[name])), nil
}

func (l *loader) WithFilter(filter.LoaderFilter) bundle.DirectoryLoader   { return l }
func (l *loader) WithPathFormat(bundle.PathFormat) bundle.DirectoryLoader { return l }
func (l *loader) WithSizeLimitBytes(int64) bundle.DirectoryLoader         { return l }
func (l *loader) WithFollowSymlinks(bool) bundle.DirectoryLoader          { return l }
