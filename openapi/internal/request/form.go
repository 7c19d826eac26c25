package request

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"mime"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/toolreg/toolreg/openapi/internal/media"
	"github.com/toolreg/toolreg/openapi/internal/style"
	"github.com/toolreg/toolreg/openapi/internal/tree"
)

// A part is one field of a form, as it is sent.
type part struct {
	pair      style.Pair
	style     style.Style
	mediaType string // empty for plain text
	file      bool
}

// writeForm gives req a body that is URL-encoded or multipart.
func (b *Body) writeForm(req *Request, members []member, taken *owners) error {
	for name := range b.Fields {
		taken.add(name, name)
	}
	var parts []part
	for _, m := range members {
		own, err := b.partsOf(m)
		if err == nil {
			err = taken.claim(m.name, b.pairsToClaim(m, own))
		}
		if err != nil {
			return refusal(m.argument, err)
		}
		parts = append(parts, own...)
	}

	if b.Format == media.Multipart {
		return b.writeMultipart(req, parts)
	}
	if parts == nil && b.NeedsField {
		return refusal("", errors.New("the request needs a body, so give at least one of its fields"))
	}
	var pairs []string
	for _, p := range parts {
		pairs = append(pairs, p.style.Query([]style.Pair{p.pair})...)
	}
	b.set(req, []byte(strings.Join(pairs, "&")))
	return nil
}

// isFormText reports whether a body is a form whose text the model has written itself.
func (b *Body) isFormText(body tree.Node) bool {
	return b.Format == media.Text && media.Classify(b.MediaType) == media.Form && body.Kind() == tree.String
}

// writeFormText gives req the text of a form as it is. Its fields are held to the same names as those of any form.
func (b *Body) writeFormText(req *Request, body tree.Node, taken *owners) error {
	for name := range fieldsIn(body.Text()).Members() {
		// The fields of a text are all the model's, so a name that is free stays free for the next.
		if err := taken.checkKey(name, name); err != nil {
			return refusal(BodyArgument, err)
		}
	}
	b.set(req, []byte(body.Text()))
	return nil
}

// fieldsIn returns the fields in the text of a form, as an object that may repeat a key.
func fieldsIn(text string) tree.Node {
	endsField := func(r rune) bool { return r == '&' || r == ';' } // Older servers split at both.
	object := []byte{'{'}
	for field := range strings.FieldsFuncSeq(text, endsField) {
		name, value, _ := strings.Cut(field, "=")
		object = tree.AppendName(object, unescapeForm(name))
		object = tree.AppendString(object, unescapeForm(value))
	}
	return rootOf(append(object, '}'))
}

// soundEscapes matches what can be decoded in the text of a form.
var soundEscapes = regexp.MustCompile(`(%[0-9A-Fa-f]{2}|\+)+`)

// unescapeForm decodes the text of a form, or a part of it. Like most servers, it
// leaves a stray percent sign as it is and decodes the rest.
func unescapeForm(text string) string {
	plain, err := url.QueryUnescape(text)
	if err != nil {
		return soundEscapes.ReplaceAllStringFunc(text, unescapeForm)
	}
	return plain
}

// PlainBody returns the request's body, without its escapes if it is a form.
func (r *Request) PlainBody() []byte {
	if media.Classify(r.Header.Get("Content-Type")) != media.Form {
		return r.Body
	}
	return []byte(unescapeForm(string(r.Body)))
}

// pairsToClaim returns the pairs of a member. The name of one that the document does not declare is the model's own.
func (b *Body) pairsToClaim(m member, parts []part) []style.Pair {
	_, declared := b.Fields[m.name]
	var pairs []style.Pair
	for _, p := range parts {
		p.pair.Keyed = p.pair.Keyed || !declared
		pairs = append(pairs, p.pair)
	}
	return pairs
}

