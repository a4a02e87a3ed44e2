package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
)

// loginTokens reads its file for each request, so it follows other hosts and mcpgate login.
type loginTokens struct {
	*client
	file  loginFile
	bound string // the binding that a login must have
}

func newLoginTokens(c *client, logins Store) *loginTokens {
	return &loginTokens{client: c, file: logins.file(c.server.Name), bound: c.binding()}
}

// read returns nil unless there is a login for this entry.
func (t *loginTokens) read() (*login, error) {
	stored, err := t.file.read(t.bound)
	if stored == nil || stored.Issuer != "" && !t.acceptsIssuer(stored.Issuer) {
		return nil, err
	}
	t.masker.Learn(t.server.Name, stored.ClientSecret)
	return stored, t.learn(&stored.Token)
}

// update calls change with the latest login, while no other process can change it.
func (t *loginTokens) update(ctx context.Context, change func(stored *login) error) error {
	if t.file.modified().IsZero() {
		return t.unauthorized()
	}
	return t.file.locked(ctx, func() error {
		stored, err := t.read()
		if stored == nil || err != nil {
			return cmp.Or(err, t.unauthorized())
		}
		return change(stored)
	})
}

func (t *loginTokens) Token(ctx context.Context) (string, error) {
	stored, err := t.read()
	switch {
	case stored == nil || err != nil:
		return "", err
	case stored.Token.Valid() || stored.Token.RefreshToken == "":
		return stored.Token.AccessToken, nil
	}
	return t.Renew(ctx, stored.Token.AccessToken, Challenge{})
}

func (t *loginTokens) Renew(ctx context.Context, refused string, challenge Challenge) (string, error) {
	if challenge.lacksScope {
		return "", t.GiveUp(ctx, challenge) // a refresh can't add a scope
	}
	var token string
	err := t.update(ctx, func(stored *login) (err error) {
		if stored.Token.AccessToken == refused {
			err = t.refresh(ctx, stored)
		}
		token = stored.Token.AccessToken
		return err
	})
	return token, err
}

func (t *loginTokens) refresh(ctx context.Context, stored *login) error {
	if stored.Token.RefreshToken == "" {
		return t.unauthorized()
	}
	// Giving up halfway would spend the old refresh token and lose the new one.
	token, err := t.refreshed(context.WithoutCancel(ctx), stored)
	switch {
	case isFinalRefusal(err):
		return t.needsLogin(t.describe(err))
	case err != nil:
		return fmt.Errorf("its login could not be refreshed: %s", t.describe(err))
	}
	stored.Token = *token
	return t.file.write(stored)
}

func (t *loginTokens) GiveUp(ctx context.Context, challenge Challenge) error {
	switch {
	case !challenge.lacksScope || t.file == "":
		return t.unauthorized()
	case !t.mayWiden(challenge):
		return t.lacksScope(challenge, t.needsLogin(`once the scope is in "scopes" in its "oauth"`))
	}
	if err := t.rememberScopes(ctx, challenge.scopes); err != nil {
		return err
	}
	return t.lacksScope(challenge, t.needsLogin("which will ask for that scope"))
}

// rememberScopes has the next login ask for these scopes too. The present token stays in use.
func (t *loginTokens) rememberScopes(ctx context.Context, scopes []string) error {
	return t.update(ctx, func(stored *login) error {
		widened := union(stored.ExtraScopes, scopes)
		if len(widened) == len(stored.ExtraScopes) {
			return nil // a write would look like a new login, and have the server tried again at once
		}
		stored.ExtraScopes = widened
		return t.file.write(stored)
	})
}

func (t *loginTokens) unauthorized() error {
	if t.file == "" {
		return errors.New(`it asks for a token, and mcpgate uses nobody's login here: give it "oauth" client credentials or an Authorization header`)
	}
	return t.needsLogin("HTTP 401")
}

func (t *loginTokens) needsLogin(detail string) error {
	return fmt.Errorf("%w (%s): run mcpgate login %s", ErrNeedsLogin, detail, t.server.Name)
}
