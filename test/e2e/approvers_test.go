//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	. "github.com/mcpgate/mcpgate/test/harness"
)

// signInAt opens a link of the service in a new browser, and signs in at issuer.mjs.
func signInAt(t *testing.T, link, person string) browser {
	t.Helper()
	b := openBrowser(t, link)
	b.press("#" + person)
	run(b, chromedp.WaitVisible(chromedp.CSS("#sign-out")))
	return b
}

func TestASecondPersonApprovesInChromium(t *testing.T) {
	const markup = "<marquee>moving</marquee>"
	p := New(t)
	s := p.Server("s", "pay").Allow("pay", Map{"approvers": []string{"finance"}})
	address := FreeAddress(t)
	endpoint := "http://" + address + "/mcp"
	issuer := startIssuer(p, endpoint+"/signed-in")
	p.Write("secret.key", strings.Repeat("k", 64))
	p.Serve(fmt.Sprintf("listen: %s\nservice: {url: %q, secret_key_file: secret.key}\n"+
		"auth: {issuer: %q, audience: %[2]q, client_id: pages, client_secret: pages-secret}", address, endpoint, issuer))
	p.Env = []string{"MCP_URL=" + endpoint, "MCP_CLIENT=ada"}
	pay := func() string { return drive(p, "modern", callTool("s__pay", Map{"to": markup, "cents": 120000}))[0] }
	refusal := pay()
	Contains(t, refusal, "approval_required", endpoint+"/approvals/")
	link := regexp.MustCompile(`http\S+/approvals/\w+`).FindString(refusal)

	ada := signInAt(t, link, "ada")
	Lacks(t, ada.see("main", "it is your own call"), "Approve once")
	bob := signInAt(t, link, "bob")
	Lacks(t, bob.see("main", "No call waits for you"), "moving")
	cleo := signInAt(t, link, "cleo")
	Contains(t, cleo.see("main", "ada wants to call"), markup, "a member of finance")

	// Another port is the same site, so the browser sends it cleo's cookie.
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><body><script>
			const frame = Object.assign(document.createElement("iframe"), {src: %q});
			const framed = new Promise((done) => frame.onload = done);
			document.body.append(frame);
			const sent = fetch(%q, {method: "POST", mode: "no-cors", credentials: "include", body: %q});
			Promise.allSettled([framed, sent]).then(() => document.body.append("tried"));
		</script>`, link, endpoint+"/api/approval", JSON(Map{"id": filepath.Base(link), "yes": true}))
	}))
	defer other.Close()
	run(cleo, chromedp.Navigate(other.URL))
	cleo.see("body", "tried")
	Contains(t, pay(), link)
	s.Got(0)

	run(cleo, chromedp.Navigate(link))
	cleo.press("article .primary")
	cleo.see("#toast", "Approved")
	Lacks(t, pay(), "approval_required")
	s.Got(1)
	Equal(t, "the two people", []string{p.LastEnd().User, p.LastEnd().By}, []string{"ada", "cleo"})
	ada.see("main", "Answered elsewhere")
	cleo.press("#sign-out")
	run(cleo, chromedp.WaitNotPresent(chromedp.CSS("#sign-out")))
	cleo.see("main", "Signed out")
}
