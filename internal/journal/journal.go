// Package journal holds the rules by which a write runs at most once.
//
// A write has one home, the record that says how it stands. That is under its
// business key if it has one, and otherwise under its call key. Every decision is
// one compare-and-swap of the home:
//
//	absent ──Begin──► running ──End──► done, handed on, in doubt, or absent again
//	running ──its lease lapses──► in doubt
//	absent or handed on ──Answer──► done, in doubt or released
//	in doubt or handed on ──Settle──► done or absent
//
// A write with both keys takes the business key first, and then puts a link to it
// under the call key. It runs only once it has both. A link means nothing unless
// the home still holds the same job, so deleting the home frees both keys.
//
// What follows a decision only tidies up, and whoever comes next can do without it
// or finish it. A done home is copied over its link. A released home holds a refusal
// that frees the business key: the refusal is moved to the call key, and then the
// home is deleted.
//
// # What the search checks
//
// The tests of internal/test/explore run the library on two or three deliveries, in
// every order of their journal operations. Their scenarios cover Once, approvals, jobs
// that are handed on, a quota, Retry, Inject, Settle and Beyond. A fault is an
// operation that fails, one that commits and then fails, a process that loses the
// journal for good or crashes, or a stall of all past a lease. After each execution,
// every turn is delivered again, before and after Settle. These properties must hold:
//   - No write runs twice, unless its tool is idempotent.
//   - No answer says that a call did not run if it did or later does. ErrNoEffect
//     speaks only of its own delivery's run, and the refusal of another user's call
//     says nothing of that call. A call whose intent could not be recorded says in
//     words alone that another delivery would run it.
//   - No call succeeds unless a write was made or it was completed by hand, and none
//     gets another user's outcome.
//   - Each key that keeps a call in doubt or waiting for a job is listed, and one
//     Settle ends it.
//   - No more calls run than Beyond allows. Without faults exactly that many do, and a
//     turn that comes twice counts once.
package journal

import (
	"context"
	"slices"
	"time"
)

// A Store is the public Journal, which this package cannot import.
type Store interface {
	Get(ctx context.Context, key string) ([]byte, error)
	Swap(ctx context.Context, key string, prev, next []byte) (bool, error)
}

// Keys are those of one call. Either may be empty.
type Keys struct{ Call, Business string }

// Home returns the key whose record says how the write stands.
func (k Keys) Home() string {
	if k.Business != "" {
		return k.Business
	}
	return k.Call
}

// A Call is one delivery of a write.
type Call struct {
	Store Store
	Keys  Keys
	// Former are the keys that earlier versions gave the same call, where they differ.
	Former []Keys

	// Digests stand for the tool's name and the arguments. The first is recorded, and
	// any other is what an earlier version would have recorded. With none, any record matches.
	Digests    []string
	Caller     string // a digest of the host's own values in the arguments; may be empty
	Idempotent bool
	About      About

	// Enclosing are the jobs of the calls that this one is made within. It does not wait for them.
	Enclosing []string
	// OnWait, if set, is called before each wait for another delivery.
	OnWait func()
}

// About is what an operator is told of a write.
type About struct {
	Scope, Tool, TurnID, CallID string
}

// A Verdict says what is to become of a call.
type Verdict struct {
	Ruling  Ruling
	Key     string // that decided it
	Job     string // that the record is of
	Caller  string // as the record has it
	Outcome []byte // nil if the record has none

	Own          bool // the record is this call's, and not another's with the same business key
	StillInDoubt bool // the record is, even if it has an outcome
}

// A Ruling is a kind of verdict.
type Ruling uint8

// The rulings.
const (
	Free      Ruling = iota // no record stands in the way
	Replay                  // the call has an outcome
	Waiting                 // its handler has handed the work on
	OtherArgs               // it was finished with other arguments
	Running                 // another delivery is running it
	Enclosed                // a call that this one is made within is running it
	InDoubt                 // a run was lost, or a record cannot be read
)

// A standing is what a call's keys hold.
type standing struct {
	link record // under the call key, which may itself be the home
	home record
	own  bool
}

// nothingRecorded returns the standing of keys that are both absent.
func nothingRecorded(k Keys) standing {
	return standing{link: record{key: k.Call}, home: record{key: k.Home()}}
}

// read returns what keys hold now.
func (c *Call) read(ctx context.Context, k Keys) (standing, error) {
	for range maxRaces {
		s, err := c.findHome(ctx, k)
		if err != nil || s.home.State != released {
			return s, err
		}
		if err := finishRelease(ctx, c.Store, s.home); err != nil {
			return s, err
		}
	}
	return standing{}, errRaces
}

