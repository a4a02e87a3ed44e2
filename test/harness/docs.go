package harness

import (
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

// Transcript runs each command that follows a $, and checks that it prints the lines
// shown below it, where … stands for any text. It returns the number of commands.
func (p *Project) Transcript(text string) int {
	p.T.Helper()
	steps := strings.Split("\n"+text, "\n$ ")[1:]
	for _, step := range steps {
		command, shown, _ := strings.Cut(strings.ReplaceAll(step, "\\\n", ""), "\n")
		out := p.Exec("sh", "-c", command)
		if out.Code != 0 && strings.TrimSpace(shown) == "" {
			p.T.Fatalf("%s exited with %d:\n%s", command, out.Code, out)
		}
		for line := range strings.Lines(shown) {
			Contains(p.T, "$ "+command+"\n"+out.String(), strings.Split(strings.TrimSpace(line), "…")...)
		}
	}
	return len(steps)
}
