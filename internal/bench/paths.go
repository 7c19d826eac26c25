package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/toolreg/toolreg"
)

// A path is a way that programs take through toolreg, beside the same work done by hand.
type path struct {
	name          string
	byHand, timed call
}

type weatherArgs struct {
	_    struct{} `tool:"tool,readonly" description:"Forecast for a city."`
	City string   `json:"city" description:"City name, such as Paris"`
	Days int      `json:"days" jsonschema:"minimum=1,maximum=14,default=3"`
}

type meetingArgs struct {
	Room string    `json:"room"`
	At   time.Time `json:"at"`
}

func byHand[In any](args string, count func(In) int) call {
	text := []byte(args)
	return func(context.Context) (string, error) {
		out, err := unchecked(text, count)
		return string(out), err
	}
}

func unchecked[In any](args []byte, count func(In) int) ([]byte, error) {
	var in In
	if err := json.Unmarshal(args, &in); err != nil {
		return nil, err
	}
	return json.Marshal(summary{"ok", count(in)})
}

func holding[In any](count func(In) int, opts ...toolreg.Option) *toolreg.Registry {
	return toolreg.New(opts...).MustRegister(toolreg.Func("tool", "", func(_ context.Context, in In) (summary, error) {
		return summary{"ok", count(in)}, nil
	}))
}

func dispatching(r *toolreg.Registry, args string) call {
	return func(ctx context.Context) (string, error) {
		res := r.Dispatch(ctx, toolreg.Call{ID: "call_1", Name: "tool", Args: args})
		return res.Text(), res.Err
	}
}

func typed[In any](name, args string, count func(In) int) path {
	return path{name: name, byHand: byHand(args, count), timed: dispatching(holding(count), args)}
}

func days(a forecastArgs) int { return a.Days }

func paths(small, nested, large workload, corpus string) ([]path, error) {
	const lacksDefault = `{"city":"San Francisco, California, United States"}`
	weather := func(a weatherArgs) int { return len(a.City) }
	raw := toolreg.Raw(toolreg.Definition{Name: "tool", InputSchema: small.Schema}, func(_ context.Context, args json.RawMessage) (toolreg.Output, error) {
		out, err := unchecked(args, days)
		return toolreg.Output{Structured: out}, err
	})
	all := []path{
		besideGoroutine(small.Args),
		typed("plain struct", small.Args, days),
		typed("nested, 1 KB", nested.Args, func(a orderArgs) int { return len(a.Items) }),
		typed("large, 64 KB", large.Args, func(a writeArgs) int { return len(a.Content) }),
		typed("a default filled in", lacksDefault, weather),
		{name: "a default, in a tagged function", byHand: byHand(lacksDefault, weather), timed: dispatching(
			toolreg.New().MustRegister(func(_ context.Context, a weatherArgs) summary { return summary{"ok", weather(a)} }), lacksDefault)},
		typed("a `time.Time` field", `{"room":"Harbour view","at":"2026-03-14T09:30:00Z"}`, func(a meetingArgs) int { return a.At.Hour() }),
		{name: "one quoted number repaired", byHand: byHand(small.Args, days), timed: dispatching(holding(days), strings.Replace(small.Args, `:3,`, `:"3",`, 1))},
		{name: "`Raw`", byHand: byHand(small.Args, days), timed: dispatching(toolreg.New().MustRegister(raw), small.Args)},
		production(small.Args), chatTurn(small.Args), keyed(small.Args),
	}
	if corpus == "" {
		return all, nil
	}
	last, err := perRequest(corpus)
	return append(all, last), err
}

// besideGoroutine has no toolreg in it. It shows what the machine charges for the
// goroutine that each handler runs on.
func besideGoroutine(args string) path {
	work := byHand(args, days)
	return path{name: "by hand, plus a bare goroutine", byHand: work, timed: func(ctx context.Context) (string, error) {
		done := make(chan struct{})
		go close(done)
		select {
		case <-done:
		case <-ctx.Done():
		}
		return work(ctx)
	}}
}

// production is the registry at the top of docs/production.md.
func production(args string) path {
	logger, work := slog.New(slog.NewJSONHandler(io.Discard, nil)), byHand(args, days)
	return path{name: "the production registry", byHand: func(ctx context.Context) (string, error) {
		began := time.Now()
		ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
		defer cancel()
		text, err := work(ctx)
		logger.LogAttrs(ctx, slog.LevelInfo, "tool call", slog.String("tool", "tool"), slog.String("call_id", "call_1"),
			slog.Duration("duration", time.Since(began)), slog.Bool("ran", true), slog.Int("args_bytes", len(args)), slog.Int("output_bytes", len(text)))
		return text, err
	}, timed: dispatching(holding(days,
		toolreg.WithTimeout(30*time.Second), toolreg.WithSecrets("sk-live-0123456789abcdef"), toolreg.WithObserver(toolreg.Log(logger)),
		toolreg.WithMiddleware(toolreg.Approve(func(context.Context, toolreg.Invocation) error { return nil }), toolreg.Retry(3, 200*time.Millisecond)),
	), args)}
}

