package spec

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/toolreg/toolreg/openapi/internal/media"
	"github.com/toolreg/toolreg/openapi/internal/style"
	"github.com/toolreg/toolreg/openapi/internal/tree"
)

// A Body is the request body of an operation.
type Body struct {
	Description string
	// Required and Optional are both false if the document does not say.
	Required, Optional bool
	// Contents are the forms that it may take. There is at least one.
	Contents []Content
}

// A Content is a body in one media type.
type Content struct {
	MediaType string
	Schema    tree.Node
	// Fields are Swagger's form parameters, which stand in the place of a schema.
	Fields []Parameter

	encoding tree.Node
}

// An Encoding says how one field of a form is written.
type Encoding struct {
	Style     *style.Style // nil if the document gives none
	MediaType string       // it may be empty
}

func (d *Document) requestBody(given tree.Node) (*Body, error) {
	node, err := d.Refs.Follow(given)
	if err != nil || !node.Exists() {
		return nil, err
	}
	content := node.Get("content")
	if node.Kind() != tree.Object || content.Exists() && content.Kind() != tree.Object {
		return nil, errors.New(`its "requestBody" is not an object with an object as its "content"`)
	}
	body := &Body{
		Description: node.Get("description").Excerpt(MaxDescription),
		Required:    node.Get("required").IsTrue(),
		Optional:    node.Get("required").IsFalse(),
	}
	for mediaType, value := range content.Members() {
		body.Contents = append(body.Contents, Content{MediaType: mediaType, Schema: value.Get("schema"), encoding: value.Get("encoding")})
	}
	if body.Contents == nil {
		return nil, nil
	}
	body.Contents = sendable(body.Contents)
	return body, nil
}

// sendable leaves out the contents whose media type is none, such as "" or "string".
// If that is so of all, the first is kept under a range. contents is not empty.
func sendable(contents []Content) []Content {
	fallback := contents[0]
	fallback.MediaType = "*/*"
	contents = slices.DeleteFunc(contents, func(c Content) bool { return !isMediaType(c.MediaType) })
	if len(contents) == 0 {
		return []Content{fallback}
	}
	return contents
}

// swaggerBody makes a body of a body parameter, or of form parameters.
func swaggerBody(payload []Parameter, consumes []string) *Body {
	body := &Body{Required: slices.ContainsFunc(payload, func(p Parameter) bool { return p.Required })}
	last := payload[len(payload)-1]
	if last.In == inBody {
		body.Description = last.Description
		for _, mediaType := range consumes {
			body.Contents = append(body.Contents, Content{MediaType: mediaType, Schema: last.Schema})
		}
		if body.Contents == nil {
			body.Contents = []Content{{MediaType: "*/*", Schema: last.Schema}}
		}
		body.Contents = sendable(body.Contents)
		return body
	}

	takes := func(class media.Class) bool {
		return slices.ContainsFunc(consumes, func(mediaType string) bool { return media.Classify(mediaType) == class })
	}
	hasFile := slices.ContainsFunc(payload, func(p Parameter) bool {
		return p.Schema.Get("type").Text() == "file" || p.Schema.Get("items").Get("type").Text() == "file"
	})
	content := Content{MediaType: "application/x-www-form-urlencoded", Fields: payload}
	if hasFile || takes(media.Multipart) && !takes(media.Form) {
		content.MediaType = "multipart/form-data"
	}
	body.Contents = []Content{content}
	return body
}

// Encodings returns what the document says of the fields of a form, by their names.
func (c Content) Encodings() (map[string]Encoding, error) {
	encodings := map[string]Encoding{}
	for _, field := range c.Fields {
		encodings[field.Name] = Encoding{Style: new(field.Style)}
	}
	for name, node := range c.encoding.Members() {
		var e Encoding
		first, _, _ := strings.Cut(node.Get("contentType").Text(), ",")
		if isMediaType(first) {
			e.MediaType = strings.TrimSpace(first)
		}
		if node.Get("style").Exists() || node.Get("explode").Exists() || node.Get("allowReserved").Exists() {
			s, err := readStyle(node, InQuery)
			if err != nil {
				return nil, fmt.Errorf("the field %q: %w", tree.Shorten(name, maxQuoted), err)
			}
			e.Style = &s
		}
		encodings[name] = e
	}
	return encodings, nil
}
