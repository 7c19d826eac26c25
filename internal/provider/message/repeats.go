package message

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Some servers stream a call, or its arguments, more than once. The functions here read it once.

// markRepeats withdraws each call that has the id, name and arguments of an earlier one.
func (t *turn) markRepeats() {
	if len(t.drafts) < 2 {
		return
	}
	latestWithID := map[string]*draft{}
	type identity struct{ id, name, args string }
	seen := map[identity]bool{}
	for _, d := range t.drafts {
		if d.ID == "" || !d.needsAnswer() {
			continue
		}
		earlier := latestWithID[d.ID]
		latestWithID[d.ID] = d
		if earlier == nil {
			continue
		}
		// Arguments are compared only under an id that repeats.
		seen[identity{earlier.ID, earlier.Name, normalized(earlier.Args)}] = true
		d.withdrawn = seen[identity{d.ID, d.Name, normalized(d.Args)}]
	}
}

// normalized returns JSON with one spacing and one order of keys, and other text as it is.
func normalized(text string) string {
	if strings.TrimSpace(text) == "" {
		return "{}"
	}
	formatted, err := jsontext.AppendFormat(nil, []byte(text), jsontext.ReorderRawObjects(true))
	if err != nil {
		return text
	}
	return string(formatted)
}

// repeatedObject returns the object of which text is two or more copies.
func repeatedObject(text string) (once string, ok bool) {
	decoder := jsontext.NewDecoder(strings.NewReader(text))
	first, err := decoder.ReadValue()
	if err != nil || first.Kind() != '{' {
		return "", false
	}
	once = string(first)
	want := normalized(once)
	for {
		next, err := decoder.ReadValue()
		if err != nil {
			return once, errors.Is(err, io.EOF)
		}
		if normalized(string(next)) != want {
			return "", false
		}
	}
}

// withoutRestarts joins the fragments as a string literal. One that begins with
// all the text so far takes the place of that text.
func (d *draft) withoutRestarts() jsontext.Value {
	literal := []byte(`"`)
	for i, start := range d.starts {
		end := len(d.joined)
		if i+1 < len(d.starts) {
			end = d.starts[i+1]
		}
		fragment := d.joined[start:end]
		if bytes.HasPrefix(fragment, literal[1:]) {
			literal = literal[:1]
		}
		literal = append(literal, fragment...)
	}
	return append(literal, '"')
}
