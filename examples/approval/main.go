// Approval pauses a refund, writes the turn to a file and exits. Run again, it
// shows what waits, takes the decision and finishes the turn.
package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"strings"

	"github.com/toolreg/toolreg"
)

type OrderArgs struct {
	_     struct{} `tool:"get_order,readonly" description:"Look an order up."`
	Order string   `json:"order"`
}

type RefundArgs struct {
	_     struct{} `tool:"refund,destructive" description:"Pay an order back."`
	Order string   `json:"order"`
	Cents int      `json:"cents" jsonschema:"minimum=1"`
}

type Shop struct{}

func (*Shop) Order(_ context.Context, a OrderArgs) string {
	return fmt.Sprintf("%s: a teapot for 2500 cents, reported broken", a.Order)
}

func (*Shop) Refund(_ context.Context, a RefundArgs) string {
	return fmt.Sprintf("%s: refunded %d cents", a.Order, a.Cents)
}

// A model would send these.
var calls = []toolreg.Call{
	{ID: "1", Name: "get_order", Args: `{"order":"A-17"}`},
	{ID: "2", Name: "refund", Args: `{"order":"A-17","cents":2500}`},
}

func main() {
	file := flag.String("file", "paused-turn.json", "where the paused turn is kept")
	flag.Parse()
	if err := run(context.Background(), *file, os.Stdin, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

// run keeps no journal, so two copies that resume the same file at once would both
// refund. A service gives its registry one, with toolreg.WithJournal.
func run(ctx context.Context, file string, in io.Reader, out io.Writer) error {
	registry := toolreg.New(toolreg.WithPermissions(toolreg.Permissions{Ask: []string{"refund"}})).MustRegister(&Shop{})

	stored, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return settle(registry.DispatchBatch(ctx, calls, toolreg.ParallelReads), file, out)
	} else if err != nil {
		return err
	}
	var results []toolreg.Result
	if err := json.Unmarshal(stored, &results); err != nil {
		return fmt.Errorf("%s holds no turn; delete it to start again: %w", file, err)
	}
	answers := bufio.NewScanner(in)
	for _, res := range results {
		if p := res.Pending; p != nil && !p.Held {
			fmt.Fprintf(out, "Waiting: %s %s\nType yes to approve, a reason to deny, or nothing to decide later.\n", p.Call.Name, p.Call.Args)
			answers.Scan()
			switch answer := strings.TrimSpace(answers.Text()); strings.ToLower(answer) {
			case "":
			case "yes", "y":
				p.Approve()
			default:
				p.Deny(answer)
			}
		}
	}
	return settle(registry.Resume(ctx, results), file, out)
}

// settle stores a turn that is paused, and prints one that is finished.
func settle(results []toolreg.Result, file string, out io.Writer) error {
	for _, res := range results {
		if res.Pending != nil {
			stored, err := json.Marshal(results)
			if err != nil {
				return err
			}
			fmt.Fprintln(out, "The turn is paused. Run this again to decide.")
			return os.WriteFile(file, stored, 0o600) // whoever can edit it can run any tool
		}
	}
	for _, res := range results {
		fmt.Fprintln(out, res.CallID, res.Text()) // for the model
	}
	if err := os.Remove(file); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
