// Package loopback plays a provider on a loopback address, for the tests of the
// SDKs' loops. It refuses a request that breaks the provider's rules, and
// otherwise replies from a script.
package loopback

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/toolreg/toolreg/internal/test/providercheck"
)

// Key is the API key to give a client. The server does not look at it.
const Key = "not-a-key"

// A Turn is what the model says: calls, or else text.
type Turn struct {
	Text  string
	Calls []Call
	// CutOff ends the turn at the token limit, within the last call's arguments.
	CutOff bool
	// Broken ends a stream without its last events.
	Broken bool
}

// A Call is a function call as the model writes it.
type Call struct{ ID, Name, Args string }

// A Script writes the model's turn, given its number and the tools on offer.
type Script func(turn int, tools []providercheck.Function) Turn

// A Server is one provider for one conversation. Its Client trusts its certificate.
type Server struct {
	*httptest.Server
	api    providercheck.API
	script Script

	mu      sync.Mutex
	turns   int
	body    []byte // of the last request that was accepted
	answers []providercheck.Answer
}

// Start starts a server that lasts as long as the test.
func Start(t *testing.T, api providercheck.API, script Script) *Server {
	s := &Server{api: api, script: script}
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

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	turn, streamed, err := s.accept(r)
	if err != nil {
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, encode(object{"type": "error", "error": object{"type": "invalid_request_error", "code": 400, "message": err.Error()}}))
		return
	}
	whole, events := writers[s.api](turn)
	if !streamed {
		fmt.Fprint(w, encode(whole))
		return
	}
	if turn.Broken {
		events = events[:len(events)-map[providercheck.API]int{providercheck.Chat: 2, providercheck.Anthropic: 2, providercheck.Responses: 1, providercheck.Gemini: 1}[s.api]]
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		if name, ok := event["type"]; ok {
			fmt.Fprintf(w, "event: %s\n", name)
		}
		fmt.Fprintf(w, "data: %s\n\n", encode(event))
	}
	if s.api == providercheck.Chat && !turn.Broken {
		fmt.Fprint(w, "data: [DONE]\n\n")
	}
}

func (s *Server) accept(r *http.Request) (turn Turn, streamed bool, err error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return turn, false, err
	}
	answers, err := providercheck.Request(s.api, body)
	if err != nil {
		return turn, false, err
	}
	var request struct {
		Tools  []json.RawMessage
		Stream bool
	}
	if err := json.Unmarshal(body, &request); err != nil {
		return turn, false, err
	}
	tools, err := providercheck.Functions(s.api, request.Tools)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.turns, s.body, s.answers = s.turns+1, body, answers
	return s.script(s.turns, tools), request.Stream || strings.HasSuffix(r.URL.Path, ":streamGenerateContent"), err
}

type object = map[string]any

func encode(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err) // a script's arguments are not JSON
	}
	return string(data)
}
