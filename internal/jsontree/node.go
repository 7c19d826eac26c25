// Package jsontree holds a JSON document in memory without losing anything:
// members keep their order and numbers keep their digits.
package jsontree

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// Kind is the type of a JSON value.
type Kind uint8

// The kinds. A nil *Node is of none of them.
const (
	Null Kind = iota + 1
	Bool
	Number
	String
	Array
	Object
)

// String returns the kind's name in JSON Schema.
func (k Kind) String() string {
	return [...]string{"", "null", "boolean", "number", "string", "array", "object"}[k]
}

// A Node is one JSON value. Methods that only read accept a nil Node, which
// stands for an absent value, so that lookups can be chained.
type Node struct {
	Kind    Kind
	set     Set    // the last that it was added to
	Text    string // a string's contents, or the literal of any other scalar
	Items   []*Node
	Members []Member
}

// A Member is a name and its value in an object.
type Member struct {
	Name  string
	Value *Node
}

// NewString returns the JSON string s.
func NewString(s string) *Node { return &Node{Kind: String, Text: s} }

// NewNull returns null.
func NewNull() *Node { return &Node{Kind: Null, Text: "null"} }

// NewBool returns true or false.
func NewBool(b bool) *Node {
	if b {
		return &Node{Kind: Bool, Text: "true"}
	}
	return &Node{Kind: Bool, Text: "false"}
}

// NewArray returns an array of the items.
func NewArray(items ...*Node) *Node { return &Node{Kind: Array, Items: items} }

// NewObject returns an object of the members.
func NewObject(members ...Member) *Node { return &Node{Kind: Object, Members: members} }

// Is reports whether n is present and of kind k.
func (n *Node) Is(k Kind) bool { return n != nil && n.Kind == k }

// IsTrue reports whether n is the boolean true.
func (n *Node) IsTrue() bool { return n.Is(Bool) && n.Text == "true" }

// Str returns a string's contents, and "" for anything else.
func (n *Node) Str() string {
	if n.Is(String) {
		return n.Text
	}
	return ""
}

// Elements returns an array's items, and nil for anything else.
func (n *Node) Elements() []*Node {
	if n == nil {
		return nil
	}
	return n.Items
}

// Fields returns an object's members, and nil for anything else.
func (n *Node) Fields() []Member {
	if n == nil {
		return nil
	}
	return n.Members
}

// Get returns the named member's value, or nil. It takes linear time.
func (n *Node) Get(name string) *Node {
	for _, m := range n.Fields() {
		if m.Name == name {
			return m.Value
		}
	}
	return nil
}

// Child returns the member or item that a JSON Pointer's token names, or nil.
func (n *Node) Child(token string) *Node {
	if !n.Is(Array) {
		return n.Get(token)
	}
	if i, err := strconv.Atoi(token); err == nil && 0 <= i && i < len(n.Items) {
		return n.Items[i]
	}
	return nil
}

// Set replaces the named member's value where it stands, or appends the member.
func (n *Node) Set(name string, v *Node) {
	for i := range n.Members {
		if n.Members[i].Name == name {
			n.Members[i].Value = v
			return
		}
	}
	n.Members = append(n.Members, Member{name, v})
}

// Delete removes the named member, if there is one.
func (n *Node) Delete(name string) {
	n.Members = slices.DeleteFunc(n.Members, func(m Member) bool { return m.Name == name })
}

// Rename gives a member another name and leaves it where it stands.
func (n *Node) Rename(from, to string) {
	for i := range n.Members {
		if n.Members[i].Name == from {
			n.Members[i].Name = to
		}
	}
}

// Count returns the number of values in n, itself included.
func (n *Node) Count() int {
	count := 1
	for _, item := range n.Items {
		count += item.Count()
	}
	for _, m := range n.Members {
		count += m.Value.Count()
	}
	return count
}

// Value returns n as encoding/json decodes it under UseNumber.
func (n *Node) Value() any {
	switch n.Kind {
	case Bool:
		return n.IsTrue()
	case Number:
		return json.Number(n.Text)
	case String:
		return n.Text
	case Array:
		items := make([]any, len(n.Items))
		for i, item := range n.Items {
			items[i] = item.Value()
		}
		return items
	case Object:
		members := make(map[string]any, len(n.Members))
		for _, m := range n.Members {
			members[m.Name] = m.Value.Value()
		}
		return members
	default:
		return nil
	}
}

// String returns n as compact JSON.
func (n *Node) String() string { return string(n.Append(make([]byte, 0, n.size()))) }

// size returns about the length of n as compact JSON. It does not count escapes.
func (n *Node) size() int {
	size := len(n.Text) + len(n.Items)
	if n.Kind >= String {
		size += len(`""`)
	}
	for _, item := range n.Items {
		size += item.size()
	}
	for _, m := range n.Members {
		size += len(m.Name) + len(`"":,`) + m.Value.size()
	}
	return size
}

// Append appends n to dst as compact JSON, with no more escapes than JSON needs.
func (n *Node) Append(dst []byte) []byte {
	switch n.Kind {
	case String:
		return AppendQuote(dst, n.Text)
	case Array:
		dst = append(dst, '[')
		for i, item := range n.Items {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = item.Append(dst)
		}
		return append(dst, ']')
	case Object:
		dst = append(dst, '{')
		for i, m := range n.Members {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = m.Value.Append(append(AppendQuote(dst, m.Name), ':'))
		}
		return append(dst, '}')
	default:
		return append(dst, n.Text...)
	}
}

// AppendQuote appends s as a JSON string. Invalid UTF-8 becomes U+FFFD.
func AppendQuote(dst []byte, s string) []byte {
	dst, _ = jsontext.AppendQuote(dst, s) // the error only reports that replacement
	return dst
}
