package toolreg

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/toolreg/toolreg/internal/journal"
	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/schema/validate"
)

// A Pending is a call that waits for a person, a job or an earlier call. Its methods
// record an answer, and [Registry.Resume] acts on that. The answer survives JSON. If
// you call several of Approve, Deny and Complete, the last one holds.
//
// Approvals is above zero if the call waits for approval, Schema is set if it waits for
// Provide, and HandedOn is true if it waits for Complete. Deny and Complete can answer
// any call, and no middleware runs for them.
//
// A call that an earlier one holds back is pending too, and keeps its answer until its
// turn. If its name or arguments are wrong, it fails at once instead.
//
// Whoever can edit a stored Pending can run any tool, so keep it where no client can.
// It holds the arguments, and what was given to Provide and Complete, unredacted. A
// Pending is not safe for concurrent use.
type Pending struct {
	// ID is the same until the call is finished. It is random, or derived from the
	// id given to [InTurn].
	ID string
	// Call is what will run. It has been checked, its defaults are filled in, and its
	// hidden characters are escaped. It is not redacted.
	//
	// To correct the call, edit it before Approve and keep the defaults. The result then
	// ends with a line that tells the model what ran. An edit made to the stored JSON
	// itself is not noticed in that way.
	Call Call
	// Reason tells a person what the call waits for. It is sanitized.
	Reason string
	// Schema describes the input that [Ask] awaits, if any.
	Schema json.RawMessage
	// Held says that the call waits only for an earlier one.
	Held bool
	// HandedOn says that the call's work has started, and waits for Complete or Deny.
	HandedOn bool
	// Since is when the call first paused, and Resume keeps it. It is zero in a Pending
	// that an earlier version stored.
	Since time.Time

	// Approvals is how many different people must approve, and zero for a call that
	// waits for something else. Resume works it out again from its own rules.
	Approvals int
	// Approvers names those who have called ApproveAs so far.
	Approvers []string

	state      pauseState
	given      Call            // Call, as it was when the host got the Pending or read it back
	unreadable json.RawMessage // the stored form, if this version cannot read it
}

