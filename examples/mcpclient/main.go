// Mcpclient lists the tools of MCP servers, or calls one.
//
//	go run ./examples/mcpclient                        # a tour of examples/mcpserver
//	go run ./examples/mcpclient -config .mcp.json
//	go run ./examples/mcpclient -url http://127.0.0.1:8080 -call count -args '{"to": 5}'
//	go run ./examples/mcpclient -call read_graph npx -y @modelcontextprotocol/server-memory
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/toolreg/toolreg"
)

func main() {
	ctx, cancel := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	cancel()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "mcpclient:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out, log io.Writer) error {
	var call toolreg.Call
	flags := flag.NewFlagSet("mcpclient", flag.ContinueOnError)
	flags.SetOutput(log)
	config := flags.String("config", "", "connect to the servers in this `file` of Claude Desktop, Claude Code, Cursor or VS Code")
	url := flags.String("url", "", "connect to this streamable HTTP `address`")
	flags.StringVar(&call.Name, "call", "", "call this `tool` in place of listing them all")
	flags.StringVar(&call.Args, "args", "", "the call's arguments, as a JSON `object`")
	flags.Usage = func() {
		fmt.Fprintln(log, "usage: mcpclient [-call tool [-args json]] [-config file | -url address | command [argument...]]")
		flags.PrintDefaults()
	}
	if err := flags.Parse(args); err != nil {
		return err
	}
	if call.Name == "" && call.Args != "" {
		return errors.New("-args needs -call to name the tool")
	}

	// The servers start side by side, and one that is slow or out of order holds up no other.
	servers, faults := choose(*config, *url, flags.Args())
	registry := toolreg.New()
	arrivals, closeAll := connectAll(ctx, registry, servers)
	defer closeAll()
	for range servers {
		server := <-arrivals
		faults = errors.Join(faults, server.err)
		if call.Name == "" {
			list(out, registry, server.tools)
		} else if slices.Contains(server.tools, call.Name) {
			break
		}
	}
	if registry.IsEmpty() && faults != nil {
		return faults
	}

	if call.Name == "" {
		if len(args) > 0 {
			return faults
		}
		call = toolreg.Call{Name: "read_note", Args: `{"title": "welcome"}`}
		fmt.Fprintf(out, "\n%s %s\n", call.Name, call.Args)
	}
	if faults != nil {
		fmt.Fprintln(log, "mcpclient:", faults)
	}

	ctx = toolreg.OnProgress(ctx, func(_ toolreg.Call, p toolreg.Progress) {
		fmt.Fprintf(log, "%v/%v %s\n", p.Done, p.Total, p.Message)
	})
	res := registry.Dispatch(ctx, call)
	fmt.Fprintln(out, res.Text())
	if failure, ok := errors.AsType[*toolreg.Error](res.Err); ok {
		return fmt.Errorf("the call failed: %w", failure.Kind)
	}
	return nil
}

// An arrival is the result of connecting to one server.
type arrival struct {
	tools []string
	err   error
}

// connectAll connects to all the servers at once, and sends an arrival for each.
// closeAll ends them all, whether or not they have arrived.
func connectAll(ctx context.Context, registry *toolreg.Registry, servers []toolreg.MCPConfig) (_ <-chan arrival, closeAll func()) {
	ctx, cancel := context.WithCancel(ctx)
	arrivals := make(chan arrival, len(servers))
	var running sync.WaitGroup
	for _, server := range servers {
		running.Go(func() {
			connecting, stop := context.WithTimeout(ctx, 5*time.Minute) // "go run" and npx may have to build or fetch it.
			defer stop()
			conn, err := registry.ConnectMCP(connecting, server, toolreg.TrustHints())
			if err != nil {
				arrivals <- arrival{err: err}
				return
			}
			arrivals <- arrival{tools: conn.Status().Tools}
			<-ctx.Done()
			_ = conn.Close()
		})
	}
	return arrivals, func() {
		cancel()
		running.Wait()
	}
}

func list(out io.Writer, registry *toolreg.Registry, names []string) {
	for _, name := range names {
		if def, ok := registry.Definition(name); ok {
			summary, _, _ := strings.Cut(def.Description, "\n")
			fmt.Fprintf(out, "%s (%v): %s\n", name, def.Effect, summary)
		}
	}
}

// choose returns the servers that the command line names.
func choose(config, url string, command []string) ([]toolreg.MCPConfig, error) {
	switch {
	case config != "" && url != "", config+url != "" && len(command) > 0:
		return nil, errors.New("give only one of -config, -url and a command")
	case config != "":
		return toolreg.LoadMCPConfig(config)
	case url != "":
		return []toolreg.MCPConfig{{URL: url}}, nil
	case len(command) > 0 && strings.HasSuffix(command[0], ".json"):
		if len(command) > 1 {
			return nil, fmt.Errorf("put the flags before %s, or write -config before it", command[0])
		}
		return toolreg.LoadMCPConfig(command[0])
	case len(command) > 0:
		return []toolreg.MCPConfig{{Command: command[0], Args: command[1:]}}, nil
	}

	// A child inherits next to nothing, and the go command needs its settings.
	env := map[string]string{}
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		if strings.HasPrefix(name, "GO") && !strings.Contains(name, "_") || strings.HasPrefix(name, "CGO_") || strings.HasPrefix(name, "XDG_") {
			env[name] = value
		}
	}
	return []toolreg.MCPConfig{{Command: "go", Args: []string{"run", "github.com/toolreg/toolreg/examples/mcpserver"}, Env: env}}, nil
}
