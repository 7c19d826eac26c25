package spec

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/toolreg/toolreg/openapi/internal/media"
	"github.com/toolreg/toolreg/openapi/internal/tree"
)

// An Operation is all that the document says of how to call one operation.
type Operation struct {
	Description string
	Tags        []string
	Parameters  []Parameter
	Body        *Body  // nil if it takes none
	Accept      string // the value of that header; it may be empty
}

// Read reads one operation. A fault in it, or in what it refers to, costs no other.
func (d *Document) Read(e Entry) (*Operation, error) {
	if e.err != nil {
		return nil, e.err
	}
	node, err := d.Refs.Follow(e.operation)
	if err != nil {
		return nil, err
	}
	if node.Kind() != tree.Object {
		return nil, errors.New("the operation is not an object")
	}
	parameters, err := d.parameters(d.shared(e, "parameters"), node.Get("parameters"))
	if err != nil {
		return nil, err
	}

	op := &Operation{Description: d.describe(e, node), Tags: texts(node.Get("tags")), Accept: d.accept(node)}
	var payload []Parameter
	for _, p := range parameters {
		if p.In == inBody || p.In == inForm {
			payload = append(payload, p)
		} else {
			op.Parameters = append(op.Parameters, p)
		}
	}
	if payload != nil {
		op.Body = swaggerBody(payload, d.mediaTypes(node, "consumes"))
		return op, nil
	}
	op.Body, err = d.requestBody(node.Get("requestBody"))
	return op, err
}

// describe joins an operation's summary and description. Those of its path stand in for both.
func (d *Document) describe(e Entry, node tree.Node) string {
	summary := node.Get("summary").Excerpt(MaxDescription)
	details := node.Get("description").Excerpt(maxOperationDescription)
	if summary+details == "" {
		summary = d.shared(e, "summary").Excerpt(MaxDescription)
		details = d.shared(e, "description").Excerpt(maxOperationDescription)
	}
	text := details
	if !strings.HasPrefix(details, summary) {
		text = strings.TrimSpace(summary + "\n\n" + details)
	}
	text = cmp.Or(text, e.Route())
	if node.Get("deprecated").IsTrue() {
		text = "Deprecated. " + text
	}
	return tree.Shorten(text, maxOperationDescription)
}

// mediaTypes returns an operation's "consumes" or "produces", or else the document's.
func (d *Document) mediaTypes(operation tree.Node, field string) []string {
	if own := operation.Get(field); own.Exists() {
		return texts(own)
	}
	return texts(d.root.Get(field))
}

// accept returns the JSON types that an operation answers with, or else all of its types.
func (d *Document) accept(operation tree.Node) string {
	offered := d.mediaTypes(operation, "produces")
	for status, response := range operation.Get("responses").Members() {
		if !strings.HasPrefix(status, "2") {
			continue
		}
		response, _ = d.Refs.Follow(response) // A call does not depend on what the document says of its response.
		for mediaType := range response.Get("content").Members() {
			offered = append(offered, mediaType)
		}
	}

	const most = 8
	var all, json []string
	for _, mediaType := range offered {
		if len(all) == most || slices.Contains(all, mediaType) || !isMediaType(mediaType) {
			continue
		}
		all = append(all, mediaType)
		if media.Classify(mediaType) == media.JSON {
			json = append(json, mediaType)
		}
	}
	if slices.Contains(offered, "application/json") {
		return "application/json"
	}
	return cmp.Or(strings.Join(json, ", "), strings.Join(all, ", "))
}

// isMediaType reports whether a document's text can be sent as a media type.
func isMediaType(text string) bool {
	isUnprintable := func(r rune) bool { return r < ' ' || r > '~' }
	return strings.Contains(text, "/") && len(text) <= maxQuoted && !strings.ContainsFunc(text, isUnprintable)
}

// texts returns the scalars of a list, or the one that stands in the list's place.
func texts(list tree.Node) []string {
	if list.IsScalar() {
		return []string{list.Text()}
	}
	var all []string
	for item := range list.Items() {
		if item.IsScalar() {
			all = append(all, item.Text())
		}
	}
	return all
}
