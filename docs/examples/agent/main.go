// Agent is an agent loop with the gate in its own process. Run it in a project's folder.
// Its model is a script that asks for one thing that the support bot may do, and one that it may not.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/mcpgate/mcpgate/pkg/host"
)

type toolCall struct{ name, arguments string }

// A model gives its next call, or nil when it is done. Put a real one behind this.
type model func(tools []host.Tool, results []host.Result) *toolCall

func scripted(_ []host.Tool, results []host.Result) *toolCall {
	return []*toolCall{
		{"github__get_issue", `{"repo": "acme/web", "number": 7}`},
		{"github__delete_repo", `{"repo": "acme/web"}`},
		nil,
	}[len(results)]
}

func loop(ctx context.Context, next model) error {
	gate, err := host.OpenFile(ctx, "mcpgate.yaml")
	if err != nil {
		return err
	}
	defer gate.Close()

	var results []host.Result
	for {
		tools, err := gate.Tools(ctx)
		if err != nil {
			return err
		}
		call := next(tools, results)
		if call == nil {
			return nil
		}
		// A name needs no check here: the gate refuses whatever it did not offer.
		result := gate.Call(ctx, call.name, []byte(call.arguments))
		fmt.Printf("%d tools on offer; %s gives:\n%s\n", len(tools), call.name, result.Text)
		results = append(results, result)
	}
}

func main() {
	if err := loop(context.Background(), scripted); err != nil {
		log.Fatal(err)
	}
}
