package toolreg

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/sanitize/parts"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

type spillFunc = func(ctx context.Context, call Call, full string) (ref string, err error)

// WithSpill hands the whole text of a result that is over the cap to spill,
// sanitized and redacted. The model reads ref, such as a path, in the notice of
// the cut. If spill fails, the result is capped as usual and a note says so.
func WithSpill(spill func(ctx context.Context, call Call, full string) (ref string, err error)) Option {
	return option(func(s *settings) { s.spill = spill })
}

// spill hands content to the function of the innermost registry whose own cap it passes, or else
// of the next one out that can take it. It returns the reference, and a note for each failure.
func (k keeper) spill(content []Part, f scrub.Filter) (ref string, notes []string) {
	rt := k.request.route
	size := parts.Size(content)
	overCap := false
	for i, stop := range slices.Backward(rt.stops) {
		limit := stop.settings.maxOutputBytes
		overCap = overCap || i == 0 || 0 < limit && limit < size
		if !overCap || stop.settings.spill == nil {
			continue
		}
		ref, fault := k.callSpill(stop.settings.spill, k.redactedCall(i), parts.Text(content))
		if fault != "" {
			notes = append(notes, "the spill failed: "+scrub.Clip(f.Clean(fault), maxRefBytes))
		} else if ref != "" {
			return scrub.Clip(f.Clean(ref), maxRefBytes), notes
		}
	}
	return "", notes
}

// maxRefBytes bounds the reference to a spilled output.
const maxRefBytes = 1024

// redactedCall returns the call under the name that a stop knows it by, without secrets.
func (k keeper) redactedCall(stopIndex int) Call {
	rt := k.request.route
	call := k.request.outerCall(k.request.history.read())
	if stopIndex > 0 {
		call.Name = rt.stops[stopIndex].tool.raw.Name
	}
	return Call{ID: rt.redact(call.ID), Name: rt.redact(call.Name), Args: rt.redact(call.Args), CutOff: call.CutOff}
}

// callSpill calls the host's function, and returns its reference or why there is none.
func (k keeper) callSpill(spill spillFunc, call Call, full string) (ref, fault string) {
	ctx := k.request.carry(k.ctx)
	ref, err := guard.Run(ctx, func() (string, error) {
		ref, err := spill(ctx, call, full)
		if err != nil {
			return "", errors.New(err.Error()) // Its method is called where a panic is contained.
		}
		return ref, nil
	})
	_, panicked := errors.AsType[*guard.Panic](err)
	switch {
	case err == nil:
		return ref, ""
	case panicked:
		return "", "it panicked"
	case errors.Is(err, guard.ErrAbandoned):
		return "", "the context ended"
	default:
		return "", cmp.Or(err.Error(), "it gave no reason")
	}
}
