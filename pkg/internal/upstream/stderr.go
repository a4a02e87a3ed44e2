package upstream

import (
	"io"
	"strings"

	"github.com/mcpgate/mcpgate/pkg/internal/detect"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

const (
	maxStderrLine = 16 << 10
	maxKeyLines   = 256 // a PGP key of 4,096 bits with two subkeys has about 160
	stderrTail    = 4
)

// readStderr returns the last lines. They are logged only for debugging, since
// servers print arguments and results there.
func (p *process) readStderr(stderr io.Reader) string {
	var tail []string
	for lines := wire.NewLines(stderr, func() int { return maxStderrLine }); ; {
		text, err := nextStderrText(lines)
		if text != "" {
			line := p.link.quote(text)
			p.link.opts.Log.Debug().Str("line", line).Msg("stderr")
			tail = append(tail[max(0, len(tail)-stderrTail+1):], line)
		}
		if err != nil {
			return strings.Join(tail, " | ")
		}
	}
}

// nextStderrText returns one line, or all the lines of a private key, so that they are redacted together.
// With an error, it returns what it has read before.
func nextStderrText(lines *wire.Lines) (string, error) {
	var text string
	for range maxKeyLines {
		frame, err := lines.Next()
		if err != nil {
			return text, err
		}
		if !frame.TooLarge {
			text = strings.TrimSpace(text + "\n" + string(frame.Data))
		}
		if !detect.EndsInPrivateKey(text) {
			break
		}
	}
	return text, nil
}
