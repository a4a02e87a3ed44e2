package serve

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/identity"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/untrusted"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

const metadataPath = "/.well-known/oauth-protected-resource"

// checkOrigin keeps out web pages, and answers the preflight of those that may call.
func (s *service) checkOrigin(w http.ResponseWriter, r *http.Request) bool {
	origin := r.Header.Get("Origin")
	switch {
	case !s.knowsHost(r.Host):
		http.Error(w, "this Host is not the service's: see service.url and service.hosts", http.StatusForbidden)
	case origin == "":
		return true
	case slices.Contains(s.Settings.Service.Origins, origin):
		w.Header().Set("Vary", "Origin")
		w.Header().Set("Access-Control-Allow-Origin", origin)
		w.Header().Set("Access-Control-Expose-Headers", wire.SessionHeader+", WWW-Authenticate")
		if r.Method != http.MethodOptions {
			return true
		}
		w.Header().Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
		w.Header().Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
	case origin == s.origin(r):
		return true
	default:
		http.Error(w, "this Origin may not call the service: see service.origins", http.StatusForbidden)
	}
	return false
}

// A service on a network that was told of no name takes any: a page that rebinds one has no token.
func (s *service) knowsHost(host string) bool {
	if config.IsLoopback(host) {
		return true
	}
	names := s.Settings.Service.Hosts
	if public, err := url.Parse(s.Settings.Service.URL); err == nil && public.Host != "" {
		names = append(slices.Clip(names), public.Hostname())
	}
	bare := (&url.URL{Host: host}).Hostname()
	return len(names) == 0 && !config.IsLoopback(s.Settings.Listen) ||
		slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, bare) || strings.EqualFold(name, host) })
}

// endpoint is the URL of /mcp as the caller knows it.
func (s *service) endpoint(r *http.Request) *url.URL {
	if public, err := url.Parse(s.Settings.Service.URL); err == nil && public.Host != "" {
		return public
	}
	if r.TLS != nil {
		return &url.URL{Scheme: "https", Host: r.Host, Path: "/mcp"}
	}
	return &url.URL{Scheme: "http", Host: r.Host, Path: "/mcp"}
}

func (s *service) origin(r *http.Request) string {
	endpoint := s.endpoint(r)
	return endpoint.Scheme + "://" + endpoint.Host
}

func (s *service) describeResource(w http.ResponseWriter, r *http.Request) {
	if s.verifier == nil {
		http.NotFound(w, r)
		return
	}
	metadata := &oauthex.ProtectedResourceMetadata{
		Resource:               s.endpoint(r).String(),
		AuthorizationServers:   []string{s.Settings.Auth.Issuer},
		ScopesSupported:        s.Settings.Auth.Scopes,
		BearerMethodsSupported: []string{"header"},
	}
	auth.ProtectedResourceMetadataHandler(metadata).ServeHTTP(w, r)
}

// authenticate runs on every request: a session's id proves nothing. The SDK's RequireBearerToken
// doesn't fit: it can't answer 503, and it demands in a token each scope that it names to clients.
func (s *service) authenticate(w http.ResponseWriter, r *http.Request) (identity.Caller, bool) {
	if s.verifier == nil {
		return identity.Caller{User: policy.UserOf(s.Settings)}, true
	}
	problem, detail := "", "send a bearer token"
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		token = strings.TrimSpace(token)
		caller, err := s.verifier.Verify(r.Context(), token)
		if err == nil {
			s.host.Users.NoteCaller(caller.ID, token, caller.Expires)
			return caller, true
		}
		detail = untrusted.Line(untrusted.Shorten(err.Error(), 300))
		if errors.Is(err, identity.ErrIssuerDown) {
			unavailable(w, detail)
			return caller, false
		}
		problem = `, error="invalid_token"`
	}
	challenge := fmt.Sprintf("Bearer resource_metadata=%q%s", s.origin(r)+metadataPath+"/mcp", problem)
	if scopes := s.Settings.Auth.Scopes; len(scopes) > 0 {
		challenge += fmt.Sprintf(", scope=%q", strings.Join(scopes, " "))
	}
	w.Header().Set("WWW-Authenticate", challenge)
	http.Error(w, detail, http.StatusUnauthorized)
	return identity.Caller{}, false
}

func unavailable(w http.ResponseWriter, why string) {
	w.Header().Set("Retry-After", "5")
	http.Error(w, why, http.StatusServiceUnavailable)
}
