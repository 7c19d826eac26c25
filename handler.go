package toolreg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/journal"
)

// A handler is one run of a tool, with its arguments decoded.
type handler interface {
	run(context.Context) error
	// output returns what the run gave, beside the error that it returned.
	output(error) (Output, error)
	state() *runState
}

// A runState is the part that every handler has, and so needs no allocation of its own.
type runState struct {
	task guard.Task[*Output]
	json string // that was written for the result
}

func (s *runState) state() *runState { return s }

// handle runs the handler once. Its error is nil or an *Error.
func (v *visit) handle(ctx context.Context) (Output, error) {
	if stored := v.replay.Load(); stored != nil {
		out, failure := stored.open()
		v.adopt(&out, failure != nil)
		return out, failure.orNil()
	}
	if v.handedOn.Load() {
		return Output{}, &Error{Kind: ErrPending}
	}
	if timeout := v.route.timeout; timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, timedOut(timeout))
		defer cancel()
	}
	defer v.questions.Store(v.questions.Load()) // each run asks from the top
	out, err := v.contain(ctx)
	failure := v.failure(ctx, err)
	v.adopt(&out, failure != nil)

	writes := v.last().effect != ReadOnly
	switch {
	case failure == nil:
		v.acted.Store(writes)
		return out, nil
	case failure.Kind == ErrPending:
		v.handedOn.Store(failure.question == nil)
	case failure.InDoubt, writes && failure.Kind == ErrInvalidOutput:
		v.acted.Store(true)
	case v.acted.Load():
		failure.Message, failure.InDoubt = failure.Message+"; an earlier attempt may have taken effect", true
	}
	return out, failure
}

// contain gives a run a goroutine of its own, so that it can neither crash nor
// outwait the caller. A plain output is made back here, where the stack does not
// have to grow for it.
func (v *visit) contain(ctx context.Context) (_ Output, err error) {
	var h handler
	var out *Output
	if checked := v.checked.Load(); v.first.tool.hidden != nil || v.isKeyed() {
		out, err = guard.RunDeep(ctx, func() (*Output, error) { return v.runRecorded(ctx) })
	} else if h, err = v.tool.handlerFor(checked, checked.args); err != nil {
		return Output{}, asError(err)
	} else if !v.activity.Begin(ctx) {
		return Output{}, v.interrupted(ctx)
	} else {
		out, err = v.runPlainly(ctx, h)
	}
	switch {
	case out != nil:
		return *out, err
	case err != nil:
		v.activity.Abandon()
		return Output{}, err
	default:
		return v.output(h, nil)
	}
}

// output returns what a run gave, and remembers the JSON that it wrote.
func (v *visit) output(h handler, err error) (Output, error) {
	out, err := h.output(err)
	if err == nil && v.tool.plainJSON {
		s := h.state()
		s.json = out.Content[0].Text
		v.json.Store(&s.json)
	}
	return out, err
}

// runPlainly returns no output and no error if the output is still to be made.
func (v *visit) runPlainly(ctx context.Context, h handler) (*Output, error) {
	t := h.state().task.Prepare()
	go func() {
		guard.Reserve(v.tool.stack)
		t.Do(func() (*Output, error) {
			defer v.activity.End()
			err := h.run(ctx)
			if err == nil && v.tool.plainOutput {
				return nil, nil
			}
			out, failure := v.collect(h, err)
			return &out, failure.orNil()
		})
	}()
	return t.Wait(ctx)
}

// runRecorded is a run of the handler with what the host adds to its arguments,
// between its intent and its outcome in the journal.
func (v *visit) runRecorded(ctx context.Context) (*Output, error) {
	whole, failure := v.inject(ctx, v.current().Args)
	if failure != nil {
		return new(Output), failure
	}
	h, err := v.tool.handlerFor(v.checked.Load(), whole)
	if err != nil {
		return new(Output), v.first.tool.unfitValues()
	}
	var c journal.Call
	if v.isKeyed() {
		if c, failure = v.journalCall(v.first.current().Args, whole); failure != nil {
			return new(Output), failure
		}
	}
	if c.Store != nil {
		if out, failure, proceed := v.consult(func() (journal.Verdict, error) { return c.Begin(ctx) }); !proceed {
			return new(out), failure.orNil()
		}
	}
	if !v.activity.Begin(ctx) {
		v.record(ctx, &c, journal.Withdrawn, Output{}, nil)
		return new(Output), v.interrupted(ctx)
	}
	defer v.activity.End()

	out, failure := v.collect(h, h.run(ctx))
	v.adopt(&out, failure != nil)
	how := ending(failure, v.last().idempotent)
	if how == journal.Refused && !strings.HasSuffix(v.tool.raw.Name, failure.Tool) {
		how = journal.Failed // it is a call of the handler's own that says that nothing happened
	}
	if how == journal.Failed && ctx.Err() != nil {
		how = journal.Unknown // it was interrupted, so its error does not say how far it got
	}
	v.record(ctx, &c, how, out, failure)
	return &out, failure.orNil()
}

// collect returns what a run gave, given the error that it returned.
func (v *visit) collect(h handler, err error) (Output, *Error) {
	guard.Reserve(guard.CodecStack)
	out, err := v.output(h, err)
	if err == nil {
		return v.tool.checkOutput(out, v.args.Filter)
	}
	failure := asError(err)
	if failure.Kind == ErrPending && isPause(failure) { // running it again would repeat the writes of those calls
		return Output{}, &Error{Kind: ErrToolFailed, InDoubt: true, Err: notPending{failure.Err},
			Message: "the tool stopped at a call of its own that needs a person; it may have taken effect, so check before calling it again"}
	}
	return out, failure
}

type timedOut time.Duration

func (t timedOut) Error() string { return fmt.Sprintf("the tool timed out after %v", time.Duration(t)) }

// failure returns the *Error for an error that is one already or came from guard.
// Once ctx has ended, any error but a panic is put down to that.
func (d *dispatch) failure(ctx context.Context, err error) *Error {
	switch e := err.(type) { //nolint:errorlint // nothing has wrapped it
	case nil:
		return nil
	case *guard.Panic:
		e.Stack = []byte(d.redact(string(e.Stack)))
		return d.unfinished(&Error{Kind: ErrPanic, Message: "the tool failed with an internal error", Err: e})
	case *Error:
		if ctx.Err() == nil || e.Kind == ErrPanic {
			return e
		}
	}
	return d.interrupted(ctx)
}

// interrupted returns the error of a call whose context has ended.
func (d *dispatch) interrupted(ctx context.Context) *Error {
	e := &Error{Kind: ErrCanceled, Message: "the call was canceled", Err: cmp.Or(ctx.Err(), context.Canceled)}
	if errors.Is(e.Err, context.DeadlineExceeded) {
		e.Kind, e.Message = ErrTimeout, "the call timed out"
	}
	cause := context.Cause(ctx)
	if timeout, ok := errors.AsType[timedOut](cause); ok {
		e.Message = timeout.Error()
	} else if cause != nil && !errors.Is(e.Err, cause) {
		e.Err = errors.Join(e.Err, cause)
	}
	return d.unfinished(e)
}

// unfinished adds to e what a call that did not end as planned may have done.
func (d *dispatch) unfinished(e *Error) *Error {
	if started, _ := d.activity.State(); !started && !d.acted.Load() {
		e.Message += "; the tool was not run"
	} else if d.last().effect != ReadOnly {
		e.Message, e.InDoubt = e.Message+"; it may have taken effect, so check before calling it again", true
	}
	return e
}
