package openapi

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/openapi/internal/exchange"
	"github.com/toolreg/toolreg/openapi/internal/request"
)

// A handler carries out the calls of one operation.
type handler struct {
	plan   *request.Plan
	keys   []exchange.KeyHeader
	client *exchange.Client
	writes bool
}

func (h *handler) call(ctx context.Context, args json.RawMessage) (toolreg.Output, error) {
	if len(bytes.TrimSpace(args)) == 0 {
		args = json.RawMessage("{}")
	}
	req, err := h.plan.Build(args)
	if err != nil {
		return toolreg.Output{}, err
	}
	call, _ := toolreg.CallFrom(ctx) // Outside a registry there is none, and nothing is injected.
	if err := h.plan.CheckInjected(args, []byte(call.Args)); err != nil {
		return toolreg.Output{}, err
	}
	if h.writes && holdsRedaction(args, req.PlainBody()) {
		return toolreg.Output{}, &toolreg.Error{Kind: toolreg.ErrInvalidArgs, Message: redactionRefusal, NoEffect: true}
	}
	for _, key := range h.keys {
		req.Header.Set(key.Name, key.Value(ctx))
	}
	return h.client.Do(ctx, req, h.writes)
}

const redactionRefusal = "this call was not run: it holds " + exchange.Redaction +
	", and writing that would destroy the credential that it stands for; make the change without sending that value, or tell the user"

// holdsRedaction reports whether a call quotes a redaction, in its arguments or in a file or a form that its body has decoded.
func holdsRedaction(args json.RawMessage, body []byte) bool {
	unescaped := jsontext.Value(args).Clone()
	// Format cannot fail, since a request has been built from the arguments.
	_ = unescaped.Format(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	mark := []byte(exchange.Redaction)
	return bytes.Contains(unescaped, mark) || bytes.Contains(body, mark)
}
