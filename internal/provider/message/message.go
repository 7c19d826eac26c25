// Package message reads and writes the messages of each provider's API: tool
// definitions, the calls in a reply, and the results that answer them.
package message

import (
	"encoding/json"

	"github.com/toolreg/toolreg/internal/jsontree"
)

// An API is the wire format of one provider's endpoint.
type API struct {
	Name     string
	MaxTools int  // in a request; 0 if none is documented
	ByName   bool // an answer repeats the name that the call used

	// Tools returns the elements of a request's "tools".
	Tools func([]Tool) []json.RawMessage
	// Messages returns what to append to the conversation, given at least one result.
	Messages func([]Result) []json.RawMessage

	calls func(body) ([]Call, error)
}

// A Tool is a definition, with a name and a schema that the API takes.
type Tool struct {
	Name, Description string
	Schema            *jsontree.Node
	Strict            bool
}

// A Call is a function call as the provider spelled it.
type Call struct {
	ID, Name, Args string
	CutOff         bool
	Caller         string // as JSON, if the answer must repeat it
}

// A Result is the answer to a call, ready for the model to read.
type Result struct {
	ID, Name string
	Caller   string // of the call
	Failed   bool
	Parts    []Part
}

// A Part is a piece of a result, as package content knows it.
type Part struct {
	Text            string
	Data            []byte
	MIME, URI, Name string
}

type node = jsontree.Node

// object returns an object of the members that have a value.
func object(members ...jsontree.Member) *node {
	out := jsontree.NewObject()
	for _, m := range members {
		if m.Value != nil {
			out.Members = append(out.Members, m)
		}
	}
	return out
}

func member(name string, v *node) jsontree.Member { return jsontree.Member{Name: name, Value: v} }
func text(name, s string) jsontree.Member         { return member(name, jsontree.NewString(s)) }

func textIfAny(name, s string) jsontree.Member {
	if s == "" {
		return jsontree.Member{}
	}
	return text(name, s)
}

func flagIfSet(name string, set bool) jsontree.Member {
	if !set {
		return jsontree.Member{}
	}
	return member(name, jsontree.NewBool(true))
}

func listIfAny(name string, items []*node) jsontree.Member {
	if len(items) == 0 {
		return jsontree.Member{}
	}
	return member(name, jsontree.NewArray(items...))
}

func each[T any](items []T, write func(T) *node) []*node {
	nodes := make([]*node, len(items))
	for i, item := range items {
		nodes[i] = write(item)
	}
	return nodes
}

func encode(nodes ...*node) []json.RawMessage {
	raw := make([]json.RawMessage, len(nodes))
	for i, n := range nodes {
		b := n.Append(nil)
		raw[i] = b[:len(b):len(b)]
	}
	return raw
}
