package oauth

import (
	"errors"
	"fmt"
	"strings"
)

// ErrScope is the cause of each error about a token that is sound, but not for this request.
// Such an error may reach the model, so it leaves the names, which the server chose, to the log.
var ErrScope = errors.New("its token lacks a scope")

// scopesFor returns what to ask for. The entry's scopes are a limit that no server can widen.
// Without them it is what the server names, and what it has missed in earlier tokens.
func (c *client) scopesFor(found *authority, challenge Challenge, earlier []string) []string {
	switch {
	case len(c.Scopes) > 0:
		return c.Scopes
	case len(challenge.scopes) > 0:
		return union(earlier, challenge.scopes)
	}
	return union(earlier, found.resourceScopes)
}

// mayWiden reports whether asking for other scopes could meet the challenge.
func (c *client) mayWiden(challenge Challenge) bool {
	return len(c.Scopes) == 0 && len(challenge.scopes) > 0
}

// lacksScope logs the scopes that the server asks for, and returns an [ErrScope] with the cure.
func (c *client) lacksScope(challenge Challenge, cure error) error {
	scopes := c.masker.Text(strings.Join(challenge.scopes, " "))
	c.log.Warn().Str("scopes", scopes).Msg("refused a request for lack of a scope")
	return fmt.Errorf("%w, as mcpgate's log shows; %w", ErrScope, cure)
}
