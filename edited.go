package toolreg

import (
	"context"
	"fmt"
	"slices"

	"github.com/toolreg/toolreg/internal/journal"
	"github.com/toolreg/toolreg/internal/sanitize/parts"
)

// tellOfEdit is the stage that tells the model when a person has changed its call.
// The conversation keeps the call as the model made it, so the model would take
// the result for the result of that.
func tellOfEdit(next stage) stage {
	return func(ctx context.Context, req *request) (Output, *Error) {
		out, failure := next(ctx, req)
		notice := req.noticeOfEdit()
		if notice == "" {
			return out, failure
		}
		if failure != nil && (failure.Kind == ErrPending || failure.Kind == ErrDenied) {
			return out, failure
		}
		// Structured stands in for the text only where there is none.
		isQuiet := out.mark != nil && out.mark.quiet
		if parts.Size(out.Content) == 0 && len(out.Structured) > 0 && !isQuiet {
			out.Content = []Part{{Text: string(out.Structured)}}
		}
		out.Content = append(slices.Clip(out.Content), Part{Text: notice})
		return out, failure
	}
}

// noticeOfEdit returns the text that ends the result of a call which a person has changed, or "" for any other.
func (req *request) noticeOfEdit() string {
	p := req.resumed()
	if p == nil || !p.isEdited() {
		return ""
	}
	return fmt.Sprintf("(A person changed this call. This is the result of %s with the arguments %s)", p.Call.Name, req.argsToTell(p))
}

// argsToTell returns the edited arguments with their strings sanitized. The exit
// would miss what JSON escapes hide, such as the text that restore has put back.
func (req *request) argsToTell(p *Pending) string {
	cleaned, _, err := req.argsRules().Filter.JSON([]byte(p.Call.Args))
	if err != nil { // A person may have spoilt them.
		return p.Call.Args
	}
	return string(cleaned)
}

// isEdited reports whether the host has changed the call since the model made it.
// Another spelling of the same JSON is no change.
func (p *Pending) isEdited() bool {
	if p.state.Edited || p.Call.Name != p.given.Name {
		return true
	}
	return p.Call.Args != p.given.Args && journal.CanonicalText(p.Call.Args) != journal.CanonicalText(p.given.Args)
}
