package message

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/sanitize/parts"
)

// OpenAIResponses is the Responses API.
var OpenAIResponses = define(&API{
	Name:          "OpenAI Responses",
	Key:           "openai_responses",
	BuiltInSearch: true,
	declare: func(t Tool) *node {
		// Without "strict" this API turns strict by itself.
		return object(text("type", "function"), text("name", t.Name), textIfAny("description", t.Description),
			member("parameters", verbatim(t.Schema)), member("strict", jsontree.NewBool(t.Strict)))
	},
	search: func(t Tool) *node {
		return object(text("type", "tool_search"), text("execution", "client"), text("description", t.Description), member("parameters", verbatim(t.Schema)))
	},
	choice: func(names []string) *node {
		tools := each(names, func(name string) *node { return object(text("type", "function"), text("name", name)) })
		return openAIChoice(tools, object(text("type", "allowed_tools"), text("mode", "required"), list("tools", tools)))
	},
	read:    reading(responsesCalls),
	history: responsesHistory,
	ids:     spelling{most: 64},
	names:   spelling{form: plainWord, most: 128},
	media: media{
		types: []string{png, jpeg, webp, gif, pdf}, still: gif, patches: 30_000, count: 1500, total: 512e6,
		// The limits are those of a whole data URL.
		each: 20<<20 - len("data:image/jpeg;base64,"), document: 70<<20 - len("data:application/pdf;base64,"),
	},
	answer: apart(responsesResult),
})

func responsesResult(r Result) *node {
	if r.Kind == SearchCall {
		return object(text("type", "tool_search_output"), text("execution", "client"), text("call_id", r.ID), text("status", "completed"),
			list("tools", each(r.Loads, func(t Loaded) *node { return verbatim(t.Declaration) })))
	}
	var caller *node
	if r.Caller != "" {
		caller, _ = jsontree.Parse(r.Caller) // one that has been spoilt in storage is left out
	}
	return object(text("type", "function_call_output"), text("call_id", r.ID), member("output", responsesOutput(r.Parts)), member("caller", caller))
}

func responsesOutput(content []Part) *node {
	if !hasMedia(content) {
		return jsontree.NewString(parts.Text(content))
	}
	return jsontree.NewArray(each(blocks(content), func(b block) *node {
		switch b.mime {
		case "":
			return object(text("type", "input_text"), text("text", b.text))
		case pdf:
			return object(text("type", "input_file"), text("filename", cmp.Or(b.name, "output.pdf")), text("file_data", b.dataURL()))
		default:
			return object(text("type", "input_image"), text("image_url", b.dataURL()))
		}
	})...)
}

type responsesPiece struct {
	response

	// Of events.
	Type, OutputIndex, ItemID scalar
	Item                      responsesItem
	Delta                     jsontext.Value
	Response                  response
}

type response struct {
	failure
	Status scalar
	Output []responsesItem
}

type responsesItem struct {
	Type, ID, CallID, Name, Namespace, Status, Execution scalar
	Arguments, Caller                                    jsontext.Value
}

func (p responsesPiece) fits() bool {
	return p.Output != nil || strings.HasPrefix(string(p.Type), "response.")
}

func (p responsesPiece) reported() string {
	return cmp.Or(p.response.reported(), p.Response.reported())
}

func responsesCalls(b body, pieces []responsesPiece) (*turn, error) {
	if !b.streamed {
		if pieces[0].Output == nil {
			return nil, errStream
		}
		return pieces[0].calls(b, new(turn))
	}

	var t turn
	byID := map[scalar]*draft{}
	for i, e := range pieces {
		known := cmp.Or(byID[cmp.Or(e.ItemID, e.Item.ID)], t.at[e.OutputIndex])
		switch e.Type {
		case "":
			return nil, errStream
		case "response.created":
			if len(t.drafts) > 0 {
				return nil, errTwoTurns
			}
		case "response.output_item.added", "response.output_item.done":
			d := e.Item.draft(b)
			if d != nil && known != nil && e.Type == "response.output_item.done" && (known.ID == "" || known.ID == d.ID || byID[e.Item.ID] != nil) {
				*known = *d
			} else if d != nil {
				d.CutOff = false // it has only begun
				t.open(e.OutputIndex, d)
				byID[e.Item.ID] = d
				delete(byID, "")
			}
		case "response.function_call_arguments.delta":
			if known = cmp.Or(t.at[e.OutputIndex], known); known != nil { // the last event may yet have it all
				known.extend(e.Delta)
			}
		case "response.completed", "response.incomplete", "response.failed":
			for _, later := range pieces[i+1:] {
				if later.Type == "response.created" {
					return nil, errTwoTurns
				}
			}
			if status := e.Type[len("response."):]; status != "completed" || e.Response.Status == "" {
				e.Response.Status = status
			}
			if len(e.Response.Output) > 0 { // some servers do not repeat it
				t = turn{}
			}
			return e.Response.calls(b, &t)
		}
	}
	return t.end("", broken)
}

// calls adds the response's items to t, and ends it.
func (r *response) calls(b body, t *turn) (*turn, error) {
	for i := range r.Output {
		if d := r.Output[i].draft(b); d != nil {
			t.open("", d)
		}
	}
	return t.endWithStatus(r.Status)
}

func isResponsesCall(kind scalar) bool { return isCall(kind) || kind == "mcp_approval_request" }

// draft returns nil for an item that is no call of any kind.
func (item *responsesItem) draft(b body) *draft {
	if !isResponsesCall(item.Type) {
		return nil
	}
	d := newDraft(item.CallID, item.Name, item.Arguments)
	d.CutOff = !item.Status.is("", "completed", "requires_action")
	if item.Type == SearchCall && item.Execution == "client" {
		d.Kind = SearchCall
	} else {
		// A deferred function is called in a namespace of its own name.
		d.foreign = item.Type != "function_call" || !item.Namespace.is("", item.Name)
	}

	// openai-go marshals the arguments as the struct of their union.
	var union struct{ OfString, OfResponseToolSearchCallArguments jsontext.Value }
	if b.marshaled && item.Arguments.Kind() == '{' && decode(item.Arguments, &union) == nil && union.OfString != nil {
		d.given = union.OfString
		if d.Kind == SearchCall {
			d.given = union.OfResponseToolSearchCallArguments
		}
	}
	if item.Caller.Kind() == '{' {
		caller, _ := jsontree.Parse(string(item.Caller))
		if id := caller.Get("caller_id"); b.marshaled && id != nil && id.Text == "" {
			caller.Delete("caller_id")
		}
		if caller.Get("type").Str() != "" {
			d.Caller = caller.String()
		}
	}
	return d
}
