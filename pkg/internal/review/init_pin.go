package review

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/policy/suite"
)

// pinLaunch gives each floating package the version that its runner would fetch today.
func (p *Project) pinLaunch(ctx context.Context, r Recorder, server *config.Server) error {
	floats, err := suite.Floating(ctx, p.Policy, server.Launch())
	if err != nil {
		return err
	}
	for len(floats) > 0 {
		float := floats[0]
		exact, err := r.exactVersion(ctx, *server, float)
		if err == nil {
			floats, err = p.replaceTarget(ctx, server, floats, exact)
		}
		if err != nil {
			return fmt.Errorf("%s; init can't do that in mcp.json, because %w", float.Problem, err)
		}
		r.Say(server.Name + ": pinned " + float.Target + " to " + exact)
	}
	return nil
}

// replaceTarget writes exact in place of the first float, and returns those that are left.
// The same word may also be a flag's value or the server's own argument, so it tries each in turn.
func (p *Project) replaceTarget(ctx context.Context, server *config.Server, floats []suite.Float, exact string) ([]suite.Float, error) {
	for i, arg := range server.Args {
		for _, start := range wordOffsets(string(arg), floats[0].Target) {
			changed := *server
			changed.Args = slices.Clone(server.Args)
			changed.Args[i] = arg[:start] + config.Scalar(exact) + arg[start+len(floats[0].Target):]
			left, err := suite.Floating(ctx, p.Policy, changed.Launch())
			if err != nil {
				return nil, err
			}
			if len(left) < len(floats) {
				*server = changed
				return left, nil
			}
		}
	}
	return nil, errors.New("it found no place for " + exact)
}

var (
	wordStart = regexp.MustCompile(`(^|[\s"',]|(^|\s)(--[\w-]+=|-\w=?))$`)
	wordEnd   = regexp.MustCompile(`^($|[\s"',;&|)])`)
)

// wordOffsets returns where a word stands by itself in an argument, which may be a script, a list or --flag=word.
func wordOffsets(arg, word string) (offsets []int) {
	for start := 0; start+len(word) <= len(arg); start++ {
		end := start + len(word)
		if arg[start:end] == word && wordStart.MatchString(arg[:start]) && wordEnd.MatchString(arg[end:]) {
			offsets = append(offsets, start)
		}
	}
	return offsets
}
