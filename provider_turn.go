package toolreg

import (
	"encoding/json"
	"slices"

	"github.com/toolreg/toolreg/internal/args"
	"github.com/toolreg/toolreg/internal/journal"
	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/provider/alias"
	"github.com/toolreg/toolreg/internal/provider/message"
)

// A Turn is what a model said in one reply. It survives JSON, so a conversation
// that is stored as turns and their results can go on with any provider.
type Turn struct {
	Text   string // without the provider's reasoning fields
	Calls  []Call
	CutOff bool // the token limit or a filter ended it, or its ending is not known to be whole

	sent *sentTurn // nil unless it is from ReadTurn; never changed
}

// A sentTurn is a turn as its provider sent it, in its stored form.
type sentTurn struct {
	API string `json:"api"`
	// Items are JSON in strings, which no store reorders or rounds.
	Items []string `json:"items,omitempty"`
	// Digest is of the text and the calls as they were read, and so shows an edit.
	Digest string `json:"digest,omitempty"`
	// Aliased are the tools that were called and have an alias. They may since have been removed.
	Aliased []string `json:"aliased,omitempty"`
}

type storedTurn struct {
	Text   jsontree.Text `json:"text,omitempty"`
	Calls  []Call        `json:"calls,omitempty"`
	CutOff bool          `json:"cut_off,omitzero"`
	Sent   *sentTurn     `json:"sent,omitempty"`
}

// MarshalJSON writes t with snake_case keys, leaving out zero values. It includes
// the turn as its provider sent it, reasoning and all.
func (t Turn) MarshalJSON() ([]byte, error) {
	return jsontree.Marshal(storedTurn{Text: jsontree.Text(t.Text), Calls: t.Calls, CutOff: t.CutOff, Sent: t.sent})
}

// UnmarshalJSON reads what MarshalJSON writes.
func (t *Turn) UnmarshalJSON(data []byte) error {
	return jsontree.ReadStored(data, func(s storedTurn) {
		*t = Turn{Text: string(s.Text), Calls: s.Calls, CutOff: s.CutOff, sent: s.Sent}
	})
}

func (t *Turn) digest() string {
	said := []string{"turn", t.Text}
	for _, call := range t.Calls {
		said = append(said, call.ID, call.Name, call.Args)
	}
	return journal.Digest(said...)
}

// completed returns a copy of t with what a host that built it may have left out. Each call
// has an id of its own, and is cut off if the turn is and none of its calls says so.
func (t *Turn) completed() Turn {
	cutsAll := t.CutOff && !slices.ContainsFunc(t.Calls, func(call Call) bool { return call.CutOff })
	whole := *t
	whole.Calls = slices.Clone(t.Calls)
	ownID := message.OwnIDs(t.digest)
	for i, call := range t.Calls {
		whole.Calls[i].ID = ownID(call.ID)
		whole.Calls[i].CutOff = call.CutOff || cutsAll
	}
	return whole
}

// ReadTurn returns the model's turn in a reply, which is whatever [Binding.Calls] takes.
// Append [Binding.WriteTurn] of it to the conversation, and then the answers. Get those by
// giving the Turn to [Binding.Run], or the results of its calls to [Binding.Messages].
//
// The calls are as Calls returns them, except that each has an id of its own. An absent
// or repeated id is derived from the reply and the call's place, the same each time.
// A Turn that the host builds gets the same ids in WriteTurn, Run and Calls, so
// dispatch what Calls returns for it.
func (b *Binding) ReadTurn(reply any) (Turn, error) {
	if t, ok := b.alreadyRead(reply); ok {
		return t, nil
	}
	read, err := b.read(reply)
	if err != nil {
		return Turn{}, err
	}
	read.reply.NameCalls()
	kept := read.keep()
	o := b.offer()
	rules := b.historyRules()
	t := Turn{Text: kept.Text, CutOff: read.reply.CutOff, sent: &sentTurn{API: o.api.Key}}

	written := slices.Clone(read.reply.Calls)
	for i, spelled := range written {
		if call, ours := b.callOf(&read, spelled); ours {
			call = o.plain(call)
			t.Calls = append(t.Calls, call)
			t.CutOff = t.CutOff || call.CutOff
			if o.tools.Named(call.Name) != nil && alias.Tool(call.Name) != call.Name {
				t.sent.Aliased = append(t.sent.Aliased, call.Name)
			}
			written[i].ID = b.writeID(call.ID, call.echo)
		}
		written[i].Name = o.api.WriteName(rules.Filter.Clean(spelled.Name))
		written[i].Args = rules.Object(spelled.Args)
	}
	if items, ok := kept.Write(written, rules.Object); ok {
		t.sent.Digest = t.digest()
		for _, item := range items {
			t.sent.Items = append(t.sent.Items, string(item))
		}
	}
	return t, nil
}

