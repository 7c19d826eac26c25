package toolreg

import (
	"strings"
	"unique"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// An echo is what a call brings from the model's reply besides a tool's name and
// arguments. It is zero for nearly every call, comparable, and one word long.
type echo struct{ handle unique.Handle[echoed] }

// An echoed is the content of an echo, and its stored form.
type echoed struct {
	// The answer must repeat these, so a call's result has them too.
	Name   jsontree.Text `json:"name,omitempty"`   // that the model used, where it is not the one that the tool is shown under
	Caller jsontree.Text `json:"caller,omitempty"` // Responses' "caller", as JSON
	Kind   string        `json:"kind,omitempty"`   // of a call that is not a function's, such as "tool_search_call"
	// IssuedBy is the API of a server that gave the call an id which that API's own provider refuses.
	IssuedBy string `json:"issued_by,omitempty"`

	// Rounded is an integer among the arguments that an SDK may have rounded.
	Rounded string `json:"rounded,omitempty"`

	// Repairs are the notes of those that a binding made in reading the call, one on each line.
	Repairs jsontree.Text `json:"repairs,omitempty"`
}

func newEcho(e echoed) echo {
	if e == (echoed{}) {
		return echo{}
	}
	return echo{unique.Make(e)}
}

func (e echo) get() echoed {
	if e == (echo{}) {
		return echoed{}
	}
	return e.handle.Value()
}

// noting returns e with more notes of repairs.
func (e echo) noting(repairs ...string) echo {
	v := e.get()
	for _, note := range repairs {
		v.Repairs += jsontree.Text(strings.ReplaceAll(note, "\n", " ") + "\n")
	}
	return newEcho(v)
}

// forResult returns what a result keeps of its call's echo, and the notes that it gets.
func (e echo) forResult(f scrub.Filter) (_ echo, notes []string) {
	if e == (echo{}) {
		return e, nil
	}
	v := e.get()
	for line := range strings.Lines(string(v.Repairs)) {
		notes = append(notes, f.Clean(strings.TrimSuffix(line, "\n")))
	}
	v.Repairs = ""
	v.Rounded = ""
	return newEcho(v), notes
}