// partsOf takes one member apart. Without a style, each item of a list is a field, and an object is JSON.
func (b *Body) partsOf(m member) ([]part, error) {
	field := b.Fields[m.name]
	if s := field.Encoding.Style; s != nil && !field.File {
		pairs, err := s.Pairs(m.name, m.value)
		var parts []part
		for _, pair := range pairs {
			parts = append(parts, part{pair: pair, style: *s})
		}
		return parts, err
	}

	isJSON := media.Classify(field.Encoding.MediaType) == media.JSON
	values := []tree.Node{m.value}
	if m.value.Kind() == tree.Array && (!isJSON || field.File) {
		values = slices.Collect(m.value.Items())
	}
	var parts []part
	for _, value := range values {
		p := part{mediaType: field.Encoding.MediaType}
		text := value.Text()
		switch {
		case !value.Exists():
			continue
		case field.File && value.IsScalar():
			content, err := decodeFile(value)
			if err != nil {
				return nil, err
			}
			text = string(content)
			p.file = true
		case !value.IsScalar():
			text = value.JSON()
			if !isJSON {
				p.mediaType = "application/json"
			}
		case isJSON && !json.Valid([]byte(text)):
			// Documents give the type string to a field that takes JSON text, so only another text is quoted.
			text = value.JSON()
		case field.Labeled:
			p.mediaType = cmp.Or(p.mediaType, "text/plain; charset=utf-8")
		}
		p.pair = style.Pair{Name: m.name, Values: []string{text}}
		parts = append(parts, p)
	}
	return parts, nil
}

func (b *Body) writeMultipart(req *Request, parts []part) error {
	var body bytes.Buffer
	w := multipart.NewWriter(&body)
	for _, p := range parts {
		content := []byte(p.style.Plain(p.pair))
		header, err := p.header(content)
		if err != nil {
			return refusal("", err)
		}
		// Neither call can fail, as they write to memory.
		field, _ := w.CreatePart(header)
		_, _ = field.Write(content)
	}
	_ = w.Close()

	mediaType := media.Essence(b.MediaType)
	if !strings.HasPrefix(mediaType, "multipart/") || strings.Contains(mediaType, "*") {
		mediaType = "multipart/form-data"
	}
	req.Body = body.Bytes()
	req.Header.Set("Content-Type", mime.FormatMediaType(mediaType, map[string]string{"boundary": w.Boundary()}))
	return nil
}

var quotedPairs = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func (p part) header(content []byte) (textproto.MIMEHeader, error) {
	if !style.FitsHeader(p.pair.Name) {
		return nil, errors.New("the name of a field must not hold a line break or another control character")
	}
	header := textproto.MIMEHeader{}
	if !p.file {
		header.Set("Content-Disposition", `form-data; name="`+quotedPairs.Replace(p.pair.Name)+`"`)
		if p.mediaType != "" {
			header.Set("Content-Type", concrete(p.mediaType, content))
		}
		return header, nil
	}

	// Servers tell a file by its having a name, and many check its extension.
	detected := media.Essence(http.DetectContentType(content))
	mediaType := concrete(cmp.Or(p.mediaType, "application/octet-stream"), content)
	if p.mediaType == "" && detected != "text/plain" && extensions[detected] != "" {
		mediaType = detected
	}
	header.Set("Content-Disposition", multipart.FileContentDisposition(p.pair.Name, p.pair.Name+cmp.Or(extensions[media.Essence(mediaType)], extensions[detected])))
	header.Set("Content-Type", mediaType)
	return header, nil
}

// extensions is used in place of the machine's own table, so that a request is the same everywhere.
var extensions = map[string]string{
	"image/png": ".png", "image/jpeg": ".jpg", "image/gif": ".gif", "image/webp": ".webp",
	"application/pdf": ".pdf", "application/zip": ".zip", "application/json": ".json",
	"audio/mpeg": ".mp3", "audio/wave": ".wav", "video/mp4": ".mp4", "text/csv": ".csv", "text/plain": ".txt",
}