// WriteTurn returns what to append to the conversation for the model's turn, before
// the [Binding.Messages] that answer it. It returns nil for a turn that says nothing.
//
// In the format that the turn was read from, strict or not, it keeps all that the provider
// sent: reasoning, signatures, calls of other kinds and unknown fields. In another format,
// or for a turn that the host has built or edited, it writes the text and the calls. Their
// arguments then have the tools' own property names.
//
// Arguments are always a JSON object. Their syntax is repaired where it can be, even under
// [WithExactArgs], and otherwise they are {}. The call's answer tells the model what was wrong.
// An id or a name that the provider refuses is rewritten, as Messages rewrites it.
func (b *Binding) WriteTurn(t Turn) []json.RawMessage {
	if b.unknown != nil {
		return nil
	}
	if items, ok := t.asSent(b.format.API); ok {
		return items
	}
	o := b.offer()
	rules := b.historyRules()
	calls := make([]message.Call, len(t.Calls))
	for i, call := range t.completed().Calls {
		e := call.echo.get()
		name, arguments := t.spell(o, call, rules.Object(call.Args))
		calls[i] = message.Call{
			ID:     b.writeID(call.ID, call.echo),
			Name:   o.api.WriteName(rules.Filter.Clean(name)),
			Args:   arguments,
			Caller: string(e.Caller),
			Kind:   e.Kind,
		}
	}
	return o.api.WriteTurn(t.Text, calls)
}

// asSent returns the turn as its provider sent it, if that was in this API and it has not been edited.
func (t *Turn) asSent(api *message.API) (items []json.RawMessage, ok bool) {
	if t.sent == nil || t.sent.API != api.Key || t.sent.Digest != t.digest() {
		return nil, false
	}
	for _, stored := range t.sent.Items {
		item := json.RawMessage(stored)
		if !json.Valid(item) { // It has been spoilt in storage.
			return nil, false
		}
		items = append(items, item)
	}
	return items, true
}

// spell returns the name and the arguments under which the model makes a plain call.
// The name is the one that nameUsed gives the call's answer.
func (t *Turn) spell(o *offer, call Call, object string) (name, arguments string) {
	used := string(call.echo.get().Name)
	offered := o.tools.Named(call.Name)
	switch {
	case call.Name != callToolName && o.namesRelay(used):
		return used, `{"name":` + jsontree.NewString(call.Name).String() + `,"arguments":` + object + `}`
	case used != "" && o.api.ByName:
		return used, object
	case offered != nil:
		return offered.Shown, object
	case t.sent != nil && slices.Contains(t.sent.Aliased, call.Name):
		return alias.Tool(call.Name), object
	default:
		return call.Name, object
	}
}

// historyRules returns the rules by which the names and arguments of a turn are written.
func (b *Binding) historyRules() *args.Rules {
	return &args.Rules{Filter: b.registry.settings().filter()}
}

// writeID returns the id of a call as the provider is given it, in the call and in its answer.
func (b *Binding) writeID(id string, e echo) string {
	if e.get().IssuedBy == b.format.API.Key {
		return id
	}
	return b.format.API.WriteID(id)
}
