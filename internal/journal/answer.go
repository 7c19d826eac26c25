package journal

import (
	"cmp"
	"context"
)

// An Answer is an outcome that a person or another system gives in place of a run.
type Answer struct {
	How     Ending // Succeeded, Failed, Doubtful or Refused
	Outcome []byte

	// ForJob says that the answer is about work that was handed on, and may end it.
	// Job names that work, unless it was paused before there were jobs.
	ForJob bool
	Job    string
	Shared bool // another call handed the work on
}

// Answer records an answer to the call, after any wait for another delivery. The
// verdict is Free if it has, and otherwise tells what came first.
func (c *Call) Answer(ctx context.Context, a Answer) (Verdict, error) {
	if v, _, err := c.readFormer(ctx); err != nil || v.Ruling != Free && v.Own {
		return v, err
	}
	// An answer that is given again knows the intent that it left behind by this name.
	holder := Digest("answer", c.Keys.Call, string(a.Outcome))[:16]

	var w waiter
	for races := 0; races < maxRaces; {
		s, err := c.read(ctx, c.Keys)
		if err != nil {
			return Verdict{}, err
		}
		v := c.verdictOn(s, w.isRunning(&s.home))
		home := s.home
		isItsJob := a.ForJob && home.exists() && (home.Job == a.Job || a.Job == "" && !a.Shared && s.own)
		unfinished := home.State == handedOn || home.State == started && home.Outcome == nil
		// Another delivery has handed the call's work on since it was paused for an approval.
		endsTwinsJob := home.State == handedOn && s.own && a.Job == "" && a.How != Refused

		var next record
		switch {
		case unfinished && isItsJob || endsTwinsJob:
			next, err = c.answerHome(ctx, s, a)
		case unfinished && home.Holder == holder:
			next, err = c.answerBoth(ctx, s, home, a)
		case v.Ruling == Running && (s.own || a.How != Refused):
			if !w.pause(ctx, c.OnWait) {
				return v, nil
			}
			continue
		case home.exists() && (s.own || isItsJob):
			if v.Ruling == OtherArgs || v.Ruling == InDoubt && home.Outcome != nil {
				v.Ruling = Replay // The arguments of an answer do not matter.
			}
			return v, nil
		case !home.exists() && c.Keys.Business != "" && a.How != Refused:
			next, err = c.answerBoth(ctx, s, c.intent(s, holder), a)
		default: // What another call did under the business key does not overrule an answer to this one.
			next, err = c.answerCallKey(ctx, s, a)
		}

		if err != nil {
			return Verdict{}, err
		}
		if won := next.key != ""; won {
			return Verdict{Key: cmp.Or(c.Keys.Business, next.key), Own: true}.withDoubtOf(next), nil
		}
		races++
	}
	return Verdict{}, errRaces
}

// withDoubtOf returns the verdict with the key of a record, if that is in doubt.
func (v Verdict) withDoubtOf(r record) Verdict {
	if r.State == started {
		v.Key = r.key
		v.StillInDoubt = true
	}
	return v
}

// Each of the next three methods returns the record that it has stored, or the zero
// record if it has lost a race.

// answerHome ends the work that a home stands for.
func (c *Call) answerHome(ctx context.Context, s standing, a Answer) (record, error) {
	home := s.home
	isBusiness := home.key != c.Keys.Call
	next := home
	if isBusiness && next.Owner == "" {
		next.Owner = c.Keys.Call
	}
	if next.Tool == "" { // A legacy record gets the names that an operator needs.
		next.Scope = c.About.Scope
		next.Tool = c.About.Tool
	}
	next = ended(next, isBusiness, a.How, a.Outcome)
	won, err := decide(ctx, c.Store, home, next)
	if !won {
		return record{}, err
	}
	if isBusiness && next.Owner != c.Keys.Call && next.State != started {
		// If this fails, the same answer can be given again, and no other frees a key.
		_, _ = put(ctx, c.Store, s.link, next.copyFor(c.Keys.Call))
	}
	return next, nil
}

// answerBoth takes both keys as a run would, and ends that run with the answer. If it
// fails, it leaves the intent, since the work has been done.
func (c *Call) answerBoth(ctx context.Context, s standing, intent record, a Answer) (record, error) {
	if !s.home.exists() {
		if won, err := put(ctx, c.Store, s.home, intent); !won {
			return record{}, err
		}
	}
	if !s.link.isLink() || s.link.Job != intent.Job {
		won, err := put(ctx, c.Store, s.link, intent.link())
		if err != nil {
			return record{}, err
		}
		if !won {
			return record{}, c.withdrawUnlessLinked(ctx, intent)
		}
	}
	s.home = intent
	return c.answerHome(ctx, s, a)
}

// withdrawUnlessLinked frees the business key of an answer that has lost its call key,
// unless it has lost it to another delivery of the same answer.
func (c *Call) withdrawUnlessLinked(ctx context.Context, intent record) error {
	link, err := get(ctx, c.Store, c.Keys.Call)
	if err != nil || link.Job == intent.Job {
		return err
	}
	_, err = put(ctx, c.Store, intent, record{})
	return err
}

// answerCallKey records the answer under the call key alone.
func (c *Call) answerCallKey(ctx context.Context, s standing, a Answer) (record, error) {
	next := ended(c.newRecord(c.Keys.Call), false, a.How, a.Outcome)
	if won, err := put(ctx, c.Store, s.link, next); !won {
		return record{}, err
	}
	return next, nil
}
