package toolreg

import (
	"cmp"
	"errors"
	"slices"
	"strconv"

	"github.com/toolreg/toolreg/internal/journal"
	"github.com/toolreg/toolreg/internal/jsontree"
)

// keys are those of a call, and what the journal has said of them.
type keys struct {
	call, business string

	deciding string // the one that the verdict rests on
	replayed bool
	shared   bool // the call waits for work that another call has handed on
}

// isKeyed reports whether the call is a write that has a key.
func (req *request) isKeyed() bool {
	return req.route.writes() && (req.hasCallKey() || req.route.tool().once != nil)
}

func (req *request) hasCallKey() bool { return req.sent.turn.id != nil || req.sent.earlier != nil }

// callID returns what names the call until it is finished.
func (req *request) callID(scope, canonicalArgs string) string {
	if p := req.resumed(); p != nil {
		return p.ID
	}
	turnID := req.sent.turn.id
	if turnID == nil || *turnID == "" {
		return req.history.randomID()
	}
	return journal.Digest("id", scope, *turnID, strconv.Itoa(req.sent.place), req.route.journalName(), canonicalArgs)[:32]
}

// journalName returns the tool's name in the registry whose journal serves the call.
func (rt *route) journalName() string { return rt.stops[rt.journalStop].tool.raw.Name }

// journalCall works out the keys of a call, given its arguments as the model and as
// the handler know them; the latter are "" if they cannot be had.
// Its Store is nil if there is no journal to keep them.
func (req *request) journalCall(shown, whole string) (c journal.Call, _ *Error) {
	scope, failure := req.sent.scope.digest()
	if failure != nil {
		return c, failure
	}
	rt := req.route
	tool := rt.tool()

	// A default that changes between two deliveries must not change the call's key.
	sent := journal.CanonicalText(shown)
	complete := sent
	if filled := tool.withDefaults(shown); filled != shown {
		complete = journal.CanonicalText(filled)
	}
	var k keys
	if req.hasCallKey() {
		k.call = journal.Digest("call", scope, req.callID(scope, sent))
	}
	about := []string{"arguments", rt.journalName(), complete}
	if tool.once != nil {
		k.business = businessKey(scope, rt.journalName(), tool.once[0], cmp.Or(whole, shown))
		// The journal takes calls with one digest to have one business key.
		if slices.ContainsFunc(tool.once[0], tool.injects) {
			if whole == "" {
				k.business = ""
			}
			about = append(about, k.business)
		}
	}
	switch p := req.resumed(); {
	case p == nil:
	case p.state.Waits == forOutcome:
		k.business = p.state.Business
	case p.state.Waits == forReview: // The run has its record, and the answer gets another.
		k = keys{call: journal.Digest("review", scope, p.ID)}
	}
	req.history.setKeys(k)

	if rt.journal == nil && slices.ContainsFunc(rt.stops, func(s stop) bool { return s.settings.wantsJournal }) {
		return c, unrecorded(errors.New("the journal given to WithJournal is nil"))
	}
	return journal.Call{Store: rt.journal, Key: k.call, Business: k.business, Idempotent: rt.last().idempotent, Digest: journal.Digest(about...)}, nil
}

func businessKey(scope, tool string, properties []string, args string) string {
	doc, _ := jsontree.Parse(args) // It is nil for arguments that a person has spoilt.
	texts := []string{"once", scope, tool}
	for _, name := range properties {
		texts = append(texts, name, journal.Canonical(cmp.Or(doc.Get(name), jsontree.NewNull())))
	}
	return journal.Digest(texts...)
}
