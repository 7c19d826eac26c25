// Package loopback plays a provider on a loopback address, for the tests of the
// SDKs' loops. It refuses a request that breaks the provider's rules, and
// otherwise replies from a script.
package loopback

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/aws/smithy-go/eventstream"

	"github.com/toolreg/toolreg/internal/test/providercheck"
)

// Key is the API key to give a client. The server does not look at it.
const Key = "not-a-key"

// A Turn is what the model says in one reply.
type Turn = providercheck.Turn

// A Call is one of a turn's tool calls.
type Call = providercheck.Call

// A Script writes the model's turn, given its number and the tools on offer.
type Script func(turn int, tools []providercheck.Function) Turn

// A Server is one provider for one conversation. Its Client trusts its certificate.
type Server struct {
	*httptest.Server
	api    providercheck.API
	script Script
	breaks bool // a stream with calls, just before its end

	mu      sync.Mutex
	turns   int
	body    []byte // of the last request that was accepted
	answers []providercheck.Answer
	stored  map[string]interaction // by id
}

// An interaction is a conversation that the server keeps.
type interaction struct {
	steps []any
	said  string
}

// Start starts a server that lasts as long as the test.
func Start(t *testing.T, api providercheck.API, script Script) *Server {
	s := &Server{api: api, script: script, stored: map[string]interaction{}}
	s.Server = httptest.NewTLSServer(http.HandlerFunc(s.serve))
	t.Cleanup(s.Close)
	return s
}

// Last returns the last request that was accepted, and the answers in it.
func (s *Server) Last() (body []byte, answers []providercheck.Answer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.body, s.answers
}

// Said returns the model's last words in a stored interaction.
func (s *Server) Said(id string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stored[id].said
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	request, turn, err := s.accept(r)
	if err != nil {
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, encode(object{"type": "error", "error": object{"type": "invalid_request_error", "code": 400, "message": err.Error()}}))
		return
	}
	whole, events := providercheck.Reply(s.api, turn)
	if s.api == providercheck.Interactions {
		steps := request["input"].([]any)
		for _, step := range whole["steps"].([]object) {
			steps = append(steps, step)
		}
		s.stored[whole["id"].(string)] = interaction{steps, turn.Text}
	}
	switch {
	case request["stream"] != true && !strings.Contains(r.URL.Path, "stream"):
		fmt.Fprint(w, encode(whole))
	case s.breaks && turn.Calls != nil:
		s.stream(w, events[:len(events)-1])
	default:
		s.stream(w, events)
	}
}

// stream writes events in the provider's framing.
func (s *Server) stream(w http.ResponseWriter, events []object) {
	switch s.api {
	case providercheck.Ollama:
		for _, event := range events {
			fmt.Fprintln(w, encode(event))
		}
	case providercheck.Bedrock:
		w.Header().Set("Content-Type", "application/vnd.amazon.eventstream")
		for _, event := range events {
			for kind, payload := range event {
				message := eventstream.Message{Payload: []byte(encode(payload))}
				message.Headers.Set(":message-type", eventstream.StringValue("event"))
				message.Headers.Set(":event-type", eventstream.StringValue(kind))
				message.Headers.Set(":content-type", eventstream.StringValue("application/json"))
				_ = eventstream.NewEncoder().Encode(w, message) // the client has gone
			}
		}
	default:
		w.Header().Set("Content-Type", "text/event-stream")
		for _, event := range events {
			if name := cmp.Or(event["type"], event["event_type"]); name != nil {
				fmt.Fprintf(w, "event: %s\n", name)
			}
			fmt.Fprintf(w, "data: %s\n\n", encode(event))
		}
		if s.api == providercheck.Chat || s.api == providercheck.Interactions {
			fmt.Fprint(w, "data: [DONE]\n\n")
		}
	}
}

func (s *Server) accept(r *http.Request) (request object, turn Turn, err error) {
	body, err := io.ReadAll(r.Body)
	if err := cmp.Or(err, json.Unmarshal(body, &request)); err != nil {
		return nil, turn, err
	}
	tools, _ := providercheck.ToolsOf(body) // Request reports its error
	if s.api == providercheck.Interactions {
		previous, _ := request["previous_interaction_id"].(string)
		steps, isList := request["input"].([]any)
		if !isList {
			steps = []any{object{"type": "user_input"}}
		}
		request["input"] = slices.Concat(s.stored[previous].steps, steps)
		body = []byte(encode(object{"input": request["input"], "tools": tools}))
	}
	answers, err := providercheck.Request(s.api, body)
	if err != nil {
		return nil, turn, err
	}
	functions, err := providercheck.Functions(s.api, tools)
	s.turns, s.body, s.answers = s.turns+1, body, answers
	return request, s.script(s.turns, functions), err
}

type object = map[string]any

func encode(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err) // a script's arguments are not JSON
	}
	return string(data)
}
