//go:build unix

package main

import (
	"database/sql"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg/examples/integrations/desk/demo"
	"github.com/toolreg/toolreg/internal/test/providercheck"
)

// A world is two replicas, with their database, billing and providers.
type world struct {
	t       *testing.T
	a, b    *replica
	db      *sql.DB
	billing *demo.Billing

	mu      sync.Mutex // It guards the fields below.
	hooks   hooks
	answers []providercheck.Answer // These are the results in the last request to a provider.
}

// hooks change how the world behaves. Each may be left out.
type hooks struct {
	beforeReply   func(api providercheck.API, reply *demo.Reply) (down bool)
	billingStatus int // Billing answers with this, and does not pay.
	afterPaying   func(*http.Request)
}

// onEachDatabase runs both halves in one of the slots of -parallel, so that other
// tests go on while these wait for a lease.
func onEachDatabase(t *testing.T, test func(*testing.T, *world)) {
	t.Parallel()
	onSQLite := func(t *testing.T) { test(t, newSQLiteWorld(t)) }
	onPostgres := func(t *testing.T) { test(t, newWorld(t, postgresServer.NewSchema(t), "")) }
	var group sync.WaitGroup
	group.Go(func() { t.Run("SQLite", onSQLite) })
	group.Go(func() { t.Run("PostgreSQL", onPostgres) })
	group.Wait()
}

func newSQLiteWorld(t *testing.T) *world {
	return newWorld(t, "", filepath.Join(t.TempDir(), "desk.db"))
}

func newWorld(t *testing.T, postgres, sqlite string) *world {
	w := &world{t: t}
	w.billing = &demo.Billing{AfterPaying: func(r *http.Request) {
		if hook := w.currentHooks().afterPaying; hook != nil {
			hook(r)
		}
	}}
	mux := http.NewServeMux()
	mux.HandleFunc(demo.RefundRoute, w.serveBilling)
	mux.Handle("POST /chat", w.provider(providercheck.Chat, "Authorization", "Bearer first-key"))
	mux.Handle("POST /messages", w.provider(providercheck.Anthropic, "X-Api-Key", "second-key"))
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)

	w.a, w.b = startReplicas(t, "-postgres", postgres, "-sqlite", sqlite,
		"-billing", server.URL, "-logins", "demo/logins.json",
		"-first", "openai,first,"+server.URL+"/chat", "-second", "anthropic,second,"+server.URL+"/messages")

	var err error
	w.db, err = openDatabase(t.Context(), postgres, sqlite)
	require.NoError(t, err)
	t.Cleanup(func() { _ = w.db.Close() })
	require.NoError(t, demo.Seed(t.Context(), w.db))
	return w
}

func (w *world) setHooks(h hooks) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.hooks = h
}

func (w *world) currentHooks() hooks {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.hooks
}

// modelRead returns the text of each result that a model was last sent.
func (w *world) modelRead() (texts []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, answer := range w.answers {
		texts = append(texts, answer.Text)
	}
	return texts
}

func (w *world) serveBilling(rw http.ResponseWriter, r *http.Request) {
	assert.Equal(w.t, "Bearer billing-key", r.Header.Get("Authorization"))
	if status := w.currentHooks().billingStatus; status != 0 {
		http.Error(rw, http.StatusText(status), status)
		return
	}
	w.billing.ServeHTTP(rw, r)
}

// provider plays the demo's script, and fails the test for a request that breaks the
// API's rules. It gives every call the same id, as some servers do.
func (w *world) provider(api providercheck.API, keyHeader, key string) http.HandlerFunc {
	return func(rw http.ResponseWriter, r *http.Request) {
		var request struct{ Messages []json.RawMessage }
		body, unread := io.ReadAll(r.Body)
		undecoded := json.Unmarshal(body, &request)
		answers, refused := providercheck.Request(api, body)
		err := errors.Join(unread, undecoded, refused, providercheck.History(api, request.Messages))
		if !assert.NoError(w.t, err) {
			http.Error(rw, err.Error(), http.StatusBadRequest)
			return
		}
		assert.Equal(w.t, key, r.Header.Get(keyHeader))
		tools, _ := providercheck.ToolsOf(body) // Request has checked them.
		for _, tool := range tools {
			assert.NotRegexp(w.t, `"tenant"|"requested_by"`, string(tool), "the model may choose who it is")
		}
		w.mu.Lock()
		w.answers = answers
		w.mu.Unlock()

		reply := demo.Script(string(request.Messages[len(request.Messages)-1]))
		if hook := w.currentHooks().beforeReply; hook != nil && hook(api, &reply) {
			http.Error(rw, "overloaded", http.StatusServiceUnavailable)
			return
		}
		turn := providercheck.Turn{Text: reply.Text}
		if reply.Tool != "" {
			turn.Calls = []providercheck.Call{{ID: "call.0", Name: reply.Tool, Args: reply.Args}}
		}
		whole, _ := providercheck.Reply(api, turn)
		_ = json.NewEncoder(rw).Encode(whole) // The replica may have been killed.
	}
}

// insteadOf returns a hook that makes the model send another call in place of each to one tool.
func insteadOf(tool string, other demo.Reply) func(providercheck.API, *demo.Reply) bool {
	return func(_ providercheck.API, reply *demo.Reply) bool {
		if reply.Tool == tool {
			*reply = other
		}
		return false
	}
}

const (
	write         = "POST /tickets/7/messages"
	goOn          = "POST /tickets/7/continue"
	show          = "GET /tickets/7"
	firstMessage  = `{"id":"m1","text":"Refund Dana's espresso machine."}`
	secondMessage = `{"id":"m2","text":"Please try again."}`
	paid          = "The refund is paid. Its receipt is R-1."
	notPaid       = "I could not make the refund."
)

// askForRefund writes to ticket 7, and returns the routes that decide on its refund.
func (w *world) askForRefund(message string) (approve, deny string) {
	view := w.a.view("alice", write, message)
	require.Len(w.t, view.Waiting, 1)
	approve = "POST /tickets/7/calls/" + view.Waiting[0].ID + "/approve"
	return approve, strings.Replace(approve, "/approve", "/deny", 1)
}

func lastWords(view ticketView) string { return view.Lines[len(view.Lines)-1].Text }
