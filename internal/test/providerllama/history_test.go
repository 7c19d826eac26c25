package providerllama

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// An endpoint is one of the server's APIs, with the names of its request's fields.
type endpoint struct {
	format               toolreg.Format
	path, history, limit string
}

var (
	chat      = endpoint{toolreg.OpenAIChat, "/v1/chat/completions", "messages", "max_tokens"}
	endpoints = []endpoint{
		chat,
		{toolreg.OpenAIResponses, "/v1/responses", "input", "max_output_tokens"},
		{toolreg.Anthropic, "/v1/messages", "messages", "max_tokens"},
	}
)

const enoughTokens = 600

// request forces a call to one of the binding's tools.
func (e endpoint) request(b *toolreg.Binding, tokens int, history ...json.RawMessage) object {
	opening := json.RawMessage(`{"role":"user","content":"go"}`)
	return object{
		"model": "noise", "tools": b.Tools(), "tool_choice": testkit.Must(b.Choice()),
		e.history: slices.Insert(history, 0, opening), e.limit: tokens,
	}
}

// mustAccept requires that the server goes on with a conversation of one turn.
func (s server) mustAccept(t *testing.T, e endpoint, r *toolreg.Registry, turn toolreg.Turn, results []toolreg.Result) {
	t.Helper()
	b := r.For(e.format)
	history := slices.Concat(b.WriteTurn(turn), b.Messages(results))
	status, body := s.post(t, e.path, e.request(b, 1, history...))
	require.Equal(t, http.StatusOK, status, "%v: %s: %s", e.format, history, body)
}

// ask returns the model's turn, of at most so many tokens.
func (s server) ask(t *testing.T, e endpoint, b *toolreg.Binding, tokens int, streamed bool) toolreg.Turn {
	t.Helper()
	request := e.request(b, tokens)
	request["stream"] = streamed
	_, body := s.post(t, e.path, request)
	var reply any = body
	if streamed {
		reply = eventsIn(body)
	}
	turn, err := b.ReadTurn(reply)
	require.NoError(t, err, "%s", body)
	return turn
}

func purging(t *testing.T) *toolreg.Registry {
	return testkit.Holding(t, testkit.Echo("mail.purge", `{"type":"object","properties":{"only":{"enum":["drafts"]}},"required":["only"]}`))
}

func TestATurnThatIsCutAnywhereGoesOnAtEveryEndpoint(t *testing.T) {
	s := start(t)
	r := purging(t)
	step := 5
	if *sweep {
		step = 1
	}
	for _, e := range endpoints {
		for _, streamed := range []bool{false, true} {
			b := r.For(e.format)
			var refused, ran int
			for tokens := 1; ran == 0 && tokens < enoughTokens; tokens += step {
				turn := s.ask(t, e, b, tokens, streamed)
				results := b.DispatchBatch(t.Context(), turn.Calls, toolreg.ParallelReads)
				for _, res := range results {
					if res.Ran {
						ran++
						assert.JSONEq(t, `{"only":"drafts"}`, res.Meta["args"].(string))
					} else {
						refused++
					}
				}
				if len(results) == 0 {
					continue
				}
				for _, next := range endpoints {
					s.mustAccept(t, next, r, turn, results)
				}
			}
			assert.Positive(t, refused, "%v has cut no call off", e.format)
			assert.Positive(t, ran, "%v has run no call", e.format)
		}
	}
}

func TestArgumentsThatWouldBreakTheConversationAreMended(t *testing.T) {
	s := start(t)
	r := purging(t)
	b := r.For(toolreg.OpenAIChat)
	for _, args := range []string{``, `{`, `{'only':'drafts'}`, `{"only":1e399}`} {
		said := fmt.Sprintf(`{"role":"assistant","tool_calls":[{"id":"a","type":"function","function":{"name":"t","arguments":%q}}]}`, args)
		turn := testkit.Must(b.ReadTurn(`{"choices":[{"finish_reason":"tool_calls","message":` + said + `}]}`))
		results := b.DispatchBatch(t.Context(), turn.Calls, toolreg.ParallelReads)
		s.mustAccept(t, chat, r, turn, results)

		status, _ := s.post(t, chat.path, chat.request(b, 1, json.RawMessage(said), b.Messages(results)[0]))
		assert.Equal(t, http.StatusInternalServerError, status, "%q as it came", args)
	}
}

// The manual gives this in place of a Choice that names the tool.
func TestASubsetForcesItsOneTool(t *testing.T) {
	s := start(t)
	r := purging(t).MustRegister(testkit.Echo("ping", `{"type":"object","properties":{}}`))
	for _, name := range testkit.Names(r) {
		b := r.Subset(func(def toolreg.Definition) bool { return def.Name == name }).For(toolreg.OpenAIChat)
		turn := s.ask(t, chat, b, enoughTokens, false)
		require.NotEmpty(t, turn.Calls)
		assert.Equal(t, name, turn.Calls[0].Name)
	}
}
