package openapi

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/stretchr/testify/assert"
)

const urlEncoded = "application/x-www-form-urlencoded"

// The validator refuses a body that it cannot decode. These decoders only turn
// bytes into a value, which it then holds to the document's own schema.
func init() {
	openapi3filter.RegisterBodyDecoder("*/*", openapi3filter.PlainBodyDecoder)
	openapi3filter.RegisterBodyDecoder("text/json", openapi3filter.JSONBodyDecoder)
	openapi3filter.RegisterBodyDecoder(urlEncoded, decodeURLEncoded)
	openapi3filter.RegisterBodyDecoder("multipart/form-data", decodeMultipart)
}

func decodeMultipart(body io.Reader, header http.Header, s *openapi3.SchemaRef, encoding openapi3filter.EncodingFn) (any, error) {
	return openapi3filter.MultipartBodyDecoder(body, header, formOf(s.Value).NewRef(), encoding)
}

// decodeURLEncoded reads a field that is an object as JSON, which is OpenAPI's default where it has no style.
func decodeURLEncoded(body io.Reader, header http.Header, s *openapi3.SchemaRef, encoding openapi3filter.EncodingFn) (any, error) {
	if s.Value.Type.Is("string") {
		return openapi3filter.PlainBodyDecoder(body, header, s, encoding)
	}
	form := formOf(s.Value)
	var inJSON []string
	for name, field := range form.Properties {
		if field.Value.Type.Is("object") && !hasStyle(encoding(name)) {
			form.Properties[name] = openapi3.NewStringSchema().NewRef()
			inJSON = append(inJSON, name)
		}
	}
	decoded, err := openapi3filter.UrlencodedBodyDecoder(body, header, form.NewRef(), encoding)
	if err != nil {
		return nil, err
	}
	fields := decoded.(map[string]any)
	for _, name := range inJSON {
		text, given := fields[name].(string)
		if !given {
			continue
		}
		var value any
		if err := json.Unmarshal([]byte(text), &value); err != nil {
			return nil, fmt.Errorf("the field %q: %w", name, err)
		}
		fields[name] = value
	}
	return fields, nil
}

func hasStyle(e *openapi3.Encoding) bool { return e != nil && (e.Style != "" || e.Explode != nil) }

// formOf lists the fields of a form in the one way that the validator's
// decoders read: as the typed properties of a schema that says "type: object".
func formOf(s *openapi3.Schema) *openapi3.Schema {
	form := openapi3.NewObjectSchema()
	form.AdditionalProperties = s.AdditionalProperties
	var required []string
	for _, part := range partsOf(s, everyPart) {
		required = append(required, part.Required...)
		for name, field := range part.Properties {
			if form.Properties[name] == nil {
				form.Properties[name] = typed(field.Value).NewRef()
			}
		}
	}
	for _, name := range required {
		if form.Properties[name] == nil {
			form.Properties[name] = openapi3.NewStringSchema().NewRef()
		}
	}
	return form
}

// typed returns the part of a field's schema that names its type. A field or an item that has none is text.
func typed(s *openapi3.Schema) *openapi3.Schema {
	for _, part := range partsOf(s, allOf) {
		switch {
		case part.Type.Is("array") && part.Items != nil && part.Items.Value.IsEmpty():
			return openapi3.NewArraySchema().WithItems(openapi3.NewStringSchema())
		case part.Type != nil, part.AnyOf != nil, part.OneOf != nil:
			return part
		case part.Properties != nil:
			return &openapi3.Schema{Type: &openapi3.Types{"object"}, Properties: part.Properties}
		}
	}
	return openapi3.NewStringSchema()
}

func allOf(s *openapi3.Schema) openapi3.SchemaRefs { return s.AllOf }

func everyPart(s *openapi3.Schema) openapi3.SchemaRefs {
	return slices.Concat(s.AllOf, s.AnyOf, s.OneOf)
}

// partsOf returns a schema and all that within leads to, at any depth.
func partsOf(s *openapi3.Schema, within func(*openapi3.Schema) openapi3.SchemaRefs) []*openapi3.Schema {
	parts := []*openapi3.Schema{s}
	for i := 0; i < len(parts); i++ {
		for _, next := range within(parts[i]) {
			if !slices.Contains(parts, next.Value) {
				parts = append(parts, next.Value)
			}
		}
	}
	return parts
}

func TestDecodedFormsAreStillHeldToTheDocument(t *testing.T) {
	route := routeOf(t, `requestBody: {content: {`+urlEncoded+`: {schema: {allOf: [
		{required: [undeclared], properties: {n: {allOf: [{type: integer, maximum: 9}]}}},
		{properties: {o: {type: object, required: [k]}, any: {}}}]}}}}`)
	for body, isValid := range map[string]bool{
		`undeclared=a&n=9&o={"k":1}&any=b`: true,
		`n=9`:                              false,
		`undeclared=a&n=10`:                false,
		`undeclared=a&n=x`:                 false,
		`undeclared=a&o={}`:                false,
		`undeclared=a&o=k,1`:               false,
	} {
		r := httptest.NewRequest(http.MethodPost, "/x", strings.NewReader(body))
		r.Header.Set("Content-Type", urlEncoded)
		err := validate(r, route)
		assert.Equal(t, isValid, err == nil, "%s: %v", body, err)
	}
}
