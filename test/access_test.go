package test

import (
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	. "github.com/mcpgate/mcpgate/test/harness"
	"github.com/mcpgate/mcpgate/test/mock"
)

func TestOnlyASoundTokenGetsIn(t *testing.T) {
	p := project(t)
	s := p.Server("s", "get").Allow("get")
	service, issuer, call := p.Serve(""), p.Issuer(), ModernCall("s__get", `{}`)
	forger := &mock.Issuer{URL: issuer.URL}
	forger.Rotate()
	for name, token := range map[string]string{
		"none": "", "garbage": "x", "forged": forger.Token("ada"), "no subject": issuer.Token(""),
		"unsigned":       base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + strings.Split(issuer.Token("ada"), ".")[1] + ".",
		"expired":        issuer.Token("ada", Map{"exp": 1}),
		"without expiry": issuer.Token("ada", Map{"exp": nil}),
		"audience":       issuer.Token("ada", Map{"aud": "another"}),
		"issuer":         issuer.Token("ada", Map{"iss": "https://id.example.com"}),
		"groups":         issuer.Token("ada", Map{"groups": []int{1}}),
	} {
		response := service.Post("ada", call, "Authorization", "Bearer "+token)
		Equal(t, name, response.Status, http.StatusUnauthorized)
		metadata := strings.Split(response.Header.Get("WWW-Authenticate"), `"`)[1]
		Contains(t, service.Fetch(http.MethodGet, metadata, "").Body, `"resource":"`+service.URL, `"authorization_servers":["`+issuer.URL)
	}
	s.Untouched()
	issuer.Rotate()
	Contains(t, service.Post("ada", call).Body, "untrusted-")
}

func TestGroupsAndClaimsReachThePolicy(t *testing.T) {
	p := project(t)
	s := p.Server("s", "get", "pay").Allow("get").Allow("pay", Map{"groups": []string{"finance"}})
	p.Rules(`deny contains "use a second factor" if not input.user.claims.acr == "second-factor"`)
	service := p.Serve(`auth: {audience: mcpgate, groups_claim: realm.roles, issuer: "` + p.Issuer().URL + `"}`)
	ada, bob := service.Connect("ada", Map{"realm": Map{"roles": []string{"finance"}}, "acr": "second-factor"}), service.Connect("bob")
	Equal(t, "tools", []int{len(ada.Tools()), len(bob.Tools())}, []int{2, 1})
	bob.Call("s__get", `{}`).Refused("host_denied: rule")
	s.Got(0)
	ada.Call("s__pay", `{}`).OK()
	Lacks(t, p.AuditText(), "second-factor")
	Equal(t, "unreadable groups", service.Post("ada", Initialize, "Authorization", service.Bearer("ada", Map{"realm": "x"})).Status, http.StatusUnauthorized)
}

func TestEachTokenIsAdmittedOnItsOwnClaims(t *testing.T) {
	p := project(t)
	s := p.Server("s", "get").Allow("get")
	p.Rules(`hide contains "no" if { input.phase == "connect"; not input.user.claims.mfa }`)
	service := p.Serve("")
	service.Connect("ada", Map{"mfa": true}).Call("s__get", `{}`).OK()
	service.Connect("ada").Call("s__get", `{}`).Refused("host_denied")
	s.Got(1)
}

func TestWithoutTheIssuerCallersAreToldToComeBack(t *testing.T) {
	p := project(t)
	service := p.Serve(`auth: {audience: mcpgate, issuer: "http://` + FreeAddress(t) + `"}`)
	Equal(t, "status", service.Post("ada", Initialize).Status, http.StatusServiceUnavailable)
}

func TestTheServiceRefusesToListenUnsafely(t *testing.T) {
	p := project(t)
	for settings, want := range map[string]string{
		"listen: 127.0.0.1:0":                                                     "set auth.issuer and auth.audience",
		"listen: 0.0.0.0:0\nauth: {anonymous: true}":                              "only on loopback",
		"listen: ':0'\nauth: {anonymous: true}":                                   "only on loopback",
		"listen: 127.0.0.1:0\nauth: {issuer: http://id.example.com, audience: a}": "https://",
		"audit: {stdout: true}":                                                   "needs listen",
	} {
		p.Settings(settings)
		Contains(t, p.Run(2, "run").Stderr, "mcpgate.yaml", want)
	}
}

func TestHostAndOriginAreChecked(t *testing.T) {
	p := project(t)
	s := p.Server("s", "get").Allow("get")
	anonymous := p.Serve("auth: {anonymous: true}")
	proxied := p.Serve("service: {url: 'https://mcp.example.com/mcp', origins: ['https://chat.example.com']}")
	call := ModernCall("s__get", `{}`)
	for _, service := range []*Service{anonymous, proxied} {
		for name, value := range map[string]string{"Host": "evil.example.com", "Origin": "https://evil.example.com"} {
			Equal(t, name, service.Post("ada", call, name, value).Status, http.StatusForbidden)
		}
		Equal(t, "a form", service.Post("ada", call, "Content-Type", "text/plain").Status, http.StatusUnsupportedMediaType)
	}
	s.Untouched()
	response := proxied.Post("bob", call, "Host", "mcp.example.com", "Origin", "https://chat.example.com")
	Equal(t, "the page that may call", response.Header.Get("Access-Control-Allow-Origin"), "https://chat.example.com")
	anonymous.Post("bob", call)
	Equal(t, "the anonymous caller", p.LastEnd().User, "ada")
	s.Got(2)
}

func TestTLS(t *testing.T) {
	p := project(t)
	lender := httptest.NewTLSServer(nil) // for its certificate, and a client that trusts it
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	Must(t, err)
	p.Write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	p.Write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})))
	p.Server("s", "get").Allow("get")
	service := p.Serve("service: {tls_cert: cert.pem, tls_key: key.pem}")
	service.HTTP = lender.Client()
	Contains(t, service.URL, "https://")
	service.Connect("ada").Call("s__get", `{}`).OK()
}
