package openapi

import (
	"net/http"
	"net/url"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/openapi/internal/exchange"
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
