// Guide is the agent that docs/guide.md builds: a shop's assistant that looks up orders
// and refunds them. It needs an OpenAI-compatible server, and takes any key from OPENAI_API_KEY.
//
//	go run ./examples/guide -model qwen3 [-url http://localhost:11434/v1] [-handbook dir] "Refund order A-1."
package main

import (
	"context"
	"crypto/rand"
	_ "embed"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/toolreg/toolreg"
)

//go:embed policy.json
var policyFile []byte

func main() {
	model := Model{Key: os.Getenv("OPENAI_API_KEY")}
	flag.StringVar(&model.URL, "url", "http://localhost:11434/v1", "base `URL` of the server")
	flag.StringVar(&model.Name, "model", "", "`name` of the model")
	handbook := flag.String("handbook", "", "`folder` that the model may read through an MCP server; needs npx")
	flag.Parse()
	answer, err := run(context.Background(), model, *handbook, flag.Arg(0), confirmAtTerminal)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(answer)
}

func run(ctx context.Context, model Model, handbook, question string, confirm func(toolreg.Call, string) bool) (string, error) {
	var policy toolreg.Permissions
	if err := policy.UnmarshalJSON(policyFile); err != nil {
		return "", err
	}
	journal := toolreg.NewMemoryJournal()
	registry := toolreg.New(
		toolreg.WithPermissions(policy),
		toolreg.WithJournal(journal, nil),
		toolreg.WithTimeout(30*time.Second),
	)
	shop := &Shop{orders: map[string]Order{"A-1": {Item: "kettle", Cents: 7900}}}
	registry.MustRegister(shop)
	refund := toolreg.Func("refund", "Refund an order.", shop.refund)
	registry.MustRegister(refund, toolreg.Once("order_id"))

	if handbook != "" {
		conn, err := registry.ConnectMCP(ctx, toolreg.MCPConfig{
			Name:    "handbook", // Its tools are handbook_read_text_file and so on.
			Command: "npx",
			Args:    []string{"-y", "@modelcontextprotocol/server-filesystem", handbook},
		}, toolreg.TrustHints(), toolreg.Quarantine)
		if err != nil {
			return "", err
		}
		defer func() { _ = conn.Close() }()
	}

	first, err := json.Marshal(map[string]string{"role": "user", "content": question})
	if err != nil {
		return "", err
	}
	return Agent{model, registry, confirm}.converse(ctx, rand.Text(), []json.RawMessage{first})
}

func confirmAtTerminal(call toolreg.Call, reason string) bool {
	fmt.Printf("%s %s: %s. Allow it? [y/N] ", call.Name, call.Args, reason)
	var answer string
	_, _ = fmt.Scanln(&answer) // No answer is a no.
	return answer == "y"
}
