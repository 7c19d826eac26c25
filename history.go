package toolreg

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"sync"

	"github.com/toolreg/toolreg/internal/journal"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// A history is the record of what has happened to one call. It is all that the
// call's goroutines share, and they may go on adding to it after the call has
// been answered.
type history struct {
	parent *history // of the call that made this one; may be nil

	mu    sync.Mutex // guards the fields below
	facts facts
	idle  chan struct{} // closed when facts.running drops to zero; made by a waiter
}

// facts are what a history holds. Apart from running, the approval and the journal's last step, they only grow.
type facts struct {
	checkedArgs string   // that the first registry has accepted; "" until then
	notes       []string // for the result

	concerned  [][]*rule // whose conditions on the call itself hold, for each of the route's sets; may be nil
	asking     []*rule   // that apply, and need approvals
	approval   *approval // that stands for the call as it will run; may be nil
	answeredBy []string  // for the result
	approved   bool      // the call has all the approvals that it needs
	marked     bool      // the conversation's memory has the call's run

	source       *knownSource // of the source that the call names; may be nil
	restoredArgs string       // that restore has made of checkedArgs; "" if it changed nothing

	attempts  int32 // how many have begun
	running   int32 // the attempts that have not ended, those of the handler's own calls included
	questions int32 // that were asked outside any attempt, as by middleware
	started   bool  // the handler has been started
	repeated  bool  // it was started when an earlier run may have taken effect
	runFailed bool  // a run has failed, and has not said that it had no effect
	written   bool  // a write may have taken effect
	callWrote bool  // so may that of a call which this one has made
	handedOn  bool  // the handler has returned an ErrPending of its own
	redacted  bool  // an output has lost a credential that the route's rules do not know
	closed    bool  // the call has been answered, so no handler may start

	keys        journal.Keys
	journal     journalState     // of the last step
	verdict     journal.Verdict  // of the last step that had one
	taken       *journal.Verdict // stands in for each run of the handler
	served      bool             // the verdict has been given as the call's answer
	answerTaken bool             // the outcome of Deny or Complete, or an earlier one, has been accepted
	blocked     bool             // an unfinished key has stopped this call, or one that it made

	callErrors []error // of the calls that the handler has made, where they say that nothing happened

	policy     *Sanitization // that an output has brought from another registry
	innerRules *scrub.Rules  // of the tools from Get that the call has called; may be nil
	randomID   string
}

// A journalState says how a step in the journal stands.
type journalState uint8

const (
	notAsked   journalState = iota
	unanswered              // it is under way, or has failed
	waiting                 // it has found another delivery running the call
	answered
)

// lingers reports whether a handler that was started may still be running.
func (f *facts) lingers() bool { return f.started && f.running > 0 }

// isReplay reports whether the call's outcome is one that the journal had stored.
func (f *facts) isReplay() bool { return f.served && f.verdict.Ruling == journal.Replay && !f.started }

// read returns the facts so far.
func (h *history) read() facts {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.facts
}

// add calls change with the lock held. The methods below are its only callers.
func (h *history) add(change func(*facts)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change(&h.facts)
}

// close lets no handler start from now on, and returns the facts so far.
func (h *history) close() facts {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.facts.closed = true
	return h.facts
}

func (h *history) acceptArgs(args string)        { h.add(func(f *facts) { f.checkedArgs = args }) }
func (h *history) approve()                      { h.add(func(f *facts) { f.approved = true }) }
func (h *history) handOn()                       { h.add(func(f *facts) { f.handedOn = true }) }
func (h *history) acceptAnswer()                 { h.add(func(f *facts) { f.answerTaken = true }) }
func (h *history) failRun()                      { h.add(func(f *facts) { f.runFailed = true }) }
func (h *history) setKeys(k journal.Keys)        { h.add(func(f *facts) { f.keys = k }) }
func (h *history) beginJournalStep()             { h.add(func(f *facts) { f.journal = unanswered }) }
func (h *history) waitForTwin()                  { h.add(func(f *facts) { f.journal = waiting }) }
func (h *history) keepVerdict(v journal.Verdict) { h.add(func(f *facts) { f.taken = &v }) }

func (h *history) concern(rules [][]*rule)       { h.add(func(f *facts) { f.concerned = rules }) }
func (h *history) demandApprovals(rules []*rule) { h.add(func(f *facts) { f.asking = rules }) }
func (h *history) noteMarked()                   { h.add(func(f *facts) { f.marked = true }) }
func (h *history) setAnsweredBy(names []string)  { h.add(func(f *facts) { f.answeredBy = names }) }

