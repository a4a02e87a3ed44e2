package upstream

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// A server may answer a call first, and add its tools a moment later.
const announcementWait = 2 * time.Second

// Inspect connects as [Start] does, reads the catalog, and stops the server again. In between it makes
// the given tool calls in order, and adds what the server offers after each. The first definition of a name stays.
func Inspect(ctx context.Context, opts Options, calls ...Params) *Offer {
	announced := make(chan struct{}, 1)
	announce := func() {
		select {
		case announced <- struct{}{}:
		default:
		}
	}
	offer := open(ctx, &opts, hooks{invalidateCatalog: announce, reread: announce, admit: func(*link) {}, unprompted: newRequestLimiter()})
	defer offer.link.close(ctx)
	offer.Err = cmp.Or(offer.Err, offer.Incomplete)
	for i := 0; i < len(calls) && offer.Err == nil; i++ {
		if err := offer.extendAfter(ctx, calls[i], announced); err != nil {
			offer.Err = fmt.Errorf("the call of %s: %w", calls[i].Name, err)
		}
	}
	return offer
}

func (o *Offer) extendAfter(ctx context.Context, call Params, announced <-chan struct{}) error {
	select {
	case <-announced: // of an earlier change
	default:
	}
	calling, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	result, err := o.Call(calling, &Call{Method: wire.CallTool, Params: call, Limit: MaxCatalogBytes})
	if err != nil {
		return err
	}
	if members := wire.AsObject(result); members["isError"].Kind() == 't' || members.String("resultType") == "input_required" {
		return fmt.Errorf("it did not succeed: %s", o.link.quote(string(result)))
	}
	select {
	case <-announced:
	case <-time.After(announcementWait):
	case <-ctx.Done():
	}
	after, err := o.link.readCatalog(ctx, o.Catalog)
	o.Tools = union(o.Tools, after.Tools)
	o.Prompts = union(o.Prompts, after.Prompts)
	o.Resources = union(o.Resources, after.Resources)
	o.Templates = union(o.Templates, after.Templates)
	return cmp.Or(err, after.Incomplete)
}

func union(first, later map[string]Definition) map[string]Definition {
	all := maps.Collect(maps.All(later))
	maps.Copy(all, first)
	return all
}
