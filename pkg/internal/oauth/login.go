package oauth

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const loginTimeout = 10 * time.Minute

var errNoBrowser = fmt.Errorf("no browser came back within %v: try again", loginTimeout)

// Login has a person authorize the host at the URL that show is given, and stores the tokens.
// The challenge is the server's answer to a request without a token.
func Login(ctx context.Context, opts Options, challenge Challenge, show func(address string)) error {
	ctx, cancel := context.WithTimeoutCause(ctx, loginTimeout, errNoBrowser)
	defer cancel()
	tokens := newLoginTokens(newClient(opts), opts.Logins)
	var extraScopes []string
	// A login that can't be read is simply replaced.
	if previous, _ := tokens.read(); previous != nil {
		extraScopes = previous.ExtraScopes
	}
	stored, err := tokens.authorize(ctx, challenge, extraScopes, show)
	if err != nil {
		return errors.New(tokens.describe(err))
	}
	return tokens.file.locked(ctx, func() error { return tokens.file.write(stored) })
}

// authorize runs the authorization code flow, with a browser on this machine.
func (c *client) authorize(ctx context.Context, challenge Challenge, extraScopes []string, show func(string)) (*login, error) {
	redirect, err := listenForRedirect(ctx, c.OAuth)
	if err != nil {
		return nil, err
	}
	defer redirect.close()
	found, err := c.discoverCodeFlow(ctx, challenge)
	if err != nil {
		return nil, err
	}
	registered := c.configuredClient(found)
	if c.ClientID == "" {
		registered, err = c.register(ctx, found, "native", redirect.uri)
		if err != nil {
			return nil, err
		}
	}
	begun, address := c.beginFlow(found, registered, redirect.uri, challenge, extraScopes)
	show(address)
	answer, err := redirect.await(ctx, begun.State)
	if err != nil {
		return nil, err
	}
	return c.finishFlow(ctx, begun, answer)
}
