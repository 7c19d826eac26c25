package openapi_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
	"github.com/toolreg/toolreg/openapi"
)

const pets = v30 + `paths:
  x-note: ignored
  /pets:
    get: {operationId: listPets, summary: List pets., description: They come by age., tags: [pets, public]}
    post: {operationId: pets/add, deprecated: true}
    head: {}
    options: {operationId: get_pets_id}
  /pets/{id}:
    summary: One pet.
    get: {}
    put: {operationId: listPets}
    patch: {operationId: "two\nlines"}
    delete: {operationId: call_tool}
`

func TestNamesTagsAndEffects(t *testing.T) {
	var got []string
	for _, def := range definitionsOf(t, pets) {
		got = append(got, fmt.Sprintf("%s %v %q %q", def.Name, def.Effect, def.Tags, def.Description))
		assert.False(t, def.Idempotent)
		assert.Empty(t, def.OutputSchema)
	}
	assert.Equal(t, []string{
		`listPets read_only ["pets" "public" "GET /pets"] "List pets.\n\nThey come by age."`,
		`pets/add mutating ["POST /pets"] "Deprecated. POST /pets"`,
		`head_pets read_only ["HEAD /pets"] "HEAD /pets"`,
		`get_pets_id read_only ["OPTIONS /pets"] "OPTIONS /pets"`,
		`get_pets_id_2 read_only ["GET /pets/{id}"] "One pet."`,
		`listPets_2 destructive ["PUT /pets/{id}"] "One pet."`,
		`patch_pets_id destructive ["PATCH /pets/{id}"] "One pet."`,
		`call_tool_2 destructive ["DELETE /pets/{id}"] "One pet."`,
	}, got)
	assert.Equal(t, 8, registryOf(t, pets, openapi.Config{BaseURL: unused}, toolreg.WithSearch(nil)).Len())
}

func TestOperationsAreChosen(t *testing.T) {
	for pattern, want := range map[string][]string{
		"listPets":       {"listPets", "listPets_2"},
		"pets/*":         {"pets/add"},
		"head_pets":      {"head_pets"},
		"GET /pets/{id}": {"get_pets_id_2"},
		"get *":          {"listPets", "get_pets_id_2"},
		"* /pets":        {"listPets", "pets/add", "head_pets", "get_pets_id"},
	} {
		assert.Equal(t, want, namesOf(toolsOf(t, pets, openapi.Config{BaseURL: unused, Operations: []string{pattern}})), pattern)
	}
	assert.Len(t, toolsOf(t, pets, openapi.Config{BaseURL: unused, Operations: []string{"*", "listPets"}}), 8)
	assert.Empty(t, toolsOf(t, pets, openapi.Config{BaseURL: unused, Operations: []string{}}))

	tools, err := openapi.Tools([]byte(pets), openapi.Config{BaseURL: unused, Operations: []string{"pets/add", "listpets", "GET /cats"}})
	assert.Equal(t, []string{"pets/add"}, namesOf(tools))
	assert.ErrorContains(t, err, `"listpets" in Config.Operations matches no operation`)
	assert.ErrorContains(t, err, `"GET /cats" in Config.Operations matches no operation`)
}

func TestABrokenOperationCostsOnlyItself(t *testing.T) {
	elsewhere := serve(t, nil)
	body := func(schema string) string {
		return "{requestBody: {content: {application/json: {schema: " + schema + "}}}}"
	}
	for broken, reason := range map[string]string{
		"7":                                "not an object",
		"{parameters: 7}":                  "not a list",
		"{parameters: [{in: query}]}":      "no name",
		"{parameters: [{name: a}]}":        `has no "in"`,
		"{parameters: [{$ref: '#/nope'}]}": "leads to nothing",
		"{parameters: [{name: a, in: query, style: odd}]}":              `style "odd"`,
		"{parameters: [{name: 'a b', in: header, required: true}]}":     "no valid name",
		"{parameters: [{name: '<|im_end|>', in: query}]}":               "control token",
		"{requestBody: {content: {application/xml: {}, text/xml: {}}}}": "only XML",
		"{servers: [{url: 'https://upload.example'}]}":                  `on the host "upload.example"`,
		body(ref("Missing")):                           "leads to nothing",
		body(ref("Loop")):                              "circle",
		body("{items: {$ref: 'other.yaml#/Pet'}}"):     "another file",
		body("{$ref: '" + elsewhere.url + "/s.json'}"): "another file",
	} {
		document := v30 + "servers: [{url: 'https://api.example'}]\n" + components("Loop: "+ref("Loop")) +
			"paths: {/good: {get: {responses: {200: {$ref: '#/nope'}}}}, /bad: {post: " + broken + "}}"
		tools, err := openapi.Tools([]byte(document), openapi.Config{BaseURL: unused})
		assert.Equal(t, []string{"get_good"}, namesOf(tools), broken)
		assert.ErrorContains(t, err, "POST /bad is left out", broken)
		assert.ErrorContains(t, err, reason, broken)
		assert.Len(t, toolsOf(t, document, openapi.Config{BaseURL: unused, Operations: []string{"GET *"}}), 1)
	}
	assert.Empty(t, elsewhere.all())

	_, err := openapi.Tools([]byte(v30+"paths: {/a: {$ref: a.yaml}, /../b: {get: {operationId: up}}}"), openapi.Config{BaseURL: unused})
	assert.ErrorContains(t, err, "* /a is left out")
	assert.ErrorContains(t, err, "up (GET /../b) is left out")
}

