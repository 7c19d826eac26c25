// Package journal holds the rules by which a write runs at most once. A key is
// absent, or holds a record in one of three states:
//
//	absent ──Begin──► started ──End──► done, handed on, or absent again
//	absent or handed on ──Answer──► done
//
// Every step is a compare-and-swap, so of two processes that take the same one,
// one wins and the other reads what it wrote.
//
// A call may have two keys. The business key is taken first and given up last,
// so it alone decides whether an unfinished run stands in the way, and deleting
// it is enough to settle a doubt.
package journal

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"strconv"

	json "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A Store is the public Journal, which this package cannot import.
type Store interface {
	Get(ctx context.Context, key string) ([]byte, error)
	Swap(ctx context.Context, key string, prev, next []byte) (bool, error)
}

// The states of a record. One that cannot be read has none of them.
const (
	absent   = "absent"
	started  = "started"
	handedOn = "handed_on"
	done     = "done"
)

// A record is what a key holds.
type record struct {
	Version int            `json:"version"`
	State   string         `json:"state"`
	Call    string         `json:"call"` // a digest of the tool's name and the arguments
	Outcome jsontext.Value `json:"outcome"`

	text []byte // as stored
}

// A Call is one attempt to run a call, or to answer it. It is not safe for concurrent use.
type Call struct {
	Store         Store
	Key, Business string // either may be empty
	Digest        string // of the tool's name and the arguments, in hexadecimal
	Idempotent    bool

	own, business record // what the keys held when they were last read or written
	repeats       bool   // an earlier run is in doubt, so nothing frees the keys
}

// A Verdict says what is to become of a call.
type Verdict struct {
	Ruling  Ruling
	Key     string // that decided it
	Outcome []byte // of Replay and Waiting
	Shared  bool   // it comes from the business key alone, which may be another call's
	Repeats bool   // the call may proceed, though an earlier run of it is in doubt
}

// A Ruling is a kind of verdict.
type Ruling uint8

// The rulings.
const (
	Proceed   Ruling = iota // the keys are this call's
	Replay                  // the call is finished
	Waiting                 // its handler has handed the work on
	OtherArgs               // it was finished with other arguments
	InDoubt                 // a run is unfinished, or a record cannot be read
)

// maxRaces bounds the retries of a step that loses its swap, which a sound store
// allows only when another process has made progress.
const maxRaces = 16

var errRaces = errors.New("the journal refuses each swap of what it has just returned")

// Begin records the intent to run the call, unless the verdict is that it may not run.
func (c *Call) Begin(ctx context.Context) (Verdict, error) {
	for range maxRaces {
		if err := c.read(ctx); err != nil {
			return Verdict{}, err
		}
		v := c.judge()
		r := c.deciding()
		switch same := r.Call == c.Digest; {
		case v.Ruling == Replay && !same:
			v.Ruling = OtherArgs
		case v.Ruling == Waiting && !same && c.own.State != handedOn:
			v.Ruling = InDoubt
		case v.Ruling == InDoubt && same && c.Idempotent && r.State == started:
			v.Ruling, v.Repeats, c.repeats = Proceed, true, true
		}
		if v.Ruling != Proceed {
			return v, nil
		}
		if won, err := c.claim(ctx); won || err != nil {
			return v, err
		}
	}
	return Verdict{}, errRaces
}

func (c *Call) claim(ctx context.Context) (won bool, err error) {
	intent := c.record(started, nil)
	if c.repeats {
		intent = c.repeated()
	}
	if won, err = c.swap(ctx, c.Business, &c.business, intent); won {
		won, err = c.swap(ctx, c.Key, &c.own, intent)
	}
	// A swap that failed may have been stored all the same, and must not be left to raise a doubt.
	for _, key := range []string{c.Key, c.Business} {
		if !won && !c.repeats && key != "" {
			_, _ = c.Store.Swap(context.WithoutCancel(ctx), key, intent.text, nil)
		}
	}
	c.repeats = c.repeats && won
	return won, err
}

// An Ending is how a run, or an answer in its place, came out.
type Ending uint8

// The endings.
const (
	Succeeded Ending = iota // the write was made
	Failed                  // it may have been
	Refused                 // it surely was not
	HandedOn                // it goes on elsewhere
	Withdrawn               // it has not been tried, and may be later
	Unknown                 // the keys stay as they are
)

// End records how the run came out that Begin allowed.
func (c *Call) End(ctx context.Context, how Ending, outcome []byte) error {
	free, own := record{State: absent}, c.record(done, outcome)
	if how == HandedOn {
		own = c.record(handedOn, outcome)
	}
	if how == Succeeded || how == HandedOn {
		return errors.Join(c.finish(ctx, c.Business, &c.business, own), c.finish(ctx, c.Key, &c.own, own))
	}
	if c.repeats || how == Unknown {
		return nil
	}
	if how == Withdrawn || c.Idempotent {
		own = free
	}
	_, err := c.swap(ctx, c.Key, &c.own, own)
	if err == nil && how != Failed {
		_, err = c.swap(ctx, c.Business, &c.business, free)
	}
	return err
}

