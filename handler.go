package toolreg

import (
	"context"

	"github.com/toolreg/toolreg/internal/lost"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
	"github.com/toolreg/toolreg/internal/schema/validate"
)

// A handler is a tool's code together with its decoded arguments. It runs once.
type handler interface {
	run(context.Context) (Output, error)
}

// runHandler is the innermost stage. It runs the tool, and adds to the history
// what the run has done.
func runHandler(ctx context.Context, req *request) (Output, *Error) {
	tool := req.stop().tool
	h := req.decoded
	if h == nil {
		var err error
		h, err = tool.decode(req.call.Args)
		if err != nil {
			return Output{}, &Error{Kind: ErrToolFailed, Message: "this call was not run: its arguments could not be decoded again", Err: err, notRun: true}
		}
	}
	if !req.history.startHandler(ctx) {
		failure := interrupted(ctx)
		failure.notRun = true
		return Output{}, failure
	}

	// This failure stands if the handler panics or calls Goexit.
	failure := handlerCrashed
	defer func() { req.noteRun(failure) }()

	out, err := tool.run(ctx, h, req.route.args.Filter)
	out, failure = req.readReturn(ctx, out, err)
	return out, failure
}

var handlerCrashed = &Error{Kind: ErrPanic, cutShort: true}

// run runs a handler of the tool, and holds its output to the tool's schema.
func (e *entry) run(ctx context.Context, h handler, f scrub.Filter) (Output, error) {
	out, err := h.run(ctx)
	if err != nil {
		return out, err
	}
	out, failure := e.checkOutput(out, f)
	return out, failure.orNil()
}

// readReturn turns what a handler returned into what the stages pass outward.
func (req *request) readReturn(ctx context.Context, out Output, err error) (Output, *Error) {
	req.unpack(&out, err != nil)
	if err == nil {
		return out, nil
	}
	failure := asError(err)
	if failure.isPauseOfAnotherCall() { // Running the handler again would repeat the writes of its calls.
		return Output{}, &Error{Kind: ErrToolFailed, InDoubt: true, Err: hiding(failure.Err, ErrPending),
			Message: "the tool stopped at a call of its own that needs a person; it may have taken effect, so check before calling it again"}
	}
	passedOn, noEffectPassedOn := req.originOf(err)
	failure.passedOn = passedOn
	if noEffectPassedOn {
		failure.dropNoEffect()
	}
	if passedOn && !failure.NoEffect && req.history.read().callWrote {
		failure.InDoubt = true // The error may say that its call was not run, but an earlier one was.
		failure.Message = "the tool stopped at a call of its own: " + failure.Message
	}
	if failure.Kind == ErrInvalidOutput && req.route.writes() && !failure.NoEffect {
		failure.InDoubt = true // The work may be done, but this is no outcome of it.
	}
	// The error of a handler that was interrupted, or whose own request got no answer,
	// does not say how far it got.
	saysWhatHappened := failure.NoEffect || failure.notRun || failure.isRefusal() || failure.Kind == ErrPending || failure.Kind == ErrInvalidOutput
	if !saysWhatHappened && (ctx.Err() != nil || lost.Answer(failure.Err)) {
		failure.cutShort = true
	}
	out = req.redactInjected(out, failure)
	return plugLeaks(out, failure), failure
}

// noteRun adds to the history what a run that ended so has done.
func (req *request) noteRun(failure *Error) {
	if req.leavesWrite(failure) {
		req.history.noteWrite()
	}
	switch {
	case failure == nil || failure.NoEffect || failure.question != nil:
	case failure.Kind == ErrPending:
		req.history.handOn()
	default:
		req.history.failRun()
	}
}

// leavesWrite reports whether a write may have been made by a run that ended so.
func (req *request) leavesWrite(failure *Error) bool {
	switch {
	case failure == nil:
		return req.route.writes()
	case failure.InDoubt:
		return true
	case failure.Kind == ErrInvalidOutput && !failure.NoEffect: // An earlier version's record of this has no doubt.
		return req.route.writes()
	default:
		return failure.cutShort && req.route.writes()
	}
}

// checkOutput holds a successful output to the tool's output schema. One that
// breaks it loses its Structured.
func (e *entry) checkOutput(out Output, f scrub.Filter) (Output, *Error) {
	if e.output == nil {
		return out, nil
	}
	failure := checkStructured(e.output, out.Structured, f)
	if failure != nil {
		out.Structured = nil
	}
	return out, failure
}

func checkStructured(schema *validate.Schema, structured []byte, f scrub.Filter) *Error {
	if len(structured) == 0 {
		return invalidOutput("lacks the structured result that its output schema promises", nil)
	}
	faults, err := schema.Value(string(structured))
	if err != nil {
		return invalidOutput("cannot be checked against its output schema", err)
	}
	if faults != nil {
		return invalidOutput("breaks its output schema:", nil).withFaults(validate.Explain(faults, f.Clean))
	}
	return nil
}
