package message

import (
	"errors"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolreg/toolreg/internal/jsontree"
)

// A turn collects the calls of a reply, whole or streamed.
type turn struct {
	drafts []*draft
	at     map[scalar]*draft // the latest at each index of a stream
	void   int               // so many of the first drafts are known to be withdrawn
	how    ending            // is set by end
}

// A draft is a call whose arguments may still be arriving.
type draft struct {
	Call
	foreign bool           // it is the host's or the provider's to answer
	given   jsontext.Value // the arguments that it opened with
	// joined is the fragments as one open string literal. They are unquoted
	// together, since a fragment may end within a character.
	joined []byte
	starts []int // where each fragment begins in joined

	// withdrawn says that it is no part of the turn: it was taken back, or a stream sent it twice.
	withdrawn bool
	origins   []origin // where a Chat reply has its fragments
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

// withdrawAll takes back the calls so far.
func (t *turn) withdrawAll() {
	for _, d := range t.drafts[t.void:] {
		d.withdrawn = true
	}
	t.void = len(t.drafts)
}

// calls returns those of an ended turn that are the client's to answer.
func (t *turn) calls() []Call {
	calls := make([]Call, 0, len(t.drafts))
	for _, d := range t.drafts {
		if d.needsAnswer() {
			calls = append(calls, d.Call)
		}
	}
	return calls
}

func (d *draft) needsAnswer() bool { return !d.foreign && !d.withdrawn }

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
	contents := fragment[1 : len(fragment)-1]
	if len(contents) == 0 {
		if d.given == nil {
			d.given = fragment
		}
		return
	}
	if d.joined == nil {
		d.joined = []byte(`"`)
	}
	d.starts = append(d.starts, len(d.joined))
	d.joined = append(d.joined, contents...)
}

// arguments returns the model's text, which comes as a string or as the object itself.
func (d *draft) arguments() string {
	if d.joined == nil {
		return argumentsIn(d.given)
	}
	text := argumentsIn(append(d.joined, '"'))
	if len(d.starts) < 2 || isObject(jsontext.Value(text)) {
		return text
	}
	// Fragments that join into an object were ordinary ones. Any others may repeat each other.
	if once, ok := repeatedObject(text); ok {
		return once
	}
	if latest := argumentsIn(d.withoutRestarts()); isObject(jsontext.Value(latest)) {
		return latest
	}
	return text
}

func argumentsIn(raw jsontext.Value) string {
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

// isCall reports whether an item or a step is a call of any kind.
func isCall(kind scalar) bool { return strings.HasSuffix(string(kind), "_call") }
