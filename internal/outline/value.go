package outline

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A Value is one value of a JSON text. Values are comparable, and safe for concurrent use.
type Value struct {
	outline  *outline
	from, to int
}

// A Kind is the sort of a value.
type Kind uint8

// The kinds.
const (
	Scalar Kind = iota // a number, true, false or null
	String
	Array
	Object
)

// Text returns the value as it is written.
func (v Value) Text() string { return v.outline.text[v.from:v.to] }

// IndexBytes returns about how much memory the outline of the value's text takes, without that text.
func (v Value) IndexBytes() int { return v.outline.size }

// Kind returns the sort of the value.
func (v Value) Kind() Kind {
	switch v.outline.text[v.from] {
	case '"':
		return String
	case '[':
		return Array
	case '{':
		return Object
	default:
		return Scalar
	}
}

// Decode returns the contents of a string, or the text of any other value.
func (v Value) Decode() string {
	if v.Kind() != String {
		return v.Text()
	}
	return unquote(v.Text())
}

func unquote(literal string) string {
	if !strings.Contains(literal, `\`) {
		return literal[1 : len(literal)-1]
	}
	contents, _ := jsontext.AppendUnquote(nil, literal) // The error only says that U+FFFD was put in.
	return string(contents)
}

// Entries are the items of an array, or the members of an object.
type Entries struct {
	of     Value
	starts Offsets
}

// Entries returns the entries of an array or an object. Any other value has none.
func (v Value) Entries() Entries {
	list := Entries{of: v}
	if v.Kind() != Array && v.Kind() != Object {
		return list
	}
	var index map[int32]container // It has nothing of a small value.
	if v.to-v.from >= largeBytes {
		index = v.outline.index
	}
	if c, ok := index[int32(v.from)]; ok {
		list.starts = c.entries
		return list
	}
	scan(v.outline.text, v.from, v.to, index, func(from, _ int, entries []int32) {
		if from == v.from {
			list.starts = offsetsOf(entries)
		}
	})
	return list
}

// Len returns the number of entries.
func (l Entries) Len() int { return l.starts.Len() }

// An Entry is an item or a member.
type Entry struct {
	// Lead is all that stands between the bracket or the comma and the value: any
	// whitespace, and a member's key and colon.
	Lead  string
	Value Value
}

// At returns the i'th entry.
func (l Entries) At(i int) Entry {
	text := l.of.outline.text
	from := l.starts.At(i)
	to := l.of.to - len("]")
	if i+1 < l.Len() {
		to = l.starts.At(i+1) - len(",")
	}

	valueFrom := skipWhitespace(text, from)
	if l.of.Kind() == Object {
		colon := skipWhitespace(text, endOfString(text, valueFrom))
		valueFrom = skipWhitespace(text, colon+1)
	}
	valueTo := valueFrom + len(strings.TrimRight(text[valueFrom:to], whitespace))
	return Entry{Lead: text[from:valueFrom], Value: Value{l.of.outline, valueFrom, valueTo}}
}

func skipWhitespace(text string, from int) int {
	return len(text) - len(strings.TrimLeft(text[from:], whitespace))
}

// Key returns the decoded key of a member.
func (e Entry) Key() string { return unquote(strings.Trim(e.Lead, whitespace+":")) }

// Size returns how many bytes the entry takes, with the comma after it.
func (e Entry) Size() int { return len(e.Lead) + len(e.Value.Text()) + len(",") }
