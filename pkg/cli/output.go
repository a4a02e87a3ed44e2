package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/rs/zerolog"
	"golang.org/x/term"

	"github.com/mcpgate/mcpgate/pkg/untrusted"
	"github.com/mcpgate/mcpgate/pkg/wire"
)

func isTerminal[Stream any](stream Stream) bool {
	file, ok := any(stream).(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func colored(w io.Writer) bool {
	return isTerminal(w) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

// logger writes the host's own log to standard error. A server can't flood it.
func (a *app) logger(level string) zerolog.Logger {
	parsed, _ := zerolog.ParseLevel(level) // the settings have checked it
	console := zerolog.ConsoleWriter{Out: zerolog.SyncWriter(a.err), NoColor: !colored(a.err), TimeFormat: time.TimeOnly}
	burst := func() zerolog.Sampler { return &zerolog.BurstSampler{Burst: 200, Period: time.Second} }
	return zerolog.New(console).Level(parsed).With().Timestamp().Logger().
		Sample(zerolog.LevelSampler{DebugSampler: burst(), WarnSampler: burst(), ErrorSampler: burst()})
}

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
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, row := range append([][]string{header}, rows...) {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = untrusted.Line(cell)
		}
		fmt.Fprintln(table, strings.TrimRight(strings.Join(cells, "\t"), "\t"))
	}
	return table.Flush()
}
