//go:build unix

package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg/examples/integrations/desk/demo"
	"github.com/toolreg/toolreg/internal/test/providercheck"
)

func TestReplicaKilledInRefund(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, w *world) {
		approve, _ := w.askForRefund(firstMessage)
		w.b.view("maria", approve, "")
		view := w.a.view("maria", approve, "")
		assert.Equal(t, []string{"maria"}, view.Waiting[0].Approvers, "one person counts once")
		assert.Contains(t, view.Waiting[0].Reason, "above 500 dollars")
		require.Empty(t, w.billing.Ledger())

		w.setHooks(hooks{afterPaying: func(r *http.Request) {
			assert.NoError(t, w.a.process.Signal(syscall.SIGKILL))
			<-r.Context().Done()
		}})
		w.a.expect(0, "tom", approve, "")
		w.setHooks(hooks{})

		// This delivery waits until the dead replica's lease has lapsed.
		assert.Contains(t, w.b.expect(http.StatusServiceUnavailable, "alice", write, firstMessage), "in doubt")
		doubts := w.b.doubts("maria")
		require.Len(t, doubts, 1)
		assert.Equal(t, "refund", doubts[0].Tool)
		assert.Equal(t, "7", doubts[0].Ticket)
		once := []demo.Refund{{Receipt: "R-1", Key: doubts[0].Key, Tenant: "acme", OrderID: "A-900", Cents: 60000, RequestedBy: "alice"}}
		require.Equal(t, once, w.billing.Ledger())

		assert.Equal(t, paid, lastWords(w.b.view("maria", "POST /doubts/"+doubts[0].ID, `{"receipt":"R-1"}`)))
		assert.Empty(t, w.b.doubts("maria"))

		// The model asks for the same refund in a later turn, and is given the receipt.
		assert.Equal(t, paid, lastWords(w.b.view("alice", write, secondMessage)))
		assert.Equal(t, once, w.billing.Ledger())
	})
}

func TestPagingAndFailOver(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, w *world) {
		w.setHooks(hooks{beforeReply: func(_ providercheck.API, reply *demo.Reply) bool { return reply.Tool == "read_result" }})
		assert.Contains(t, w.a.expect(http.StatusServiceUnavailable, "alice", write, firstMessage), "no provider")

		// Another replica reads the page, and the conversation goes to the second provider and back.
		w.setHooks(hooks{beforeReply: func(api providercheck.API, reply *demo.Reply) bool {
			return api == providercheck.Chat && reply.Tool == "refund"
		}})
		approve := "POST /tickets/7/calls/" + w.b.view("alice", goOn, "").Waiting[0].ID + "/approve"
		w.a.view("maria", approve, "")
		assert.Equal(t, []line{
			{From: "alice", Text: "Refund Dana's espresso machine."},
			{From: "first", Calls: []string{"list_orders"}},
			{From: "first", Calls: []string{"read_result"}},
			{From: "second", Calls: []string{"refund"}},
			{From: "first", Text: paid},
		}, w.b.view("tom", approve, "").Lines)

		read := w.modelRead()
		require.Len(t, read, 3)
		assert.Contains(t, read[0], `"note":null,"shipped_at":null`)
		assert.NotContains(t, read[0], "espresso")
		assert.Contains(t, read[1], `"note":"The box was dented.","shipped_at":"2026-05-04T`)
	})
}