func chatTurn(args string) path {
	one := `{"id":"call_1","type":"function","function":{"name":"tool","arguments":` + strconv.Quote(args) + `}}`
	reply := []byte(`{"id":"chatcmpl-1","object":"chat.completion","choices":[{"index":0,"finish_reason":"tool_calls",` +
		`"message":{"role":"assistant","content":null,"tool_calls":[` + strings.Repeat(one+",", 3) + one + `]}}]}`)
	binding := holding(days).For(toolreg.OpenAIChat)
	return path{name: "`Binding.Run`, four calls", byHand: func(context.Context) (last string, err error) {
		var read struct {
			Choices []struct {
				Message struct {
					Calls []struct {
						ID       string
						Function struct{ Name, Arguments string }
					} `json:"tool_calls"`
				}
			}
		}
		if err := json.Unmarshal(reply, &read); err != nil {
			return "", err
		}
		var message []byte
		for _, c := range read.Choices[0].Message.Calls {
			out, failed := unchecked([]byte(c.Function.Arguments), days)
			message, err = json.Marshal(struct {
				Role    string `json:"role"`
				ID      string `json:"tool_call_id"`
				Content string `json:"content"`
			}{"tool", c.ID, string(out)})
			if err = errors.Join(failed, err); err != nil {
				return "", err
			}
		}
		return string(message), nil
	}, timed: func(ctx context.Context) (string, error) {
		messages, err := binding.Run(ctx, reply, toolreg.ParallelReads)
		if err != nil {
			return "", err
		}
		return string(messages[3]), nil
	}}
}

// keyed is timed against the same call without a key, and not against work by hand.
func keyed(args string) path {
	var run call
	turn := 0
	return path{name: "a keyed call, over an unkeyed one", byHand: dispatching(holding(days), args), timed: func(ctx context.Context) (string, error) {
		if turn%1000 == 0 { // or the collector's work would grow with the journal
			run = dispatching(holding(days, toolreg.WithJournal(toolreg.NewMemoryJournal(), nil)), args)
		}
		turn++
		return run(toolreg.InTurn(ctx, strconv.Itoa(turn)))
	}}
}

func perRequest(corpus string) (path, error) {
	f, err := os.Open(corpus + "/mcp-tools.jsonl")
	if err != nil {
		return path{}, err
	}
	defer func() { _ = f.Close() }()
	type tool struct {
		Name        string          `json:"name"`
		Description string          `json:"description"`
		InputSchema json.RawMessage `json:"inputSchema"`
	}
	var tools []tool
	r := toolreg.New()
	for lines := json.NewDecoder(f); r.Len() < 100; {
		var t tool
		if err := lines.Decode(&t); err != nil {
			return path{}, err
		}
		def := toolreg.Definition{Name: t.Name, Description: t.Description, InputSchema: t.InputSchema}
		if _, err := r.Register(toolreg.Raw(def, func(context.Context, json.RawMessage) (toolreg.Output, error) { return toolreg.Output{}, nil })); err == nil {
			tools = append(tools, t)
		}
	}
	return path{name: "`Subset` and `Tools` of 100", byHand: func(context.Context) (string, error) {
		_, err := json.Marshal(tools)
		return "", err
	}, timed: func(context.Context) (string, error) {
		if n := len(r.Subset(func(toolreg.Definition) bool { return true }).For(toolreg.OpenAIChat).Tools()); n != len(tools) {
			return "", fmt.Errorf("%d tools are offered", n)
		}
		return "", nil
	}}, nil
}

// reportPaths times the paths whose names hold only.
func (p plan) reportPaths(ctx context.Context, all []path, only string) (string, error) {
	if all = slices.DeleteFunc(all, func(path path) bool { return !strings.Contains(path.name, only) }); len(all) == 0 {
		return "", fmt.Errorf("no path has %q in its name; the one of Subset needs TOOLREG_CORPUS", only)
	}
	table := "| Path | By hand (µs) | toolreg ÷ that | Bytes | Allocations |\n|---|--:|--:|--:|--:|\n"
	for _, path := range all {
		want, _ := path.byHand(ctx)
		if got, err := path.timed(ctx); err != nil || got != want {
			return "", errors.Join(fmt.Errorf("%s gives %s, and should give %s", path.name, got, want), err)
		}
		costs, err := p.measure(ctx, []call{path.byHand, path.timed})
		if err != nil {
			return "", err
		}
		table += fmt.Sprintf("| %s | %.1f | %.2f | %.0f | %.0f |\n", path.name, costs[0].nanos/1000, costs[1].ratio, costs[1].bytes, costs[1].allocs)
	}
	return table, nil
}