// finish stores an outcome over the run's intent, or over that of a run which repeats it.
func (c *Call) finish(ctx context.Context, key string, held *record, next record) error {
	won, err := c.swap(ctx, key, held, next)
	if !won && err == nil && c.Idempotent {
		_, err = c.swap(ctx, key, new(c.repeated()), next)
	}
	return err
}

// Answer records an outcome that a person or another system gave, unless the
// verdict is that another came first. awaited says that the caller knows the
// work to have been handed on, and may speak for it; no other can call it off.
func (c *Call) Answer(ctx context.Context, how Ending, outcome []byte, awaited bool) (Verdict, error) {
	for range maxRaces {
		if err := c.read(ctx); err != nil {
			return Verdict{}, err
		}
		v := c.judge()
		// What another call did under the business key does not overrule an answer to this one.
		others := c.own.State == absent && !awaited
		if !others && v.Ruling != Proceed && (v.Ruling != Waiting || how == Refused && !awaited) {
			return v, nil
		}
		answer := c.record(done, outcome)
		if won, err := c.swap(ctx, c.Key, &c.own, answer); err != nil {
			return v, err
		} else if !won {
			continue
		}
		if !others || v.Ruling == Proceed {
			// The answer stands even if this fails, and the key then keeps other calls from running.
			_, _ = c.swap(ctx, c.Business, &c.business, [...]record{Succeeded: answer, Failed: c.record(started, nil), Refused: {}}[how])
		}
		return Verdict{Key: v.Key}, nil
	}
	return Verdict{}, errRaces
}

// deciding returns the record that says how the call stands.
func (c *Call) deciding() *record {
	switch {
	case c.Business == "", c.own.State == done, c.own.State == "":
		return &c.own
	case c.business.State == absent && c.own.State == handedOn,
		c.own.State == started && c.own.Call != c.Digest && c.business.Call != c.own.Call:
		return &c.own // other arguments may have had another business key
	default:
		return &c.business
	}
}

func (c *Call) judge() Verdict {
	r := c.deciding()
	v := Verdict{Ruling: InDoubt, Key: cmp.Or(c.Business, c.Key), Outcome: r.Outcome, Shared: c.own.State == absent}
	if r == &c.own && (r.State != done || c.business.State == absent) {
		v.Key = c.Key
	}
	switch r.State {
	case absent:
		v.Ruling = Proceed
	case done:
		v.Ruling = Replay
	case handedOn:
		v.Ruling = Waiting
	}
	return v
}

func (c *Call) read(ctx context.Context) (err error) {
	if c.own, err = c.get(ctx, c.Key); err == nil {
		c.business, err = c.get(ctx, c.Business)
	}
	return err
}

func (c *Call) get(ctx context.Context, key string) (record, error) {
	if key == "" {
		return record{State: absent}, nil
	}
	text, err := c.Store.Get(ctx, key)
	if err != nil || text == nil {
		return record{State: absent}, err
	}
	var r record
	if json.Unmarshal(text, &r) != nil || r.Version != 1 || r.State != started && (r.State != done && r.State != handedOn || r.Outcome == nil) {
		r = record{}
	}
	r.text = text
	return r, nil
}

// record returns a record of the call. An intent has a random mark, so that a run
// whose key was deleted and taken again cannot end the new one.
func (c *Call) record(state string, outcome []byte) record {
	text := make([]byte, 0, 144+len(outcome))
	for _, piece := range [...]string{`{"version":1,"state":"`, state, `","call":"`, c.Digest} {
		text = append(text, piece...)
	}
	if state == started {
		text = append(strconv.AppendUint(append(text, `","run":"`...), rand.Uint64(), 16), '"')
	} else {
		text = append(append(text, `","outcome":`...), outcome...)
	}
	return record{State: state, text: append(text, '}')}
}

// repeated returns the intent that all repeats of a call share. It takes the place
// of the first run's, which then cannot free the keys while a repeat is running.
func (c *Call) repeated() record {
	return record{State: started, text: []byte(`{"version":1,"state":"started","call":"` + c.Digest + `","run":"repeated"}`)}
}

// swap replaces what key holds, if that is still held.
func (c *Call) swap(ctx context.Context, key string, held *record, next record) (won bool, err error) {
	if key == "" || held.text == nil && next.text == nil {
		return true, nil
	}
	won, err = c.Store.Swap(ctx, key, held.text, next.text)
	if won && err == nil {
		*held = next
	}
	return won && err == nil, err
}