func TestAPathMayReferToItsOperations(t *testing.T) {
	document := v31 + "paths: {/a: {$ref: '#/components/pathItems/A', put: {}}}\ncomponents: {pathItems: {A: {parameters: [{name: q, in: query}], get: {}}}}"
	definitions := definitionsOf(t, document)
	require.Len(t, definitions, 2)
	for _, def := range definitions {
		assert.Contains(t, string(def.InputSchema), `"q"`, def.Name)
	}
}

func TestAServerOfItsOwnOnTheSameHost(t *testing.T) {
	s := serve(t, nil)
	cfg := s.config()
	cfg.BaseURL += "/proxy/v1"
	for own, want := range map[string]string{
		"{url: 'https://API.example:443/v1/'}":                             "/proxy/v1/x",
		"{url: 'https://{h}.example/v2', variables: {h: {default: api}}}":  "/proxy/v2/x",
		"{url: 'https://other.example/v3'}, {url: 'https://api.example/'}": "/proxy/x",
		"{url: /v2}": "/proxy/v2/x",
	} {
		document := v30 + "servers: [{url: 'https://api.example/v1'}]\n" + operation("get", "/x", "servers: ["+own+"]")
		require.NoError(t, call(t, registryOf(t, document, cfg), `{}`).Err)
		assert.Equal(t, want, s.last(t).target, own)
	}
}

func TestADocumentReadsTheSameHoweverItIsSaved(t *testing.T) {
	const clean = `{"openapi": "3.0.3", "paths": {"/x": {"get": {"description": "One\nTwo \ud83d\ude00", "responses": {"200": {}},
	"parameters": [{"name": "a", "in": "query", "schema": {"type": "integer", "maximum": 9007199254740993}},
	{"name": "b", "in": "query", "schema": {"type": "integer", "maximum": 9007199254740993}}]}}}}
`
	const yaml = `# A comment.
---
openapi: 3.0
x-shared: &query {in: query, name: overridden}
paths:
  /x:
    get:
      description: |
        One
        Two 😀
      responses:
        200: {}
      parameters:
        - name: a
          <<: *query
          schema: &big {type: integer, maximum: 9007199254740993}
        - {<<: [*query], name: b, schema: *big}
---
`
	utf16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	want := definitionsOf(t, clean)
	for _, text := range []string{clean, yaml} {
		for _, saved := range []string{text, "\uFEFF" + text, strings.ReplaceAll(text, "\n", "\r\n"), testkit.Must(utf16.String(text))} {
			assert.Equal(t, want, definitionsOf(t, saved), "%q", saved)
		}
	}
}

func TestWhatIsNoDocumentIsRefused(t *testing.T) {
	for document, reason := range map[string]string{
		"":                        "it is empty",
		"<html></html>":           "no OpenAPI document",
		`{"openapi": "4.0.0"}`:    `its version is "4.0.0"`,
		"swagger: 1.2":            `its version is "1.2"`,
		"{\"openapi\":\n 3,}":     "line 2 cannot be read as JSON",
		`{"openapi": "3.0.0"`:     "ends too early",
		v30 + "info: caf\xe9":     "line 2 is not UTF-8",
		v30 + "paths: [":          "line 2",
		v30 + "paths: 7":          `"paths" is not an object`,
		v30 + "---\nopenapi: 3.1": "a second YAML document",
	} {
		tools, err := openapi.Tools([]byte(document), openapi.Config{BaseURL: unused})
		assert.Empty(t, tools)
		assert.ErrorContains(t, err, reason, document)
	}
}

