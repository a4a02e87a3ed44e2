package upstream

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/time/rate"

	"github.com/mcpgate/mcpgate/pkg/internal/oauth"
	"github.com/mcpgate/mcpgate/pkg/internal/tasks"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// ErrStopped is the state of a server that the host has stopped.
var ErrStopped = errors.New("mcpgate has stopped it")

// A server that stays up this long, or gets as far as a client's call, has started well.
const stableAfter = 5 * time.Second

// newBackoff gives the pauses between tries. Jitter keeps the hosts of one server from coming back together.
func newBackoff() *backoff.ExponentialBackOff {
	return &backoff.ExponentialBackOff{InitialInterval: firstBackoff, MaxInterval: lastBackoff, Multiplier: 2, RandomizationFactor: 0.2}
}

func (s *Server) supervise(ctx, serving context.Context) {
	var closing sync.WaitGroup
	defer close(s.done)
	defer closing.Wait()
	defer s.publish(&Offer{Err: ErrStopped})

	hooks := hooks{invalidateCatalog: s.InvalidateCatalog, reread: s.reread, admit: s.admitted.Store, unprompted: newRequestLimiter()}
	pauses := newBackoff()
	for {
		s.beginReading()
		login := s.opts.loginChanged()
		slow := time.AfterFunc(catalogWait-time.Second, func() { s.opts.Log.Warn().Msg("has not answered yet; its tools will be added when it does") })
		offer := open(serving, &s.opts, hooks)
		slow.Stop()
		link, wasUp := offer.link, offer.Err == nil
		if wasUp {
			cameUp := time.Now()
			offer = s.serve(serving, offer)
			if link.used() || time.Since(cameUp) >= stableAfter {
				pauses.Reset()
			}
		}
		if serving.Err() != nil {
			offer.Err = ErrStopped
		}
		if wasUp && errors.Is(offer.Err, ErrSessionLost) || errors.Is(offer.Err, oauth.ErrOtherAccount) {
			closing.Go(func() { link.close(ctx) })
			continue
		}
		s.publish(offer)
		link.close(ctx)
		if !s.pause(serving, max(pauses.NextBackOff(), retryAfter(offer.Err)), offer.Err, login) {
			return
		}
	}
}

func newRequestLimiter() *rate.Limiter { return rate.NewLimiter(rate.Every(time.Minute), 20) }

// pause waits, but a server that lacks a login is tried again as soon as there is a new one,
// and one that was refused, or awaits its user, only when [Server.TryAgain] says so.
func (s *Server) pause(ctx context.Context, wait time.Duration, cause error, login time.Time) bool {
	if waitsForTryAgain(cause) {
		select {
		case <-s.tryAgain:
			return true
		case <-ctx.Done():
			return false
		}
	}
	if !errors.Is(cause, oauth.ErrNeedsLogin) {
		return tasks.Sleep(ctx, wait)
	}
	for ; wait > 0 && s.opts.loginChanged().Equal(login); wait -= firstBackoff {
		if !tasks.Sleep(ctx, firstBackoff) {
			return false
		}
	}
	return ctx.Err() == nil
}

// serve keeps an offer current until its connection fails, and returns the state after that.
func (s *Server) serve(ctx context.Context, offer *Offer) *Offer {
	ticker := time.NewTicker(s.opts.Refresh)
	defer ticker.Stop()
	for {
		s.publish(offer)
		var err error
		select {
		case <-ctx.Done():
		case <-offer.link.broken.Done():
			return &Offer{Version: offer.Version, Err: context.Cause(offer.link.broken)}
		case <-ticker.C:
		case <-s.stale:
			tasks.Sleep(ctx, rereadGap)
		}
		next := *offer
		next.Catalog, err = s.refresh(ctx, offer)
		if err != nil {
			return &Offer{Version: offer.Version, Err: err}
		}
		offer = &next
	}
}

// refresh hides the catalog while it can't be read, but gives a server that is only busy or
// unlucky more tries before it loses its process and its state. An HTTP status that may
// pass never costs the session, and at first doesn't hide the catalog either.
func (s *Server) refresh(ctx context.Context, offer *Offer) (Catalog, error) {
	pauses := newBackoff()
	pauses.InitialInterval = 2 * firstBackoff
	for try := 1; ; try++ {
		s.beginReading()
		catalog, err := offer.link.readCatalog(ctx, offer.Catalog)
		if errors.Is(err, oauth.ErrCallerExpired) {
			s.unread.Store(true) // the session is kept, and the user's next request waits for a reading
			return offer.Catalog, nil
		}
		_, answered := errors.AsType[*wire.Error](err)
		retryable := answered || errors.Is(err, context.DeadlineExceeded)
		if !isTemporary(err) && (!retryable || try >= rereadTries) {
			return catalog, err
		}
		if !isOverloaded(err) || try >= rereadTries {
			s.publish(&Offer{Version: offer.Version, Err: err})
		}
		tasks.Sleep(ctx, max(pauses.NextBackOff(), retryAfter(err)))
	}
}

// open makes one attempt to bring a server up. Even a failed offer may hold a link to close.
func open(ctx context.Context, opts *Options, hooks hooks) *Offer {
	offer := new(Offer)
	offer.Err = opts.Admit("")
	if offer.Err != nil {
		return offer
	}
	offer.link, offer.Err = connect(ctx, opts, hooks)
	if offer.Err != nil {
		return offer
	}
	offer.Version = offer.link.peer.version
	offer.Err = opts.Admit(offer.Version)
	if offer.Err != nil {
		return offer
	}
	close(offer.link.admitted)
	hooks.admit(offer.link)
	offer.link.listen(ctx)
	offer.link.askForLogs(ctx)
	offer.Catalog, offer.Err = offer.link.readCatalog(ctx, Catalog{})
	if offer.Err == nil && opts.Unprompted != nil && offer.link.awaitRoots(ctx) {
		// What it offers may depend on the roots, and the first call should find it with them.
		offer.Catalog, offer.Err = offer.link.readCatalog(ctx, offer.Catalog)
	}
	return offer
}
