package toolreg

import (
	"errors"
	"fmt"
	"slices"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/provider"
	"github.com/toolreg/toolreg/internal/provider/alias"
	"github.com/toolreg/toolreg/internal/provider/flatten"
	"github.com/toolreg/toolreg/internal/provider/message"
	"github.com/toolreg/toolreg/internal/provider/textcall"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// A reading is a reply that a binding has read. What only some replies need is worked out on demand.
type reading struct {
	reply       message.Reply
	kept        *message.Kept
	largeFloats map[float64]bool
	// keepsIDs says that an id goes back in this format as it came, even one that the provider refuses.
	keepsIDs bool
}

func (r *reading) keep() *message.Kept {
	if r.kept == nil {
		r.kept = r.reply.Keep()
	}
	return r.kept
}

// maxComplaintBytes bounds the error of a reply, which may quote the provider.
const maxComplaintBytes = 2048

// read reads a reply, with any calls in its text.
func (b *Binding) read(reply any) (reading, error) {
	if b.unknown != nil {
		return reading{}, b.unknown
	}
	var r reading
	var err error
	r.reply, err = b.format.API.Read(reply)
	if err == nil && b.format.API.TextCalls && !r.reply.HasCalls() {
		err = b.readTextCalls(&r)
	}
	if err != nil {
		// A provider's error can quote the request, key and all.
		said := b.registry.settings().filter().Clean(err.Error())
		return reading{}, errors.New("toolreg: cannot read the reply: " + scrub.Clip(said, maxComplaintBytes))
	}
	return r, nil
}

// readCalls returns the calls in a reply, as the provider spelled them.
func (b *Binding) readCalls(reply any) ([]Call, error) {
	if t, ok := b.alreadyRead(reply); ok {
		return t.Calls, nil
	}
	r, err := b.read(reply)
	if err != nil {
		return nil, err
	}
	r.keepsIDs = true // The host may append the reply's own message, which has these ids.
	calls := make([]Call, 0, len(r.reply.Calls))
	for _, spelled := range r.reply.Calls {
		if call, ours := b.callOf(&r, spelled); ours {
			calls = append(calls, call)
		}
	}
	if len(calls) == 0 {
		return nil, nil
	}
	return calls, nil
}

// alreadyRead returns a completed copy of the Turn that a reply is, if it is one.
func (b *Binding) alreadyRead(reply any) (Turn, bool) {
	if b.unknown != nil {
		return Turn{}, false
	}
	if t, ok := reply.(*Turn); ok && t != nil {
		return t.completed(), true
	}
	if t, ok := reply.(Turn); ok {
		return t.completed(), true
	}
	return Turn{}, false
}

// callOf returns one of a reply's calls, and whether it is the binding's to answer.
func (b *Binding) callOf(r *reading, c message.Call) (call Call, ours bool) {
	if c.Kind == message.SearchCall {
		if !b.defers() {
			return Call{}, false // The search is the host's own.
		}
		c.Name = searchToolName
	}
	o := b.offer()
	call = Call{ID: c.ID, Name: c.Name, Args: c.Args, CutOff: c.CutOff}
	e := echoed{Caller: jsontree.Text(c.Caller), Kind: c.Kind}
	if t := o.tools.Find(c.Name); o.api.ByName && t != nil {
		// A hidden tool is shown under its own name, which a later binding may not know.
		if c.Name != t.Shown || t.Role == provider.Hidden && c.Name != alias.Tool(t.Name) {
			e.Name = jsontree.Text(c.Name)
		}
	}
	if r.keepsIDs && c.ID != "" && !o.api.TakesID(c.ID) {
		e.IssuedBy = o.api.Key
	}
	if r.reply.IsMarshaled() {
		e.Rounded = o.roundedInteger(r, call)
	}
	call.echo = newEcho(e)
	return call, true
}

// readTextCalls gives a reply without calls those that end its text. Without the
// option that allows it, such a call to a tool on offer is an error.
func (b *Binding) readTextCalls(r *reading) error {
	o := b.offer()
	reader := textcall.Reader{TakesString: o.stringParameters(), Mend: b.historyRules().Object}
	found := reader.Find(r.keep().Text)
	if found.Calls == nil {
		return nil
	}
	if !b.readsText {
		i := slices.IndexFunc(found.Calls, func(c textcall.Call) bool { return o.meant(c.Name) != nil })
		if i < 0 || found.Unfinished && r.reply.CutOff {
			return nil
		}
		return fmt.Errorf("its text ends in a call to %q that the server did not parse; "+
			"set up the server's tool parser, or read such calls with Binding.With(TextCalls())", found.Calls[i].Name)
	}
	r.reply.CutOff = r.reply.CutOff || found.Unfinished
	for _, c := range found.Calls {
		r.reply.Calls = append(r.reply.Calls, message.Call{Name: c.Name, Args: c.Args, CutOff: r.reply.CutOff})
	}
	r.reply.NameCalls()
	r.keep().CutText(found.Text)
	return nil
}

// meant returns the tool that a model means by a name, or nil.
func (o *offer) meant(name string) *offeredTool {
	if t := o.tools.Find(name); t != nil {
		return t
	}
	return o.tools.Match(name, o.registry.settings().rules)
}

// namesRelay reports whether a model means call_tool by a name.
func (o *offer) namesRelay(name string) bool {
	if name == "" || name == callToolName {
		return name != ""
	}
	t := o.meant(name)
	return t != nil && t.Role == provider.Relay
}

// stringParameters returns a function that reports whether a tool's parameter may be
// a string. One that the tool does not declare may be.
func (o *offer) stringParameters() func(tool, parameter string) bool {
	schemas := map[*offeredTool]*flatten.Schema{}
	return func(tool, parameter string) bool {
		t := o.meant(tool)
		if t == nil {
			return true
		}
		if schemas[t] == nil {
			root, err := jsontree.Parse(string(t.Schema))
			if err != nil {
				return true
			}
			schemas[t] = flatten.New(root)
		}
		schema := schemas[t]
		property := schema.Gather(schema.Root, flatten.Reach{References: true}).Node.Get("properties").Get(parameter)
		return property == nil || schema.Admits(property, jsontree.String)
	}
}
