// Agent runs a whole agent loop on a temporary copy of a folder.
//
//	go run ./examples/agent [dir]
//
// needs no key and no network: a script stands in for the model. With
//
//	go run ./examples/agent -url http://localhost:11434/v1 -model qwen3 [-task "…"] [dir]
//
// it talks to an OpenAI-compatible server, such as Ollama, with the key in
// OPENAI_API_KEY if there is one, and asks at the terminal before each write.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"time"

	"github.com/toolreg/toolreg"
)

const maxTurns = 20

// A model answers a conversation with a Chat Completions response.
type model func(ctx context.Context, messages, tools []json.RawMessage) (json.RawMessage, error)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:], os.Stdin, os.Stdout)
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "agent:", printable(err.Error()))
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, in io.Reader, out io.Writer) error {
	flags := flag.NewFlagSet("agent", flag.ContinueOnError)
	url := flags.String("url", "", "base `URL` of an OpenAI-compatible server; without it a script stands in for the model")
	name := flags.String("model", "", "`name` of the model on that server")
	task := flags.String("task", "Look through these files, and write what is left to do into "+summaryFile+".", "what to ask that model")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if (*url == "") != (*name == "") || flags.NArg() > 1 {
		return errors.New("give -url and -model together or neither, and then at most one folder")
	}

	show := transcript{out}
	files, err := copyFolder(flags.Arg(0), show)
	if err != nil {
		return err
	}
	defer files.finish(show, *url != "")

	key := os.Getenv("OPENAI_API_KEY")
	options := []toolreg.Option{toolreg.WithTimeout(30 * time.Second)}
	if len(key) >= 16 { // a local server's stand-in for a key, such as "x", would redact honest text
		options = append(options, toolreg.WithSecrets(key))
	}
	// The script is run in Parallel mode to show the refusal of a destructive call.
	think, mode := (&script{}).reply, toolreg.Parallel
	if *url == "" {
		show.note("The model is a script, not a real one. The tools and their results are real.")
	} else {
		think, mode = server{*url, *name, key}.reply, toolreg.ParallelReads
		options = append(options, toolreg.WithMiddleware(toolreg.Approve(askAt(in, out))))
	}
	registry := toolreg.New(options...)
	if _, err := registry.Register(files); err != nil {
		return err
	}
	show.note("Tools: %v", registry)
	return converse(ctx, think, registry.For(toolreg.OpenAIChat), mode, *task, show)
}

// converse is the agent loop.
func converse(ctx context.Context, think model, tools *toolreg.Binding, mode toolreg.BatchMode, task string, show transcript) error {
	show.says("user", task)
	messages := []json.RawMessage{encode(map[string]string{"role": "user", "content": task})}
	for range maxTurns {
		reply, err := think(ctx, messages, tools.Tools())
		if err != nil {
			return err
		}
		turn, err := tools.ReadTurn(reply)
		if err != nil {
			return err
		}
		show.says("model", turn.Text)
		if len(turn.Calls) == 0 {
			return nil
		}
		results := tools.DispatchBatch(ctx, turn.Calls, mode)
		show.batch(turn.Calls, results, mode)
		messages = append(messages, tools.WriteTurn(turn)...)
		messages = append(messages, tools.Messages(results)...)
	}
	return fmt.Errorf("the model was still calling tools after %d turns", maxTurns)
}

// encode writes a value that is known to have a JSON form.
func encode(v any) json.RawMessage {
	call, err := toolreg.NewCall("", "", v)
	if err != nil {
		panic(err)
	}
	return json.RawMessage(call.Args)
}
