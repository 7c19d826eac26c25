package toolreg

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/journal"
	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/sanitize/parts"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
	"github.com/toolreg/toolreg/internal/schema/fastpath"
)

// A Journal keeps a record for each key, where every replica can reach it. Its
// methods are called concurrently, and each must be atomic and durable.
type Journal interface {
	// Get returns the record of a key, or nil if there is none.
	Get(ctx context.Context, key string) ([]byte, error)
	// Swap stores next only if the key holds prev. A nil prev means that the key is
	// absent, and a nil next deletes it.
	Swap(ctx context.Context, key string, prev, next []byte) (swapped bool, err error)
}

// NewMemoryJournal returns a journal for tests, or for one process that need not
// remember across a restart. It forgets nothing by itself.
func NewMemoryJournal() Journal { return new(journal.Memory) }

// NewSQLJournal returns a journal in PostgreSQL or SQLite. It creates the table
// toolreg_journal if there is none.
func NewSQLJournal(ctx context.Context, db *sql.DB) (Journal, error) {
	if db == nil {
		return nil, errors.New("toolreg: the journal's database is nil; pass one from sql.Open")
	}
	j, err := journal.NewSQL(ctx, db)
	if err != nil {
		return nil, fmt.Errorf("toolreg: cannot open the journal's table: %w", err)
	}
	return j, nil
}

// WithJournal makes each write that has a key run at most once. A call gets a key
// from [InTurn], from [Once], or from being resumed. Its intent is recorded before
// its handler starts, and its outcome after.
//
// scope, which may be nil, names whose call it is, such as the tenant. It is part
// of every key, so no outcome passes from one scope to another. A scope that
// panics or returns "" makes the call [ErrUnavailable].
//
// A subset keeps its origin's journal, and can only add a scope.
func WithJournal(j Journal, scope func(context.Context) string) Option {
	return option(func(s *settings) {
		if s.journal == nil {
			s.journal = j
		}
		s.scopes = append(slices.Clip(s.scopes), &scope)
	})
}

// Once gives a tool a business key: its name and the values of these properties,
// which the schema must require or [Inject] must supply. Whatever the turn, one
// call with that key runs. A later one gets its outcome, or [ErrInvalidArgs] if
// its other arguments differ. In a tag it is once=order_id.
//
// The tool needs a registry with a journal, and cannot be [ReadOnly].
func Once(properties ...string) ToolOption {
	properties = slices.Compact(slices.Sorted(slices.Values(properties)))
	return extraOption(func(x *extras) { x.once = append(slices.Clip(x.once), properties) })
}

type turnIDKey struct{}

// InTurn returns a context under which each write has a call key, made from id,
// its place in the batch, its name and its arguments. id names one reply of the
// model, and is unique within the scope. Handlers do not inherit it. Under an
// empty id, a write is [ErrUnavailable].
func InTurn(ctx context.Context, id string) context.Context {
	return context.WithValue(ctx, turnIDKey{}, &id)
}

// IdempotencyKey returns the key of the call that a handler is serving, to pass on
// to a service that takes one. It is the business key if there is one, or else
// the call key, or else "".
func IdempotencyKey(ctx context.Context) string {
	if v := visitFrom(ctx); v != nil {
		return cmp.Or(v.keys().business, v.keys().call)
	}
	return ""
}

// checkOnce returns why the tool cannot have the business key that it is given.
func (e *entry) checkOnce(r *Registry) error {
	rt := r.route(e, r.OutputFloor())
	known := slices.Clone(e.hidden)
	for _, stop := range rt.stops {
		schema, _ := jsontree.Parse(string(stop.tool.raw.InputSchema)) // it has compiled
		for _, name := range schema.Get("required").Elements() {
			known = append(known, name.Text)
		}
	}
	for _, properties := range e.once {
		for _, name := range properties {
			if !slices.Contains(known, name) {
				return fmt.Errorf("its Once names %q, which its schema does not require; name a required property", name)
			}
		}
		switch {
		case !slices.Equal(properties, e.once[0]):
			return fmt.Errorf("it has Once with both %q and %q; keep one", e.once[0], properties)
		case len(properties) == 0:
			return errors.New("its Once names no property, so it would run once and never again; name those that tell one write from another")
		case rt.journal == nil:
			return errors.New("it has Once, and the registry has no journal; give it one with WithJournal")
		case rt.last().effect == ReadOnly:
			return errors.New("it has Once and is read-only, so it would have no key; drop one of them")
		case e.hidden != nil && !slices.ContainsFunc(properties, e.injects) && !slices.ContainsFunc(rt.scopes, func(s *scopeFunc) bool { return *s != nil }):
			return errors.New("it has Once beside Inject, so one user could get another's outcome; give WithJournal a scope, or name an injected property in Once")
		}
	}
	return nil
}

