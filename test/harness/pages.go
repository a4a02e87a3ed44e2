package harness

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"

	"github.com/mcpgate/mcpgate/test/mock"
)

// A Front is a load balancer that adds a prefix to the service's paths. Its replicas take turns.
type Front struct {
	URL string // for service.url

	mu       sync.Mutex
	replicas []*url.URL
	turn     int
}

// Front starts a load balancer without replicas.
func (p *Project) Front() *Front {
	f := new(Front)
	listener := httptest.NewServer(http.StripPrefix("/gate", &httputil.ReverseProxy{ErrorLog: log.New(p.T.Output(), "", 0), Rewrite: func(r *httputil.ProxyRequest) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.turn++
		r.SetURL(f.replicas[f.turn%len(f.replicas)])
	}}))
	p.T.Cleanup(listener.Close)
	f.URL = listener.URL + "/gate/mcp"
	return f
}

// Route says which replicas get the requests from now on.
func (f *Front) Route(replicas ...*Service) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.replicas = nil
	for _, replica := range replicas {
		address, err := url.Parse(strings.TrimSuffix(replica.URL, "/mcp"))
		Must(replica.project.T, err)
		f.replicas = append(f.replicas, address)
	}
}

// PageSettings returns the settings of a service with pages behind a front. moreAuth are further entries of auth.
func (p *Project) PageSettings(front *Front, moreAuth ...string) string {
	p.Write("secret.key", strings.Repeat("0123456789abcdef", 4))
	return fmt.Sprintf("service: {url: %q, secret_key_file: secret.key}\nauth: {issuer: %q, audience: %s, client_id: %s, client_secret: %s, %s}\n",
		front.URL, p.Issuer().URL, mock.Audience, mock.IssuerClient, mock.IssuerSecret, strings.Join(moreAuth, ", "))
}

// ServePages starts a service with pages, and returns it with the address below which they lie.
func (p *Project) ServePages(moreAuth ...string) (service *Service, base string) {
	p.T.Helper()
	front := p.Front()
	service = p.Serve(p.PageSettings(front, moreAuth...))
	front.Route(service)
	return service, front.URL
}

// A Browser keeps cookies and follows redirects, and runs no scripts.
type Browser struct {
	*http.Client
	project *Project
}

// Browser returns that of a person whom the project's issuer knows. Opening a page signs them in.
func (p *Project) Browser(person mock.Person) Browser {
	jar, err := cookiejar.New(nil)
	Must(p.T, err)
	issuer, err := url.Parse(p.Issuer().URL)
	Must(p.T, err)
	jar.SetCookies(issuer, []*http.Cookie{{Name: mock.PersonCookie, Value: p.Issuer().Enroll(person)}})
	return Browser{&http.Client{Jar: jar, Timeout: Patience}, p}
}

// Open goes to an address.
func (b Browser) Open(address string) Response {
	b.project.T.Helper()
	return b.Fetch(http.MethodGet, address, "")
}

// Fetch makes a request, with headers given as name, value, name, value.
func (b Browser) Fetch(method, address, body string, headers ...string) Response {
	t := b.project.T
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(body))
	Must(t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := b.Do(request)
	Must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	Must(t, err)
	return Response{response.StatusCode, response.Header, string(text)}
}