// A pauseState is the rest of a Pending, in its stored form.
type pauseState struct {
	Version    int           `json:"version"`
	Waits      string        `json:"waits"`
	Mode       string        `json:"mode"`
	After      string        `json:"after,omitempty"`       // the ID of the pending call that holds this one
	Scope      string        `json:"scope,omitempty"`       // a digest
	ExactScope bool          `json:"exact_scope,omitempty"` // it does not also stand for scopes that repeat a name
	Caller     string        `json:"caller,omitempty"`      // a digest of the injected values
	Turn       jsontree.Text `json:"turn,omitempty"`        // the id given to InTurn
	Business   string        `json:"business,omitempty"`    // the key that work which was handed on holds
	Job        string        `json:"job,omitempty"`         // names that work in the journal
	Shared     bool          `json:"shared,omitempty"`      // another call handed that work on

	Conversation string   `json:"conversation,omitempty"` // a digest of the id given to InConversation
	ShownBy      *shownBy `json:"shown_by,omitempty"`     // the binding that the call came through

	Answer   string   `json:"answer,omitempty"`   // to this pause
	Outcome  *outcome `json:"outcome,omitempty"`  // of Deny or Complete
	Approval string   `json:"approval,omitempty"` // a digest of the call as it was approved
	Rules    []string `json:"rules,omitempty"`    // the ids of the rules that an approval is asked for
	DeniedBy string   `json:"denied_by,omitempty"`
	Repeat   string   `json:"repeat,omitempty"` // stands for the call as the model sent it, under WithMaxRepeats
	Edited   bool     `json:"edited,omitempty"` // the host has changed the call
	Inputs   []input  `json:"inputs,omitempty"` // the last has no value while it is awaited

	Restored *restoration `json:"restored,omitempty"` // nil unless text was put back in the arguments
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

// modeKeys holds the stored name of each batch mode.
var modeKeys = []string{"parallel_reads", "parallel", "parallel_allow_destructive", "sequential_stop_on_error"}

// Approve lets this one call run, with the name and arguments that Call has now. A
// later edit voids the approval, and so does a default that would change the call.
// Approve names no one, so it is enough only where one approval is needed.
//
// The approval satisfies [Permissions.Ask] and rules, and overrides an [ErrPending]
// from the callback of [Approve], in every registry that the call passes. It does not
// satisfy a rule that needs more people, or one that has come to apply since the pause.
// It survives later pauses of the same call, and does not pass to calls that the
// handler makes.
func (p *Pending) Approve() { p.ApproveAs("") }

// ApproveAs is like [Pending.Approve], and names the person who approves. The result's
// AnsweredBy lists that name, and so does a replay. The name is taken on trust, and
// counts once in any letter case.
//
// A call with too few approvals stays pending and keeps those that it has. An edit of
// Call voids the approvals before it.
func (p *Pending) ApproveAs(who string) {
	if p.state.Approval != p.digest() {
		p.Approvers = nil
	}
	p.Approvers = distinctNames(append(slices.Clip(p.Approvers), who))
	p.state.DeniedBy = ""
	p.state.Answer = approved
	p.state.Outcome = nil
	p.state.Approval = p.digest()
}

// digest returns what an approval of the call, as it is now, is stored as.
func (p *Pending) digest() string {
	return journal.Digest("approval", p.ID, p.Call.ID, p.Call.Name, journal.CanonicalText(p.Call.Args))
}

// Deny ends the call with [ErrDenied]. The model reads the reason.
func (p *Pending) Deny(reason string) { p.DenyAs("", reason) }

// DenyAs is like [Pending.Deny], and names the person who denies. The result's
// AnsweredBy lists that name.
func (p *Pending) DenyAs(who, reason string) {
	p.Complete(Output{}, &Error{Kind: ErrDenied, Message: cmp.Or(reason, notApproved)})
	p.state.Answer = denied
	p.state.DeniedBy = who
}

// Complete ends a call that was carried out elsewhere. The output is checked, sanitized
// and capped like a handler's.
//
// A handler that has handed its work on never runs again, and waits for Complete or
// Deny. So does a write that middleware has paused after it ran.
func (p *Pending) Complete(out Output, err error) {
	p.state.Answer = completed
	p.state.Outcome = givenOutcome(out, err)
	p.state.Approval = ""
	p.state.DeniedBy = ""
	if !p.state.followsRun() {
		p.Approvers = nil
	}
}

// answeredBy returns who stands behind the outcome of Deny or Complete.
func (p *Pending) answeredBy() []string {
	if p.state.Answer == denied {
		return distinctNames([]string{p.state.DeniedBy})
	}
	return p.Approvers
}

// lacksApprovals reports whether the call has been approved, but by too few people.
func (p *Pending) lacksApprovals() bool {
	return p.state.Answer == approved && p.Approvals > max(len(p.Approvers), 1)
}

// Provide gives the input that [Ask] awaits. The input is a [json.RawMessage], or any
// value that can be written as JSON. If it does not meet Schema, Provide returns
// [ErrInvalidArgs].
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
	p.state.Inputs = slices.Clone(p.state.Inputs) // A copy of the Pending may share them.
	p.state.Inputs[last].Value = jsontree.Text(given.Args)
	return nil
}

// hasOutcome reports whether Deny or Complete has answered the call, which then will not run.
func (s *pauseState) hasOutcome() bool { return s.Answer == denied || s.Answer == completed }

// followsRun reports whether the call was paused after its handler had done its part.
func (s *pauseState) followsRun() bool { return s.Waits == forOutcome || s.Waits == forReview }

// isAnswered reports whether the call waits for nothing but its turn.
func (s *pauseState) isAnswered() bool {
	switch s.Waits {
	case forTurn:
		return true
	case forApproval:
		return s.Answer != ""
	case forInput:
		return s.hasOutcome() || s.Inputs[len(s.Inputs)-1].Value != ""
	default:
		return s.hasOutcome()
	}
}

// isSound reports whether the state is one that this version could have stored.
func (s *pauseState) isSound() bool {
	knownWait := s.Waits == forApproval || s.followsRun() ||
		s.Waits == forTurn && s.After != "" ||
		s.Waits == forInput && len(s.Inputs) > 0
	knownAnswer := s.Answer == "" || s.Answer == approved || s.hasOutcome()
	return s.Version == 1 && slices.Contains(modeKeys, s.Mode) && knownWait && knownAnswer && s.hasOutcome() == (s.Outcome != nil)
}

// A PausedError says that a turn is not finished, and holds its results. It wraps
// [ErrPending]. [Binding.Run] returns one in place of messages, and the error of a
// pending call to a tool from [Registry.Get] wraps one.
type PausedError struct {
	Results []Result // to answer and give to [Registry.Resume]
}

// Error says how many calls wait.
func (e *PausedError) Error() string {
	waiting := 0
	for _, res := range e.Results {
		if res.Pending != nil {
			waiting++
		}
	}
	return fmt.Sprintf("toolreg: the turn is paused: %d of its %d calls are not finished", waiting, len(e.Results))
}

// Unwrap returns [ErrPending].
func (e *PausedError) Unwrap() error { return ErrPending }
