// Package policy compiles one revision of a Rego bundle and asks it for decisions.
//
// The usual path is [ReadFiles], [Compile], then [Decider.Decide] for each
// question. A [Policy] never changes, and is safe for concurrent use. All the
// logic of allowing is in Rego; the table is decoded here only for what the
// host enforces afterwards, such as schemas and timeouts.
//
// Below it, package engine evaluates Rego, hindsight analyses it for replay, deadrule finds
// conditions that never hold, and suite runs its tests.
package policy

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/storage"
	"github.com/open-policy-agent/opa/v1/storage/inmem"
	"github.com/open-policy-agent/opa/v1/version"

	"github.com/mcpgate/mcpgate/pkg/internal/args"
	"github.com/mcpgate/mcpgate/pkg/internal/policy/engine"
	"github.com/mcpgate/mcpgate/pkg/internal/tasks"
)

// LibraryVersion is the contract of the Rego library that this host speaks.
const LibraryVersion = 1

// OPAVersion is the version of the OPA that is built in.
func OPAVersion() string { return version.Version }

// A Policy is one checked and compiled bundle.
type Policy struct {
	Revision string    // the manifest's, or else the digest
	Digest   string    // of the data and of every module, the library included
	Serial   *int64    // the manifest's metadata.serial
	Expires  time.Time // its metadata.expires_at; zero for never
	Servers  map[string]*Table

	entries   entries
	needs     needs
	ruleNames []string // of the team's rules that its library reads
	features  map[Feature]bool
	source    *source

	argumentPaths [][]string // that the rules of a baseline spell out

	store        storage.Store
	program      *engine.Program
	withTests    func() (*engine.Program, error)
	decision     *engine.CachedQuery
	warnings     *engine.CachedQuery           // nil without a warn rule
	supposed     func() (*engine.Query, error) // for [Decider.Suppose]
	targetReport func() (*engine.Query, error)
}

// Compile checks a bundle and prepares it for decisions. Errors name files as
// lying under origin. A fault in the bundle is reported as [Problems].
func Compile(ctx context.Context, origin string, files Files) (*Policy, error) {
	source, err := parse(origin, files)
	if err != nil {
		return nil, err
	}
	ruleNames := source.findTeamRuleNames()
	if problems := source.lintHeads(ruleNames); len(problems) > 0 {
		return nil, problems
	}
	p := &Policy{source: source, entries: mainEntries, ruleNames: ruleNames}
	if err := p.readMetadata(); err != nil {
		return nil, err
	}
	var tables decodedTables
	tasks.Together(
		func() { err = p.compileWithData(ctx) },
		func() {
			if written, exists := source.bundle.Data["servers"]; exists && !source.computesTables() {
				tables = decodeTables(written)
			}
		},
		func() { p.Digest = source.digest() },
	)
	if err != nil {
		return nil, err
	}
	source.bundle.Data = nil // the store has it now
	p.Revision = cmp.Or(source.bundle.Manifest.Revision, p.Digest)

	if err := p.checkLibraryVersion(ctx); err != nil {
		return nil, err
	}
	if err := p.readFeatures(ctx); err != nil {
		return nil, err
	}
	if problems := p.lint(); len(problems) > 0 {
		return nil, problems
	}
	if source.computesTables() {
		tables, err = p.evaluateTables(ctx)
		if err != nil {
			return nil, err
		}
	}
	if problems := p.adoptTables(tables); len(problems) > 0 {
		return nil, problems
	}
	if problems := p.lintBaselineInput(); len(problems) > 0 {
		return nil, problems
	}
	p.needs = p.findNeeds()
	if err := p.prepareDecisions(ctx); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *Policy) compileWithData(ctx context.Context) (err error) {
	p.store = inmem.NewFromObjectWithOpts(p.source.bundle.Data, inmem.OptRoundTripOnWrite(false), inmem.OptReturnASTValuesOnRead(true))
	p.withTests = sync.OnceValues(func() (*engine.Program, error) { return p.compile(context.WithoutCancel(ctx), p.source.allModules()) })
	p.program, err = p.compile(ctx, p.source.deciding())
	return err
}

func (p *Policy) compile(ctx context.Context, modules map[string]*ast.Module) (*engine.Program, error) {
	program, err := engine.Compile(ctx, p.store, modules)
	if err != nil {
		return nil, p.source.regoProblems(err)
	}
	return program, nil
}

// Document evaluates a part of data that needs no input. It is nil if undefined.
func (p *Policy) Document(ctx context.Context, path string) (ast.Value, error) {
	query, err := p.program.Prepare(path)
	if err != nil {
		return nil, p.source.regoProblems(err)
	}
	value, err := query.Eval(ctx, nil, engine.Options{Timeout: loadTimeout})
	if err != nil {
		return nil, p.source.regoProblems(err)
	}
	return value, nil
}

// DocumentJSON is like Document, and returns the value as JSON.
func (p *Policy) DocumentJSON(ctx context.Context, path string) (jsontext.Value, error) {
	value, err := p.Document(ctx, path)
	if value == nil {
		return nil, err
	}
	document, err := ast.JSON(value)
	if err != nil {
		return nil, err
	}
	return args.Encode(document), nil
}

func (p *Policy) checkLibraryVersion(ctx context.Context) error {
	version, err := p.Document(ctx, "data.mcpgate.version")
	if err != nil || version != nil && version.Compare(ast.IntNumberTerm(LibraryVersion).Value) == 0 {
		return err
	}
	place := Place{File: p.source.display("mcpgate")}
	if rules := p.program.Compiler.GetRulesExact(ast.MustParseRef("data.mcpgate.version")); len(rules) > 0 {
		place = p.source.placeOf(rules[0].Location)
	}
	return Problems{{place, fmt.Sprintf("data.mcpgate.version is %v, but this host knows only %d: "+
		"upgrade mcpgate, or delete the bundle's mcpgate package to get the built-in library", version, LibraryVersion)}}
}
