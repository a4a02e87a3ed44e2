package config

import (
	"errors"
	"strings"
)

// HasPages reports whether the host is a service with web pages, at which people sign in.
func (s *Settings) HasPages() bool {
	return s.Listen != "" && s.Auth.Issuer != "" && s.Auth.ClientID != ""
}

// PageURL returns the address of a page, such as approvals, as people know it.
// The pages lie below service.url, so a proxy that adds a prefix to the endpoint adds it to them too.
func (s *Settings) PageURL(path string) string {
	return strings.TrimSuffix(s.Service.URL, "/") + "/" + path
}

func (s *Settings) validatePages() error {
	switch {
	case !s.HasPages() && s.Auth.ClientSecret != "":
		return errors.New("auth.client_secret needs auth.client_id")
	case !s.HasPages():
		return nil
	case s.Service.URL == "":
		return errors.New("auth.client_id needs service.url, to which the issuer sends people back")
	case !isSecureURL(s.Service.URL):
		return errors.New("with auth.client_id, service.url must be an https:// URL, since people sign in there")
	case strings.ContainsAny(s.Service.URL, "?#"):
		return errors.New("with auth.client_id, service.url must have no query and no fragment")
	case s.Service.SecretKeyFile == "":
		return errors.New("auth.client_id needs service.secret_key_file: make one with openssl rand -hex 32")
	}
	return nil
}
