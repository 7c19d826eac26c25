package openapi

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"net/url"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/openapi/internal/exchange"
	"github.com/toolreg/toolreg/openapi/internal/request"
	"github.com/toolreg/toolreg/openapi/internal/spec"
	"github.com/toolreg/toolreg/openapi/internal/toolschema"
)

// A converter makes the tools of one document. They keep nothing of it but client and base.
type converter struct {
	base    *url.URL
	headers http.Header
	client  *exchange.Client
	doc     *spec.Document
	schemas *toolschema.Reader
}

// tool returns the tool of one operation, and about how many bytes it keeps.
func (c *converter) tool(e spec.Entry, name string) (tool toolreg.Tool, size int, err error) {
	op, err := c.doc.Read(e)
	if err != nil {
		return nil, 0, err
	}
	l, err := c.layOut(e, op)
	if err != nil {
		return nil, 0, err
	}
	inputSchema, err := toolschema.Write(l.arguments, l.defaults, c.client.Redact)
	if err != nil {
		return nil, 0, err
	}

	def := toolreg.Definition{
		Name:        name,
		Description: c.client.Redact(op.Description),
		InputSchema: inputSchema,
		Effect:      effectOf(e.Method),
		Tags:        append(op.Tags, e.Route()),
	}
	h := &handler{plan: l.plan, keys: l.keys, client: c.client, writes: def.Effect != toolreg.ReadOnly}
	size = len(def.Description) + len(inputSchema)
	for _, tag := range def.Tags {
		size += len(tag) + tagBytes
	}
	return toolreg.Raw(def, h.call), size, nil
}

// tagBytes is what a string takes in a slice, besides its text.
const tagBytes = 16

func effectOf(method string) toolreg.Effect {
	switch method {
	case http.MethodGet, http.MethodHead, http.MethodOptions:
		return toolreg.ReadOnly
	case http.MethodPut, http.MethodPatch, http.MethodDelete:
		return toolreg.Destructive
	default:
		return toolreg.Mutating
	}
}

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
	if call, ok := toolreg.CallFrom(ctx); ok {
		if err := h.plan.CheckInjected(args, []byte(call.Args)); err != nil {
			return toolreg.Output{}, err
		}
	}
	if h.writes && holdsRedaction(args, req.Body) {
		message := "this call was not run: it holds " + exchange.Redaction + ", and writing that would destroy the credential " +
			"that it stands for; change only other values, without sending this one, or tell the user"
		return toolreg.Output{}, &toolreg.Error{Kind: toolreg.ErrInvalidArgs, Message: message, NoEffect: true}
	}
	for _, key := range h.keys {
		req.Header.Set(key.Name, key.Value(ctx))
	}
	return h.client.Do(ctx, req, h.writes)
}

// holdsRedaction reports whether a call quotes a redaction, in its arguments or in a file that its body has decoded.
func holdsRedaction(args json.RawMessage, body []byte) bool {
	unescaped := jsontext.Value(args).Clone()
	_ = unescaped.Format(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) // The request was built from them, so they are JSON.
	mark := []byte(exchange.Redaction)
	return bytes.Contains(unescaped, mark) || bytes.Contains(body, mark)
}
