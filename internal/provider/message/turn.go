package message

import (
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolreg/toolreg/internal/jsontree"
)

// An ending is what the reason for which a turn stopped means. Greater ones are graver.
type ending uint8

const (
	finished ending = iota
	called          // the turn is whole, and has calls
	cutOff          // its calls may lack their ends, or their fellows
	failed          // likewise, and if it has none it is of no use
)

// A turn collects the calls of a reply, whole or streamed.
type turn struct {
	drafts []*draft
	at     map[scalar]*draft // the latest at each index of a stream
	void   int               // so many of the first drafts have been taken back
}

// A draft is a call whose arguments may still be arriving.
type draft struct {
	Call
	foreign bool           // it is the host's or the provider's to answer
	given   jsontext.Value // the arguments that it opened with
	// joined is the fragments as one open string literal. They are unquoted
	// together, since a fragment may end within a character.
	joined []byte
}

func newDraft(id, name scalar, given jsontext.Value) *draft {
	return &draft{Call: Call{ID: string(id), Name: string(name)}, given: given}
}

// open adds a call, which a stream knows by index.
func (t *turn) open(index scalar, d *draft) {
	t.drafts = append(t.drafts, d)
	if index == "" {
		return
	}
	if t.at == nil {
		t.at = map[scalar]*draft{}
	}
	t.at[index] = d
}

var errTwoTurns = errors.New("its events are those of more than one turn; start a new slice for each request")

// extend adds a fragment of arguments to the call at an index.
func (t *turn) extend(index scalar, fragment jsontext.Value) error {
	if t.at[index] == nil {
		return errors.New("it has arguments for a call that no event opened; pass every event of the stream")
	}
	t.at[index].extend(fragment)
	return nil
}

func (d *draft) extend(fragment jsontext.Value) {
	switch fragment.Kind() {
	case 0, 'n':
		return
	case '"':
	default: // some servers send the object itself
		fragment = jsontree.AppendQuote(nil, string(fragment))
	}
	switch contents := fragment[1 : len(fragment)-1]; {
	case len(contents) > 0 && d.joined == nil:
		d.joined = append([]byte(`"`), contents...)
	case len(contents) > 0:
		d.joined = append(d.joined, contents...)
	case d.given == nil:
		d.given = fragment
	}
}

// arguments returns the model's text, which comes as a string or as the object itself.
func (d *draft) arguments() string {
	raw := d.given
	if d.joined != nil {
		raw = append(d.joined, '"') //nolint:gocritic // joined stays open
	}
	switch raw.Kind() {
	case 0, 'n':
		return "{}"
	case '"':
		// A string that is not Unicode is left as it is, to be refused and not altered.
		var room [256]byte
		if s, err := jsontext.AppendUnquote(room[:0], raw); err == nil {
			return string(s)
		}
	}
	return string(raw)
}

// end returns the client's calls in a turn that stopped for the given reason.
func (t *turn) end(reason scalar, how ending) ([]Call, error) {
	calls := make([]Call, 0, len(t.drafts))
	for _, d := range t.drafts[t.void:] {
		if !d.foreign {
			d.Args, d.CutOff = d.arguments(), d.CutOff || how >= cutOff
			calls = append(calls, d.Call)
		}
	}
	if how == called && len(t.drafts) == 0 || how == failed && len(calls) == 0 {
		return nil, fmt.Errorf("the turn ended with %s and holds no call to answer; send the request again", reason)
	}
	return calls, nil
}

// endWithStatus ends a turn of an API whose replies have a status in place of a reason.
func (t *turn) endWithStatus(status scalar) ([]Call, error) {
	switch status {
	case "", "completed":
		return t.end(status, finished)
	case "requires_action":
		return t.end(status, called)
	case "incomplete", "budget_exceeded":
		return t.end(status, cutOff)
	}
	if calls, err := t.end(status, failed); err == nil {
		return calls, nil
	}
	return nil, fmt.Errorf("its status is %q, so the model has not had its turn", status)
}

// isCall reports whether an item or a step is a call of any kind.
func isCall(kind scalar) bool { return strings.HasSuffix(string(kind), "_call") }
