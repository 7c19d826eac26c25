package toolreg

import (
	"cmp"
	"errors"
	"fmt"
	"index/suffixarray"
	"strings"

	"github.com/toolreg/toolreg/internal/args"
	"github.com/toolreg/toolreg/internal/schema/validate"
)

// A Kind is a class of failure. It is an error, so that
//
//	errors.Is(res.Err, toolreg.ErrTimeout)
//
// works, and so that a handler can return or wrap one to choose its class.
type Kind string

// The kinds of failure at registration.
const (
	ErrInvalidTool   Kind = "invalid_tool"   // a name, tag, type or signature cannot be used
	ErrInvalidSchema Kind = "invalid_schema" // a schema cannot be used
	ErrDuplicate     Kind = "duplicate"      // the name is taken
)

// The kinds of failure at dispatch.
const (
	ErrNotRegistered Kind = "not_registered" // no tool has the name
	ErrInvalidArgs   Kind = "invalid_args"   // the arguments were refused, or cut off
	ErrDestructive   Kind = "destructive"    // a destructive call in a Parallel batch
	ErrDenied        Kind = "denied"         // a person or a rule has refused the call
	ErrSkipped       Kind = "skipped"        // not run, because of an earlier call in its batch
	ErrTimeout       Kind = "timeout"        // the tool's timeout or the caller's deadline passed
	ErrCanceled      Kind = "canceled"       // the caller's context was canceled
	ErrPanic         Kind = "panic"          // a handler or a middleware panicked or called Goexit
	ErrToolFailed    Kind = "tool_failed"    // the handler returned an error
	ErrUnavailable   Kind = "unavailable"    // what is behind the tool cannot be reached
	ErrInvalidOutput Kind = "invalid_output" // the output is not JSON, or breaks its schema
	ErrRepeated      Kind = "repeated"       // not run, as it keeps having one result; see [WithMaxRepeats]
	ErrPending       Kind = "pending"        // the call is not finished; see [Pending]

	// ErrInDoubt is the kind of a call whose key is unfinished. errors.Is finds it
	// in every failure after which a write may have taken effect, whatever its kind.
	ErrInDoubt Kind = "in_doubt"

	// ErrNoEffect is what a handler returns or wraps to say that its write did not
	// happen. That frees the call's keys, and lets [Retry] run it again. Beside another
	// kind, the other is the error's Kind, and errors.Is finds both. It counts only if it
	// is the handler's own, and not if an earlier attempt may have taken effect.
	ErrNoEffect Kind = "no_effect"
)

// Error returns the kind's name, such as "not_registered".
func (k Kind) Error() string { return string(k) }

// An Error is a failure of registration or of a call. A handler may return one
// to give the model a Message and keep the cause, Err, for the host.
type Error struct {
	Kind Kind   `json:"kind,omitempty"`
	Tool string `json:"tool,omitempty"`
	// Message is for the model. In a Result it is sanitized and capped, but not
	// wrapped in a quarantine's envelope.
	Message string       `json:"message,omitempty"`
	Fields  []FieldError `json:"fields,omitempty"`
	// Err is the cause, for the host: a handler's own error, or a panic's value
	// and stack. It is not sanitized, and never written as JSON.
	Err error `json:"-"`

	// InDoubt says that a write may have taken effect. A handler sets it by wrapping [ErrInDoubt].
	InDoubt bool `json:"in_doubt,omitempty"`
	// NoEffect says that the write surely did not. A handler sets it by wrapping [ErrNoEffect].
	NoEffect bool `json:"no_effect,omitempty"`

	cutShort  bool      // the call did not end as planned, so this does not say how far it got
	notRun    bool      // the tool surely did not run the call
	ofJournal bool      // the journal has failed, so another delivery may get further
	passedOn  bool      // the handler has it from a call of its own
	paused    bool      // this is the error of a pending Result
	question  *question // of the Ask that this comes from

	linksAreMeant bool // the message has links that a person must follow, so they stay whole
	redacted      bool // it, or the output beside it, has lost a credential; release tells the history
}

// A FieldError says what is wrong with one value.
type FieldError struct {
	// Path is a JSON Pointer, such as "/items/0/sku". It is empty for the whole object.
	Path    string `json:"path,omitempty"`
	Message string `json:"message,omitempty"`
}

