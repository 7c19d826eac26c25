package toolreg

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/provider"
	"github.com/toolreg/toolreg/internal/provider/alias"
	"github.com/toolreg/toolreg/internal/provider/message"
	"github.com/toolreg/toolreg/internal/sanitize/parts"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// Messages returns what to append to the conversation to answer the results' calls. There
// is one answer for each result, in order. For no results it returns nil.
//
// The model reads a result's Content, and never its Meta. Err marks the answer as a failure
// where the format can, so a call that is still pending is answered as one. Media that the
// provider would refuse, for its type, its size or its bytes, is replaced by a short note.
//
// A result may be one that the host built, edited or read back from JSON. Each is
// sanitized, redacted and capped again under the registry's current settings, which
// leaves one that came straight from dispatch as it was. Under a quarantine a result
// gets exactly one envelope, and text that the host added goes inside it.
//
// An Err that the host has set is told after the output, or in place of it if it is
// [ErrDenied]. The error that dispatch gave a result is in its text already, so the
// host may reword that text.
func (b *Binding) Messages(results []Result) []json.RawMessage {
	if len(results) == 0 || b.unknown != nil {
		return nil
	}
	return b.messages(results, nil)
}

// messages writes the answers. requests is nil unless the results have just come from them.
func (b *Binding) messages(results []Result, requests []*request) []json.RawMessage {
	o := b.offer()
	floor := b.registry.OutputFloor()
	answers := make([]message.Result, len(results))
	allParts := make([]message.Part, 0, len(results)) // Most results have one part.
	for i, res := range results {
		offered := o.tools.Named(res.Name)
		var rt *route
		if requests != nil && isFitToSend(&res, requests[i].route, floor) {
			rt = requests[i].route
		} else {
			rt = b.registry.route(b.entryFor(offered, res.Name), floor)
			res.Content, res.Err = sanitizeAgain(res, rt.exit(res.Sanitization.AtLeast(rt.policy), res.Name))
		}
		answers[i] = b.message(&res, offered, rt.args.Filter)
		first := len(allParts)
		for _, p := range res.Content {
			allParts = append(allParts, message.Part(p))
		}
		answers[i].Parts = slices.Clip(allParts[first:])
		if offered != nil && offered.Role == provider.Searcher && res.Err == nil && (b.defers() || answers[i].Kind != "" && o.api.BuiltInSearch) {
			answers[i].Loads = b.With(NativeSearch()).offer().tools.Loads(results[i].Text())
		}
	}
	return b.format.API.Messages(answers)
}

// message returns the answer for a result, without its parts. offered may be nil.
func (b *Binding) message(res *Result, offered *offeredTool, f scrub.Filter) message.Result {
	e := res.echo.get()
	answer := message.Result{ID: b.writeID(res.CallID, res.echo), Caller: string(e.Caller), Kind: e.Kind, Failed: res.Err != nil}
	if b.format.API.ByName {
		answer.Name = b.format.API.WriteName(f.Clean(nameUsed(res, offered)))
	}
	return answer
}

// isFitToSend reports whether a result that has just come along a route may be sent
// as it is. A floor may have risen while the call ran.
func isFitToSend(res *Result, rt *route, floor Sanitization) bool {
	if rt.tool() != nil {
		floor = rt.tool().policy(floor)
	}
	return floor.level <= res.Sanitization.level && !isSilentFailure(res)
}

// isSilentFailure reports whether a result is a failure without text, which Anthropic refuses.
func isSilentFailure(res *Result) bool {
	return res.Err != nil && strings.TrimSpace(res.Output.Text()) == ""
}

// sanitizeAgain takes a result that the host may have built or edited through the way
// out once more. One that has come out of it, under the same rules, reads the same.
func sanitizeAgain(res Result, way exit) ([]Part, error) {
	again := Result{Output: Output{Content: res.Content}, Err: res.Err}
	switch {
	case isSilentFailure(&res):
		again.Content = nil
	case len(res.Content) == 0:
		again.Structured = res.Structured
	case res.Sanitization.wraps(): // The envelope comes off, or it would be escaped with the text inside.
		again.Content = parts.Unwrap(res.Content, way.policy.envelope(way.filter))
	}
	failure := untoldFailure(&res, parts.Text(again.Content))
	if failure != nil {
		again.Output = plugLeaks(again.Output, failure)
	} else if parts.IsAllCut(again.Content) {
		way.maxOutput = 0
	}
	if unusable := way.scrubStructured(&again); failure == nil {
		failure = unusable
	}
	way.release(&again, failure, keeper{})
	return again.Content, again.Err
}

// untoldDenial returns what the model reads in place of a result that the host has denied,
// and reports whether it is one. A result does not know its registry's secrets or cap.
func untoldDenial(res Result) (text string, denied bool) {
	policy := res.Sanitization
	way := exit{policy: policy, filter: policy.filter(scrub.Builtin), name: res.Name}
	content := res.Content
	if policy.wraps() {
		content = parts.Unwrap(content, policy.envelope(way.filter))
	}
	failure := untoldFailure(&res, parts.Text(content))
	if failure == nil || !errors.Is(failure, ErrDenied) {
		return "", false
	}
	content, _ = sanitizeAgain(res, way)
	return parts.Text(content), true
}

// untoldFailure returns the failure of a result whose text does not tell of it yet, or nil.
// text is that of the result, without its envelope.
func untoldFailure(res *Result, text string) *Error {
	if res.Err == nil || !isSilentFailure(res) && failedInDispatch(res, text) {
		return nil
	}
	failure := &Error{Kind: ErrPanic, Message: internalError}
	_ = guard.Catch(func() { failure = asError(res.Err) })
	if !errors.Is(failure, ErrDenied) && strings.HasSuffix(text, failure.text()) {
		return nil // The host has written it there itself.
	}
	return failure
}

// failedInDispatch reports whether a result has the error that dispatch gave it, and not one
// that the host has set. Its text has then told of that error, and may since have been cut or
// reworded. The signs are those that survive JSON, apart from the cause.
func failedInDispatch(res *Result, text string) bool {
	e, ok := res.Err.(*Error) //nolint:errorlint // Dispatch never wraps its error.
	if !ok || e == nil || e.Tool == "" && res.Name != "" {
		return false
	}
	if !res.Ran && !res.Replayed {
		return true // There was no output for the error to replace.
	}
	text = strings.ToLower(text)
	if e.Kind == ErrDenied { // No output stands before a denial.
		return strings.HasPrefix(text, "error:")
	}
	wasCut := slices.ContainsFunc(res.Notes, func(note string) bool { return strings.HasPrefix(note, truncated) })
	return e.Err != nil || wasCut || strings.Contains(text, "error:")
}

// entryFor returns the tool whose rules hold for a result of that name, or nil.
// That is the one which the registry has now, unless it has been removed.
func (b *Binding) entryFor(offered *offeredTool, name string) *entry {
	current := b.registry.entry(name)
	if current == nil && offered != nil && offered.Role != provider.Relay {
		return offered.Handle
	}
	return current
}

// nameUsed returns the name that the model used in a call to t, which may be nil.
func nameUsed(res *Result, t *offeredTool) string {
	switch name := res.echo.get().Name; {
	case name != "":
		return string(name)
	case t != nil:
		return t.Shown
	case res.Ran || res.Replayed || res.Err != nil && !errors.Is(res.Err, ErrNotRegistered): // The tool has since been removed.
		return alias.Tool(res.Name)
	default:
		return res.Name
	}
}
