package message

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"

	"github.com/toolreg/toolreg/internal/jsontree"
)

// An API is the wire format of one provider's endpoint.
type API struct {
	Name      string
	Key       string // names the API in a stored turn, so it never changes
	TextCalls bool   // its servers may leave a call in the text
	MaxTools  int    // in a request; 0 if none is documented
	ByName    bool   // an answer repeats the name that the call used
	// BuiltInSearch says that the tool which loads deferred ones is no function, and has no name.
	BuiltInSearch bool

	// For requests. All but the first may be nil.
	declare func(Tool) *node
	search  func(Tool) *node // declares the tool that loads deferred ones
	group   func(tools []json.RawMessage) []json.RawMessage
	mark    func(tools []json.RawMessage, last int) []json.RawMessage // makes a cache point
	choice  func(names []string) *node                                // nil if there is no form for so many

	// For replies.
	read    reader
	prepare func(value any) (any, error) // for an SDK whose values do not marshal as they came

	// For the model's own turns.
	history    history
	ids, names spelling

	// For answers. Media that is left in the results is what media takes.
	media  media
	answer func([]Result) []json.RawMessage
}

// all holds each API, to tell whose format a foreign reply is in.
var all []*API

func define(api *API) *API {
	all = append(all, api)
	return api
}

// A Tool is a definition, with a name and a schema that the API takes.
type Tool struct {
	Name, Description string
	Schema            json.RawMessage
	Strict            bool
}

// A Call is a function call as the provider spelled it.
type Call struct {
	ID, Name, Args string
	CutOff         bool
	Caller         string // as JSON, if the answer must repeat it
	Kind           string // empty or SearchCall
}

// SearchCall is the kind of a call that asks the client to search its tools. It has no name.
const SearchCall = "tool_search_call"

// A Result is the answer to a call, ready for the model to read.
type Result struct {
	ID, Name     string
	Caller, Kind string // of the call
	Failed       bool
	Parts        []Part
	Loads        []Loaded // the deferred tools that a search has found
}

// A Loaded is a tool that an answer makes known to the model.
type Loaded struct {
	Name        string
	Declaration json.RawMessage
}

// A Part is a piece of a result, as package parts knows it.
type Part struct {
	Text            string
	Data            []byte
	MIME, URI, Name string
}

// Declare returns the definition of one tool.
func (api *API) Declare(t Tool) json.RawMessage { return encode(api.declare(t)) }

// Defers reports whether the API can keep tools from the model until a search finds them.
func (api *API) Defers() bool { return api.search != nil }

// DeclareSearch is Declare for the tool that loads deferred ones, in an API that Defers.
func (api *API) DeclareSearch(t Tool) json.RawMessage { return encode(api.search(t)) }

// Deferred returns a tool's definition for an API that Defers, marked as one to keep back.
func Deferred(declaration json.RawMessage) json.RawMessage {
	return extended(declaration, `"defer_loading":true`)
}

// Tools returns the elements of a request's "tools", and may reuse declarations.
// The one at cacheAt ends the cached part of the prompt, unless that is negative.
func (api *API) Tools(declarations []json.RawMessage, cacheAt int) []json.RawMessage {
	if len(declarations) == 0 {
		return nil
	}
	if cacheAt >= 0 && api.mark != nil {
		declarations = api.mark(declarations, cacheAt)
	}
	if api.group != nil {
		declarations = api.group(declarations)
	}
	return slices.Clip(declarations)
}

// Choice returns the tool choice that makes the model call one of the named
// tools, or any tool if none is named.
func (api *API) Choice(names []string) (json.RawMessage, error) {
	if api.choice == nil {
		return nil, errors.New(api.Name + " has no tool choice; offer only the tools that you want, with Subset")
	}
	choice := api.choice(names)
	if choice == nil {
		return nil, errors.New(api.Name + " cannot be held to several of its tools; name one, or offer only those with Subset and name none")
	}
	return encode(choice), nil
}

// Messages returns what to append to the conversation, given at least one result.
// It changes the results' parts. Their ids and names are written as they are.
func (api *API) Messages(results []Result) []json.RawMessage {
	api.media.admit(results)
	return api.answer(results)
}

// apart answers each result in a message of its own.
func apart(write func(Result) *node) func([]Result) []json.RawMessage {
	return func(results []Result) []json.RawMessage {
		return each(results, func(r Result) json.RawMessage { return encode(write(r)) })
	}
}

// together answers in one message of the user's, which lists the results under key.
func together(key string, write func(Result) *node) func([]Result) []json.RawMessage {
	return func(results []Result) []json.RawMessage {
		return []json.RawMessage{encode(object(text("role", "user"), list(key, each(results, write))))}
	}
}

type node = jsontree.Node

// object returns an object of the members that have a value.
func object(members ...jsontree.Member) *node {
	return jsontree.NewObject(slices.DeleteFunc(members, func(m jsontree.Member) bool { return m.Value == nil })...)
}

func member(name string, v *node) jsontree.Member { return jsontree.Member{Name: name, Value: v} }
func text(name, s string) jsontree.Member         { return member(name, jsontree.NewString(s)) }

func list(name string, items []*node) jsontree.Member {
	return member(name, jsontree.NewArray(items...))
}

// verbatim returns a node that is written as the given JSON.
func verbatim(raw json.RawMessage) *node { return &node{Text: string(raw)} }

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
	return list(name, items)
}

func each[T, U any](items []T, write func(T) U) []U {
	written := make([]U, len(items))
	for i, item := range items {
		written[i] = write(item)
	}
	return written
}

// encode returns JSON that a caller may append to without harm.
func encode(n *node) json.RawMessage { return slices.Clip(n.Append(make([]byte, 0, 128))) }

// extended returns a copy of an object with one more member.
func extended(object json.RawMessage, member string) json.RawMessage {
	return slices.Clip(slices.Concat(bytes.TrimSuffix(object, []byte("}")), []byte(","+member+"}")))
}
