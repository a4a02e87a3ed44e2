package upstream

import (
	"strings"
	"testing"

	"github.com/rs/zerolog"
)

func TestAPrivateKeyOnStderrIsRedactedInAllItsLines(t *testing.T) {
	t.Parallel()
	const begin, end, body = "-----BEGIN " + "PRIVATE KEY-----", "-----END " + "PRIVATE KEY-----", "q7Zk2Vx9Lm4Rt8Wb"
	lines := strings.Repeat(strings.Repeat(body, 4)+"\n", 50)
	key := begin + "\n" + lines + body[:8] + "\n" + end
	for name, text := range map[string]string{
		"plain":           "bad key:\n" + key,
		"with CRLF":       strings.ReplaceAll(key, "\n", "\r\n"),
		"with a prefix":   strings.ReplaceAll("\n"+key, "\n", "\n[app] "),
		"cut short":       begin + "\n" + lines,
		"two in a row":    key + "\n" + key,
		"only its header": "a key starts with " + begin,
	} {
		var log strings.Builder
		p := process{link: &link{opts: &Options{Log: zerolog.New(&log)}}}
		tail := p.readStderr(strings.NewReader(text + "\nit gives up\n"))
		for _, shown := range []string{tail, log.String()} {
			if strings.Contains(shown, body[:8]) || !strings.Contains(shown, "it gives up") {
				t.Errorf("%s: it shows %.300s", name, shown)
			}
		}
	}
}