// setApproval records the approval that stands, which may be nil, and whether it is enough.
func (h *history) setApproval(a *approval, enough bool) {
	h.add(func(f *facts) {
		f.approval = a
		f.approved = enough
		f.answeredBy = nil
		if enough {
			f.answeredBy = a.approvers
		}
	})
}

// endJournalStep records the verdict of a step in the journal.
func (h *history) endJournalStep(v journal.Verdict) {
	h.add(func(f *facts) {
		f.journal = answered
		f.verdict = v
	})
}

// noteServed records that a verdict is the call's answer.
func (h *history) noteServed(v journal.Verdict) {
	h.add(func(f *facts) {
		f.served = true
		f.verdict = v
	})
}

func (h *history) knowSource(r *knownSource) { h.add(func(f *facts) { f.source = r }) }
func (h *history) restoreArgs(args string)   { h.add(func(f *facts) { f.restoredArgs = args }) }

// note adds to the notes of the call's result.
func (h *history) note(notes ...string) {
	h.add(func(f *facts) { f.notes = slices.Concat(f.notes, notes) })
}

// addCallError records the error of a call that the handler has made.
func (h *history) addCallError(err error) {
	h.add(func(f *facts) { f.callErrors = append(f.callErrors, err) })
}

// noteWrite records that a write of the call may have taken effect.
func (h *history) noteWrite() {
	h.add(func(f *facts) { f.written = true })
	for h = h.parent; h != nil; h = h.parent {
		h.add(func(f *facts) { f.callWrote = true })
	}
}

// noteRedaction records that an output has lost a credential before its way out. The
// call's ancestors may pass that output on.
func (h *history) noteRedaction() {
	for ; h != nil; h = h.parent {
		h.add(func(f *facts) { f.redacted = true })
	}
}

// addInnerRules records the rules of a tool from Get that the call has called. The call's
// ancestors may pass its output on.
func (h *history) addInnerRules(rules *scrub.Rules) {
	for ; h != nil; h = h.parent {
		h.add(func(f *facts) { f.innerRules = rules.Join(cmp.Or(f.innerRules, rules)) })
	}
}

// raisePolicy holds the call's result to a policy, whatever middleware makes of the output.
func (h *history) raisePolicy(policy Sanitization) {
	h.add(func(f *facts) {
		if f.policy != nil {
			policy = policy.AtLeast(*f.policy)
		}
		f.policy = &policy
	})
}

// block records that an unfinished key has stopped the call. That stops the
// batches of its ancestors too.
func (h *history) block() {
	for ; h != nil; h = h.parent {
		h.add(func(f *facts) { f.blocked = true })
	}
}

// countQuestions adds n questions that were asked outside any attempt, and returns the total.
func (h *history) countQuestions(n int32) (total int32) {
	h.add(func(f *facts) {
		f.questions += n
		total = f.questions
	})
	return total
}

// randomID returns an ID for the call, which is the same each time.
func (h *history) randomID() (id string) {
	h.add(func(f *facts) {
		if f.randomID == "" {
			f.randomID = rand.Text()
		}
		id = f.randomID
	})
	return id
}

// A prelude is what has come before an attempt.
type prelude struct {
	attempts  int32
	questions int32 // that were asked outside any attempt
}

// beginAttempt records that an attempt has begun, unless the work has been handed on.
// The attempt counts as running in the call's ancestors too, until endAttempt.
func (h *history) beginAttempt() (before prelude, ok bool) {
	h.add(func(f *facts) {
		before = prelude{f.attempts, f.questions}
		ok = !f.handedOn
		f.attempts++
	})
	if ok {
		h.addRunning(1)
	}
	return before, ok
}

func (h *history) endAttempt() { h.addRunning(-1) }

func (h *history) addRunning(n int32) {
	for ; h != nil; h = h.parent {
		h.mu.Lock()
		h.facts.running += n
		if h.facts.running == 0 && h.idle != nil {
			close(h.idle)
			h.idle = nil
		}
		h.mu.Unlock()
	}
}

// startHandler records that the handler starts. It reports false if the handler must
// not, because ctx has ended or the call has been answered as not run.
func (h *history) startHandler(ctx context.Context) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.facts.closed || ctx.Err() != nil {
		return false
	}
	h.facts.started = true
	h.facts.repeated = h.facts.written
	return true
}

// waitUntilIdle waits until no attempt is running, and reports false if ctx ends first.
func (h *history) waitUntilIdle(ctx context.Context) bool {
	h.mu.Lock()
	if h.facts.running == 0 {
		h.mu.Unlock()
		return true
	}
	if h.idle == nil {
		h.idle = make(chan struct{})
	}
	idle := h.idle
	h.mu.Unlock()

	select {
	case <-idle:
		return true
	case <-ctx.Done():
		return false
	}
}
