package toolreg

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/journal"
	"github.com/toolreg/toolreg/internal/sanitize/parts"
	"github.com/toolreg/toolreg/internal/sanitize/writeback"
)

// memories yields the memory of each registry on the route, the outermost first.
// A registry shares one with its subsets.
func (rt *route) memories(yield func(*writeback.Memory) bool) {
	var last *writeback.Memory
	for i := range rt.stops {
		memory := rt.stops[i].settings.memory
		if memory != last && !yield(memory) {
			return
		}
		last = memory
	}
}

// remembers reports whether the route has a memory. That of a direct call has
// none, since its output is not sanitized. A built-in tool has no source that could be written.
func (rt *route) remembers() bool {
	return rt.tool() != nil && !rt.tool().builtIn && rt.stops[0].settings.memory != nil
}

// sharesMemory reports whether a call on the route is in a conversation with a journal.
func (rt *route) sharesMemory(ctx context.Context) bool {
	return rt.journal != nil && conversationOf(ctx) != ""
}

// mayHaveReadings reports whether anything may be remembered for the call.
func (req *request) mayHaveReadings(ctx context.Context) bool {
	for memory := range req.route.memories {
		if !memory.IsEmpty() {
			return true
		}
	}
	return req.route.sharesMemory(ctx)
}

// place says whose readings a call on the route has. A call whose scope cannot be read has none.
func (rt *route) place(ctx context.Context, s *scope) (place writeback.Place, ok bool) {
	scope, failure := s.id(ctx)
	if failure != nil {
		return place, false
	}
	place.Scope = scope.digest
	if rt.sharesMemory(ctx) {
		// Only the keys of writes begin with a hexadecimal digit.
		key := "text:" + journal.Digest("readings", scope.digest, conversationOf(ctx))
		place.Shared = &writeback.Shared{Store: rt.journal, Key: key}
	}
	return place, true
}

// readingsOf returns the readings of the source that args name, from the first memory that has any.
func (req *request) readingsOf(ctx context.Context, args string) ([]*writeback.Reading, *Error) {
	place, ok := req.route.place(ctx, req.sent.scope)
	if !ok {
		return nil, nil
	}
	find := func() ([]*writeback.Reading, *Error) {
		for memory := range req.route.memories {
			readings, err := memory.Find(ctx, place, args)
			if err != nil {
				return nil, readingsUnavailable(err)
			}
			if readings != nil {
				return readings, nil
			}
			place.Shared = nil // The journal has been asked.
		}
		return nil, nil
	}
	if place.Shared == nil && len(args) <= maxInlineBytes {
		return find()
	}
	readings, failure := contained(ctx, req.route, find)
	if failure != nil && failure.Kind == ErrPanic {
		return nil, readingsUnavailable(failure.Err)
	}
	return readings, failure
}

func readingsUnavailable(cause error) *Error {
	return &Error{Kind: ErrUnavailable, Err: cause, ofJournal: true,
		Message: "this call was not started now, because the journal could not say what the conversation has read"}
}

// An outgoing is an output before and after the exit.
type outgoing struct {
	given   Output // as the stages returned it
	failure *Error // may be nil
	way     exit
	text    released
}

// isPlain reports whether the model reads the output as it is, and could not take any of it for an alteration.
func (o *outgoing) isPlain() bool {
	if o.text.altered || o.text.cutNote != "" || o.given.mark != nil && o.given.mark.original != nil {
		return false
	}
	return !slices.ContainsFunc(o.text.shown, func(part Part) bool {
		return len(part.Data) > 0 && parts.IsTextMIME(part.MIME) || o.way.filter.HasLookalike(part.Text)
	})
}

// result returns the output as the memory takes it. An output that another
// registry has sanitized already is taken as it was before that.
func (o *outgoing) result() writeback.Result {
	r := writeback.Result{Structured: o.given.Structured, Altered: o.text.altered, Filter: o.way.filter}
	r.Whole = parts.Text(o.text.whole)
	r.Shown = parts.Text(o.text.shown)
	r.Kept = o.text.kept != nil && !o.text.kept.IsNowhere()
	if m := o.given.mark; m != nil && m.original != nil {
		r.Texts = m.original.Texts
		r.Structured = m.original.Structured
		r.Recoded = m.original.Recoded
		r.Redacted = m.original.Redacted
		r.Altered = true
		r.Filter.Rules = r.Filter.Join(m.original.Filter.Rules)
		r.Filter.Raw = r.Filter.Raw && m.original.Filter.Raw
		return r
	}

	content := o.given.Content
	repeatsStructured := len(r.Structured) > 0 && len(content) == 1 && content[0].Text == string(r.Structured)
	if parts.Size(content) > 0 && !repeatsStructured {
		r.Texts, r.Recoded = parts.Decoded(content)
	}
	if o.failure != nil && (r.Texts != nil || len(r.Structured) == 0) {
		r.Texts = append(r.Texts, o.failure.text())
	}
	return r
}

