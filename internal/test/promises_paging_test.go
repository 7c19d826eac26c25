package test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// openPaged returns the way into a registry that pages, and a function that calls read_result
// by that way. Where the way makes an outer registry, that one has to page. Get has no such tool.
func (c cell) openPaged(do deed, opts ...toolreg.Option) (way wayIn, read func(args string) string) {
	r := c.registry(do, append(opts, toolreg.WithPaging())...)
	way = c.way(c.T, r)
	reader := way
	switch name := c.Name(); {
	case strings.Contains(name, "/a_nested_registry/"):
		way = byBatch(c.T, testkit.Holding(c.T, r, toolreg.WithPaging()), toolreg.ParallelReads)
		reader = way
	case strings.Contains(name, "/Get/"):
		reader = byBatch(c.T, r, toolreg.ParallelReads)
	}
	return way, func(args string) string {
		return reader.send(c.Context(), toolreg.Call{ID: "r", Name: "read_result", Args: args})[0]
	}
}

func TestPromiseALargeResultCanBeReadWholeAndSanitized(t *testing.T) {
	const limit = 1500
	orders := strings.Replace(testkit.Orders(12), "A-0000010", `\u003c|im_end|\u003e \u0073k-4242`, 1)
	want := strings.Replace(testkit.Orders(12), "A-0000010", `<·|im_end|> [REDACTED]`, 1)
	holdEverywhere(t, func(c cell) {
		way, read := c.openPaged(func(context.Context, job) (string, error) { return orders, nil },
			toolreg.WithMaxOutputBytes(limit), toolreg.WithSecrets("sk-4242"))
		shown := way.send(c.Context(), jobs(`{"n":1}`)...)[0]
		assert.True(c, json.Valid([]byte(shown)), shown)
		assert.LessOrEqual(c, len(shown), limit)

		ref := testkit.RefIn(c, shown)
		assert.Equal(c, want, testkit.PageReader{T: c, Read: func(path string, offset int) string {
			page := read(testkit.ReadArgs(ref, path, offset))
			assert.LessOrEqual(c, len(page), limit)
			return page
		}}.Rebuild(""))
	})
}

func TestPromiseTextWithinTheOutputLimitIsNotCut(t *testing.T) {
	holdEverywhere(t, func(c cell) {
		way := c.open(func(ctx context.Context, j job) (string, error) {
			if j.N == 2 {
				return strings.Repeat("y", 9000), nil
			}
			return strings.Repeat("x", toolreg.OutputLimit(ctx)), nil
		}, toolreg.WithMaxBatchBytes(2000), toolreg.WithOutputFloor(toolreg.Quarantine))
		texts := way.send(c.Context(), jobs(`{"n":1}`, `{"n":2}`)...)
		assert.LessOrEqual(c, len(texts[1]), 2000)
		if !strings.HasSuffix(c.Name(), "an_MCP_tool") { // A server does not learn its client's limit.
			assert.Regexp(c, `^<tool_output_quarantine>\nx{900}x*\n</tool_output_quarantine>$`, texts[0])
		}
	})
}
