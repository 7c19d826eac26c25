// Package openapi turns the operations of an OpenAPI document into tools.
//
//	tools, err := openapi.Tools(document, openapi.Config{
//		BaseURL:    "https://shop.example/v1",
//		Headers:    map[string]string{"Authorization": "Bearer " + token},
//		Operations: []string{"getOrder", "POST /orders/{id}/refunds"},
//	})
//	if err != nil { … }
//	registry := toolreg.New().MustRegister(tools)
//
// Choose the few operations that the model needs. Each one is something that a
// misled model can do with your credentials.
//
// # Arguments
//
// Parameters are top-level arguments under their own names, or with their location
// as a prefix, as in query_id, where they clash. So are the properties of a body that
// is an object with no union and no additional properties, so that [toolreg.Inject],
// [toolreg.Once] and rules reach them. Any other body, or one whose names clash with
// a parameter's, is the argument "body". A file is base64. A body that is a file is
// sent decoded, unless its format or contentEncoding is base64, or its format is byte
// and its description says base64.
//
// If a tool leaves a query_tenant to the model, Inject("tenant") fails, so inject that
// name too. Where a parameter is injected, a "body" that gives the same name another
// value is refused. A body may differ in id, key, name, type and token, whose meaning
// depends on their place. The exception is the id of a PUT or PATCH whose path ends in {id}.
//
// The schemas differ from the document's in these ways:
//   - Properties that are readOnly are left out, and allOf is merged.
//   - A body with a required property is required, unless it says "required: false".
//   - The body of a PATCH has its defaults only in descriptions, so that an approval
//     does not overwrite data with them.
//   - A oneOf becomes anyOf unless a type, a required key or a tag tells its alternatives apart.
//   - A closed object takes the properties that it requires, and those of its alternatives.
//     It does not require a name that is only another spelling of one of its properties.
//   - An enum is mended where it contradicts its type.
//   - An enum of labels, such as "1 (small)" for an integer, and a pattern that does not
//     compile, is written as /^a$/ or has Java's \p{Alnum}, are shown only in the description.
//   - Formats, and conditions between the properties of a body that are arguments
//     themselves, are left to the server.
//
// No argument can change the host, add a header, name another parameter through
// an exploded key, or leave its path segment.
//
// # Writes
//
// GET, HEAD and OPTIONS are [toolreg.ReadOnly], POST is [toolreg.Mutating], and PUT,
// PATCH and DELETE are [toolreg.Destructive]. A declared Idempotency-Key header is
// filled from [toolreg.IdempotencyKey], or else at random.
//
// A request that was never sent, or that got a 4xx other than 408, 409 or 424, is
// [toolreg.ErrNoEffect]. Any other failure of a write is [toolreg.ErrInDoubt]. A write
// is never sent again, and follows no redirect.
//
// # Responses
//
// A response is JSON, text or media, up to 64 MiB. Its declared schema is not
// enforced. The model reads the status and the body of a failure. A call gets five
// minutes, unless its tool, its registry, its context or the client has a timeout.
//
// The model reads [REDACTED][credential] in the place of a credential from [Config], and a
// write that holds this mark is refused. A file that holds a credential is withheld.
package openapi

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/openapi/internal/exchange"
	"github.com/toolreg/toolreg/openapi/internal/spec"
	"github.com/toolreg/toolreg/openapi/internal/toolschema"
	"github.com/toolreg/toolreg/openapi/internal/tree"
)

// A Config says where the API is, and which of its operations become tools.
type Config struct {
	// BaseURL is required. It stands for the document's servers, base path
	// included. A query in it, such as an API key, is added to each request.
	BaseURL string

	// Client sends the requests. The default is [http.DefaultClient].
	Client *http.Client

	// Headers are sent to BaseURL's origin, and to no other. A parameter that one of
	// them fills is hidden from the model, and credentials are redacted from responses.
	Headers map[string]string

	// Operations names the operations to take, by id or as "GET /pets/{id}".
	// A * matches any run of characters. Nil takes them all.
	Operations []string
}

// Tools returns a tool for each operation of a Swagger 2.0, OpenAPI 3.0 or OpenAPI 3.1
// document, which is JSON or YAML of up to 128 MiB. It never fetches a reference.
//
// A tool's name is the operation's id, or else is made from its method and path. Its
// tags are the operation's, and one such as "GET /pets/{id}". The tools are in the
// document's order, and each of them registers under a name of its own.
//
// An operation is left out if it cannot be read, takes only XML, or has a server of
// its own on another host than the document's. The error names each of those, and each
// entry of [Config.Operations] that matches nothing. The other tools are still returned.
func Tools(document []byte, cfg Config) ([]toolreg.Tool, error) {
	base, err := cfg.parseBaseURL()
	if err != nil {
		return nil, fmt.Errorf("openapi: %w", err)
	}
	headers, err := cfg.parseHeaders()
	if err != nil {
		return nil, fmt.Errorf("openapi: %w", err)
	}
	c := converter{base: base, headers: headers, client: exchange.New(cfg.Client, base, headers)}
	selected := newSelection(cfg.Operations)
	conversions, err := c.convert(document, selected)
	if err != nil {
		return nil, fmt.Errorf("openapi: the document cannot be read: %w", err)
	}

	var tools []toolreg.Tool
	faults := selected.unmatched()
	for _, converted := range conversions {
		err := converted.err
		if err == nil {
			err = checkRegisters(converted.tool)
		}
		if err != nil {
			faults = append(faults, fmt.Errorf("openapi: %s is left out: %w", label(converted.entry), err))
			continue
		}
		tools = append(tools, converted.tool)
	}
	return tools, errors.Join(faults...)
}

// A conversion is the tool of one operation, or the reason that it has none.
type conversion struct {
	entry spec.Entry
	tool  toolreg.Tool
	err   error
}

// The definitions of all tools may have outputFactor times the document's size, and outputBytes besides.
const (
	outputFactor = 16
	outputBytes  = 32 << 20
	maxOutput    = 512 << 20
)

// convert reads the document, and converts the operations that are selected.
func (c *converter) convert(document []byte, selected *selection) ([]conversion, error) {
	parsed, err := tree.Parse(document)
	if err != nil {
		return nil, err
	}
	c.doc, err = spec.Open(parsed.Root())
	if err != nil {
		return nil, err
	}
	c.schemas = toolschema.NewReader(c.doc)
	entries, err := c.doc.Entries()
	if err != nil {
		return nil, err
	}

	var conversions []conversion
	room := min(outputBytes+outputFactor*len(document), maxOutput)
	for i, name := range toolNames(entries) {
		if !selected.takes(entries[i], name) {
			continue
		}
		tool, size, err := c.tool(entries[i], name)
		conversions = append(conversions, conversion{entries[i], tool, err})
		room -= size
		if room < 0 || c.schemas.Err() != nil || parsed.Err() != nil {
			return nil, fmt.Errorf("%w; choose fewer operations with Config.Operations", tree.ErrMultiplies)
		}
	}
	return conversions, parsed.Err()
}

// checkRegisters tries a tool in a registry, which alone knows all that it refuses.
func checkRegisters(tool toolreg.Tool) error {
	_, err := toolreg.New().Register(tool)
	return err
}

// label names an operation in an error.
func label(e spec.Entry) string {
	const longest = 300
	route := tree.Shorten(e.Route(), longest)
	if e.ID == "" {
		return route
	}
	return fmt.Sprintf("%s (%s)", tree.Shorten(e.ID, longest), route)
}
