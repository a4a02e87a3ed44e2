//go:build e2e

package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"

	. "github.com/mcpgate/mcpgate/test/harness"
)

// A textBrowser keeps cookies and follows redirects. It loads no fonts, which the provider's device pages would take from the internet.
type textBrowser struct {
	t      *testing.T
	client http.Client
	at     *url.URL
	page   string
}

func (b *textBrowser) show(response *http.Response, err error) {
	b.t.Helper()
	Must(b.t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	Must(b.t, err)
	b.at = response.Request.URL
	b.page = string(page)
}

// enterCode confirms a device's code on the page that the browser shows.
func (b *textBrowser) enterCode(code string) {
	xsrf := regexp.MustCompile(`name="xsrf" value="(\w+)"`).FindStringSubmatch(b.page)[1]
	b.show(b.client.PostForm(b.at.String(), url.Values{"xsrf": {xsrf}, "user_code": {code}, "confirm": {"yes"}}))
}

// signInOnLaptop runs mcpgate login, plays a person's browser, and returns what the command printed.
func signInOnLaptop(t *testing.T, p *Project, person string, flags ...string) string {
	login := p.Command("mcpgate", append([]string{"login"}, flags...)...)
	out, err := login.StdoutPipe()
	Must(t, err)
	login.Stderr = login.Stdout
	Must(t, login.Start())
	jar, err := cookiejar.New(nil)
	Must(t, err)
	b := &textBrowser{t: t, client: http.Client{Jar: jar, Timeout: Patience}}
	var printed strings.Builder
	for lines := bufio.NewScanner(io.TeeReader(out, &printed)); lines.Scan(); {
		if !strings.HasPrefix(lines.Text(), "http") {
			continue
		}
		b.show(b.client.Get(lines.Text()))
		if code := regexp.MustCompile(`the code (\S+):`).FindStringSubmatch(printed.String()); code != nil {
			b.enterCode(code[1])
		}
		b.show(b.client.Get(b.at.String() + "?as=" + person))
	}
	if err := login.Wait(); err != nil {
		t.Fatalf("%v: %s", err, &printed)
	}
	return printed.String()
}

func TestALaptopSignsInAtARealProvider(t *testing.T) {
	for name, c := range map[string]struct {
		client string
		flags  []string
	}{
		"in a browser":               {"client_id: laptops", nil},
		"on a device, with a secret": {"client_id: kiosks, client_secret: kiosks-secret", []string{"--device"}},
	} {
		t.Run(name, func(t *testing.T) {
			const file = ".mcpgate/cache/sign-in/tokens.json"
			p := New(t)
			s := p.Server("s", "pay").Allow("pay", Map{"groups": []string{"finance"}})
			issuer := startIssuer(p)
			p.Write("mcpgate.yaml", fmt.Sprintf("user: {login: true}\nauth: {issuer: %q, %s}", issuer, c.client))

			printed := signInOnLaptop(t, p, "ada", c.flags...)
			Contains(t, printed, "Signed in as ada, in finance")
			Lacks(t, printed, "no refresh token")
			p.Run(0, "call", "s.pay")

			// Without a usable ID token, only a refresh can bring the groups. The second needs what the first has stored.
			for range 2 {
				p.Write(file, regexp.MustCompile(`"id_token":"[^"]+"`).ReplaceAllString(p.Read(file), `"id_token":"spoilt"`))
				p.Run(0, "call", "s.pay")
			}
			Equal(t, "the user", p.LastEnd().User, "ada")

			p.Run(0, "logout")
			Contains(t, p.Run(1, "call", "s.pay").String(), "signed_out", "run mcpgate login")
			s.Got(3)
		})
	}
}
