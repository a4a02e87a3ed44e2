package config

import "errors"

// validateLogin finds the settings with which nobody could sign in under user.login.
func (s *Settings) validateLogin() error {
	_, badRedirect := OAuth{RedirectURI: s.Auth.RedirectURI}.Redirect()
	switch {
	case !s.User.Login:
		return nil
	case s.Listen != "":
		return errors.New("user.login and listen exclude each other: on the service, each request brings its own token")
	case s.Auth.Issuer == "" || s.Auth.ClientID == "":
		return errors.New("user.login needs auth.issuer and auth.client_id")
	case !isSecureURL(s.Auth.Issuer):
		return errors.New("auth.issuer must be an https:// URL")
	case badRedirect != nil:
		return errors.New("auth.redirect_uri must be an http:// URL on this machine, such as http://127.0.0.1:8123/callback")
	}
	return nil
}
