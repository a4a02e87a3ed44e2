// These tests drive the real command against mock servers. Those that need npm
// or other programs are in e2e.
package test

import (
	"flag"
	"testing"

	"github.com/mcpgate/mcpgate/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

var soak = flag.Bool("soak", false, "run the fault and limit tests at full length")

// scale picks a test's size.
func scale(short, long int) int {
	if *soak {
		return long
	}
	return short
}

// parallel runs a subtest in a project of its own.
func parallel(t *testing.T, name string, test func(t *testing.T, p *harness.Project)) {
	t.Helper()
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		test(t, harness.New(t))
	})
}

// project is for a test without subtests.
func project(t *testing.T) *harness.Project {
	t.Helper()
	t.Parallel()
	return harness.New(t)
}

func onEachTransport(t *testing.T, test func(t *testing.T, p *harness.Project, transport harness.Transport)) {
	t.Helper()
	t.Parallel()
	for _, transport := range harness.Transports {
		parallel(t, transport.Name, func(t *testing.T, p *harness.Project) { test(t, p, transport) })
	}
}
