package identity

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/tasks"
)

const (
	keysLifetime = 5 * time.Minute // how long a withdrawn key may still be trusted
	fetchGap     = time.Second     // the least time between fetches, so that forged tokens can't flood the issuer
	fetchTimeout = 5 * time.Second
)

// A keyring follows an issuer's keys. While the issuer is down, those that it last gave stay in use.
type keyring struct {
	issuer     string
	failed     func(error)
	background *tasks.Group // every fetch ends with it
	last       atomic.Pointer[fetched]
	fetching   sync.Mutex
}

// fetched is the state after one attempt.
type fetched struct {
	oidc.StaticKeySet
	at  time.Time
	err error
}

func (k *keyring) current() *fetched {
	last := k.last.Load()
	switch {
	case last == nil, last.err == nil && time.Since(last.at) > keysLifetime:
		return k.refresh(last)
	case last.err != nil && time.Since(last.at) > fetchTimeout && !k.isFetching():
		k.background.Go(func(context.Context) { k.refresh(last) }) // no caller should wait for an issuer that is known to be down
	}
	return k.last.Load()
}

func (k *keyring) isFetching() bool {
	locked := k.fetching.TryLock()
	if locked {
		k.fetching.Unlock()
	}
	return !locked
}

// refresh fetches again, unless another caller has done so since seen.
func (k *keyring) refresh(seen *fetched) *fetched {
	k.fetching.Lock()
	defer k.fetching.Unlock()
	if last := k.last.Load(); last != seen {
		return last
	}
	ctx := k.background.Context()
	if seen != nil {
		tasks.Sleep(ctx, fetchGap-time.Since(seen.at))
	}
	next := new(fetched)
	next.StaticKeySet, next.err = k.fetch(ctx)
	if next.err != nil && seen != nil {
		next.StaticKeySet = seen.StaticKeySet
	}
	if next.err != nil && ctx.Err() == nil {
		k.failed(next.err)
	}
	next.at = time.Now()
	k.last.Store(next)
	return next
}

func (k *keyring) fetch(ctx context.Context) (keys oidc.StaticKeySet, err error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	var described oidc.ProviderConfig
	provider, err := oidc.NewProvider(ctx, k.issuer)
	if err != nil {
		return keys, err
	}
	_ = provider.Claims(&described) // it has just been parsed
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, described.JWKSURL, nil)
	if err != nil {
		return keys, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return keys, err
	}
	defer response.Body.Close()
	var set struct {
		Keys []jsontext.Value `json:"keys"`
	}
	err = json.UnmarshalRead(io.LimitReader(response.Body, 1<<20), &set)
	for _, raw := range set.Keys {
		var key jose.JSONWebKey
		if err := key.UnmarshalJSON(raw); err == nil && key.IsPublic() && key.Use != "enc" {
			keys.PublicKeys = append(keys.PublicKeys, key.Key)
		}
	}
	if keys.PublicKeys == nil {
		return keys, errors.Join(fmt.Errorf("%s answers %s, and gives no signing key", described.JWKSURL, response.Status), err)
	}
	return keys, nil
}

// A signatureCheck is an [oidc.KeySet] for one token.
type signatureCheck struct {
	*keyring
	used       *fetched
	issuerDown bool
}

func (c *signatureCheck) VerifySignature(ctx context.Context, token string) ([]byte, error) {
	keys := c.current()
	payload, err := keys.VerifySignature(ctx, token)
	if err != nil {
		keys = c.refresh(keys) // the issuer may have a new key
		payload, err = keys.VerifySignature(ctx, token)
	}
	c.used = keys
	c.issuerDown = err != nil && keys.err != nil
	return payload, err
}
