package message

import (
	"errors"
	"fmt"
	"slices"
)

// An ending is what the reason for which a turn stopped means. Greater ones are graver.
type ending uint8

const (
	finished ending = iota
	called          // the turn is whole, and has calls
	cutOff          // its calls may lack their ends, or their fellows
	broken          // likewise, and its stream just stopped, so its text is no answer
	failed          // likewise, and if it has no calls it is of no use
)

// endings are those of an API's reasons that do not simply cut a turn off.
type endings map[scalar]ending

// of returns what a reason means. One that is not known never lets a call run.
func (e endings) of(reason scalar) ending {
	if how, known := e[reason]; known {
		return how
	}
	return cutOff
}

var errBroken = errors.New("its stream broke off before the turn ended, and it holds no call to answer; send the request again")

// end finishes the calls of a turn that stopped for the given reason, and returns the turn.
func (t *turn) end(reason scalar, how ending) (*turn, error) {
	t.how = how
	for _, d := range t.drafts {
		d.Args = d.arguments()
		d.CutOff = d.CutOff || how >= cutOff
	}
	hasCalls := slices.ContainsFunc(t.drafts, (*draft).needsAnswer)
	switch {
	case how == broken && !hasCalls:
		return nil, errBroken
	case how == called && len(t.drafts) == 0, how == failed && !hasCalls:
		return nil, fmt.Errorf("the turn ended with %s and holds no call to answer; send the request again", reason)
	default:
		return t, nil
	}
}

// endWithStatus ends a turn of an API whose replies have a status in place of a reason.
func (t *turn) endWithStatus(status scalar) (*turn, error) {
	switch status {
	case "completed":
		return t.end(status, finished)
	case "requires_action":
		return t.end(status, called)
	case "", "incomplete", "budget_exceeded":
		return t.end(status, cutOff)
	}
	if _, err := t.end(status, failed); err != nil {
		return nil, fmt.Errorf("its status is %q, so the model has not had its turn", status)
	}
	return t, nil
}
