package toolreg

import (
	"cmp"
	"context"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolreg/toolreg/internal/args"
)

// A relay is a call of call_tool, once it has been read. Whether the repairs that
// it needs are allowed depends on the tool that it names.
type relay struct {
	call      Call
	repairs   []string
	Name      string         `json:"name"`
	Arguments jsontext.Value `json:"arguments"`
}

// openRelay makes a call of call_tool the call that it stands for. If it stands
// for none it is refused, and has no tool and so no effect.
func (r *Registry) openRelay(ctx context.Context, t *target, floor Sanitization) {
	rt := r.route(nil, floor)
	outer := t.call
	t.relay, t.refusal = contained(ctx, rt, func() (*relay, *Error) { return readRelay(outer, rt.args) })
	if t.refusal != nil {
		return
	}
	e := outer.echo.get()
	e.Name = cmp.Or(e.Name, callToolName)
	t.call = Call{ID: outer.ID, Name: t.relay.Name, Args: string(t.relay.Arguments), echo: newEcho(e)}
}

func readRelay(call Call, rules args.Rules) (*relay, *Error) {
	checked, refusal := searchTools()[callToolName].check(call, rules)
	if refusal != nil {
		return nil, refusal
	}
	read := &relay{call: call, repairs: checked.notes}
	err := jsonv2.Unmarshal([]byte(checked.args), read)
	if err != nil || read.Name == callToolName {
		return nil, &Error{Kind: ErrInvalidArgs, Err: err,
			Message: `"name" must be the name of the tool to run, and not call_tool; find one with search_tools`}
	}
	return read, nil
}

// passOn gives the real tool's call the repairs of the relay, or refuses it if
// the tool's route allows none.
func (r *relay) passOn(ctx context.Context, t *target) {
	if rt := t.route; rt.args.Exact {
		if r.repairs != nil {
			_, t.refusal = contained(ctx, rt, func() (*relay, *Error) { return readRelay(r.call, rt.args) })
		}
		return
	}
	t.call.echo = t.call.echo.noting(r.repairs...)
	if r.Arguments.Kind() == '"' {
		text, _ := jsontext.AppendUnquote(nil, r.Arguments) // It has just been parsed.
		t.call.Args = string(text)
		t.call.echo = t.call.echo.noting("repaired the arguments: read the JSON inside a string at /arguments")
	}
}
