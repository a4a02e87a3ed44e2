package portal

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/args"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/untrusted"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

const (
	// sessionLifetime bounds how long someone who has left a group still counts as a member.
	sessionLifetime = 15 * time.Minute
	sessionCookie   = "session"
)

// A visitor is someone who has signed in. Their User is the one that their MCP client's token would give.
type visitor struct {
	policy.User
	// isPairwise says that the issuer may give this person another sub in another client.
	isPairwise bool
}

func (v visitor) name() string { return untrusted.Line(v.Label()) }

// A session is a visitor as the state database keeps them, sealed. A cookie would be too small for many groups.
type session struct {
	ID         string         `json:"id"`
	Groups     []string       `json:"groups"`
	Claims     jsontext.Value `json:"claims"`
	IsPairwise bool           `json:"pairwise"`
}

func (p *portal) startSession(w http.ResponseWriter, r *http.Request, who visitor) error {
	secret := rand.Text()
	kept := session{ID: who.ID, Groups: who.Groups, Claims: args.Encode(who.Claims), IsPairwise: who.isPairwise}
	sealed := p.Keys.For(sessionCookie).Seal(wire.JSON(kept), secret, p.Settings.Service.URL)
	if err := p.State.StartSession(r.Context(), digest(secret), sealed, sessionLifetime); err != nil {
		return err
	}
	p.setCookie(w, sessionCookie, secret, sessionLifetime)
	return nil
}

func (p *portal) visitorOf(r *http.Request) (who visitor, isSignedIn bool, err error) {
	secret := p.cookie(r, sessionCookie)
	if secret == "" {
		return who, false, nil
	}
	sealed, err := p.State.Session(r.Context(), digest(secret))
	if err != nil {
		return who, false, err
	}
	var kept session
	if !p.open(sessionCookie, sealed, &kept, secret, p.Settings.Service.URL) {
		return who, false, nil
	}
	claims, err := args.Parse(kept.Claims)
	user := policy.User{ID: kept.ID, Groups: kept.Groups, Claims: claims, Verified: true}
	return visitor{User: user, isPairwise: kept.IsPairwise}, err == nil, err
}

// open decodes sealed JSON, and reports whether it could.
func (p *portal) open(purpose, sealed string, into any, owner ...string) bool {
	plain, err := p.Keys.For(purpose).Open(sealed, owner...)
	return err == nil && json.Unmarshal(plain, into) == nil
}

func (p *portal) signOut(w http.ResponseWriter, r *http.Request) {
	if err := p.State.EndSession(r.Context(), digest(p.cookie(r, sessionCookie))); err != nil {
		p.Log.Error().Err(err).Msg("can't end a sign-in")
		http.Error(w, errNoDatabase.Error(), http.StatusServiceUnavailable)
		return
	}
	p.deleteCookie(w, sessionCookie)
}

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// cookieName keeps apart the services of one host. With __Host-, a neighbouring domain can't plant its own session.
func (p *portal) cookieName(name string) string {
	name = "mcpgate-" + digest(p.Settings.Service.URL)[:8] + "-" + name
	if p.public.Scheme == "https" {
		return "__Host-" + name
	}
	return name
}

func (p *portal) cookie(r *http.Request, name string) string {
	cookie, err := r.Cookie(p.cookieName(name))
	if err != nil {
		return ""
	}
	return cookie.Value
}

// setCookie uses Lax, since people arrive from the issuer and by links in other sites.
func (p *portal) setCookie(w http.ResponseWriter, name, value string, lifetime time.Duration) {
	http.SetCookie(w, &http.Cookie{
		Name: p.cookieName(name), Value: value, Path: "/", MaxAge: int(lifetime.Seconds()),
		Secure: p.public.Scheme == "https", HttpOnly: true, SameSite: http.SameSiteLaxMode,
	})
}

func (p *portal) deleteCookie(w http.ResponseWriter, name string) {
	p.setCookie(w, name, "", -time.Second)
}
