package identity

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/test/mock"
)

func TestKeysExpireButOutliveTheIssuer(t *testing.T) {
	issuer := new(mock.Issuer)
	issuer.Rotate()
	listener := httptest.NewServer(issuer)
	issuer.URL = listener.URL
	v := NewVerifier(config.Auth{Issuer: issuer.URL, Audience: mock.Audience}, func(error) {})
	verify := func(token string) error {
		_, err := v.Verify(t.Context(), token)
		return err
	}
	age := func() { v.keys.last.Load().at = time.Now().Add(-2 * keysLifetime) }

	old := issuer.Token("ada")
	if err := verify(old); err != nil {
		t.Fatal(err)
	}
	issuer.Rotate()
	age()
	if verify(old) == nil {
		t.Error("a withdrawn key is believed")
	}
	listener.Close()
	age()
	if verify(issuer.Token("ada")) != nil {
		t.Error("the last keys are lost with the issuer")
	}
	issuer.Rotate()
	if !errors.Is(verify(issuer.Token("ada")), ErrIssuerDown) {
		t.Error("a token that can't be checked is called invalid")
	}
}

func TestATokenThatHasPassedIsRememberedUntilItExpires(t *testing.T) {
	issuer := new(mock.Issuer)
	issuer.Rotate()
	listener := httptest.NewServer(issuer)
	defer listener.Close()
	issuer.URL = listener.URL
	v := NewVerifier(config.Auth{Issuer: issuer.URL, Audience: mock.Audience}, func(error) {})

	ada, foreign := issuer.Token("ada"), issuer.Token("eve", map[string]any{"aud": "another"})
	for range 2 {
		if caller, err := v.Verify(t.Context(), ada); err != nil || caller.ID != "ada" {
			t.Errorf("ada's token gives %q and the error %v", caller.ID, err)
		}
		if _, err := v.Verify(t.Context(), foreign); err == nil {
			t.Error("a token for another audience passes")
		}
	}
	caller, found := v.verified.find(ada, &v.keys)
	if !found {
		t.Error("ada's token is not remembered")
	}

	caller.Expires = time.Now().Add(-time.Second)
	expired := issuer.Token("ada", map[string]any{"exp": caller.Expires.Unix()})
	v.verified.add(expired, verifiedToken{caller, v.keys.current()})
	if _, err := v.Verify(t.Context(), expired); err == nil {
		t.Error("a remembered token outlives its expiry")
	}
}

func TestCloseEndsAFetchInTheBackground(t *testing.T) {
	asked := make(chan struct{})
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		close(asked)
		<-r.Context().Done()
	}))
	defer silent.Close()
	v := NewVerifier(config.Auth{Issuer: silent.URL}, func(err error) { t.Errorf("the issuer is blamed: %v", err) })
	longAgo := &fetched{at: time.Now().Add(-time.Hour), err: ErrIssuerDown}
	v.keys.last.Store(longAgo)

	v.keys.current()
	<-asked
	v.Close()
	if err := v.keys.last.Load().err; !errors.Is(err, context.Canceled) {
		t.Errorf("after Close, the last fetch has the error %v", err)
	}
}
