// Package demo stands in for the world around the desk: its users, its orders,
// a billing service and two providers. A real desk needs none of it.
package demo

import (
	_ "embed" // Logins is embedded.
	"net/http"
	"net/http/httptest"
)

// Logins holds the users of two tenants. Each one's token is their name.
//
//go:embed logins.json
var Logins []byte

// StandIns serves billing and both providers on a loopback address.
type StandIns struct {
	*httptest.Server
	Billing *Billing
}

// Start starts the stand-ins. Billing pays each refund and then fails to say so,
// which leaves a doubt to settle.
func Start() StandIns {
	billing := &Billing{AfterPaying: func(*http.Request) { panic(http.ErrAbortHandler) }}
	mux := http.NewServeMux()
	mux.Handle(RefundRoute, billing)
	mux.HandleFunc("POST /chat/completions", firstProvider)
	mux.HandleFunc("POST /messages", secondProvider)
	return StandIns{Server: httptest.NewServer(mux), Billing: billing}
}
