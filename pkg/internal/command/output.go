package command

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/rs/zerolog"
	"golang.org/x/term"

	"github.com/mcpgate/mcpgate/pkg/internal/plural"
	"github.com/mcpgate/mcpgate/pkg/internal/untrusted"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func colored(file *os.File) bool {
	return isTerminal(file) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

// logger writes the host's own log to standard error. A server can't flood it.
func (a *app) logger(level string) zerolog.Logger {
	parsed, _ := zerolog.ParseLevel(level) // the settings have checked it
	console := zerolog.ConsoleWriter{Out: zerolog.SyncWriter(a.err), NoColor: !colored(a.err), TimeFormat: time.TimeOnly}
	burst := func() zerolog.Sampler { return &zerolog.BurstSampler{Burst: 200, Period: time.Second} }
	return zerolog.New(console).Level(parsed).With().Timestamp().Logger().
		Sample(zerolog.LevelSampler{DebugSampler: burst(), WarnSampler: burst(), ErrorSampler: burst()})
}

// Colours of a terminal.
const (
	bold   = "1"
	red    = "31"
	green  = "32"
	yellow = "33"
)

func (a *app) paint(colour, text string) string {
	if !colored(a.out) {
		return text
	}
	return "\x1b[" + colour + "m" + text + "\x1b[0m"
}

// safe makes text that may come from a server fit for one line of a terminal.
func (a *app) safe(text string) string { return untrusted.Line(a.masker.Text(text)) }

// say reports progress on standard error. It is safe for concurrent use.
func (a *app) say(line string) {
	a.sayMu.Lock()
	defer a.sayMu.Unlock()
	fmt.Fprintln(a.err, a.safe(line))
}

// printf prints one line of a command's answer.
func (a *app) printf(format string, args ...any) {
	fmt.Fprintln(a.out, a.safe(fmt.Sprintf(format, args...)))
}

var errNoTerminal = errors.New("nothing was changed: there is no terminal to ask at, so pass --yes to agree")

// confirm asks a person. Only an explicit yes counts, and nobody is asked without a terminal.
func (a *app) confirm(ctx context.Context, question string) error {
	_, err := a.choose(ctx, question+" [y/N]", "y", "yes")
	return err
}

// choose asks at the terminal, and fails unless the answer is one of the choices.
func (a *app) choose(ctx context.Context, question string, choices ...string) (string, error) {
	if !isTerminal(a.in) {
		return "", errNoTerminal
	}
	fmt.Fprint(a.err, question+" ")
	typed := make(chan string, 1)
	go func() { // a read can't be interrupted, so after Ctrl-C this ends with the process
		line, _ := bufio.NewReader(a.in).ReadString('\n')
		typed <- strings.ToLower(strings.TrimSpace(line))
	}()
	var answer string
	select {
	case answer = <-typed:
	case <-ctx.Done():
		fmt.Fprintln(a.err)
	}
	if !slices.Contains(choices, answer) {
		return "", failure{errors.New("nothing was changed")}
	}
	return answer, nil
}

func count(n int, noun string) string { return plural.Count(n, noun) }

// printJSON spells hidden characters as escapes, so its output is safe on a terminal too.
func printJSON[T any](w io.Writer, value T) error {
	encoded, err := json.Marshal(value, wire.Lenient, json.Deterministic(true), jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(w, untrusted.RevealJSON(encoded))
	return err
}

// printTable aligns rows under a header. Each cell stays on its line, whatever it holds.
func printTable(w io.Writer, header []string, rows [][]string) error {
	var aligned strings.Builder
	table := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range append([][]string{header}, rows...) {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = untrusted.Line(cell)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	_ = table.Flush() // to memory
	_, err := io.WriteString(w, padding.ReplaceAllString(aligned.String(), "\n"))
	return err
}

var padding = regexp.MustCompile(` +\n`)

func (a *app) printWarnings(warnings []string) {
	for _, warning := range warnings {
		fmt.Fprintln(a.out, "  "+a.paint(yellow, "warning:"), a.safe(warning))
	}
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
