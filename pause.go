package toolreg

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/toolreg/toolreg/internal/journal"
	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/sanitize/parts"
	"github.com/toolreg/toolreg/internal/schema/document"
	"github.com/toolreg/toolreg/internal/schema/validate"
)

// A Pending is a call that is not finished. Its methods record an answer, which
// survives JSON, and [Registry.Resume] acts on it. Of Approve, Deny and Complete,
// the last holds. A Pending is not safe for concurrent use.
//
// It carries authority: whoever can edit a stored one can run any tool. Keep it
// where no client can.
type Pending struct {
	// ID is the same until the call is finished. It is random, or derived from the
	// id given to [InTurn].
	ID string
	// Call is what will run: checked, with its defaults filled in. Edit it before
	// Approve to correct it. It is for the host, and is not sanitized.
	Call Call
	// Reason tells a person what the call waits for. It is sanitized.
	Reason string
	// Schema describes the input that [Ask] awaits, if any.
	Schema json.RawMessage
	// Held says that the call waits only for an earlier one.
	Held bool

	state      pauseState
	unreadable json.RawMessage // the stored form, if this version cannot read it
}

// A pauseState is the rest of a Pending, in its stored form.
type pauseState struct {
	Version  int    `json:"version"`
	Waits    string `json:"waits"`
	Mode     string `json:"mode"`
	After    string `json:"after,omitempty"`    // the ID of the pending call that holds this one
	Scope    string `json:"scope,omitempty"`    // a digest
	Business string `json:"business,omitempty"` // the key that work which was handed on holds
	Shared   bool   `json:"shared,omitempty"`   // another call handed that work on

	Answer   string   `json:"answer,omitempty"`   // to this pause
	Outcome  *outcome `json:"outcome,omitempty"`  // of Deny or Complete
	Approval string   `json:"approval,omitempty"` // a digest of the call as it was approved
	Inputs   []input  `json:"inputs,omitempty"`   // the last has no value while it is awaited
}

// What a call waits for.
const (
	forTurn     = "turn"
	forApproval = "approval"
	forInput    = "input"
	forOutcome  = "outcome" // of work that its handler has handed on
	forReview   = "review"  // of a write that middleware has paused after it was made
)

// The answers.
const (
	approved  = "approved"
	denied    = "denied"
	completed = "completed"
)

// An input is what a person gave for one Ask.
type input struct {
	Question string        `json:"question"` // a digest, with the schema
	Value    jsontree.Text `json:"value,omitempty"`
}

// Approve lets this one call run, with the name and arguments that Call has now.
// Editing them afterwards voids the approval. It satisfies [Permissions.Ask] and
// overrides an [ErrPending] from the callback of [Approve]. It does not pass to
// calls that the handler makes.
func (p *Pending) Approve() {
	p.state.Answer, p.state.Outcome, p.state.Approval = approved, nil, p.digest()
}

func (p *Pending) digest() string {
	return journal.Digest("approval", p.ID, p.Call.ID, p.Call.Name, journal.CanonicalText(p.Call.Args))
}

// Deny ends the call with [ErrDenied]. The model reads the reason.
func (p *Pending) Deny(reason string) {
	p.Complete(Output{}, &Error{Kind: ErrDenied, Message: cmp.Or(reason, "the call was not approved")})
	p.state.Answer = denied
}

// Complete ends a call that was carried out elsewhere. The output is checked,
// sanitized and capped like a handler's.
func (p *Pending) Complete(out Output, err error) {
	p.state.Answer, p.state.Outcome, p.state.Approval = completed, newOutcome(out, err), ""
}

// Provide gives the input that [Ask] awaits: a value that is written as JSON, or
// a [json.RawMessage]. It refuses one that breaks Schema, with [ErrInvalidArgs].
func (p *Pending) Provide(input any) error {
	last := len(p.state.Inputs) - 1
	if p.state.Waits != forInput || last < 0 {
		return invalid(ErrInvalidArgs, p.Call.Name, errors.New("the call awaits no input; answer it with Approve, Deny or Complete"))
	}
	given, err := NewCall("", p.Call.Name, input)
	if err != nil {
		return err
	}
	faults, err := validate.Text(p.Schema, given.Args)
	if err != nil {
		return invalid(ErrInvalidArgs, p.Call.Name, fmt.Errorf("the input cannot be checked: %w", err))
	}
	if faults != nil {
		return (&Error{Kind: ErrInvalidArgs, Tool: p.Call.Name, Message: "invalid input:"}).withFaults(validate.Explain(faults, Sanitization{}.Apply))
	}
	p.state.Inputs = slices.Clone(p.state.Inputs) // a copy of the Pending may share them
	p.state.Inputs[last].Value = jsontree.Text(given.Args)
	return nil
}

// concluded reports whether the call has an outcome, and so will not run.
func (s *pauseState) concluded() bool { return s.Answer == denied || s.Answer == completed }

// answered reports whether the call waits for nothing but its turn.
func (s *pauseState) answered() bool {
	switch s.Waits {
	case forApproval:
		return s.Answer != ""
	case forInput:
		return s.concluded() || s.Inputs[len(s.Inputs)-1].Value != ""
	default:
		return s.concluded() || s.Waits == forTurn
	}
}

// A PausedError says that a turn is not finished. It is [ErrPending].
type PausedError struct {
	Results []Result // to answer and give to [Registry.Resume]
}

