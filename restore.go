package toolreg

import (
	"context"
	"fmt"
	"strings"

	"github.com/toolreg/toolreg/internal/journal"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
	"github.com/toolreg/toolreg/internal/sanitize/writeback"
)

// A knownSource is what is remembered of the source that a call names.
type knownSource struct {
	readings []*writeback.Reading
	repair   *writeback.Repair // nil if the call quotes nothing that was altered
}

// restore is the stage that puts back what sanitizing altered in an earlier result,
// where the arguments quote it. It refuses a write for which it cannot.
func restore(next stage) stage {
	return func(ctx context.Context, req *request) (Output, *Error) {
		sent := req.call.Args
		if p := req.resumed(); p != nil && p.argsAsSent() != p.Call.Args {
			sent = p.argsAsSent()
			req.history.acceptArgs(sent)
			req.history.restoreArgs(req.call.Args)
		}
		if !req.mayHaveReadings(ctx) {
			return next(ctx, req)
		}
		known, failure := req.lookUpSource(ctx, sent)
		if known != nil {
			req.history.knowSource(known)
		}
		switch {
		case req.resumed() != nil: // It was restored before it paused, and runs as a person saw it.
			return next(ctx, req)
		case failure != nil && req.route.writes():
			return Output{}, failure
		case known == nil || known.repair == nil:
			return next(ctx, req)
		}

		inner, failure := req.repaired(ctx, known.repair)
		switch {
		case failure == nil:
			return next(ctx, inner)
		case req.route.writes() && !req.isTaken(ctx):
			return Output{}, failure
		default: // A read does no harm as it is, and the journal answers a write that has run.
			return next(ctx, req)
		}
	}
}

// lookUpSource finds the readings of the source that args name, and works out their repair.
// It returns nil if there are none.
func (req *request) lookUpSource(ctx context.Context, args string) (*knownSource, *Error) {
	readings, failure := req.readingsOf(ctx, args)
	if readings == nil || failure != nil {
		return nil, failure
	}
	return contained(ctx, req.route, func() (*knownSource, *Error) {
		return &knownSource{readings, writeback.Restore(args, readings, req.route.args.Filter.Rules)}, nil
	})
}

// repaired returns a copy of the request with the arguments of a repair, checked again.
func (req *request) repaired(ctx context.Context, repair *writeback.Repair) (*request, *Error) {
	quoted := func(property string) string {
		return fmt.Sprintf("%q", scrub.Clip(req.argsRules().Filter.Clean(property), maxNameBytes))
	}
	if r := repair.Refusal; r != nil {
		return nil, &Error{Kind: ErrInvalidArgs, Message: "this call was not run: " + quoted(r.Property) + " " + r.Reason}
	}
	var list []string
	for _, property := range repair.Properties {
		list = append(list, quoted(property))
	}
	properties := strings.Join(list, ", ")
	if req.route.args.Exact {
		return nil, &Error{Kind: ErrInvalidArgs, Message: "this call was not run: you were shown the text in " + properties +
			" with characters hidden or tokens broken, and writing it would damage the source; " + writeback.Advice}
	}

	inner := *req
	inner.call.Args = repair.Args
	checked, failure := inner.checkArgs(ctx)
	if failure != nil {
		if failure.Kind == ErrInvalidArgs {
			failure.Message = "once the characters that you were not shown are put back in " + properties + ": " + failure.Message
		}
		return nil, failure
	}
	inner.call.Args = checked.args
	inner.decoded = checked.decoded
	req.history.restoreArgs(checked.args)
	req.history.note("repaired the arguments: put back what sanitizing had altered in " + properties)
	return &inner, nil
}

// A restoration is the part of a paused call's state that says how restore changed it.
type restoration struct {
	Sent   string `json:"sent"`   // the checked arguments
	Digest string `json:"digest"` // of the arguments that they became
}

// keepArgsAsSent lets a call that restore has changed have the same keys once it is resumed.
func (p *Pending) keepArgsAsSent(f facts) {
	if f.restoredArgs != "" {
		p.state.Restored = &restoration{Sent: f.checkedArgs, Digest: p.argsDigest()}
	}
}

func (p *Pending) argsDigest() string {
	return journal.Digest("restored", journal.CanonicalText(p.Call.Args))
}

// argsAsSent returns the arguments that the call's keys are made from. Those are
// the ones from before restore, unless a person has edited the call since.
func (p *Pending) argsAsSent() string {
	if r := p.state.Restored; r != nil && r.Digest == p.argsDigest() {
		return r.Sent
	}
	return p.Call.Args
}
