package openapi_test

import (
	"encoding/base64"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg/internal/test/testkit"
)

func TestWhichBodiesAreFlat(t *testing.T) {
	s := serve(t, nil)
	const flat, whole = `{"a":9007199254740993}`, `{"body":{"a":9007199254740993}}`
	for schema, args := range map[string]string{
		"{type: object, properties: {a: {type: integer}}}":                      flat,
		"{properties: {a: {}}, additionalProperties: false, nullable: true}":    flat,
		"{allOf: [{properties: {b: {}}}, {type: object, properties: {a: {}}}]}": flat,
		"{properties: {b: {}}, required: [a]}":                                  flat,
		"{type: object}":                                                        whole,
		"{}":                                                                    whole,
		"{properties: {a: {}}, additionalProperties: true}":                     whole,
		"{properties: {a: {}}, additionalProperties: {type: string}}":           whole,
		"{properties: {a: {}}, patternProperties: {'^x': {}}}":                  whole,
		"{properties: {a: {}}, oneOf: [{required: [a]}, {required: [b]}]}":      whole,
		"{allOf: [{properties: {a: {}}}, {anyOf: [{required: [a]}]}]}":          whole,
	} {
		sent := s.send(t, v31+postingJSON(schema), args)
		assert.Equal(t, flat, sent.body, schema)
		assert.Equal(t, "application/json", sent.header.Get("Content-Type"))
	}

	clashing := v30 + operation("put", "/x/{a}", "requestBody: {content: {application/json: {schema: {properties: {a: {}}}}}}")
	sent := s.send(t, clashing, `{"a":"1","body":{"a":2}}`)
	assert.Equal(t, "/x/1", sent.target)
	assert.Equal(t, `{"a":2}`, sent.body)
}

func TestWhenABodyIsSent(t *testing.T) {
	s := serve(t, nil)
	document := func(flag, required string) string {
		return v30 + operation("post", "/x", "requestBody: {required: "+flag+", content: {application/json: {schema: "+
			"{required: ["+required+"], properties: {a: {}, b: {type: string, nullable: true}}}}}}")
	}
	assert.Equal(t, "{}", s.send(t, document("true", ""), `{}`).body)
	assert.Equal(t, `{"b":null}`, s.send(t, document("false", ""), `{"b":null}`).body)

	none := s.send(t, document("false", "a"), `{}`)
	assert.Empty(t, none.body)
	assert.Empty(t, none.header.Get("Content-Type"))
	assert.Contains(t, s.refuses(t, document("false", "a"), `{"b":"x"}`), `/a: it is required, since "b" is given`)
	assert.Contains(t, schemaOf(t, document("null", "a")), `"required":["a"]`)
	s.refuses(t, document("true", ""), `{"other":1}`)
}

func TestBodiesOfEachMediaType(t *testing.T) {
	const form = "application/x-www-form-urlencoded"
	s := serve(t, nil)
	for _, c := range []struct{ mediaType, fields, args, wantType, want string }{
		{"application/json", "schema: {type: array}", `{"body":[1.50,"<é>"]}`, "", `[1.50,"<é>"]`},
		{"application/json", "schema: {type: string}", `{"body":"a"}`, "", `"a"`},
		{"application/merge-patch+json", "schema: {properties: {a: {}}}", `{"a":null}`, "", `{"a":null}`},
		{"*/*", "schema: {properties: {a: {}}}", `{"a":1}`, "application/json", `{"a":1}`},
		{"*/*", "schema: {type: string, format: binary}", `{"body":"AAE="}`, "application/octet-stream", "\x00\x01"},
		{"text/plain; charset=utf-8", "schema: {type: string}", `{"body":"é\n"}`, "", "é\n"},
		{"text/csv", "schema: {type: array}", `{"body":"a,b"}`, "", "a,b"},
		{"application/yaml", "schema: {properties: {a: {}}}", `{"a":1}`, "", `{"a":1}`},
		{"application/octet-stream", "", `{"body":"AAE"}`, "", "\x00\x01"},
		{"image/*", "", `{"body":"R0lGODlh"}`, "image/gif", "GIF89a"},
		{form, "schema: {properties: {a: {}, b: {}, c: {}, d: {}}}", `{"a":"x y&b=1","b":[1,2],"c":{"k":1},"d":null}`, "", "a=x%20y%26b%3D1&b=1&b=2&c=%7B%22k%22%3A1%7D"},
		{form, "schema: {properties: {a: {}, b: {}}}, encoding: {a: {style: deepObject}, b: {explode: false}}", `{"a":{"k":[1]},"b":[1,2]}`, "", "a%5Bk%5D%5B0%5D=1&b=1,2"},
		{form, "schema: {type: object}", `{"body":{"a b":true}}`, "", "a%20b=true"},
	} {
		sent := s.send(t, v30+posting(c.mediaType, c.fields), c.args)
		assert.Equal(t, c.want, sent.body, c)
		if c.wantType == "" {
			c.wantType = c.mediaType
		}
		assert.Equal(t, c.wantType, sent.header.Get("Content-Type"), c)
	}
	assert.Contains(t, s.refuses(t, v30+posting("application/pdf", ""), `{"body":"not base64!"}`), "/body: it must be the file's content in base64")

	several := v30 + operation("post", "/x", "requestBody: {content: {application/xml: {}, text/plain: {}, application/json: {}}}")
	assert.Equal(t, "application/json", s.send(t, several, `{"body":1}`).header.Get("Content-Type"))
}