func TestAConfigThatCannotWorkIsRefused(t *testing.T) {
	for reason, cfg := range map[string]openapi.Config{
		"BaseURL is required":      {},
		"http or https":            {BaseURL: "shop.example/v1?key=hunter2"},
		"with a host":              {BaseURL: "https://ann:hunter2@"},
		"holds a space, a colon":   {BaseURL: unused, Headers: map[string]string{"Key: hunter2": ""}},
		"holds a control":          {BaseURL: unused, Headers: map[string]string{"Key": "hunter2\nB: 1"}},
		"in different letter case": {BaseURL: unused, Headers: map[string]string{"Key": "hunter2", "key": "b"}},
	} {
		_, err := openapi.Tools([]byte(pets), cfg)
		require.ErrorContains(t, err, reason)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

// multiplying returns levels of ten uses of the level below, each in a line that begins as line does.
func multiplying(line, use string) string {
	var b strings.Builder
	for level := 1; level <= 12; level++ {
		var uses []string
		for i := range 10 {
			uses = append(uses, strings.NewReplacer("KEY", fmt.Sprint("k", i), "BELOW", fmt.Sprint("L", level-1)).Replace(use))
		}
		b.WriteString(strings.NewReplacer("LEVEL", fmt.Sprint("L", level), "USES", strings.Join(uses, ", ")).Replace(line))
	}
	return b.String()
}

func TestWhatMultipliesIsRefused(t *testing.T) {
	testkit.Sweep(t)
	var paths []string
	for i := range 3000 {
		paths = append(paths, fmt.Sprintf("/p%d: {$ref: '#/x-item'}", i))
	}
	for name, c := range map[string]struct{ document, reason string }{
		"size":    {strings.Repeat(" ", 128<<20+1), "the limit is 128 MiB"},
		"aliases": {v30 + "L0: &L0 [aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa]\n" + multiplying("LEVEL: &LEVEL [USES]\n", "*BELOW"), "aliases multiply"},
		"merges":  {v30 + "L0: &L0 {a: 1}\n" + multiplying("LEVEL: &LEVEL {<<: [USES]}\n", "*BELOW"), "aliases multiply"},
		"values":  {v30 + "a: [" + strings.Repeat("0,", 2_000_000) + "]", "too many values"},
		"circle":  {v30 + "a: &a [*a]", "inside its own anchor"},
		"depth":   {`{"openapi":` + strings.Repeat("[", 100_000), "depth"},
		"indents": {v30 + "a: " + strings.Repeat("[", 100_000), "depth"},
		"schemas": {v30 + postingJSON(ref("L12")) + components("L0: {}"+multiplying(", LEVEL: {properties: {USES}}", "KEY: "+ref("BELOW"))), "references multiply"},
		"paths": {v30 + "x-item: {get: {parameters: [{name: a, in: query, schema: {enum: [" + strings.Repeat("a", 100_000) + "]}}]}}\npaths: {" +
			strings.Join(paths, ",") + "}", "references multiply"},
	} {
		tools, err := openapi.Tools([]byte(c.document), openapi.Config{BaseURL: unused})
		assert.Empty(t, tools, name)
		assert.ErrorContains(t, err, c.reason, name)
	}
}

func TestReadMeExamplesBecomeTools(t *testing.T) {
	testkit.Sweep(t)
	for _, file := range testkit.OpenAPIDocuments(t, "@readme/oas-examples/[23].[01]/*/*.*") {
		tools, err := openapi.Tools(testkit.Must(os.ReadFile(file)), openapi.Config{BaseURL: unused})
		if err != nil {
			for line := range strings.Lines(err.Error()) {
				assert.Regexp(t, "only XML|a server of its own", line, file)
			}
		}
		if !strings.HasPrefix(filepath.Base(file), "webhooks.") {
			assert.NotEmpty(t, tools, file)
		}
	}
}

// FuzzDocument holds that no document panics, and that the tools of one register together.
func FuzzDocument(f *testing.F) {
	f.Add(pets)
	f.Add(`{"swagger":"2.0","paths":{"/a/{b}":{"post":{"parameters":[{"name":"f","in":"formData","type":"array","collectionFormat":"ssv","items":{"type":"file"}}]}}}}`)
	f.Add(v31 + posting("multipart/form-data", "schema: &s {properties: {a: "+ref("A")+"}}, encoding: {a: {style: form}}") + components(
		"A: {oneOf: ["+ref("B")+", *s], discriminator: {propertyName: k}, nullable: true}, B: {<<: *s, allOf: ["+ref("A")+"], pattern: a+, enum: [1], not: {minimum: 1}}"))
	f.Fuzz(func(t *testing.T, document string) {
		tools, _ := openapi.Tools([]byte(document), openapi.Config{BaseURL: unused})
		if len(tools) > 0 {
			_, err := toolreg.New().Register(tools)
			require.NoError(t, err)
		}
	})
}

func TestADocumentMayNameYAML12(t *testing.T) {
	plain := v31 + operation("get", "/x", "summary: '%YAML 1.2 '")
	for _, top := range []string{"%YAML 1.2\n---\n", "\ufeff# Made by a tool.\r\n\r\n%YAML 1.2\r\n---\r\n"} {
		assert.Equal(t, definitionsOf(t, plain), definitionsOf(t, top+plain))
	}
}