func TestTwoReplicasAtOnce(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, w *world) {
		// Both replicas ask the model for the same turn, and get refunds that need no approval.
		var asked atomic.Int32
		bothAsked := make(chan struct{})
		w.setHooks(hooks{
			beforeReply: func(_ providercheck.API, reply *demo.Reply) bool {
				if reply.Tool != "refund" {
					return false
				}
				n := asked.Add(1)
				reply.Args = fmt.Sprintf(`{"order_id":"A-%d","cents":1200}`, 100+n)
				if n == 2 {
					close(bothAsked)
				}
				<-bothAsked
				return false
			},
			afterPaying: func(*http.Request) {
				assert.Contains(t, w.b.expect(http.StatusOK, "alice", show, ""), `["refund"]`, "the turn is stored before it runs")
			},
		})
		var group sync.WaitGroup
		for _, r := range []*replica{w.a, w.b} {
			group.Go(func() { assert.Contains(t, r.expect(http.StatusOK, "alice", write, firstMessage), paid) })
		}
		group.Wait()
		assert.Len(t, w.billing.Ledger(), 1)
		assert.Len(t, w.a.view("alice", show, "").Lines, 5)

		// Two approvals and eight messages arrive together, and none is lost.
		w.setHooks(hooks{})
		approve, _ := w.askForRefund(secondMessage)
		w.setHooks(hooks{beforeReply: insteadOf("list_orders", demo.Reply{Text: "Noted."})})
		group.Go(func() { w.a.expect(http.StatusOK, "maria", approve, "") })
		group.Go(func() { w.b.expect(http.StatusOK, "tom", approve, "") })
		for n := range 8 {
			for _, r := range []*replica{w.a, w.b} {
				group.Go(func() { r.expect(http.StatusOK, "alice", write, fmt.Sprintf(`{"id":"n%d","text":"note %[1]d"}`, n)) })
			}
		}
		group.Wait()
		assert.Len(t, w.billing.Ledger(), 2)
		shown := w.a.expect(http.StatusOK, "alice", show, "")
		assert.Contains(t, shown, `"answered":true`)
		assert.ElementsMatch(t,
			[]string{"note 0", "note 1", "note 2", "note 3", "note 4", "note 5", "note 6", "note 7"},
			regexp.MustCompile(`note \d`).FindAllString(shown, -1))
	})
}

func loseAnswer(*http.Request) { panic(http.ErrAbortHandler) }

func TestTenantsAreApart(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, w *world) {
		approve, deny := w.askForRefund(firstMessage)
		page := regexp.MustCompile(`res_[0-9a-f]+`).FindString(w.modelRead()[0])
		require.NotEmpty(t, page)
		for _, route := range []string{show, goOn, approve, deny} {
			w.b.expect(http.StatusNotFound, "greta", route, "")
		}

		w.setHooks(hooks{afterPaying: loseAnswer})
		w.a.view("maria", approve, "")
		w.a.expect(http.StatusServiceUnavailable, "tom", approve, "")
		assert.Empty(t, w.b.doubts("greta"))
		w.b.expect(http.StatusNotFound, "greta", "POST /doubts/"+w.b.doubts("maria")[0].ID, `{"no_effect":true}`)

		// The other tenant has its own ticket 7 and its own order A-900.
		for n, attempt := range []struct{ tool, args, want string }{
			{"list_orders", `{"customer":"dana"}`, `[{"id":"A-900","item":"teapot","cents":4000,"note":null,"shipped_at":null}]`},
			{"list_orders", `{"customer":"dana","tenant":"acme"}`, "invalid arguments"},
			{"read_result", `{"ref":"` + page + `"}`, "Error"},
			{"refund", `{"order_id":"A-100","cents":1200,"tenant":"acme"}`, "invalid arguments"},
			{"refund", `{"order_id":"A-100","cents":1200}`, "no such order"},
			{"refund", `{"order_id":"A-900","cents":4000}`, `"receipt":"R-2"`},
		} {
			w.setHooks(hooks{beforeReply: insteadOf("list_orders", demo.Reply{Tool: attempt.tool, Args: attempt.args})})
			w.b.view("gus", write, fmt.Sprintf(`{"id":"m%d","text":"Go."}`, n))
			read := w.modelRead()
			require.Len(t, read, n+1)
			assert.Contains(t, read[n], attempt.want)
			assert.NotContains(t, read[n], "coffee")
		}
		ledger := w.billing.Ledger()
		require.Len(t, ledger, 2)
		assert.Equal(t, "globex", ledger[1].Tenant)
		assert.Len(t, w.a.view("alice", show, "").Lines, 4)
	})
}

func TestDenials(t *testing.T) {
	t.Parallel()
	w := newSQLiteWorld(t)
	approve, deny := w.askForRefund(firstMessage)
	w.a.view("maria", approve, "")
	assert.Equal(t, notPaid, lastWords(w.b.view("tom", deny, "")))
	w.a.expect(http.StatusNotFound, "tom", approve, "")
	assert.Empty(t, w.billing.Ledger())

	// A denial that comes after the payment cannot hide it.
	approve, deny = w.askForRefund(secondMessage)
	w.setHooks(hooks{afterPaying: loseAnswer})
	w.a.view("maria", approve, "")
	w.a.expect(http.StatusServiceUnavailable, "tom", approve, "")
	assert.Contains(t, w.b.view("maria", show, "").Waiting[0].Reason, "may have run")
	w.b.expect(http.StatusServiceUnavailable, "maria", deny, "")
	w.a.expect(http.StatusNotFound, "tom", approve, "")
	assert.Equal(t, paid, lastWords(w.b.view("maria", "POST /doubts/"+w.b.doubts("maria")[0].ID, `{"receipt":"R-1"}`)))
	assert.Len(t, w.billing.Ledger(), 1)
}