// findHome reads the call key, and then the business key that matters.
func (c *Call) findHome(ctx context.Context, k Keys) (standing, error) {
	link, err := get(ctx, c.Store, k.Call)
	if err != nil {
		return standing{}, err
	}
	switch {
	case link.isLegacy() && k.Business != "":
		return c.findLegacyHome(ctx, k, link)
	case link.isLink():
		home, err := get(ctx, c.Store, link.Business)
		if err != nil || home.State == unreadable || home.exists() && home.Job == link.Job {
			return standing{link: link, home: home, own: true}, err
		}
	case link.exists():
		return standing{link: link, home: link, own: true}, nil
	}

	if k.Business == "" {
		return standing{link: link, home: record{key: k.Call, text: link.text}}, nil
	}
	home, err := get(ctx, c.Store, k.Business)
	return standing{link: link, home: home, own: k.Call != "" && home.Owner == k.Call}, err
}

// findLegacyHome is findHome for a call key from before there were links. Both keys
// then had a copy of the record, except that a failure left the business key unfinished.
func (c *Call) findLegacyHome(ctx context.Context, k Keys, link record) (standing, error) {
	home, err := get(ctx, c.Store, k.Business)
	if err != nil {
		return standing{}, err
	}
	sameWrite := home.exists() && home.Job == "" && home.Digest == link.Digest
	switch {
	case sameWrite && link.State == done && home.State == started && home.Outcome == nil:
		home.Outcome = link.Outcome
		return standing{link: link, home: home, own: true}, nil
	case sameWrite && (link.State != done || home.Settled):
		return standing{link: link, home: home, own: true}, nil
	case link.State == started && c.hasDigest(link.Digest): // Its business key was deleted.
		return standing{link: link, home: home}, nil
	default:
		return standing{link: link, home: link, own: true}, nil
	}
}

// hasDigest reports whether a record with this digest is of a call with the same arguments.
func (c *Call) hasDigest(digest string) bool {
	return digest == "" || c.Digests == nil || slices.Contains(c.Digests, digest)
}

// verdictOn returns the verdict on a call whose keys stand so. running says whether
// the home's lease holds.
func (c *Call) verdictOn(s standing, running bool) Verdict {
	home := &s.home
	v := Verdict{Key: home.key, Job: home.Job, Caller: home.Caller, Outcome: home.Outcome, Own: s.own, StillInDoubt: home.isInDoubt(running)}
	sameArgs := c.hasDigest(home.Digest)
	switch {
	case home.State == absent:
		v.Ruling = Free
		v.Key = c.Keys.Home()
	case running && slices.Contains(c.Enclosing, home.Job):
		v.Ruling = Enclosed
	case running:
		v.Ruling = Running
	case home.State == done && sameArgs:
		v.Ruling = Replay
		if s.own && c.Keys.Business != "" && !home.Refusal && !v.StillInDoubt {
			v.Key = c.Keys.Business
		}
	case home.State == done:
		v.Ruling = OtherArgs
	case home.State == handedOn && (sameArgs || s.own):
		v.Ruling = Waiting
	case home.State == started && sameArgs && s.own && home.Outcome != nil && !c.Idempotent:
		v.Ruling = Replay
	default:
		v.Ruling = InDoubt
	}
	return v
}

// mayRepeat reports whether the call may run although an earlier run is in doubt.
func (c *Call) mayRepeat(s standing, v Verdict) bool {
	home := &s.home
	return c.Idempotent && v.Ruling == InDoubt && home.State == started && c.hasDigest(home.Digest) &&
		(home.Caller == "" || c.Caller == "" || home.Caller == c.Caller)
}

// Peek returns the verdict on the call, after any wait for another delivery, and takes no key.
func (c *Call) Peek(ctx context.Context) (Verdict, error) {
	if v, _, err := c.readFormer(ctx); err != nil || v.Ruling != Free {
		return v, err
	}
	_, v, err := c.await(ctx, new(waiter))
	return v, err
}

// Await is Peek, except that its verdict is Free for any call that Begin would let run.
func (c *Call) Await(ctx context.Context) (Verdict, error) {
	if v, _, err := c.readFormer(ctx); err != nil || v.Ruling != Free {
		return v, err
	}
	s, v, err := c.await(ctx, new(waiter))
	if c.mayRepeat(s, v) {
		v.Ruling = Free
	}
	return v, err
}

// readFormer returns the verdict of the first former keys that are taken, and
// reports whether one of them holds a lost run that the call may repeat.
func (c *Call) readFormer(ctx context.Context) (v Verdict, repeats bool, err error) {
	for _, k := range c.Former {
		s, err := c.read(ctx, k)
		if err != nil {
			return Verdict{}, false, err
		}
		// A former key may be the present key of a call under another scope.
		if s.home.State == absent || s.home.Tool != "" && s.home.Scope != c.About.Scope {
			continue
		}
		v := c.verdictOn(s, s.home.isRunning(time.Now()))
		switch {
		case v.Ruling == Enclosed: // A wrapper holds this spelling of the key, which says nothing of the present one.
		case c.mayRepeat(s, v):
			repeats = true
		default:
			return v, false, nil
		}
	}
	return Verdict{}, repeats, nil
}