func TestARequiredFormNeedsAField(t *testing.T) {
	s := serve(t, nil)
	const form = "application/x-www-form-urlencoded"
	twoFields := v30 + posting(form, "schema: {properties: {a: {}, b: {type: array}}}")
	for _, args := range []string{`{}`, `{"b":[]}`} {
		assert.Contains(t, s.refuses(t, twoFields, args), "give at least one of its fields")
	}
	assert.Empty(t, s.send(t, v30+posting(form, "schema: {additionalProperties: false, type: object}"), `{}`).body)
}

func TestAFileIsSentAsTheDeclaredTypeThatItHas(t *testing.T) {
	s := serve(t, nil)
	document := v30 + operation("post", "/x", "requestBody: {content: {codecs=opus: {}, application/pdf: {}, image/png: {}, image/gif: {}, audio/*: {}}}")
	for content, want := range map[string]string{"GIF89a": "image/gif", "%PDF-1.7": "application/pdf", "ID3": "audio/mpeg", "\x00": "application/pdf"} {
		sent := s.send(t, document, `{"body":"`+base64.StdEncoding.EncodeToString([]byte(content))+`"}`)
		assert.Equal(t, want, sent.header.Get("Content-Type"))
	}
}

func TestAPartWithoutATypeSaysThatItIsText(t *testing.T) {
	document := v30 + posting("multipart/form-data", "schema: {properties: {photo: {}, caption: {type: string}}}")
	body := serve(t, nil).send(t, document, `{"photo":"id-7","caption":"a"}`).body
	assert.Contains(t, body, "name=\"photo\"\r\nContent-Type: text/plain; charset=utf-8\r\n\r\nid-7")
	assert.Contains(t, body, "name=\"caption\"\r\n\r\na")
}

func TestAPartThatIsDeclaredAsJSONIsJSON(t *testing.T) {
	s := serve(t, nil)
	document := v30 + posting("multipart/form-data", "schema: {properties: {a: {type: string}}}, encoding: {a: {contentType: application/json}}")
	assert.Contains(t, s.send(t, document, `{"a":"two words"}`).body, "\r\n\r\n\"two words\"\r\n")
	assert.Contains(t, s.send(t, document, `{"a":"[1]"}`).body, "\r\n\r\n[1]\r\n")
}

func TestARequiredContentLengthIsSentWithoutABody(t *testing.T) {
	document := v2 + operation("delete", "/x", "parameters: [{name: Content-Length, in: header, required: true, type: integer}]")
	assert.Equal(t, "0", serve(t, nil).send(t, document, `{}`).header.Get("Content-Length"))
}

// partsOf returns the name, the file name, the media type and the content of each part.
func partsOf(t *testing.T, r received) []string {
	mediaType, parameters, err := mime.ParseMediaType(r.header.Get("Content-Type"))
	require.NoError(t, err)
	require.Equal(t, "multipart/form-data", mediaType)
	var parts []string
	reader := multipart.NewReader(strings.NewReader(r.body), parameters["boundary"])
	for {
		part, err := reader.NextPart()
		if err != nil {
			require.ErrorIs(t, err, io.EOF)
			return parts
		}
		parts = append(parts, fmt.Sprintf("%s|%s|%s|%s", part.FormName(), part.FileName(), part.Header.Get("Content-Type"), testkit.Must(io.ReadAll(part))))
	}
}

func TestMultipartBodies(t *testing.T) {
	s := serve(t, nil)
	document := v30 + posting("multipart/form-data", `schema: {properties: {
		note: {type: string}, tags: {type: array}, meta: {type: object}, signed: {type: string, format: byte},
		sheet: {type: string, format: binary, maxLength: 3}, images: {type: array, items: {type: string, format: binary}}}},
		encoding: {sheet: {contentType: 'text/csv, text/plain'}}`)
	sent := s.send(t, document, `{"note":"a b","tags":[1,2],"meta":{"k":1},"signed":"YQ==","sheet":"YSxi","images":["R0lGODlh","AAE="]}`)
	assert.Equal(t, []string{
		"note|||a b", "tags|||1", "tags|||2", `meta||application/json|{"k":1}`, "signed|||YQ==",
		"sheet|sheet.csv|text/csv|a,b", "images|images.gif|image/gif|GIF89a", "images|images|application/octet-stream|\x00\x01",
	}, partsOf(t, sent))
	assert.Contains(t, schemaOf(t, document), `"sheet":{"type":"string","contentEncoding":"base64","description":"Give the content in base64."}`)

	for _, document := range []string{
		v2 + operation("post", "/x", "parameters: [{name: f, in: formData, type: file}]"),
		v30 + posting("multipart/form-data", "schema: {properties: {f: {oneOf: [{type: string, format: binary}, {type: string}]}}}"),
		v31 + posting("multipart/form-data", "schema: {properties: {f: {}}}"),
		v31 + posting("multipart/form-data", "schema: {properties: {f: {type: string, contentMediaType: application/octet-stream}}}"),
	} {
		assert.Equal(t, []string{"f|f|application/octet-stream|\x00\x01"}, partsOf(t, s.send(t, document, `{"f":"AAE="}`)), document)
		assert.Contains(t, schemaOf(t, document), `"f":{"type":"string","contentEncoding":"base64"`)
	}

	open := v30 + posting("multipart/form-data", "schema: {type: object}")
	assert.Equal(t, []string{`a"; filename="b|||1`}, partsOf(t, s.send(t, open, `{"body":{"a\"; filename=\"b":1}}`)))
	s.refuses(t, open, `{"body":{"a\r\nX-Other: b":1}}`)
}

