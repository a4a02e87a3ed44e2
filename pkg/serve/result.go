package serve

import (
	"maps"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpgate/mcpgate/pkg/gate"
	"github.com/mcpgate/mcpgate/pkg/wire"
)

// A rawResult goes out as the gate wrote it. The SDK's types would drop unknown
// fields and round large numbers.
type rawResult struct {
	mcp.ResultBase // where the SDK adds its own _meta
	body           jsontext.Value
	meta           wire.Object
	modern         bool
	cacheable      bool
}

func answer(reply gate.Reply, modern bool) (mcp.Result, error) {
	if reply.Err != nil {
		return nil, &jsonrpc.Error{Code: reply.Err.Code, Message: reply.Err.Message, Data: []byte(reply.Err.Data)}
	}
	return &rawResult{body: reply.Result, meta: reply.Meta, modern: modern}, nil
}

func (r *rawResult) MarshalJSON() ([]byte, error) {
	added, meta := wire.Object{}, wire.Object{}
	maps.Copy(meta, r.meta)
	for name, value := range r.Meta {
		meta[name] = wire.JSON(value)
	}
	if len(meta) > 0 {
		added["_meta"] = wire.JSON(meta)
	}
	if r.modern {
		added["resultType"] = wire.JSON("complete")
	}
	if r.modern && r.cacheable {
		// It depends on who asks and on the policy, so no cache may keep it.
		added["ttlMs"], added["cacheScope"] = wire.JSON(0), wire.JSON("private")
	}
	return wire.Extend(r.body, added), nil
}
