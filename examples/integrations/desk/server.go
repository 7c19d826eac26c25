package main

import (
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
)

// routes returns the desk's API. A POST to a ticket answers once the ticket has gone
// as far as it can. Every request is safe to send again.
func (d *desk) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /tickets/{ticket}", endpoint(d.logins, anyRole, d.showTicket))
	mux.Handle("POST /tickets/{ticket}/continue", endpoint(d.logins, anyRole, d.continueTicket))
	mux.Handle("POST /tickets/{ticket}/messages", endpoint(d.logins, agent, d.addMessage))
	mux.Handle("POST /tickets/{ticket}/calls/{call}/approve", endpoint(d.logins, supervisor, d.approve))
	mux.Handle("POST /tickets/{ticket}/calls/{call}/deny", endpoint(d.logins, supervisor, d.deny))
	mux.Handle("GET /doubts", endpoint(d.logins, supervisor, d.listDoubts))
	mux.Handle("POST /doubts/{doubt}", endpoint(d.logins, supervisor, d.settleDoubt))
	return http.MaxBytesHandler(mux, 64<<10)
}

// An httpError is one that the client may read. Any other error is only logged.
type httpError struct {
	status int
	text   string
}

func (e httpError) Error() string { return e.text }

// endpoint checks the login, puts its user in the context, and writes the reply as JSON.
func endpoint[Reply any](l logins, needs role, handle func(*http.Request) (Reply, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		u, ok := l.identify(r)
		if !ok {
			http.Error(w, "sign in with a bearer token", http.StatusUnauthorized)
			return
		}
		if needs != anyRole && u.Role != needs {
			http.Error(w, "this needs the role "+string(needs), http.StatusForbidden)
			return
		}
		reply, err := handle(r.WithContext(asUser(r.Context(), u)))
		if public, ok := errors.AsType[httpError](err); ok {
			http.Error(w, public.text, public.status)
			return
		}
		if err != nil {
			slog.Error("a request failed", "route", r.Pattern, "error", err)
			http.Error(w, "the desk has failed; try again", http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(reply) // It fails only if the client has gone.
	}
}

func readBody[Body any](r *http.Request) (Body, error) {
	var body Body
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&body); err != nil {
		return body, httpError{http.StatusBadRequest, "the body must be JSON of at most 64 KiB: " + err.Error()}
	}
	return body, nil
}