func TestSwaggerBodies(t *testing.T) {
	s := serve(t, nil)
	document := v2 + "consumes: [application/xml]\nproduces: [application/hal+json, text/xml]\n" +
		operation("post", "/x", "consumes: [application/xml, application/json], parameters: [{name: pet, in: body, schema: {$ref: '#/definitions/Pet'}}]") +
		"definitions: {Pet: {required: [id, name], properties: {id: {readOnly: true}, name: {type: string, x-nullable: true}}}}"
	assert.Equal(t, `{"type":"object","properties":{"name":{"type":["string","null"]}},"required":["name"],"additionalProperties":false}`, schemaOf(t, document))
	sent := s.send(t, document, `{"name":"Rex"}`)
	assert.Equal(t, `{"name":"Rex"}`, sent.body)
	assert.Equal(t, "application/json", sent.header.Get("Content-Type"))
	assert.Equal(t, "application/hal+json", sent.header.Get("Accept"))
}

func TestABodyThatTheModelEncodesNamesItsMediaType(t *testing.T) {
	for mediaType, schema := range map[string]string{"application/x-www-form-urlencoded": "{type: string}", "text/csv": "{type: array}"} {
		document := v30 + operation("post", "/x", "requestBody: {description: The rows., content: {"+mediaType+": {schema: "+schema+"}}}")
		assert.Contains(t, schemaOf(t, document), `"The rows. Give it as `+mediaType+`."`)
	}
}

func TestAFileStaysInBase64WhereTheDocumentAsksForThat(t *testing.T) {
	s := serve(t, nil)
	for schema, want := range map[string]string{
		"{type: string, format: base64}":                                "AAE=",
		"{type: string, contentEncoding: base64}":                       "AAE=",
		"{type: string, format: byte, contentEncoding: base64}":         "AAE=",
		"{type: string, format: byte, description: A Base64 image.}":    "AAE=",
		"{type: string, format: byte, description: 'Raw, not base64.'}": "\x00\x01",
		"{type: string, format: byte, description: Do not use Base64.}": "\x00\x01",
		"{type: string, format: byte}":                                  "\x00\x01",
	} {
		sent := s.send(t, v31+posting("image/jpeg", "schema: "+schema), `{"body":"AAE="}`)
		assert.Equal(t, want, sent.body, schema)
		assert.Equal(t, "image/jpeg", sent.header.Get("Content-Type"))
	}
}

func TestAFileThatStaysInBase64IsCheckedAndTypedAsAnyFile(t *testing.T) {
	const png = "iVBORw0KGgoAAAA="
	const encoded = "{schema: {type: string, format: base64}}"
	s := serve(t, nil)
	for _, content := range []string{"image/jpeg: " + encoded + ", image/png: " + encoded, "'image/*': " + encoded} {
		document := v30 + operation("put", "/x", "requestBody: {content: {"+content+"}}")
		sent := s.send(t, document, `{"body":"`+png+`"}`)
		assert.Equal(t, png, sent.body, content)
		assert.Equal(t, "image/png", sent.header.Get("Content-Type"), content)
		assert.Contains(t, s.refuses(t, document, `{"body":"a picture of a cat"}`), "base64")
	}
}

func TestAFormThatIsDeclaredAsAListCanBeSent(t *testing.T) {
	s := serve(t, nil)
	taking := func(mediaType string) string {
		return v30 + operation("post", "/x", "requestBody: {content: {"+mediaType+": {schema: {type: array, items: {type: string}}}}}")
	}
	assert.Equal(t, "id=1&id=2", s.send(t, taking("application/x-www-form-urlencoded"), `{"body":"id=1&id=2"}`).body)
	sent := s.send(t, taking("multipart/form-data"), `{"body":{"columns":["a","b"]}}`)
	assert.Equal(t, []string{"columns|||a", "columns|||b"}, partsOf(t, sent))

	files := v30 + posting("multipart/form-data", "schema: {type: array, items: {type: string, format: binary}}")
	assert.Equal(t, []string{"file|file.gif|image/gif|GIF89a"}, partsOf(t, s.send(t, files, `{"file":["R0lGODlh"]}`)))
}