// Error returns the tool, the kind and the message. The cause stands in only for
// a missing message, so the error of a [Result] is safe to log.
func (e *Error) Error() string {
	text := "toolreg: "
	if e.Tool != "" {
		text += fmt.Sprintf("tool %q: ", e.Tool)
	}
	text += string(e.Kind)
	switch {
	case e.Message != "":
		return text + ": " + e.Message
	case e.Err != nil:
		return text + ": " + e.Err.Error()
	default:
		return text
	}
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// Is reports whether target is the error's [Kind], or [ErrInDoubt] or
// [ErrNoEffect] where that holds.
func (e *Error) Is(target error) bool {
	kind, ok := target.(Kind)
	return ok && (kind == e.Kind || kind == ErrInDoubt && e.InDoubt || kind == ErrNoEffect && e.NoEffect)
}

// asError returns err as an *Error of its own, which the caller may change.
// It calls err's methods, and so runs other people's code.
func asError(err error) *Error {
	e := classify(err)
	e.InDoubt = errors.Is(e, ErrInDoubt)
	e.NoEffect = errors.Is(e, ErrNoEffect)
	if e.Kind == ErrNoEffect {
		e.Kind = cmp.Or(otherKind(e.Err), ErrNoEffect)
	}
	if e.InDoubt || e.Kind == ErrPending {
		e.dropNoEffect()
	}
	if e.Kind == ErrPending {
		e.question, _ = errors.AsType[*question](e.Err)
	} else {
		e.Err = hiding(e.Err, ErrPending)
	}
	return e
}

// otherKind returns a kind besides ErrNoEffect that err has, or "".
func otherKind(err error) Kind {
	for _, kind := range []Kind{
		ErrInDoubt, ErrPending, ErrInvalidArgs, ErrDenied, ErrNotRegistered, ErrDestructive, ErrSkipped, ErrRepeated,
		ErrTimeout, ErrCanceled, ErrPanic, ErrUnavailable, ErrInvalidOutput, ErrToolFailed,
	} {
		if errors.Is(err, kind) {
			return kind
		}
	}
	return ""
}

// dropNoEffect takes from e any claim that the call had no effect.
func (e *Error) dropNoEffect() {
	e.NoEffect = false
	e.Err = hiding(e.Err, ErrNoEffect)
	if e.Kind == ErrNoEffect {
		e.Kind = ErrToolFailed
	}
}

// isRefusal reports whether e is of a kind which says that the call was not carried out.
func (e *Error) isRefusal() bool {
	return !e.InDoubt && (e.Kind == ErrInvalidArgs || e.Kind == ErrDenied)
}

// saysNothingWasDone reports whether a run that ended with e has surely had no effect.
func (e *Error) saysNothingWasDone() bool {
	return !e.InDoubt && (e.NoEffect || e.notRun || e.question != nil || e.isRefusal() && !e.passedOn)
}

// classify returns err as an *Error of the kind that it chooses.
func classify(err error) *Error {
	chosen, ok := errors.AsType[*Error](err)
	if !ok {
		kind, _ := errors.AsType[Kind](err)
		kind = cmp.Or(kind, ErrToolFailed)
		return &Error{Kind: kind, Message: cmp.Or(err.Error(), string(kind)), Err: err}
	}
	if chosen == nil {
		return &Error{Kind: ErrToolFailed, Message: "the tool returned a nil *toolreg.Error in place of a nil error"}
	}

	e := *chosen
	if e.Kind == "" && errors.Is(err, ErrPending) {
		e.Kind = ErrPending
	}
	e.Kind = cmp.Or(e.Kind, ErrToolFailed)
	e.Message = cmp.Or(e.Message, string(e.Kind))
	wrapped := err != error(chosen) //nolint:errorlint // This asks whether err wraps chosen or is it.
	if wrapped || e.Err == nil {
		e.Err = err
	}
	// What a wrapper adds is the handler's own word, and may be what matters most.
	if before, after, found := strings.Cut(err.Error(), chosen.Error()); found {
		e.Message = before + e.Message + after
	}
	return &e
}

// orNil returns e as an error that is nil if e is.
func (e *Error) orNil() error {
	if e == nil {
		return nil
	}
	return e
}

// text returns what the model reads of e.
func (e *Error) text() string {
	var b strings.Builder
	lead := e.Message[:min(len(e.Message), len("error:"))]
	if !strings.EqualFold(lead, "error:") {
		b.WriteString("Error: ")
	}
	if e.Kind == ErrDenied && !e.InDoubt && !saysDenied(e.Message) { // A write that may have run is not called denied.
		b.WriteString("this call was denied: ")
	}
	b.WriteString(e.Message)
	inMessage := finderIn(e.Message, len(e.Fields))
	for _, f := range e.Fields {
		if line := validate.Field(f).String(); !inMessage(line) {
			b.WriteString(line)
		}
	}
	return b.String()
}

// maxScans is how often a text can be scanned for what it costs to index it.
const maxScans = 64

// finderIn returns a test of whether text holds a string, which will be used the
// given number of times. Together those take linear time.
func finderIn(text string, uses int) func(string) bool {
	if uses <= maxScans {
		return func(s string) bool { return strings.Contains(text, s) }
	}
	index := suffixarray.New([]byte(text))
	return func(s string) bool { return index.Lookup([]byte(s), 1) != nil }
}

// withFaults adds the faults of a report to e.
func (e *Error) withFaults(report validate.Report) *Error {
	e.Message += report.String()
	for _, f := range report.Fields {
		e.Fields = append(e.Fields, FieldError(f))
	}
	return e
}

// invalid returns an error whose message is the text of its cause.
func invalid(kind Kind, tool string, cause error) *Error {
	return &Error{Kind: kind, Tool: tool, Message: cause.Error(), Err: cause}
}

func invalidArgs(tool string, r *args.Refusal) *Error {
	return (&Error{Kind: ErrInvalidArgs, Tool: tool, Message: r.Reason, Err: r.Cause}).withFaults(r.Report)
}

func invalidOutput(fault string, cause error) *Error {
	e := &Error{Kind: ErrInvalidOutput, Message: "the tool ran, but its output " + fault, Err: cause}
	if cause != nil {
		e.Message += ": " + cause.Error()
	}
	return e
}

// hiding returns a cause in which errors.Is finds all that it finds in err, but for
// one kind. A finished call is then never taken for a pending one, for example.
func hiding(err error, kind Kind) error {
	if !errors.Is(err, kind) {
		return err
	}
	return &kindHider{err, kind}
}

type kindHider struct {
	cause error
	kind  Kind
}

func (h *kindHider) Error() string        { return h.cause.Error() }
func (h *kindHider) As(target any) bool   { return errors.As(h.cause, target) }
func (h *kindHider) Is(target error) bool { return target != h.kind && errors.Is(h.cause, target) }
