package request

import (
	"encoding/base64"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/toolreg/toolreg/openapi/internal/media"
	"github.com/toolreg/toolreg/openapi/internal/spec"
	"github.com/toolreg/toolreg/openapi/internal/tree"
)

// BodyArgument is the name of the argument that holds a whole body.
const BodyArgument = "body"

// A Body says how the arguments of a call become the body of its request.
type Body struct {
	// Format is JSON, Form, Multipart, Text or Binary.
	Format    media.Class
	MediaType string
	// FileTypes are all the media types that a binary body may have. A file is sent as the one that its content shows.
	FileTypes []string
	// InBase64 says that a binary body is sent in base64, and not as the file's own bytes.
	InBase64 bool
	// NeedsField says that the document requires a form, which is no body at all without a field.
	NeedsField bool
	// Fields says how each declared field of a form is written.
	Fields map[string]Field

	// Flat says that the body's Properties are arguments themselves. Otherwise the body is [BodyArgument].
	Flat       bool
	Properties []string
	// Always says that a flat body is sent even if no property is given.
	Always bool
	// NeededIfSent are the required properties of a flat body that may be left out as a whole.
	NeededIfSent []string
}

// A Field is one field of a form.
type Field struct {
	Encoding spec.Encoding
	File     bool // the value is a file's content in base64, or a list of such
	// Labeled says that a text in a multipart body states its media type, as the schema does not tell it from a file.
	Labeled bool
}

// A member is one property of a body, and the argument that an error about it names.
type member struct {
	name, argument string
	value          tree.Node
}

func (b *Body) arguments() []string {
	if b.Flat {
		return b.Properties
	}
	return []string{BodyArgument}
}

// write gives req its body, if the call has one. taken returns the names that the fields of a form must not have.
func (b *Body) write(req *Request, args tree.Node, values map[string]tree.Node, taken func() *owners) error {
	if b.Flat {
		return b.writeFlat(req, args, values, taken)
	}
	value := values[BodyArgument]
	if value.Kind() == tree.Absent || value.Kind() == tree.Null && b.Format != media.JSON {
		return nil
	}
	switch {
	case b.Format == media.JSON:
		b.set(req, value.AppendJSON(nil))
	case b.Format == media.Binary:
		content, err := decodeFile(value)
		if err != nil {
			return refusal(BodyArgument, err)
		}
		b.setFile(req, content)
	case b.isFormText(value):
		return b.writeFormText(req, value, taken())
	case b.Format == media.Text && value.IsScalar():
		b.set(req, []byte(value.Text()))
	case b.Format == media.Text:
		b.set(req, value.AppendJSON(nil))
	case value.Kind() != tree.Object:
		return refusal(BodyArgument, errors.New("it is sent as a form, so it must be an object"))
	default:
		var members []member
		for name, v := range value.Members() {
			members = append(members, member{name, BodyArgument, v})
		}
		return b.writeForm(req, members, taken())
	}
	return nil
}

func (b *Body) writeFlat(req *Request, args tree.Node, values map[string]tree.Node, taken func() *owners) error {
	var members []member
	for name, value := range args.Members() {
		if slices.Contains(b.Properties, name) {
			members = append(members, member{name, name, value})
		}
	}
	if members == nil && !b.Always {
		return nil
	}
	for _, name := range b.NeededIfSent {
		if values[name].Kind() == tree.Absent {
			return refusal(name, errors.New("it is required, since "+tree.Quote(members[0].name)+" is given"))
		}
	}
	if b.Format == media.Form || b.Format == media.Multipart {
		return b.writeForm(req, members, taken())
	}

	json := []byte{'{'}
	for _, m := range members {
		json = m.value.AppendJSON(tree.AppendName(json, m.name))
	}
	b.set(req, append(json, '}'))
	return nil
}

func (b *Body) set(req *Request, content []byte) {
	req.Body = content
	req.Header.Set("Content-Type", concrete(b.MediaType, content))
}

func (b *Body) setFile(req *Request, content []byte) {
	b.set(req, content)
	if b.InBase64 {
		req.Body = base64.StdEncoding.AppendEncode(nil, content)
	}
	detected := media.Essence(http.DetectContentType(content))
	for _, mediaType := range b.FileTypes {
		family, isRange := strings.CutSuffix(media.Essence(mediaType), "*")
		if media.Essence(mediaType) == detected || isRange && strings.HasPrefix(detected, family) {
			req.Header.Set("Content-Type", concrete(mediaType, content))
			return
		}
	}
}

// concrete returns a media type, or the type of the content in place of a range such as image/*.
func concrete(mediaType string, content []byte) string {
	if mediaType == "" || strings.Contains(media.Essence(mediaType), "*") {
		return http.DetectContentType(content)
	}
	return mediaType
}

func decodeFile(value tree.Node) ([]byte, error) {
	content, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(value.Text(), "=\r\n"))
	if err != nil || value.Kind() != tree.String {
		return nil, errors.New("it must be the file's content in base64")
	}
	return content, nil
}
