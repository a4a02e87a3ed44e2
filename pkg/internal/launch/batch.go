package launch

import (
	"errors"
	"strings"

	"github.com/mcpgate/mcpgate/pkg/internal/lazy"
)

var (
	plainWord = lazy.Regexp(`^[\w#$*+./:?@\\-]+$`)
	// A program takes backslashes as escapes only where a quote follows, as one does at the end.
	beforeQuote = lazy.Regexp(`(\\*)("|$)`)
)

// batchCommandLine returns the command line by which cmd.exe runs a batch file, such as npx.cmd.
// cmd.exe has quoting rules of its own: under those of other programs, an & would start a second command.
func batchCommandLine(script string, args []string) (string, error) {
	words := []string{quoteForBatch(script)}
	for _, arg := range args {
		if strings.ContainsAny(arg, "\r\n\x00") {
			return "", errors.New("a .cmd or .bat file can't be given an argument with a line break: run the program that it starts instead")
		}
		if !plainWord().MatchString(arg) {
			arg = quoteForBatch(arg)
		}
		words = append(words, arg)
	}
	// /d skips AutoRun, /v:OFF keeps ! as text, and /s takes off only the outermost quotes.
	return `cmd.exe /d /e:ON /v:OFF /s /c "` + strings.Join(words, " ") + `"`, nil
}

func quoteForBatch(word string) string {
	word = beforeQuote().ReplaceAllString(word, "$1$1$2$2")
	// Quotes don't keep %NAME% from being expanded. An empty slice of %cd% after each % does.
	word = strings.ReplaceAll(word, "%", "%%cd:~,%")
	return `"` + word + `"`
}
