// Package tree reads JSON and YAML into a tree that keeps the order of keys and
// the digits of numbers. The tree is an index into the JSON text, so the parts of
// a document that no one looks at cost eight bytes a value.
package tree

import (
	"bytes"
	"iter"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// A Kind is the JSON type of a node.
type Kind uint8

// The kinds. The zero Node is Absent.
const (
	Absent Kind = iota
	Null
	Bool
	Number
	String
	Array
	Object
)

// A Node is one value of a [Document]. Nodes are comparable. Each method gives
// its zero result for a node of another kind, so lookups can be chained.
// The strings that they return share no memory with the document.
type Node struct {
	doc *Document
	at  uint32 // the index of its first token
}

// ID returns a number that no other node of the document has.
func (n Node) ID() uint32 { return n.at }

// Spend counts work that a reader does with what it has read of the node, in steps
// of one visit to a value. It reports false once the document's steps have run out.
func (n Node) Spend(steps int) bool { return n.doc.spend(steps) }

// Exists reports whether the node is there and is not null.
func (n Node) Exists() bool { return n.Kind() > Null }

// Kind returns the node's JSON type.
func (n Node) Kind() Kind {
	if n.doc == nil {
		return Absent
	}
	switch n.doc.text[n.doc.tokens[n.at].start] {
	case '{':
		return Object
	case '[':
		return Array
	case '"':
		return String
	case 't', 'f':
		return Bool
	case 'n':
		return Null
	default:
		return Number
	}
}

// IsScalar reports whether the node is a string, a number or a boolean.
func (n Node) IsScalar() bool {
	kind := n.Kind()
	return kind == String || kind == Number || kind == Bool
}

// Text returns a string's contents, or a number or a boolean as it is written.
func (n Node) Text() string {
	if !n.IsScalar() || !n.doc.spend(len(n.literal())/bytesPerStep) {
		return ""
	}
	if n.Kind() != String {
		return string(n.literal())
	}
	return unquote(n.literal())
}

// Excerpt returns [Node.Text] without the white space around it, cut to limit
// bytes. It reads no more of a long string than it needs.
func (n Node) Excerpt(limit int) string {
	const longestEscape = len(`\u0000`)
	enough := longestEscape * (limit + 2)
	if n.Kind() != String || len(n.literal()) <= enough {
		return Shorten(strings.TrimSpace(n.Text()), limit)
	}
	if !n.doc.spend(enough / bytesPerStep) {
		return ""
	}
	return Shorten(strings.TrimSpace(unquote(n.literal()[:enough])), limit)
}

// Shorten cuts text to at most limit bytes, and marks the cut with an ellipsis.
func Shorten(text string, limit int) string {
	const mark = "…"
	if len(text) <= limit {
		return text
	}
	end := limit - len(mark)
	if end <= 0 {
		return ""
	}
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + mark
}

// IsTrue reports whether the node is true, or a word that YAML 1.1 reads as true.
func (n Node) IsTrue() bool { return n.isOneOf("true", "yes", "on") }

// IsFalse reports whether the node is false, or a word that YAML 1.1 reads as false.
func (n Node) IsFalse() bool { return n.isOneOf("false", "no", "off") }

func (n Node) isOneOf(words ...string) bool {
	text := n.Text()
	for _, word := range words {
		if strings.EqualFold(text, word) {
			return true
		}
	}
	return false
}

// Get returns the member of an object that has the name. Of several, it returns the last.
func (n Node) Get(name string) Node {
	var found Node
	for key, value := range n.pairs() {
		if key.spells(name) {
			found = value
		}
	}
	return found
}

// Members yields the names and values of an object, in order.
func (n Node) Members() iter.Seq2[string, Node] {
	return func(yield func(string, Node) bool) {
		for key, value := range n.pairs() {
			if !yield(key.Text(), value) {
				return
			}
		}
	}
}

// Items yields the items of an array.
func (n Node) Items() iter.Seq[Node] {
	return func(yield func(Node) bool) {
		if n.Kind() != Array {
			return
		}
		end := n.next().at
		for item := (Node{n.doc, n.at + 1}); item.at < end; item = item.next() {
			if !n.doc.spend(1) || !yield(item) {
				return
			}
		}
	}
}

// JSON returns the node as compact JSON.
func (n Node) JSON() string { return string(n.AppendJSON(nil)) }

// AppendJSON appends the node as compact JSON.
func (n Node) AppendJSON(b []byte) []byte {
	switch n.Kind() {
	case Absent:
		return b
	case Object:
		b = append(b, '{')
		for name, value := range n.Members() {
			b = AppendName(b, name)
			b = value.AppendJSON(b)
		}
		return append(b, '}')
	case Array:
		b = append(b, '[')
		for item := range n.Items() {
			b = item.AppendJSON(AppendComma(b))
		}
		return append(b, ']')
	case String:
		return AppendString(b, n.Text())
	case Null:
		return append(b, "null"...)
	default:
		return append(b, n.Text()...)
	}
}

func (n Node) pairs() iter.Seq2[Node, Node] {
	return func(yield func(key, value Node) bool) {
		if n.Kind() != Object {
			return
		}
		end := n.next().at
		for at := n.at + 1; at < end; {
			value := Node{n.doc, at + 1}
			if !n.doc.spend(1) || !yield(Node{n.doc, at}, value) {
				return
			}
			at = value.next().at
		}
	}
}

// next returns the place after the node and all that it holds.
func (n Node) next() Node {
	if n.Kind() >= Array {
		return Node{n.doc, n.doc.tokens[n.at].end}
	}
	return Node{n.doc, n.at + 1}
}

// literal returns a scalar as the JSON text has it.
func (n Node) literal() []byte {
	t := n.doc.tokens[n.at]
	return n.doc.text[t.start:t.end]
}

// spells reports whether a string node is name.
func (n Node) spells(name string) bool {
	quoted := n.literal()
	inner := quoted[1 : len(quoted)-1]
	if len(inner) > len(name)*len(`\u0000`) {
		return false
	}
	if bytes.IndexByte(inner, '\\') < 0 {
		return string(inner) == name
	}
	return unquote(quoted) == name
}

// unquote decodes a JSON string, or as much of one as there is.
func unquote(quoted []byte) string {
	// The only faults are half a surrogate pair, which becomes U+FFFD, and the cut of an excerpt.
	text, _ := jsontext.AppendUnquote(make([]byte, 0, len(quoted)), quoted)
	return string(text)
}
