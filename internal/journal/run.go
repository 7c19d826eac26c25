package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"time"
)

// A Run is a call that holds its keys. It renews their lease until End.
type Run struct {
	Job     string
	Repeats bool // an earlier run is in doubt, so nothing frees the keys

	call   *Call
	holder string

	mu      sync.Mutex // guards the fields below
	home    record     // as the run last wrote it
	renewal *time.Timer
	ended   bool
}

// ErrNeverBegun is in an error of Begin if the keys could still be read, and no
// delivery had them. After any other error, one may have made the write.
var ErrNeverBegun = errors.New("no intent is recorded")

// Begin records the intent to run the call, after any wait for another delivery.
// The run is nil unless the verdict is Free.
func (c *Call) Begin(ctx context.Context) (*Run, Verdict, error) {
	v, repeatsFormer, err := c.readFormer(ctx)
	if err != nil || v.Ruling != Free {
		return nil, v, err
	}

	// Nearly every call is the first with its keys, so they are read only if a swap is lost.
	s := nothingRecorded(c.Keys)
	var w waiter
	for range maxRaces {
		began := time.Now()
		intent := c.intent(s, newToken())
		won, claimErr := c.claim(ctx, s, intent)
		if won {
			run := &Run{Job: intent.Job, Repeats: repeatsFormer || s.home.exists(), call: c, holder: intent.Holder, home: intent}
			if run.isStillSafe(ctx, began) {
				run.keepLease(ctx)
				return run, Verdict{Key: intent.key, Job: intent.Job, Own: true}, nil
			}
		}

		s, v, err = c.await(ctx, &w)
		switch {
		case err != nil:
			return nil, v, cmp.Or(claimErr, err)
		case v.Ruling != Free && !c.mayRepeat(s, v):
			return nil, v, nil
		case claimErr != nil && v.Ruling == Free && !repeatsFormer:
			return nil, v, fmt.Errorf("%w: %w", ErrNeverBegun, claimErr)
		case claimErr != nil:
			return nil, v, claimErr
		}
	}
	return nil, Verdict{}, errRaces
}

func newToken() string { return strconv.FormatUint(rand.Uint64(), 16) }

// intent returns the home of a run that is about to start. One that repeats a lost
// run goes on with its job.
func (c *Call) intent(s standing, holder string) record {
	r := c.newRecord(c.Keys.Home())
	r.State = started
	r.Job = holder
	r.Holder = holder
	r.Lease = newLease()
	if c.Keys.Business != "" {
		r.Owner = c.Keys.Call
	}
	if s.home.exists() {
		r.Job = s.home.Job
		r.Since = cmp.Or(s.home.Since, r.Since)
	}
	if s.home.exists() && s.home.key != r.key { // The tool has gained or lost Once since then.
		r.key = s.home.key
		r.Owner = s.home.Owner
	}
	return r.encoded()
}

// newRecord returns a record of the call that has no state yet.
func (c *Call) newRecord(key string) record {
	return record{
		key: key, Digest: cmp.Or(c.Digests...), Caller: c.Caller, Since: time.Now().UnixMilli(),
		Scope: c.About.Scope, Tool: c.About.Tool, TurnID: c.About.TurnID, CallID: c.About.CallID,
	}
}

// claim takes the home, and then links the call key to it. If it cannot have both,
// it gives the home back, so that a write which never ran is not left in doubt.
func (c *Call) claim(ctx context.Context, s standing, intent record) (bool, error) {
	won, err := put(ctx, c.Store, s.home, intent)
	if !won && err == nil {
		return false, nil
	}
	if won && intent.Owner != "" && intent.Owner == c.Keys.Call {
		won, err = put(ctx, c.Store, s.link, intent.link())
	}
	if !won {
		ctx, cancel := outlasting(ctx, withdrawTime)
		defer cancel()
		_, _ = put(ctx, c.Store, intent, s.home) // If this fails too, the key is listed as in doubt.
	}
	return won, err
}

// isStillSafe reports whether a run may start. If its claim took long, its lease may
// have lapsed, and an operator may have freed the key for another delivery.
func (r *Run) isStillSafe(ctx context.Context, claimBegan time.Time) bool {
	if time.Since(claimBegan) < renewTime {
		return true
	}
	lost, err := r.renew(ctx)
	return !lost && err == nil
}

func (r *Run) holds(home record) bool { return home.State == started && home.Holder == r.holder }

func (r *Run) lastHome() record {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.home
}

func (r *Run) setLastHome(home record) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.home = home
}

// An Ending is how a run, or an answer in its place, came out.
type Ending uint8

// The endings.
const (
	Succeeded Ending = iota // the write was made
	Failed                  // the handler gave an error, and did not say what it had done
	Doubtful                // the write may have been made
	Refused                 // it was not made, and this call is not to be tried again
	NoEffect                // it was not made, and may be tried again
	HandedOn                // it goes on elsewhere
)

// ErrOvertaken says that an operator or another run has taken a run's key from it.
var ErrOvertaken = errors.New("the key was settled or taken over while the call ran")

// End records how the run came out, even if ctx has ended, and reports whether that
// leaves the write in doubt. outcome may be nil if the ending is Doubtful or NoEffect.
func (r *Run) End(ctx context.Context, how Ending, outcome []byte) (inDoubt bool, err error) {
	r.mu.Lock()
	r.ended = true
	r.renewal.Stop()
	r.mu.Unlock()

	ctx, cancel := outlasting(ctx, endTime)
	defer cancel()
	how = r.endingToRecord(how)
	home := r.lastHome()
	for range maxRaces {
		// Any run of an idempotent write can tell that it has been made.
		tellsOfJob := how == Succeeded && home.State == started && home.Job == r.Job && !home.Settled
		if !r.holds(home) && !tellsOfJob {
			return true, ErrOvertaken
		}
		next := ended(home, home.key == r.call.Keys.Business, how, outcome)
		won, err := decide(ctx, patient{r.call.Store}, home, next)
		if won || err != nil {
			return !won || next.State == started, err
		}
		home, err = get(ctx, r.call.Store, home.key)
		if err != nil {
			return true, err
		}
	}
	return true, errRaces
}

// endingToRecord allows for the runs before this one, and for those that may follow.
func (r *Run) endingToRecord(how Ending) Ending {
	switch {
	case how == Succeeded || how == HandedOn:
		return how
	case r.Repeats:
		return Doubtful
	case r.call.Idempotent && (how == Refused || how == Failed && r.call.Keys.Business == ""):
		return NoEffect // The call may be tried again.
	default:
		return how
	}
}

// ended returns what a home holds after an ending.
func ended(home record, isBusiness bool, how Ending, outcome []byte) record {
	home.Refusal = how == Refused
	switch {
	case how == HandedOn:
		return home.in(handedOn, outcome)
	case how == Doubtful || how == Failed && isBusiness:
		return home.in(started, outcome)
	case how == NoEffect || how == Refused && isBusiness && home.Owner == "":
		return record{key: home.key}
	case how == Refused && isBusiness:
		return home.in(released, outcome)
	default:
		return home.in(done, outcome)
	}
}
