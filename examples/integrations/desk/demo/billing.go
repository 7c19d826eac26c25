package demo

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"
)

// RefundRoute is the pattern to serve a Billing under.
const RefundRoute = "POST /tenants/{tenant}/refunds"

// A Refund is one line of the ledger.
type Refund struct {
	Receipt     string `json:"receipt"`
	Key         string `json:"-"`
	Tenant      string `json:"-"`
	OrderID     string `json:"order_id"`
	Cents       int64  `json:"cents"`
	RequestedBy string `json:"requested_by"`
}

// Billing is the API of billing.yaml. It pays a request as often as it comes,
// so its ledger would show a refund that the desk sent twice.
type Billing struct {
	// AfterPaying runs between the payment and the reply.
	AfterPaying func(*http.Request)

	mu     sync.Mutex // It guards ledger.
	ledger []Refund
}

// Ledger returns the refunds that were paid, in order.
func (b *Billing) Ledger() []Refund {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.ledger)
}

func (b *Billing) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	refund := Refund{Key: r.Header.Get("Idempotency-Key"), Tenant: r.PathValue("tenant")}
	if err := json.NewDecoder(r.Body).Decode(&refund); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	covers := func(o order) bool {
		return o.tenant == refund.Tenant && o.id == refund.OrderID && o.cents >= refund.Cents
	}
	if !slices.ContainsFunc(allOrders(), covers) {
		http.Error(w, "there is no such order, or it cost less", http.StatusUnprocessableEntity)
		return
	}

	b.mu.Lock()
	refund.Receipt = fmt.Sprint("R-", len(b.ledger)+1)
	b.ledger = append(b.ledger, refund)
	b.mu.Unlock()

	b.AfterPaying(r)
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(refund) // It fails only if the desk has gone.
}
