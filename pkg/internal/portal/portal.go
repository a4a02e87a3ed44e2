// Package portal is the service's web pages, behind an OIDC sign-in of their own. They lie below service.url.
//
// A feature adds a script in page/ with [portal.page], and what the script asks for with [portal.api].
// No link carries a session: whoever opens one signs in as themselves.
//
// Handlers run concurrently. They share the host and what the issuer said of itself, and sessions are in the state database.
package portal

import (
	"embed"
	"errors"
	"html/template"
	"io/fs"
	"net/http"
	"net/url"

	"github.com/mcpgate/mcpgate/pkg/internal/core"
	"github.com/mcpgate/mcpgate/pkg/internal/web"
)

//go:embed page
var files embed.FS

var frame = template.Must(template.ParseFS(files, "page/frame.html"))

// errNoDatabase stands in for the database's own error, which may name its address or its account.
var errNoDatabase = errors.New("the state database can't be reached")

type portal struct {
	*core.Host
	mux     *http.ServeMux
	public  *url.URL // service.url
	issuer  *issuer
	entries []entry // of the navigation
}

type entry struct{ Name, Title string }

// A handler answers someone who has signed in.
type handler func(http.ResponseWriter, *http.Request, visitor)

// Pages serve the service's web pages.
type Pages struct {
	routes http.Handler
	issuer *issuer
}

func (p *Pages) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	web.Protect(w)
	p.routes.ServeHTTP(w, r)
}

// Close ends what the pages do in the background, and waits for it.
func (p *Pages) Close() { p.issuer.bearers.Close() }

// New returns the pages of a host whose settings have them and have passed CheckService.
// It expects paths without the endpoint's, such as /approvals.
func New(h *core.Host) (*Pages, error) {
	public, err := url.Parse(h.Settings.Service.URL)
	if err != nil {
		return nil, err
	}
	p := &portal{Host: h, mux: web.NewMux(), public: public, issuer: newIssuer(h)}
	p.addScripts()
	p.addSignIn()
	p.addApprovals()
	p.addAccounts()

	crossOrigin := http.NewCrossOriginProtection()
	// A proxy may change the Host header, with which the Origin of an older browser is compared.
	if err := crossOrigin.AddTrustedOrigin(public.Scheme + "://" + public.Host); err != nil {
		return nil, err
	}
	return &Pages{routes: crossOrigin.Handler(p.mux), issuer: p.issuer}, nil
}

func (p *portal) addScripts() {
	scripts, _ := fs.Glob(files, "page/*.js") // the pattern is valid
	for _, script := range scripts {
		p.mux.HandleFunc("GET "+script[len("page"):], func(w http.ResponseWriter, r *http.Request) {
			http.ServeFileFS(w, r, files, script)
		})
	}
}

// page serves /NAME and /NAME/ITEM, and adds them to the navigation.
// The default export of page/NAME.js draws them: it is given the main element and the item, or "".
func (p *portal) page(name, title string) {
	p.entries = append(p.entries, entry{name, title})
	draw := func(w http.ResponseWriter, r *http.Request, who visitor) {
		p.render(w, http.StatusOK, view{Title: title, Page: name, Item: r.PathValue("item"), User: who.name()})
	}
	p.navigation("GET /"+name, draw)
	p.navigation("GET /"+name+"/{item}", draw)
}

// navigation serves an address that a browser goes to. Whoever has not signed in does so, and comes back.
// Another site can send a browser there, so it must change nothing without a proof of its own.
func (p *portal) navigation(pattern string, next handler) {
	p.mux.HandleFunc(pattern, p.signedIn(next, p.beginSignIn))
}

// api serves a request of a page's script, such as "POST /api/approval". Only pages of the service can POST.
func (p *portal) api(pattern string, next handler) {
	p.mux.HandleFunc(pattern, p.signedIn(next, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "your sign-in has ended: reload the page", http.StatusUnauthorized)
	}))
}

func (p *portal) signedIn(next handler, otherwise http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		who, isSignedIn, err := p.visitorOf(r)
		switch {
		case err != nil:
			p.Log.Error().Err(err).Msg("can't read a sign-in")
			http.Error(w, errNoDatabase.Error(), http.StatusServiceUnavailable)
		case isSignedIn:
			next(w, r, who)
		default:
			otherwise(w, r)
		}
	}
}

// A view fills in page/frame.html, with a page or with a message.
type view struct {
	Title      string
	Page, Item string
	User       string
	Message    string

	Base    string
	Entries []entry
}

// tell answers with a page that has only a message.
func (p *portal) tell(w http.ResponseWriter, status int, title, message string) {
	p.render(w, status, view{Title: title, Message: message})
}

func (p *portal) render(w http.ResponseWriter, status int, v view) {
	v.Base = p.Settings.PageURL("")
	v.Entries = p.entries
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_ = frame.Execute(w, v) // it fails only if the browser has gone
}
