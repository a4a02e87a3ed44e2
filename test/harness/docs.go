package harness

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// Page returns the text of a file of the repository.
func Page(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(Root, name))
	Must(t, err)
	return string(text)
}

// Sections returns a page's text by second-level heading.
func Sections(t testing.TB, name string) map[string]string {
	sections := map[string]string{}
	for _, section := range strings.Split(Page(t, name), "\n## ")[1:] {
		title, text, _ := strings.Cut(section, "\n")
		sections[title] = text
	}
	return sections
}

// Code joins the fenced blocks of one language.
func Code(text, language string) (code string) {
	for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(text, -1) {
		code += block[1]
	}
	return code
}

var recordID = regexp.MustCompile(`\b[0-9a-f]{24}\b`)

// Transcript runs each command that follows a $, and checks that it prints the lines shown below it.
// It returns the number of commands.
//
// A cd holds for the commands after it. A last argument ID stands for the id of the audit record that was printed last.
func (p *Project) Transcript(text string) int {
	p.T.Helper()
	var earlierCds, id string
	steps := strings.Split("\n"+text, "\n$ ")[1:]
	for _, step := range steps {
		command, shown, _ := strings.Cut(step, "\n")
		if strings.HasPrefix(command, "cd ") {
			earlierCds += command + " && "
			continue
		}
		if start, takesID := strings.CutSuffix(command, " ID"); takesID {
			command = start + " " + id
		}
		out := p.Exec("sh", "-c", earlierCds+command)
		if out.Code != 0 && strings.TrimSpace(shown) == "" {
			p.T.Fatalf("%s exited with %d:\n%s", command, out.Code, out)
		}
		for line := range strings.Lines(shown) {
			if !shownLine(line).MatchString(out.String()) {
				p.T.Errorf("%s did not print %q, but:\n%s", command, line, out)
			}
		}
		id = cmp.Or(recordID.FindString(out.String()), id)
	}
	return len(steps)
}

// shownLine matches a part of one line of output. A … stands for any text, and spaces for any number of spaces.
func shownLine(line string) *regexp.Regexp {
	pattern := strings.Join(strings.Fields(regexp.QuoteMeta(line)), " +")
	return regexp.MustCompile(strings.ReplaceAll(pattern, "…", ".*"))
}
