package toolreg

import (
	"context"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// refuse is the stage that ends a call whose context has ended, that its way in
// or its batch has ruled out, or whose name is unknown.
func refuse(next stage) stage {
	return func(ctx context.Context, req *request) (Output, *Error) {
		switch refusal := req.sent.refusal; {
		case ctx.Err() != nil:
			return Output{}, interrupted(ctx)
		case refusal != nil:
			return Output{}, refusal
		case req.route.tool() == nil:
			return contained(ctx, req.route, func() (Output, *Error) { return Output{}, req.notRegistered() })
		default:
			return next(ctx, req)
		}
	}
}

// maxQuotedNameBytes bounds an unknown name in the error that quotes it.
const maxQuotedNameBytes = 100

// notRegistered returns the error of an unknown name, with the known ones that are near it.
func (req *request) notRegistered() *Error {
	message := []byte("there is no tool named ")
	message = jsontree.AppendQuote(message, scrub.Clip(req.shownName(), maxQuotedNameBytes))
	lead := "; the nearest names are "
	for _, name := range req.sent.known.nearest(req.call.Name) {
		message = append(message, lead...)
		message = jsontree.AppendQuote(message, name)
		lead = ", "
	}
	return &Error{Kind: ErrNotRegistered, Message: string(message)}
}