func TestFindingSettlesOneAttempt(t *testing.T) {
	t.Parallel()
	w := newSQLiteWorld(t)
	approve, _ := w.askForRefund(firstMessage)
	w.setHooks(hooks{billingStatus: http.StatusInternalServerError})
	w.a.view("maria", approve, "")
	w.a.expect(http.StatusServiceUnavailable, "tom", approve, "")
	require.Empty(t, w.billing.Ledger())

	// The second attempt pays and is in doubt too. The first finding then comes again.
	w.setHooks(hooks{afterPaying: loseAnswer})
	settle := "POST /doubts/" + w.b.doubts("maria")[0].ID
	w.b.expect(http.StatusServiceUnavailable, "maria", settle, `{"no_effect":true}`)
	w.a.expect(http.StatusNotFound, "maria", settle, `{"no_effect":true}`)
	assert.Len(t, w.billing.Ledger(), 1)
	assert.Len(t, w.b.doubts("maria"), 1)
}

func TestRefundThatBillingTurnedAwayStaysUnpaid(t *testing.T) {
	t.Parallel()
	w := newSQLiteWorld(t)
	small := insteadOf("refund", demo.Reply{Tool: "refund", Args: `{"order_id":"A-100","cents":1200}`})
	w.setHooks(hooks{beforeReply: small, billingStatus: http.StatusTooManyRequests})
	assert.Equal(t, notPaid, lastWords(w.a.view("alice", write, firstMessage)))

	// The ticket is put back as a slow replica would hold it, with the refund's turn still open.
	tickets := store{w.db}
	require.NoError(t, tickets.update(asUser(t.Context(), user{Tenant: "acme"}), "7", func(stale *ticket) error {
		stale.steps = stale.steps[:4]
		stale.last().Results = nil
		return nil
	}))
	w.setHooks(hooks{beforeReply: small})
	assert.Equal(t, notPaid, lastWords(w.b.view("alice", goOn, "")))
	assert.Empty(t, w.billing.Ledger())

	assert.Equal(t, paid, lastWords(w.b.view("alice", write, secondMessage)))
}

func TestTurnWaitsForTheJournal(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, w *world) {
		approve, _ := w.askForRefund(firstMessage)
		w.a.view("maria", approve, "")

		// The journal can now be read, but not written.
		_, err := w.db.Exec("ALTER TABLE toolreg_journal RENAME TO away; CREATE VIEW toolreg_journal AS SELECT DISTINCT * FROM away")
		require.NoError(t, err)
		status, _ := w.a.send("tom", approve, "")
		assert.GreaterOrEqual(t, status, http.StatusInternalServerError)
		assert.Empty(t, w.billing.Ledger())

		_, err = w.db.Exec("DROP VIEW toolreg_journal; ALTER TABLE away RENAME TO toolreg_journal")
		require.NoError(t, err)
		assert.Equal(t, paid, lastWords(w.b.view("alice", goOn, "")))
	})
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	w := newSQLiteWorld(t)
	approve, _ := w.askForRefund(firstMessage)
	w.a.expect(http.StatusUnauthorized, "", show, "")
	w.a.expect(http.StatusUnauthorized, "mallory", show, "")
	w.a.expect(http.StatusForbidden, "alice", approve, "")
	w.a.expect(http.StatusForbidden, "alice", "GET /doubts", "")
	w.a.expect(http.StatusForbidden, "maria", write, secondMessage)
	w.a.expect(http.StatusConflict, "alice", write, `{"id":"m1","text":"This is another text."}`)
	w.a.expect(http.StatusBadRequest, "alice", write, `{"id":"m2"}`)
	w.a.expect(http.StatusBadRequest, "alice", write, `{"id":"m2","text":"Go.","tenant":"globex"}`)
	w.a.expect(http.StatusBadRequest, "alice", "POST /tickets/a%2Fb/messages", secondMessage)
	w.a.expect(http.StatusBadRequest, "maria", "POST /doubts/any", `{}`)
	w.a.expect(http.StatusBadRequest, "maria", "POST /doubts/any", `{"receipt":" "}`)

	w.setHooks(hooks{beforeReply: insteadOf("read_result", demo.Reply{Tool: "list_orders", Args: `{"customer":"dana"}`})})
	w.a.expect(http.StatusConflict, "alice", "POST /tickets/stuck/messages", firstMessage)
}