type scopeFunc = func(context.Context) string

// scope returns a digest of the scopes on the route, or "" if there are none. It
// reads them from the caller's context, which is all that Resume will have. One
// that several stops give counts once, so that every route has the same keys.
func (d *dispatch) scope() (digest string, failure *Error) {
	if known := d.scopeDigest.Load(); known != nil {
		return *known, nil
	}
	var names []string
	for _, scope := range d.scopes {
		if *scope == nil {
			continue
		}
		ctx := d.first.context.Context
		name, err := guard.Run(ctx, func() (string, error) { return (*scope)(ctx), nil })
		if name == "" {
			return "", &Error{Kind: ErrUnavailable, Message: "this call was stopped: the host has not said whose call it is",
				Err: cmp.Or(err, errors.New(`the journal's scope is ""`))}
		}
		if !slices.Contains(names, name) {
			digest, names = journal.Digest("scope", digest, name), append(names, name)
		}
	}
	if digest != "" {
		d.scopeDigest.Store(new(digest))
	}
	return digest, nil
}

// callID returns what names the call until it is finished.
func (d *dispatch) callID(scope, canonicalArgs string) string {
	switch {
	case d.resumed() != nil:
		return d.resumed().ID
	case d.turnID == nil || *d.turnID == "":
		d.randomID.CompareAndSwap(nil, new(rand.Text()))
		return *d.randomID.Load()
	default:
		return journal.Digest("id", scope, *d.turnID, strconv.Itoa(d.place), d.journalName(), canonicalArgs)[:32]
	}
}

// journalName returns the tool's name in the registry whose journal serves the call.
func (rt *route) journalName() string { return rt.stops[rt.journalStop].tool.raw.Name }

// keys are those of a call, and what the journal has said of them.
type keys struct {
	call, business string
	decided        journal.Verdict
}

func (d *dispatch) keys() keys { return *cmp.Or(d.keyed.Load(), &keys{}) }

// isKeyed reports whether the call is a write that has a key.
func (d *dispatch) isKeyed() bool {
	return d.last().effect != ReadOnly && (d.turnID != nil || d.earlier != nil || d.first.tool.once != nil)
}

// journalCall works out the keys of a call, given its arguments as the model and as
// the handler know them; the latter are "" if they cannot be had.
// Its Store is nil if there is no journal to keep them.
func (v *visit) journalCall(shown, whole string) (c journal.Call, _ *Error) {
	scope, failure := v.scope()
	if failure != nil {
		return c, failure
	}
	canonical := journal.CanonicalText
	if c := v.first.checked.Load(); c == &v.first.quickly && c.args == shown {
		canonical = jsontree.EqualText // they were valid as they came, and need no second check
	}
	// A default that changes between two deliveries must not change the call's key.
	sent := canonical(shown)
	complete := sent
	if filled := v.first.tool.filled(shown); filled != shown {
		complete = journal.CanonicalText(filled)
	}
	var k keys
	if v.turnID != nil || v.earlier != nil {
		k.call = journal.Digest("call", scope, v.callID(scope, sent))
	}
	about := []string{"arguments", v.journalName(), complete}
	if once := v.first.tool.once; once != nil {
		doc, _ := jsontree.Parse(cmp.Or(whole, shown)) // nil for arguments that a person has spoilt
		texts := []string{"once", scope, v.journalName()}
		for _, name := range once[0] {
			texts = append(texts, name, journal.Canonical(cmp.Or(doc.Get(name), jsontree.NewNull())))
		}
		// The journal takes calls with one digest to have one business key.
		if k.business = journal.Digest(texts...); slices.ContainsFunc(once[0], v.first.tool.injects) {
			if whole == "" {
				k.business = ""
			}
			about = append(about, k.business)
		}
	}
	if p := v.resumed(); p != nil && p.state.Waits == forOutcome {
		k.business = p.state.Business
	} else if p != nil && p.state.Waits == forReview { // the run has its record, and the answer gets another
		k = keys{call: journal.Digest("review", scope, p.ID)}
	}
	switch v.keyed.Store(&k); {
	case v.route.journal == nil && slices.ContainsFunc(v.stops, func(s stop) bool { return s.scopes != nil }):
		return c, unrecorded(errors.New("the journal given to WithJournal is nil"))
	case v.route.journal == nil:
		return c, nil
	}
	return journal.Call{
		Store: v.route.journal, Key: k.call, Business: k.business, Idempotent: v.last().idempotent,
		Digest: journal.Digest(about...),
	}, nil
}

func unrecorded(cause error) *Error {
	return &Error{Kind: ErrUnavailable, Message: "this call was not run, because it could not be recorded; try again later", Err: cause}
}

