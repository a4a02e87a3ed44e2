package config

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Auth says how the service knows its callers.
type Auth struct {
	Issuer      string   `mapstructure:"issuer"`
	Audience    string   `mapstructure:"audience"`
	GroupsClaim string   `mapstructure:"groups_claim"`
	Scopes      []string `mapstructure:"scopes"`
	Anonymous   bool     `mapstructure:"anonymous"`

	// The client as which mcpgate signs people in. A public client has no secret.
	ClientID     string `mapstructure:"client_id"`
	ClientSecret string `mapstructure:"client_secret"`
	// RedirectURI is where the browser comes back to under user.login.
	RedirectURI string `mapstructure:"redirect_uri"`
	// PersonClaim has the same value in all tokens of one person, whichever client they were issued to.
	PersonClaim string `mapstructure:"person_claim"`
}

// Service is how a host behaves when it listens.
type Service struct {
	URL         string        `mapstructure:"url"`
	Hosts       []string      `mapstructure:"hosts"`
	Origins     []string      `mapstructure:"origins"`
	TLSCert     string        `mapstructure:"tls_cert"`
	TLSKey      string        `mapstructure:"tls_key"`
	Idle        time.Duration `mapstructure:"idle"`
	Drain       time.Duration `mapstructure:"drain"`
	MaxSessions int           `mapstructure:"max_sessions"`
	MaxCalls    int           `mapstructure:"max_calls"`
	MaxServers  int           `mapstructure:"max_servers"`

	SecretKeyFile string `mapstructure:"secret_key_file"`
}

// Telemetry says where measurements go. All of it is off by default.
type Telemetry struct {
	Listen string `mapstructure:"listen"`
	Traces string `mapstructure:"traces"`
}

// CheckService finds the settings with which mcpgate run must not start.
func (s *Settings) CheckService() error {
	if err := s.validateService(); err != nil {
		return fmt.Errorf("%s: %w", s.File, err)
	}
	return nil
}

func (s *Settings) validateService() error {
	auth := s.Auth
	service := s.Service
	_, _, malformed := net.SplitHostPort(s.Listen)
	switch {
	case s.Telemetry.Traces != "" && webURL(s.Telemetry.Traces) == nil:
		return errors.New("telemetry.traces must be a URL, such as http://localhost:4318/v1/traces")
	case s.Listen == "" && s.Audit.Stdout:
		return errors.New("audit.stdout needs listen: on stdio, standard output is the protocol's")
	case s.Listen == "":
		return nil
	case malformed != nil:
		return fmt.Errorf("listen is %q, but must be a host and a port, such as 127.0.0.1:8080", s.Listen)
	case (service.TLSCert == "") != (service.TLSKey == ""):
		return errors.New("service.tls_cert and service.tls_key go together")
	case service.URL != "" && webURL(service.URL) == nil:
		return errors.New("service.url must be a URL, such as https://mcp.example.com/mcp")
	case slices.ContainsFunc(auth.Scopes, func(scope string) bool { return !IsScope(scope) }):
		return errors.New("auth.scopes must have one scope in each item, without spaces or quotes, as in [openid, mcp:use]")
	case auth.Anonymous && auth.Issuer != "":
		return errors.New("auth.anonymous and auth.issuer exclude each other: remove one")
	case auth.Anonymous && (!IsLoopback(s.Listen) || service.URL != "" || len(service.Hosts) > 0):
		return errors.New("auth.anonymous works only on loopback, without service.url and service.hosts: listen on 127.0.0.1, or set auth.issuer")
	case auth.Anonymous:
		return nil
	case auth.Issuer == "" || auth.Audience == "":
		return errors.New("to listen, set auth.issuer and auth.audience; or, on loopback, auth.anonymous: true")
	case !isSecureURL(auth.Issuer):
		return errors.New("auth.issuer must be an https:// URL")
	}
	return s.validatePages()
}

func webURL(text string) *url.URL {
	if address, err := url.Parse(text); err == nil && address.Host != "" && (address.Scheme == "http" || address.Scheme == "https") {
		return address
	}
	return nil
}

// isSecureURL reports whether a text is a web address whose traffic is encrypted, or stays on this machine.
func isSecureURL(text string) bool {
	address := webURL(text)
	return address != nil && (address.Scheme == "https" || IsLoopback(address.Host))
}

// IsLoopback reports whether a host, with or without a port, can only be this machine.
func IsLoopback(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	address, err := netip.ParseAddr(name)
	return strings.EqualFold(name, "localhost") || err == nil && address.IsLoopback()
}

// Logins is the folder of a person's OAuth logins. The service has none, so it can't lend one to its users.
func (s *Settings) Logins() string {
	if s.Listen != "" {
		return ""
	}
	return filepath.Join(s.Cache, "logins")
}
