package test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/test/providercheck"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

func describedAs(description string) toolreg.ToolOption {
	return toolreg.Edit(func(d *toolreg.Definition) { d.Description = description })
}

// A strictShare counts, by format, the tools that go out strict when offered alone.
type strictShare struct {
	tools  int
	strict map[wireFormat]int
}

// add checks each tool of r on its own, in every format.
func (s *strictShare) add(t *testing.T, r *toolreg.Registry) {
	if s.strict == nil {
		s.strict = map[wireFormat]int{}
	}
	for name, def := range r.All() {
		alone := r.Subset(func(d toolreg.Definition) bool { return d.Name == name })
		s.tools++
		given := parseTree(t, def.InputSchema)
		for _, f := range wireFormats {
			offered := f.offered(t, alone)
			require.Len(t, offered, 1, "%s is left out of %s", name, f.name)
			keepsOrder(t, given, offered[0].Schema)
			if offered[0].Strict {
				s.strict[f]++
			} else if strings.HasSuffix(f.name, "Strict") {
				require.Contains(t, f.warned(alone), "not strict", name)
			}
		}
	}
}

func (s *strictShare) check(t *testing.T) {
	for _, f := range []wireFormat{chatStrictFormat, responsesStrictFormat, anthropicStrictFormat} {
		share := float64(s.strict[f]) / float64(s.tools)
		t.Logf("%s: %d of %d strict, %.1f%%", f.name, s.strict[f], s.tools, 100*share)
		assert.GreaterOrEqual(t, share, 0.85, f.name)
	}
}

// keepsOrder checks that each argument is still there, where it was, under its name or an alias.
func keepsOrder(t *testing.T, given *jsontree.Node, offered json.RawMessage) {
	shown := parseTree(t, offered).Get("properties").Fields()
	for i, m := range given.Get("properties").Fields() {
		require.Greater(t, len(shown), i, "%s", offered)
		if shown[i].Name != m.Name {
			require.Regexp(t, `_[0-9a-f]{8}$`, shown[i].Name)
		}
	}
}

// toolsOfSomeServers returns every tool of a share of the published MCP servers.
func toolsOfSomeServers(t *testing.T) []testkit.MCPTool {
	byServer := map[string][]testkit.MCPTool{}
	for _, tool := range testkit.MCPTools(t) {
		byServer[tool.Server] = append(byServer[tool.Server], tool)
	}
	servers := slices.Sorted(maps.Keys(byServer))
	var tools []testkit.MCPTool
	for _, server := range testkit.Share(servers) {
		tools = append(tools, byServer[server]...)
	}
	return tools
}

func TestPublishedMCPToolsPassEveryProvider(t *testing.T) {
	testkit.Sweep(t)
	servers := map[string]*toolreg.Registry{}
	var share strictShare
	for _, tool := range toolsOfSomeServers(t) {
		r := toolreg.New()
		if _, err := r.Register(testkit.Echo(tool.Name, tool.InputSchema), describedAs(tool.Description)); err != nil {
			continue // TestPublishedMCPToolsRegister accounts for these
		}
		share.add(t, r)
		if servers[tool.Server] == nil {
			servers[tool.Server] = toolreg.New()
		}
		servers[tool.Server].MustRegister(r, toolreg.Overwrite())
	}
	assert.GreaterOrEqual(t, share.tools, testkit.Count{Whole: 5725, Share: 1035}.Expected())
	share.check(t)

	var tools, strict int
	for server, r := range servers {
		offered := anthropicStrictFormat.offered(t, r)
		require.Len(t, offered, r.Len(), server)
		tools += len(offered)
		strict += len(slices.DeleteFunc(offered, func(f providercheck.Function) bool { return !f.Strict }))
	}
	t.Logf("AnthropicStrict, a whole server in each request: %d of %d strict, %.1f%%", strict, tools, 100*float64(strict)/float64(tools))
}

func TestBFCLCallsArriveThroughEveryProvider(t *testing.T) {
	testkit.Sweep(t)
	var share strictShare
	arrived, unspellable := map[wireFormat]int{}, map[wireFormat]int{}
	for _, turn := range testkit.Share(testkit.Turns(t)) {
		r := toolreg.New(toolreg.WithExactArgs()) // so that no repair stands in for the binding
		for _, tool := range turn.Tools {
			r.MustRegister(testkit.Echo(tool.Name, tool.InputSchema), describedAs(tool.Description))
		}
		share.add(t, r)

		for _, f := range wireFormats {
			offered := f.offered(t, r)
			var spelled, original []toolreg.Call
			for i, c := range turn.Calls {
				if !c.Valid {
					continue
				}
				fn, args := offered[slices.Index(testkit.Names(r), c.Name)], parseTree(t, c.Arguments)
				if !spell(args, parseTree(t, testkit.DefinitionOf(t, r, c.Name).InputSchema), parseTree(t, fn.Schema), fn.Strict && f.api != providercheck.Anthropic) {
					unspellable[f]++
					continue
				}
				spelled = append(spelled, toolreg.Call{ID: fmt.Sprint("call_", i), Name: fn.Name, Args: args.String()})
				original = append(original, toolreg.Call{Name: c.Name, Args: string(c.Arguments)})
			}
			if spelled == nil {
				continue
			}
			b := r.For(f.Format)
			calls, err := b.Calls(f.reply(spelled...))
			require.NoError(t, err)
			results := b.DispatchBatch(t.Context(), calls, toolreg.ParallelReads)
			for i, res := range results {
				require.Equal(t, original[i].Name, res.Name)
				require.Equal(t, testkit.Exact(t, original[i].Args), testkit.Exact(t, echoed(t, res)), "%s in %s", turn.ID, f.name)
				arrived[f]++
			}
			f.answers(t, b.Messages(results), spelled...)
		}
	}
	share.check(t)
	valid := testkit.Count{Whole: 2047, Share: 413}.Expected()
	for _, f := range wireFormats {
		without := 0
		if strings.HasSuffix(f.name, "Strict") {
			without = testkit.Count{Whole: 2, Share: 0}.Expected()
		}
		assert.Equal(t, [2]int{valid - without, without}, [2]int{arrived[f], unspellable[f]}, f.name)
	}
}
