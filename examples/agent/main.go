// Agent is a coding agent for a local model. It works on a temporary copy of a folder.
//
//	go run ./examples/agent [dir]
//
// needs no key and no network: a script stands in for the model and for you. With
//
//	go run ./examples/agent -url http://localhost:8080/v1 -model qwen3 [-task "…"] [dir]
//
// it talks to an OpenAI-compatible server, such as llama.cpp's, with the key in
// OPENAI_API_KEY if there is one. It says where the copy is if it has changed it.
//
// The rules in policy.json make each write wait for your answer at the terminal, and
// -policy names a file to use instead.
//
// -mcp names an editor's file of MCP servers. They start in the background, and the
// model gets each one's tools in the first turn after it is ready. Give -mcp-wait if
// the task needs them from the start. The servers are not confined to the copy, so the
// built-in rules ask about every call to them.
//
// Results are cut to suit a window of 32,000 tokens, and the model can page through the
// rest. Old turns are never dropped, so a long task can still fill the window.
package main

import (
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/toolreg/toolreg"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdin, os.Stdout)
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "agent:", printable(err.Error()))
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, in io.Reader, out io.Writer) error {
	opts, err := parseFlags(args)
	if err != nil {
		return err
	}
	policy, err := readPolicy(opts.policyFile)
	if err != nil {
		return err
	}
	key := os.Getenv("OPENAI_API_KEY")
	registry := newRegistry(policy, key)

	show := &transcript{out: out}
	files, err := copyFolder(opts.dir, show)
	if err != nil {
		return err
	}
	hasRealModel := opts.url != ""
	defer files.finish(show, hasRealModel)
	if _, err := registry.Register(files); err != nil {
		return err
	}

	servers, err := startMCP(registry, opts.mcpFile, show)
	if err != nil {
		return err
	}
	defer servers.close()
	servers.await(ctx, opts.mcpWait)

	a := agent{registry: registry, servers: servers, show: show, maxTurns: opts.maxTurns}
	if opts.textCalls {
		a.bindingOptions = append(a.bindingOptions, toolreg.TextCalls())
	}
	if hasRealModel {
		a.model = server{url: opts.url, model: opts.model, key: key}.reply
		a.user = userAt(in, out)
	} else {
		show.note("The model is a script, not a real one, and so is the user. The tools and their results are real.")
		script := newScript()
		defer script.stop()
		a.model = script.reply
		a.user = scriptedUser(out)
	}
	return a.converse(ctx, opts.task)
}

func newRegistry(policy toolreg.Permissions, key string) *toolreg.Registry {
	// A local server's stand-in for a key, such as "x", is no secret, and would redact honest text.
	if len(key) < 16 {
		key = ""
	}
	return toolreg.New(
		toolreg.WithPermissions(policy),
		toolreg.WithSecrets(key),
		toolreg.WithTimeout(30*time.Second),
		toolreg.WithMaxRepeats(3),
		// With these limits a turn adds at most about 10,000 tokens.
		toolreg.WithMaxOutputBytes(8<<10),
		toolreg.WithMaxBatchBytes(16<<10),
		toolreg.WithPaging(),
	)
}

//go:embed policy.json
var defaultPolicy []byte

// readPolicy returns the rules in a file, or the built-in ones if file is empty.
func readPolicy(file string) (policy toolreg.Permissions, err error) {
	text := defaultPolicy
	if file != "" {
		text, err = os.ReadFile(file)
		if err != nil {
			return policy, err
		}
	}
	if err := policy.UnmarshalJSON(text); err != nil {
		return policy, fmt.Errorf("reading the policy %s: %w", file, err)
	}
	return policy, nil
}

// options holds what the command line says.
type options struct {
	url, model, task, dir string
	policyFile, mcpFile   string
	mcpWait               time.Duration
	maxTurns              int
	textCalls             bool
}

func parseFlags(args []string) (opts options, err error) {
	flags := flag.NewFlagSet("agent", flag.ContinueOnError)
	flags.StringVar(&opts.url, "url", "", "base `URL` of an OpenAI-compatible server; without it a script stands in for the model")
	flags.StringVar(&opts.model, "model", "", "`name` of the model on that server")
	flags.StringVar(&opts.task, "task", "Look through these files, and write what is left to do into "+summaryFile+".", "what to ask that model")
	flags.IntVar(&opts.maxTurns, "turns", 20, "how many replies the model may give")
	flags.StringVar(&opts.policyFile, "policy", "", "JSON `file` of rules, in place of the built-in ones")
	flags.StringVar(&opts.mcpFile, "mcp", "", "`file` of MCP servers to start, such as .mcp.json")
	flags.DurationVar(&opts.mcpWait, "mcp-wait", 0, "how long the first turn may wait for those servers")
	flags.BoolVar(&opts.textCalls, "text-calls", false, "turn on TextCalls, for a server that leaves calls in the text; a call that the model only quotes may then run")
	if err := flags.Parse(args); err != nil {
		return opts, err
	}
	opts.dir = flags.Arg(0)

	switch {
	case (opts.url == "") != (opts.model == ""):
		return opts, errors.New("give -url and -model together, or neither")
	case flags.NArg() > 1:
		return opts, errors.New("give at most one folder, after the flags")
	case opts.maxTurns < 1:
		return opts, errors.New("-turns must be at least 1")
	}
	return opts, nil
}
