package providerllama

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// compiles says why the server has no grammar for the tools, or returns nil. It asks for
// two tokens. The model opens a call and would then stop, which only a grammar prevents.
func (s server) compiles(t *testing.T, b *toolreg.Binding) error {
	_, body := s.post(t, chat.path, chat.request(b, 2))
	if !strings.Contains(string(body), `"finish_reason":"length"`) {
		return fmt.Errorf("the tools were refused or have no grammar: %.300s", body)
	}
	return nil
}

func taking(t *testing.T, schema string) *toolreg.Registry {
	return testkit.Holding(t, testkit.Echo("t", `{"type":"object","properties":{"v":`+schema+`},"required":["v"]}`))
}

func matching(pattern string) string {
	return `{"type":"string","pattern":` + string(testkit.Must(json.Marshal(pattern))) + `}`
}

func TestTheProbeSeesARefusalAndADroppedGrammar(t *testing.T) {
	s := start(t)
	for _, pattern := range []string{`a`, `^\d$`} {
		assert.Error(t, s.compiles(t, taking(t, matching(pattern)).For(toolreg.OpenAIChatStrict)), pattern)
	}
}

func TestOddSchemasCompile(t *testing.T) {
	s := start(t)
	for _, schema := range []string{
		matching(`a`), matching(``), matching(`^$`), matching(`^\s\b$`), matching(`^(a*)*$`), matching(`^(a|)$`), matching(`^a]}$`),
		matching(`^([a-z]{1,63}\.){1,127}$`), matching(`^(a{1,999}b{1,999}c{1,999})?$`), matching(`^([a-z]{1,1000})+$`),
		`{"type":"string","minLength":2001}`, `{"type":"array","items":{"type":"string","maxLength":1000},"maxItems":1000}`,
		`{"type":"array","maxItems":2000}`, `{"type":"integer","minimum":-1e30,"maximum":18446744073709551615}`,
		`{"type":"integer","minimum":-9223372036854775808,"maximum":9223372036854775807}`,
		`{"type":"integer","exclusiveMinimum":0.5,"maximum":1e3}`, `{"type":"string","maxLength":0}`,
		`{"type":"string","minLength":5,"maxLength":2}`, `{"type":"array","minItems":5,"maxItems":2}`,
		`{"type":"integer","minimum":5,"maximum":2}`, `{"type":"integer","exclusiveMinimum":0,"exclusiveMaximum":1}`,
		`{"type":"array","maxItems":0}`, `{"type":["array","null"],"minItems":1000}`, `{"minimum":1}`, `{"not":{}}`, `{"enum":[]}`,
		`{"type":"object","properties":{"b":{"type":"string"}},"anyOf":[{"required":["b"]},{"required":["c"]}]}`,
		`{"type":"object","properties":{"where[shelf]":{},"a\\b":{},"é":{},"a-b":{},"^":{}},"additionalProperties":true}`,
		`{"type":"object","properties":{"where[shelf]":{},"a\"b":{}},"required":["other"]}`,
	} {
		assert.NoError(t, s.compiles(t, taking(t, schema).For(toolreg.OpenAIChat)), schema)
	}
	for _, c := range testkit.SchemaCases(t) {
		r := toolreg.New()
		if _, err := r.Register(testkit.Echo("t", c.Schema)); err == nil {
			assert.NoError(t, s.compiles(t, r.For(toolreg.OpenAIChat)), c.ID)
		}
	}
}

// draw returns the arguments that the model writes under several seeds, and how many of them run.
func (s server) draw(t *testing.T, b *toolreg.Binding, seeds int) (written string, ran int) {
	for seed := range seeds {
		request := chat.request(b, enoughTokens)
		request["seed"] = seed + 1
		_, body := s.post(t, chat.path, request)
		calls, _ := b.Calls(body) // A reply that cannot be read counts as one that did not run.
		if len(calls) > 0 && b.DispatchBatch(t.Context(), calls, toolreg.ParallelReads)[0].Ran {
			written += strings.Join(strings.Fields(calls[0].Args), "")
			ran++
		}
	}
	return written, ran
}

func TestARewrittenPatternHoldsTheModelToTheOriginal(t *testing.T) {
	s := start(t)
	const seeds = 4
	for _, pattern := range []string{`^a$|^b$`, `^\d{4}\-\w{1,3}?$`, `^x\.?y\/\$\^$`, `^[\d\.\-\]]é{2}$`} {
		_, ran := s.draw(t, taking(t, matching(pattern)).For(toolreg.OpenAIChat), seeds)
		assert.Equal(t, seeds, ran, pattern)
	}
}

func TestWhatASchemaLeavesOpenCanBeFilledIn(t *testing.T) {
	s := start(t)
	for schema, filled := range map[string]string{`{"type":"object"}`: `"v":{"`, `{"type":"array"}`: `"v":["`, `{}`: `"v":"`} {
		written, _ := s.draw(t, taking(t, schema).For(toolreg.OpenAIChat), 8)
		assert.Contains(t, written, filled, schema)
	}
}

func TestPublishedServersCompile(t *testing.T) {
	if !*sweep {
		t.Skip("it needs -sweep")
	}
	s := start(t)
	servers := map[string]*toolreg.Registry{}
	for _, tool := range testkit.MCPTools(t) {
		if servers[tool.Server] == nil {
			servers[tool.Server] = toolreg.New()
		}
		servers[tool.Server].MustRegister(testkit.Echo(tool.Name, tool.InputSchema), toolreg.SkipInvalid(func(error) {}))
	}
	for name, r := range servers {
		if !r.IsEmpty() {
			assert.NoError(t, s.compiles(t, r.For(toolreg.OpenAIChat)), name)
		}
	}
}
