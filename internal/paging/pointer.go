package paging

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolreg/toolreg/internal/outline"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// The bounds of what an error quotes.
const (
	maxQuotedBytes = 100
	maxKeysListed  = 30
)

// at returns the value at a JSON Pointer, or an error that says what is there.
func (d *Document) at(path string) (outline.Value, error) {
	pointer := jsontext.Pointer(path)
	if !pointer.IsValid() {
		return outline.Value{}, fmt.Errorf(`the path must be a JSON Pointer such as "/rows/0", with "~1" for a "/" in a key and "~0" for a "~"; the result is %s`, d.describe(d.root))
	}
	v := d.root
	var reached []string
	for token := range pointer.Tokens() {
		child, ok := d.child(v, token)
		if !ok {
			return v, fmt.Errorf("there is no %s in %s, which is %s", d.quote(token), d.place(reached), d.describe(v))
		}
		v = child
		reached = append(reached, token)
	}
	return v, nil
}

// isRoot reports whether a path stands for the whole result. Models write "/" for that.
func (d *Document) isRoot(path string) bool {
	if path != "/" {
		return path == ""
	}
	if !d.text.IsJSON {
		return true
	}
	_, hasEmptyKey := d.child(d.root, "")
	return !hasEmptyKey
}

func (d *Document) child(v outline.Value, token string) (outline.Value, bool) {
	entries := v.Entries()
	if v.Kind() == outline.Array {
		i, err := strconv.Atoi(token)
		if err != nil || i < 0 || i >= entries.Len() {
			return outline.Value{}, false
		}
		return entries.At(i).Value, true
	}
	if member, ok := d.largeMembersOf(v)[token]; ok {
		return member, true
	}
	for i := range entries.Len() {
		if e := entries.At(i); e.Key() == token {
			return e.Value, true
		}
	}
	return outline.Value{}, false
}

// largeMembersOf returns those members of an object that each of many pages may look up.
func (d *Document) largeMembersOf(v outline.Value) map[string]outline.Value {
	entries := v.Entries()
	if entries.Len() <= maxKeysListed {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	large, known := d.largeMembers[v]
	if known {
		return large
	}
	large = map[string]outline.Value{}
	for i := range entries.Len() {
		if e := entries.At(i); e.Size() >= largeBytes {
			large[e.Key()] = e.Value
		}
	}
	d.largeMembers[v] = large
	d.keptBytes.Add(int64(mapEntryBytes * (1 + len(large))))
	return large
}

// quote returns a key or a path as an error shows it.
func (d *Document) quote(s string) string {
	return strconv.Quote(scrub.Clip(d.filter.Clean(s), maxQuotedBytes))
}

// place names the value at the end of a path.
func (d *Document) place(tokens []string) string {
	if len(tokens) == 0 {
		return "the result"
	}
	var pointer jsontext.Pointer
	for _, token := range tokens {
		pointer = pointer.AppendToken(token)
	}
	return d.quote(string(pointer))
}

// describe says what a value is, so that a model can mend its query.
func (d *Document) describe(v outline.Value) string {
	entries := v.Entries()
	switch v.Kind() {
	case outline.Array:
		return fmt.Sprintf("an array of %d items", entries.Len())
	case outline.String:
		return fmt.Sprintf("a string of %d bytes", len(d.decode(v)))
	case outline.Scalar:
		return scrub.Clip(v.Text(), maxQuotedBytes)
	}
	if entries.Len() == 0 {
		return "an empty object"
	}
	var keys []string
	for i := range min(entries.Len(), maxKeysListed) {
		keys = append(keys, d.quote(entries.At(i).Key()))
	}
	if more := entries.Len() - len(keys); more > 0 {
		keys = append(keys, fmt.Sprintf("and %d more", more))
	}
	return "an object with the keys " + strings.Join(keys, ", ")
}
