package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/mcpgate/mcpgate/pkg/audit"
	"github.com/mcpgate/mcpgate/pkg/config"
)

func measureAudit(r *rig) {
	logs := []string{r.history(100_000), r.history(1_000_000)}
	fmt.Println("| Command | 100,000 records | 1,000,000 records | Records/s | Peak memory |\n|---|---|---|---|---|")
	for _, command := range []string{"verify", "show", "show --json", "replay"} {
		few, _ := runAudit(logs[0], command)
		many, peak := runAudit(logs[1], command)
		fmt.Printf("| `audit %s` | %.1f s | %.1f s | %.0f | %.0f MB |\n", command, few.Seconds(), many.Seconds(), 1e6/many.Seconds(), peak)
	}
}

// history repeats a real call's records, each time with another logged argument, and then adds a rule on it.
func (r *rig) history(records int) string {
	settings := r.write(project{servers: 1, rows: 1, risk: "read"})
	dir := filepath.Join(filepath.Dir(settings), ".mcpgate", "audit")
	check(exec.Command("mcpgate", "call", "s0.t0", "--args", `{"text":"call"}`, "--config", settings).Run())
	var call audit.Record
	check((&audit.Reader{Dir: dir}).Each(context.Background(), func(record *audit.Record) error {
		if record.Phase == audit.End {
			call = *record
		}
		return nil
	}))
	log := audit.New(audit.Options{Dir: dir, FileBytes: 100 << 20})
	for n := range records / 2 {
		call.ID, call.Args, call.Redacted = audit.NewID(), fmt.Appendf(nil, `{"text":"call %d"}`, n), nil
		for _, call.Phase = range []string{audit.Start, audit.End} {
			check(log.Write(call))
		}
	}
	check(log.Close())
	check(config.WriteFile(filepath.Join(filepath.Dir(settings), "policy/rules/rules.rego"), []byte(rules+`deny contains "seven" if endswith(input.args.text, "7")`), 0o600))
	return settings
}

func runAudit(settings, command string) (took time.Duration, peak float64) {
	cmd := exec.Command("mcpgate", append([]string{"audit", "--config", settings}, strings.Fields(command)...)...)
	cmd.Stderr = os.Stderr
	took = timed(func() {
		check(cmd.Start())
		ended := make(chan error)
		go func() { ended <- cmd.Wait() }()
		for {
			select {
			case err := <-ended:
				check(err)
				return
			case <-time.After(50 * time.Millisecond):
				peak = max(peak, peakMB(cmd))
			}
		}
	})
	return took, peak
}