// Error says how many calls wait.
func (e *PausedError) Error() string {
	finished := slices.DeleteFunc(slices.Clone(e.Results), func(res Result) bool { return res.Pending != nil })
	return fmt.Sprintf("toolreg: the turn is paused: %d of its %d calls are not finished", len(e.Results)-len(finished), len(e.Results))
}

// Unwrap returns [ErrPending].
func (e *PausedError) Unwrap() error { return ErrPending }

// modeKeys holds the stored name of each batch mode.
var modeKeys = []string{"parallel_reads", "parallel", "parallel_allow_destructive", "sequential_stop_on_error"}

// Approved reports whether a person has approved the call that ctx is serving.
// Middleware that returned [ErrPending] asks it when the call is resumed.
func Approved(ctx context.Context) bool {
	v := visitFrom(ctx)
	return v != nil && v.approved.Load()
}

// await returns the error of a checked call that may not run yet.
func (v *visit) await() *Error {
	if p := v.resumed(); p != nil && p.state.Approval == p.digest() {
		args := v.current().Args
		v.approved.Store(journal.CanonicalText(v.tool.filled(args)) == journal.CanonicalText(args))
	}
	switch {
	case v.turnID != nil && *v.turnID == "" && v.isKeyed():
		return unrecorded(errors.New("the id given to InTurn is empty"))
	case v.asks && !v.approved.Load() && v.resumed() != nil && v.resumed().state.Approval != "":
		return &Error{Kind: ErrPending, Message: "it waits for approval again, as what would run is not what was approved"}
	case v.asks && !v.approved.Load():
		return &Error{Kind: ErrPending}
	case v.after != "":
		return &Error{Kind: ErrPending, Message: "it waits for an earlier call"}
	default:
		return nil
	}
}

// A question is the error of an Ask that has no input yet.
type question struct {
	text   string
	schema json.RawMessage
	inputs []input
}

func (q *question) Error() string { return q.text }
func (q *question) Unwrap() error { return ErrPending }

// Ask gets a T from a person. At first it returns an [ErrPending] error, which the
// handler returns. After [Pending.Provide] the handler runs again from the top, so
// it must ask before it acts. Its nth Ask gets the nth input if the question and
// the schema of T are the same, and otherwise asks anew.
func Ask[T any](ctx context.Context, text string) (answer T, err error) {
	v := visitFrom(ctx)
	if v == nil {
		return answer, &Error{Kind: ErrUnavailable, Message: "the tool needs input from a person, and can ask only in a call through a registry"}
	}
	// The answer is read as the one argument of a tool, by the same rules.
	reader := Func("Ask", "", func(_ context.Context, in struct{ V T }) (string, error) { answer = in.V; return "", nil })
	def := reader.Definition()
	if def.unusable != nil {
		return answer, &Error{Kind: ErrToolFailed, Message: "the tool cannot ask for its input", Err: def.unusable}
	}
	schema := document.PropertySchema(def.InputSchema, "V")
	digest, n := journal.Digest("question", text, string(schema)), int(v.questions.Add(1))-1

	inputs := make([]input, n+1)
	if p := v.resumed(); p != nil {
		copy(inputs, p.state.Inputs)
	}
	if inputs[n].Question == digest && inputs[n].Value != "" {
		if _, err := reader.Call(ctx, json.RawMessage(`{"V":`+inputs[n].Value+`}`)); err == nil {
			return answer, nil
		}
	}
	inputs[n] = input{Question: digest}
	return answer, &question{text, schema, inputs}
}

// pause returns the Pending of a call whose error is ErrPending, and the error
// that the model reads.
func (v *visit) pause(e *Error) (*Pending, *Error) {
	scope, failure := v.scope()
	if failure != nil {
		return nil, failure
	}
	p := &Pending{Call: v.first.current(), state: pauseState{Version: 1, Waits: forApproval, Mode: modeKeys[v.mode], After: v.after, Scope: scope}}
	if earlier := v.resumed(); earlier != nil {
		if p.state.Inputs = earlier.state.Inputs; v.approved.Load() {
			p.state.Approval = earlier.state.Approval
		}
	}
	p.ID, p.Call.Args = v.callID(scope, journal.CanonicalText(p.Call.Args)), v.first.tool.filled(p.Call.Args)
	if p.state.Approval != "" {
		p.state.Approval = p.digest() // of the arguments as they were repaired
	}

	reason := strings.TrimSuffix(strings.TrimPrefix(e.Message, "pending: "), ": pending")
	if reason == string(ErrPending) {
		reason = ""
	}
	if q := e.question; q != nil && (!v.acted.Load() || v.last().idempotent) {
		p.state.Waits, p.state.Inputs, p.Schema, reason = forInput, q.inputs, q.schema, q.text
	} else if k := v.keys(); v.handedOn.Load() {
		p.state.Waits, p.state.Business, p.state.Shared = forOutcome, k.business, k.decided.Ruling == journal.Waiting && k.decided.Shared
	} else if v.acted.Load() { // a write that has been made is not made again for an approval
		p.state.Waits = forReview
	} else if v.after != "" && !v.asks {
		p.state.Waits, p.Held = forTurn, true
	}
	reason = cmp.Or(reason, "it waits for its "+p.state.Waits)
	p.Reason = parts.Short(reason, v.maxOutput, v.args.Filter)
	return p, &Error{Kind: ErrPending, Message: "this call is not finished: " + reason, Err: e.Err, paused: true}
}

// isPause reports whether a handler's error is the pause of calls that it dispatched.
func isPause(e *Error) bool {
	_, turn := errors.AsType[*PausedError](e)
	return e.paused || turn
}
