package demo

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
)

// Play takes one ticket through the desk, and prints each request and its reply.
func Play(out io.Writer, desk http.Handler, billing *Billing) error {
	send := func(user, method, path, body string) []byte {
		r := httptest.NewRequest(method, path, strings.NewReader(body))
		r.Header.Set("Authorization", "Bearer "+user)
		w := httptest.NewRecorder()
		fmt.Fprintln(out, strings.TrimSpace(fmt.Sprintf("%s> %s %s %s", user, method, path, body)))
		desk.ServeHTTP(w, r)
		fmt.Fprintf(out, "%d %s\n", w.Code, w.Body)
		return w.Body.Bytes()
	}

	fmt.Fprintln(out, "# The model pages through the orders. Its provider fails, and the second asks for the refund.")
	const message = `{"id":"m1","text":"Dana's espresso machine came dented. Refund 600 dollars."}`
	var ticket struct{ Waiting []struct{ ID string } }
	err := json.Unmarshal(send("alice", "POST", "/tickets/7/messages", message), &ticket)
	if err != nil || len(ticket.Waiting) != 1 {
		return errors.New("no refund waits for approval")
	}

	fmt.Fprintln(out, "# The message is delivered again, and nothing changes.")
	send("alice", "POST", "/tickets/7/messages", message)

	fmt.Fprintln(out, "# Another tenant cannot see the ticket.")
	send("greta", "GET", "/tickets/7", "")

	fmt.Fprintln(out, "# Two supervisors approve. Billing pays, but its answer is lost.")
	approve := "/tickets/7/calls/" + ticket.Waiting[0].ID + "/approve"
	send("maria", "POST", approve, "")
	send("tom", "POST", approve, "")

	fmt.Fprintln(out, "# The turn is delivered again, and the refund is not sent again.")
	send("alice", "POST", "/tickets/7/continue", "")

	fmt.Fprintln(out, "# Maria finds the key in billing's ledger, and settles the doubt.")
	var doubts []struct{ ID, Key string }
	err = json.Unmarshal(send("maria", "GET", "/doubts", ""), &doubts)
	if err != nil || len(doubts) != 1 {
		return errors.New("no refund is in doubt")
	}
	for _, refund := range billing.Ledger() {
		if refund.Key == doubts[0].Key {
			send("maria", "POST", "/doubts/"+doubts[0].ID, fmt.Sprintf(`{"receipt":%q}`, refund.Receipt))
		}
	}

	fmt.Fprintln(out, "# This is the whole ledger.")
	for _, refund := range billing.Ledger() {
		fmt.Fprintf(out, "%s: %d cents for %s of %s, requested by %s\n", refund.Receipt, refund.Cents, refund.OrderID, refund.Tenant, refund.RequestedBy)
	}
	return nil
}