func TestStory(t *testing.T) {
	t.Parallel()
	story, err := program(t).Output()
	require.NoError(t, err)
	assert.Contains(t, string(story), `{"from":"first-model","calls":["read_result"]},{"from":"second-model","calls":["refund"]}`)
	assert.Contains(t, string(story), paid)
	assert.Regexp(t, `ledger.\nR-1: 60000 cents for A-900 of acme, requested by alice\n$`, string(story))
}

func TestBillingNeverMeetsTheDemo(t *testing.T) {
	t.Parallel()
	output, err := program(t, "-billing", "unused").CombinedOutput()
	require.Error(t, err)
	assert.Contains(t, string(output), "-billing moves real money")
}

func TestMistakesStopTheStart(t *testing.T) {
	t.Parallel()
	loginsFile := func(secondRole string) string {
		const form = `{"a":{"name":"al","tenant":"t","role":"agent"},"b":{"name":"al","tenant":"t","role":%q}}`
		name := filepath.Join(t.TempDir(), "logins.json")
		require.NoError(t, os.WriteFile(name, fmt.Appendf(nil, form, secondRole), 0o600))
		return name
	}
	for want, args := range map[string][]string{
		"only flags":          {"serve"},
		"needs a model":       {"-first", "openai,,http://127.0.0.1/chat"},
		"begins with http":    {"-first", "openai,small,127.0.0.1/chat"},
		"both roles":          {"-logins", loginsFile("supervisor")},
		"agent or supervisor": {"-logins", loginsFile("boss")},
	} {
		// Nothing can listen on this address, so a desk that starts fails and does not hang.
		output, err := program(t, append([]string{"-listen", "127.0.0.1:-1"}, args...)...).CombinedOutput()
		require.Error(t, err)
		assert.Contains(t, string(output), want)
	}
}

func TestFindingSentManyTimesAtOnce(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, w *world) {
		approve, _ := w.askForRefund(firstMessage)
		w.setHooks(hooks{billingStatus: http.StatusInternalServerError})
		w.a.view("maria", approve, "")
		w.a.expect(http.StatusServiceUnavailable, "tom", approve, "")

		// Each attempt pays and is in doubt again, so a second use of the finding would pay twice.
		w.setHooks(hooks{afterPaying: loseAnswer})
		settle := "POST /doubts/" + w.b.doubts("maria")[0].ID
		var group sync.WaitGroup
		for range 16 {
			for _, r := range []*replica{w.a, w.b} {
				group.Go(func() {
					status, reply := r.send("maria", settle, `{"no_effect":true}`)
					assert.Contains(t, []int{http.StatusNotFound, http.StatusConflict, http.StatusServiceUnavailable}, status, reply)
				})
			}
		}
		group.Wait()
		assert.Len(t, w.billing.Ledger(), 1)
	})
}

func TestClaimOnADoubtHoldsUntilItExpires(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, w *world) {
		approve, _ := w.askForRefund(firstMessage)
		w.setHooks(hooks{afterPaying: loseAnswer})
		w.a.view("maria", approve, "")
		w.a.expect(http.StatusServiceUnavailable, "tom", approve, "")

		// A replica has claimed the doubt, and has crashed before it could settle it.
		id := w.b.doubts("maria")[0].ID
		require.NoError(t, store{w.db}.claim(asUser(t.Context(), user{Tenant: "acme"}), id))
		w.b.expect(http.StatusConflict, "tom", "POST /doubts/"+id, `{"no_effect":true}`)
		assert.Len(t, w.billing.Ledger(), 1)

		_, err := w.db.Exec("UPDATE claims SET expires_at = 0")
		require.NoError(t, err)
		assert.Equal(t, paid, lastWords(w.b.view("maria", "POST /doubts/"+id, `{"receipt":"R-1"}`)))
	})
}