// release takes the result of a call out by its exit, and remembers what that has altered.
// given is the output as the stages returned it.
func (req *request) release(ctx context.Context, way exit, given Output, res *Result, failure *Error, f facts) {
	if failure != nil && failure.redacted {
		req.history.noteRedaction()
	}
	if way.withMarks && way.parent != nil {
		way.parent.history.addInnerRules(way.filter.Rules)
	}
	structuredAltered := !bytes.Equal(given.Structured, res.Structured)
	o := outgoing{given: given, failure: failure, way: way, text: way.release(res, failure, req.keeper(ctx))}
	o.text.altered = o.text.altered || structuredAltered
	if req.stopIndex > 0 {
		return
	}
	if req.route.remembers() && (f.source != nil || !o.isPlain()) {
		req.remember(ctx, &o, res, f)
	}
	if req.sent.turn.sharesBytes() {
		req.sent.outgoing = new(o)
	}
}

// cutAgain cuts a result that has been released to its share of the batch.
func (req *request) cutAgain(ctx context.Context, res *Result, share int) {
	o := req.sent.outgoing
	o.way.fit(res, &o.text, share, req.keeper(ctx))
	if req.route.remembers() {
		req.remember(ctx, o, res, req.history.read())
	}
}

// remember keeps what the exit has altered in the result of a call, for restore.
func (req *request) remember(ctx context.Context, o *outgoing, res *Result, f facts) {
	failure := o.failure
	result := o.result()
	result.Failed = failure != nil
	if req.history.read().redacted {
		result.Redacted = true
		result.Altered = true
	}
	if res.mark != nil && (result.Altered || result.Recoded) {
		res.mark.original = new(result)
	}
	// A call that was refused has read nothing, and one that failed says nothing of a source being clean.
	if !f.started && req.sent.earlier == nil && !res.Replayed || failure != nil && !result.Altered && o.text.cutNote == "" {
		return
	}

	result.Replayed = res.Replayed
	_, err := guard.Run(ctx, func() (struct{}, error) { return struct{}{}, req.keep(ctx, result, f) })
	if err != nil && req.route.sharesMemory(ctx) {
		res.Notes = append(res.Notes, notRecorded)
	}
}

// notRecorded is the note of a result whose reading the journal lacks.
const notRecorded = "what sanitizing altered could not be recorded, so another replica cannot put it back"

// keep adds the reading of a result, if it has one.
func (req *request) keep(ctx context.Context, result writeback.Result, f facts) error {
	known := cmp.Or(f.source, &knownSource{})
	var written *writeback.Repair
	if !result.Failed && req.route.writes() && f.restoredArgs != "" {
		written = known.repair
	}
	reading := writeback.Read(req.call.Name, req.outerCall(f).Args, result, known.readings, written)
	if reading == nil {
		return nil
	}
	place, ok := req.route.place(ctx, req.sent.scope)
	if !ok {
		return nil
	}
	return req.route.addReading(ctx, place, reading)
}

// rememberPage keeps what the reader's own rules have altered in a page, for the source of its result.
func (req *request) rememberPage(ctx context.Context, kept keptResult, page string) {
	changes := kept.document.Changes()
	if changes == 0 {
		return
	}
	rt := kept.source
	place, ok := rt.place(ctx, &scope{sources: rt.scopes, caller: ctx})
	if !ok {
		return
	}
	reading, err := rt.stops[0].settings.memory.ReadPage(ctx, place, kept.label.Call, page, changes, kept.rules)
	if reading != nil {
		err = rt.addReading(ctx, place, reading)
	}
	if err != nil {
		req.history.note(notRecorded)
	}
}

// addReading adds a reading to each memory on the route and to the journal.
func (rt *route) addReading(ctx context.Context, place writeback.Place, reading *writeback.Reading) error {
	for memory := range rt.memories {
		memory.Remember(place.Scope, reading)
	}
	if place.Shared == nil {
		return nil
	}
	return place.Shared.Remember(ctx, reading)
}