// consult takes a step in the journal. If the call may not proceed, it returns
// what stands in the place of its outcome.
func (v *visit) consult(step func() (journal.Verdict, error)) (out Output, failure *Error, proceed bool) {
	var verdict journal.Verdict
	var err error
	if caught := guard.Catch(func() { verdict, err = step() }); caught != nil {
		err = caught
	}
	if err != nil {
		return Output{}, unrecorded(err), false
	}
	stored := readOutcome(verdict.Outcome)
	if stored == nil && (verdict.Ruling == journal.Replay || verdict.Ruling == journal.Waiting) {
		verdict.Ruling = journal.InDoubt
	}
	k := v.keys()
	k.decided = verdict
	v.keyed.Store(&k)

	switch verdict.Ruling {
	case journal.Proceed:
		if verdict.Repeats {
			v.acted.Store(true)
		}
		return Output{}, nil, true
	case journal.OtherArgs:
		return Output{}, &Error{Kind: ErrInvalidArgs, Message: "this was done already, with other arguments, and was not run again"}, false
	case journal.InDoubt:
		for via := v; via != nil; via = via.caller {
			via.blocks.Store(true)
		}
		return Output{}, &Error{Kind: ErrInDoubt, InDoubt: true,
			Message: "this call was begun before and its outcome is not known, so it was not run again; it may have taken effect, so check before calling it again"}, false
	default:
		out, failure = stored.open()
		return out, failure, false
	}
}

// forJournal returns an outcome as it is recorded: redacted, and without what is for the host.
func (v *visit) forJournal(out Output, failure *Error) []byte {
	f := scrub.Filter{Rules: v.args.Filter.Rules, Raw: true}
	if failure == nil && out.mark == nil && v.isOwnJSON(&out) && f.Spares(out.Content[0].Text) {
		return (&outcome{Content: out.Content, Structured: jsontree.Text(out.Content[0].Text)}).text()
	}
	out.Meta = nil
	o := newOutcome(out, failure.orNil())
	if text := string(o.Structured); text != "" && (!f.Spares(text) || !fastpath.Valid(text)) {
		clean, _, err := f.JSON(out.Structured)
		if o.Structured = jsontree.Text(clean); err != nil && failure == nil {
			o.Error = invalidOutput("has a structured result that cannot be used", err)
		}
	}
	if o.Content, _ = parts.Scrub(o.Content, f); o.Error != nil {
		o.Error = o.Error.cleaned(f.Clean)
	}
	return o.text()
}

// recordTime bounds the recording of an outcome, which outlasts the call's context.
const recordTime = time.Minute

// record writes how a run came out. If it cannot, the keys stay in doubt.
func (v *visit) record(ctx context.Context, c *journal.Call, how journal.Ending, out Output, failure *Error) {
	if c.Store == nil {
		return
	}
	if _, inMemory := c.Store.(*journal.Memory); inMemory {
		ctx = context.Background() // which spares a timer
	} else {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), recordTime)
		defer cancel()
	}
	var err error
	if guard.Catch(func() { err = c.End(ctx, how, v.forJournal(out, failure)) }) != nil || err != nil {
		v.note("the outcome could not be recorded, so this call is in doubt if it comes again")
	}
}

// ending returns what the outcome of a run says of its write.
func ending(failure *Error, idempotent bool) journal.Ending {
	switch {
	case failure == nil || failure.Kind == ErrInvalidOutput:
		return journal.Succeeded
	case failure.InDoubt && idempotent:
		return journal.Unknown
	case failure.InDoubt:
		return journal.Failed
	case failure.notRun:
		return journal.Withdrawn
	case failure.Kind == ErrInvalidArgs || failure.Kind == ErrDenied:
		return journal.Refused
	case failure.Kind != ErrPending:
		return journal.Failed
	case failure.question != nil:
		return journal.Withdrawn
	default:
		return journal.HandedOn
	}
}

// skipped returns the error of a write that its batch skips, which says so if an
// earlier delivery of the turn did not.
func (v *visit) skipped(ctx context.Context) *Error {
	recorded, _ := guard.Run(ctx, func() (bool, error) {
		checked, refusal := v.tool.check(v.call, v.args)
		if refusal != nil {
			return false, nil
		}
		c, _ := v.journalCall(checked.args, "")
		if c.Store == nil || c.Key == "" {
			return false, nil
		}
		record, err := c.Store.Get(ctx, c.Key)
		return record != nil, err
	})
	if !recorded {
		return v.refusal
	}
	return &Error{Kind: ErrSkipped, InDoubt: true,
		Message: "this call was skipped now, but an earlier delivery of it may have taken effect, so check before calling it again"}
}
