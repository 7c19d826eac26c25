package openapi_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
	"github.com/toolreg/toolreg/openapi"
)

// written returns the parameter "color" as a request has it.
func written(r received, in string) string {
	switch in {
	case "path":
		return strings.TrimPrefix(r.target, "/x/")
	case "query":
		return strings.TrimPrefix(r.target, "/x?")
	case "cookie":
		return r.header.Get("Cookie")
	case "header":
		return r.header.Get("color")
	default:
		return r.body
	}
}

func pathFor(in string) string {
	if in == "path" {
		return "/x/{color}"
	}
	return "/x"
}

// The values and what they become are those of the table in OpenAPI 3.1.1.
func TestEachStyleAndExplode(t *testing.T) {
	values := []string{`"blue"`, `["blue","black","brown"]`, `{"R":100,"G":200,"B":150}`}
	s := serve(t, nil)
	for _, c := range []struct {
		in, fields string
		want       [3]string
	}{
		{"path", "", [3]string{"blue", "blue,black,brown", "R,100,G,200,B,150"}},
		{"path", "style: simple, explode: true", [3]string{"blue", "blue,black,brown", "R=100,G=200,B=150"}},
		{"path", "style: label", [3]string{".blue", ".blue,black,brown", ".R,100,G,200,B,150"}},
		{"path", "style: label, explode: true", [3]string{".blue", ".blue.black.brown", ".R=100.G=200.B=150"}},
		{"path", "style: matrix", [3]string{";color=blue", ";color=blue,black,brown", ";color=R,100,G,200,B,150"}},
		{"path", "style: matrix, explode: true", [3]string{";color=blue", ";color=blue;color=black;color=brown", ";R=100;G=200;B=150"}},
		{"query", "", [3]string{"color=blue", "color=blue&color=black&color=brown", "R=100&G=200&B=150"}},
		{"query", "style: form, explode: false", [3]string{"color=blue", "color=blue,black,brown", "color=R,100,G,200,B,150"}},
		{"query", "style: spaceDelimited", [3]string{"color=blue", "color=blue%20black%20brown", "color=R%20100%20G%20200%20B%20150"}},
		{"query", "style: spaceDelimited, explode: true", [3]string{"color=blue", "color=blue&color=black&color=brown", "R=100&G=200&B=150"}},
		{"query", "style: pipeDelimited", [3]string{"color=blue", "color=blue%7Cblack%7Cbrown", "color=R%7C100%7CG%7C200%7CB%7C150"}},
		{"query", "style: pipeDelimited, explode: true", [3]string{"color=blue", "color=blue&color=black&color=brown", "R=100&G=200&B=150"}},
		{"query", "style: deepObject, explode: true", [3]string{"color=blue", "color%5B0%5D=blue&color%5B1%5D=black&color%5B2%5D=brown", "color%5BR%5D=100&color%5BG%5D=200&color%5BB%5D=150"}},
		{"query", "content: {application/json: {}}", [3]string{"color=%22blue%22", "color=%5B%22blue%22%2C%22black%22%2C%22brown%22%5D", "color=%7B%22R%22%3A100%2C%22G%22%3A200%2C%22B%22%3A150%7D"}},
		{"header", "", [3]string{"blue", "blue,black,brown", "R,100,G,200,B,150"}},
		{"header", "explode: true", [3]string{"blue", "blue,black,brown", "R=100,G=200,B=150"}},
		{"cookie", "", [3]string{"color=blue", "color=blue; color=black; color=brown", "R=100; G=200; B=150"}},
		{"cookie", "explode: false", [3]string{"color=blue", "color=blue,black,brown", "color=R,100,G,200,B,150"}},
	} {
		for _, version := range []string{v30, v31} {
			document := version + operation("get", pathFor(c.in), fmt.Sprintf("parameters: [{name: color, in: %s, schema: {}, %s}]", c.in, c.fields))
			for i, value := range values {
				assert.Equal(t, c.want[i], written(s.send(t, document, `{"color":`+value+`}`), c.in), "%s {%s}", c.in, c.fields)
			}
		}
	}
}

func TestEachCollectionFormat(t *testing.T) {
	s := serve(t, nil)
	for _, c := range []struct{ in, format, want string }{
		{"query", "null", "color=a,b"},
		{"query", "csv", "color=a,b"},
		{"query", "ssv", "color=a%20b"},
		{"query", "tsv", "color=a%09b"},
		{"query", "pipes", "color=a%7Cb"},
		{"query", "multi", "color=a&color=b"},
		{"path", "csv", "a,b"},
		{"path", "pipes", "a%7Cb"},
		{"header", "ssv", "a b"},
		{"formData", "null", "color=a,b"},
		{"formData", "multi", "color=a&color=b"},
	} {
		parameter := fmt.Sprintf("parameters: [{name: color, in: %s, type: array, items: {type: string}, collectionFormat: %s}]", c.in, c.format)
		assert.Equal(t, c.want, written(s.send(t, v2+operation("post", pathFor(c.in), parameter), `{"color":["a","b"]}`), c.in), c)
	}

	nested := v2 + operation("get", "/x", "parameters: [{name: grid, in: query, type: array, collectionFormat: pipes, items: {type: array, items: {type: integer}}}]")
	assert.Equal(t, "/x?grid=1%2C2%7C3", s.send(t, nested, `{"grid":[[1,2],[3]]}`).target)
}

func TestValuesArriveExactly(t *testing.T) {
	s := serve(t, nil)
	document := v30 + operation("get", "/é x/{id}", `parameters: [
		{name: id, in: path, schema: {}}, {name: n, in: query, schema: {type: integer}}, {name: 'a[b]', in: query, schema: {}},
		{name: list, in: query, explode: false, schema: {type: array}}, {name: raw, in: query, allowReserved: true, schema: {}},
		{name: deep, in: query, style: deepObject, schema: {}}]`)
	for args, want := range map[string]string{
		`{"id":9007199254740993,"n":123456789012345678901234567890}`: "9007199254740993?n=123456789012345678901234567890",
		`{"id":true,"n":1e3}`:                        "true?n=1000",
		`{"id":"é漢\ufffd\u0000"}`:                    "%C3%A9%E6%BC%A2%EF%BF%BD%00",
		`{"id":"../a/b?c#d%2F;e\\"}`:                 "..%2Fa%2Fb%3Fc%23d%252F%3Be%5C",
		`{"id":"@evil.example","a[b]":"1&n=2 +"}`:    "%40evil.example?a%5Bb%5D=1%26n%3D2%20%2B",
		`{"id":1,"list":["a,b","",null,"c"]}`:        "1?list=a%2Cb,,c",
		`{"id":1,"list":[],"a[b]":null}`:             "1",
		`{"id":1,"a[b]":""}`:                         "1?a%5Bb%5D=",
		`{"id":1,"raw":"a/b:c,d%20e&n=2#;+%"}`:       "1?raw=a/b:c,d%20e%26n%3D2%23%3B%2B%25",
		`{"id":1,"deep":{"a":{"b":[1]},"c&n":null}}`: "1?deep%5Ba%5D%5Bb%5D%5B0%5D=1",
	} {
		assert.Equal(t, "/%C3%A9%20x/"+want, s.send(t, document, args).target, args)
	}
}

func TestASegmentCannotBeLeft(t *testing.T) {
	s := serve(t, nil)
	for _, c := range []struct{ path, fields, args string }{
		{"/x/{a}/y", "", `{"a":""}`},
		{"/x/{a}/y", "", `{"a":"."}`},
		{"/x/{a}/y", "", `{"a":".."}`},
		{"/x/{a}/y", "", `{"a":[".."]}`},
		{"/x/{a}/y", "", `{"a":[]}`},
		{"/x/{a}/y", "", `{"a":null}`},
		{"/x/{a}/y", "style: label", `{"a":""}`},
		{"/x/{a}/y", "style: label", `{"a":"."}`},
		{"/x/{a}.{b}/y", "", `{"a":"","b":"."}`},
		{"/x/{a};v=1/y", "", `{"a":".."}`},
		{"/x/{+a}", "", `{"a":".."}`},
	} {
		document := v30 + operation("delete", c.path, "parameters: [{name: a, in: path, schema: {}, "+c.fields+"}]")
		assert.Contains(t, s.refuses(t, document, c.args), "/a: it is a segment of the path", c)
	}
	assert.Equal(t, "/x/a%2Fb/...", s.send(t, v30+operation("get", "/x/{+a}/{b}", ""), `{"a":"a/b","b":"..."}`).target)
}

func TestAnItemOfAHeaderDoesNotBecomeTwo(t *testing.T) {
	s := serve(t, nil)
	document := v30 + operation("get", "/x", "parameters: [{name: X-Note, in: header, schema: {}}]")
	for _, args := range []string{`{"X-Note":["a,b"]}`, `{"X-Note":{"k":"a,b"}}`, `{"X-Note":{"a,b":"v"}}`, `{"X-Note":["\"a\",\"b\""]}`} {
		assert.Contains(t, s.refuses(t, document, args), "a comma stands between the items")
	}
	exploded := v30 + operation("get", "/x", "parameters: [{name: X-Note, in: header, explode: true, schema: {}}]")
	s.refuses(t, exploded, `{"X-Note":{"k":["v,role=admin"]}}`)
	for args, want := range map[string]string{`{"X-Note":"a,b"}`: `a,b`, `{"X-Note":["W/\"a,b\"","c"]}`: `W/"a,b",c`} {
		assert.Equal(t, want, s.send(t, document, args).header.Get("X-Note"))
	}
}

func TestAnArgumentCannotAddAHeader(t *testing.T) {
	s := serve(t, nil)
	document := v30 + operation("get", "/x", "parameters: [{name: X-Note, in: header, schema: {}}, {name: c, in: cookie, schema: {}}]")
	for _, args := range []string{`{"X-Note":"a\r\nX-Admin: 1"}`, `{"X-Note":["a\n"]}`, `{"X-Note":{"a\u0000":1}}`} {
		assert.Contains(t, s.refuses(t, document, args), "/X-Note: it is sent as a header")
	}
	assert.Equal(t, "c=a%3B%20admin%3D1%0D%0A", s.send(t, document, `{"c":"a; admin=1\r\n"}`).header.Get("Cookie"))
}

func TestAnExplodedKeyCannotNameAnotherParameter(t *testing.T) {
	s := serve(t, nil)
	document := v30 + operation("post", "/x/{org}", `parameters: [
		{name: filter, in: query, schema: {type: object}}, {name: tenant_id, in: query, schema: {}},
		{name: page, in: query, schema: {type: object, properties: {size: {}}}},
		{name: deep, in: query, style: deepObject, schema: {}}, {name: 'deep[owner]', in: query, schema: {}},
		{name: prefs, in: cookie, schema: {}}, {name: user, in: cookie, schema: {}}],
		requestBody: {content: {application/x-www-form-urlencoded: {schema: {properties: {amount: {}, extra: {}}}, encoding: {extra: {explode: true}}}}}`) +
		"components: {securitySchemes: {key: {type: apiKey, in: query, name: api_key}}}"
	for _, args := range []string{
		`"filter":{"tenant_id":"b"}`, `"filter":{"Tenant_ID":"b"}`, `"filter":{"tenant_id[]":"b"}`, `"filter":{"tenant_id[a]":["b"]}`,
		`"filter":{"tenant.id":"b"}`, `"filter":{"[tenant_id]":"b"}`, `"filter":{"org":"b"}`, `"filter":{"api_key":"b"}`,
		`"filter":{"size":1}`, `"filter":{"a":1},"page":{"a":2}`, `"filter":{"amount":1}`, `"deep":{"owner":"b"}`,
		`"deep":{"owner":{"id":1}}`, `"prefs":{"user":"b"}`, `"extra":{"amount":1}`, `"extra":{"tenant_id":1}`,
	} {
		assert.Contains(t, s.refuses(t, document, `{"org":"a",`+args+`}`), "names another parameter", args)
	}
	assert.Contains(t, s.refuses(t, document, `{"org":"a","deep":{"owner]x":1}}`), "square bracket")

	sent := s.send(t, document, `{"org":"a","filter":{"filter":1,"a&tenant_id":[2,3]},"page":{"size":4},"deep":{"tenant_id":5},"extra":{"b":6}}`)
	assert.Equal(t, "/x/a?filter=1&a%26tenant_id=2&a%26tenant_id=3&size=4&deep%5Btenant_id%5D=5", sent.target)
	assert.Equal(t, "b=6", sent.body)
}

func TestAnItemCannotHoldItsDelimiter(t *testing.T) {
	document := v30 + operation("get", "/x", "parameters: [{name: a, in: query, style: spaceDelimited, schema: {}}]")
	assert.Contains(t, serve(t, nil).refuses(t, document, `{"a":["New York"]}`), `must not hold " "`)
}

func TestParametersThatClashGetTheirLocation(t *testing.T) {
	s := serve(t, nil)
	document := v30 + operation("post", "/x/{id}", `parameters: [
		{name: id, in: path}, {name: id, in: query}, {name: id, in: header}, {name: header_id, in: query}, {name: body, in: query}],
		requestBody: {content: {text/plain: {}}}`)
	sent := s.send(t, document, `{"path_id":1,"query_id":2,"header_id_2":3,"header_id":4,"query_body":5,"body":"6"}`)
	assert.Equal(t, "/x/1?id=2&header_id=4&body=5", sent.target)
	assert.Equal(t, "3", sent.header.Get("id"))
	assert.Equal(t, "6", sent.body)
}

func TestAnOperationOverridesTheParametersOfItsPath(t *testing.T) {
	document := v30 + `
paths:
  /x:
    parameters: [{name: a, in: query, schema: {type: string}}, {$ref: '#/components/parameters/b', description: Here.}]
    get: {parameters: [{name: a, in: query, required: true, schema: {type: array, nullable: true}}]}
components: {parameters: {b: {name: b, in: query, deprecated: true, description: There., schema: {type: integer, default: '5'}}}}`
	assert.Equal(t, `{"type":"object","properties":{"a":{"type":"array","minItems":1},"b":{"type":"integer","description":"Deprecated. Here.","default":5}},`+
		`"required":["a"],"additionalProperties":false}`, schemaOf(t, document))
}

func TestPathsAsDocumentsWriteThem(t *testing.T) {
	s := serve(t, nil)
	for _, c := range []struct{ path, fields, args, want string }{
		{"/#Action=List", "", `{}`, "/"},
		{"x/", "", `{}`, "/x/"},
		{"/x/{undeclared}", "parameters: [{name: unused, in: path}, {name: '', in: query}]", `{"undeclared":"a"}`, "/x/a"},
		{"/x/{key+}", "parameters: [{name: key+, in: path}]", `{"key":"a"}`, "/x/a"},
		{"/x?kind=user&q={q}&r={r}", "parameters: [{name: q, in: query}, {name: r, in: path}]", `{"q":"a","r":"b&c"}`, "/x?kind=user&r=b%26c&q=a"},
		{"/x{?q}", "parameters: [{name: q, in: query}]", `{"q":"a"}`, "/x?q=a"},
		{"/x('{id}')/a:b/100%/%2F", "", `{"id":"a/b"}`, "/x('a%2Fb')/a:b/100%25/%2F"},
	} {
		assert.Equal(t, c.want, s.send(t, v30+operation("get", c.path, c.fields), c.args).target, c.path)
	}
}

func TestWhatTheHostSetsIsHiddenFromTheModel(t *testing.T) {
	s := serve(t, nil)
	document := v30 + operation("get", "/x", `parameters: [
		{name: x-tenant, in: header, required: true}, {name: Authorization, in: header}, {name: Host, in: header},
		{name: Content-Length, in: header}, {name: Accept-Encoding, in: header}, {name: key, in: query, required: true},
		{name: X-HTTP-Method-Override, in: header}, {name: session, in: cookie}, {name: theme, in: cookie}, {name: filter, in: query}],
		responses: {200: {content: {text/csv: {}, application/json: {}}}}`)
	cfg := s.config()
	cfg.BaseURL += "/v1/?key=abc"
	cfg.Headers = map[string]string{"X-TENANT": "acme\n", "Cookie": "session=s1", "Host": "shop.example"}
	r := registryOf(t, document, cfg)
	assert.JSONEq(t, `{"type":"object","properties":{"theme":{},"filter":{}},"additionalProperties":false}`, string(r.Definitions()[0].InputSchema))

	require.NoError(t, call(t, r, `{"theme":"dark","filter":1}`).Err)
	sent := s.last(t)
	assert.Equal(t, "/v1/x?key=abc&filter=1", sent.target)
	assert.Equal(t, "shop.example", sent.host)
	assert.Equal(t, "acme", sent.header.Get("X-Tenant"))
	assert.Equal(t, "session=s1; theme=dark", sent.header.Get("Cookie"))
	assert.Equal(t, "application/json", sent.header.Get("Accept"))
	for _, args := range []string{`{"x-tenant":"b"}`, `{"filter":{"key":"b"}}`, `{"theme":{"session":"b"}}`} {
		assert.ErrorIs(t, call(t, r, args).Err, toolreg.ErrInvalidArgs, args)
	}
}

func TestADirectCallIsHeldToItsArguments(t *testing.T) {
	s := serve(t, nil)
	tool := toolsOf(t, v30+operation("get", "/x/{id}", ""), s.config())[0]
	for _, args := range []string{``, `[]`, `{"id":`, `{"id":"a","other":1}`} {
		_, err := tool.Call(t.Context(), []byte(args))
		assert.ErrorIs(t, err, toolreg.ErrInvalidArgs, args)
		assert.ErrorIs(t, err, toolreg.ErrNoEffect, args)
	}
	assert.Empty(t, s.all())
}

// FuzzParameters holds that whatever one argument is, the server finds every other part of the request as it was.
func FuzzParameters(f *testing.F) {
	styles := []string{
		"in: path", "in: path, explode: true", "in: path, style: label, explode: true", "in: path, style: matrix, explode: true",
		"in: query", "in: query, explode: false", "in: query, allowReserved: true", "in: query, style: deepObject",
		"in: query, style: pipeDelimited", "in: header", "in: header, explode: true", "in: cookie",
	}
	s := serve(f, nil)
	var tools []toolreg.Tool
	for i, fields := range styles {
		path := "/a/z/b"
		if strings.Contains(fields, "path") {
			path = "/a/{v}/b"
		}
		parameters := "parameters: [{name: v, " + fields + "}, {name: t, in: query}, {name: c, in: cookie}]"
		tools = append(tools, toolsOf(f, v30+operation("get", path, parameters), s.config())...)
		f.Add(uint8(i), `"../%2e é&t=2#;c=2"`)
		f.Add(uint8(i), `{"t":2,"a":[1,{"b":null}],"\r\n":"|"}`)
	}
	f.Fuzz(func(t *testing.T, choice uint8, value string) {
		if !json.Valid([]byte(value)) || len(value) > 10_000 {
			return
		}
		fields := styles[int(choice)%len(styles)]
		_, err := tools[int(choice)%len(styles)].Call(t.Context(), []byte(`{"t":"1","c":"1","v":`+value+`}`))
		if err != nil {
			require.ErrorIs(t, err, toolreg.ErrInvalidArgs)
			return
		}
		sent := s.last(t)
		s.forget()
		target := testkit.Must(url.ParseRequestURI(sent.target))
		segments := strings.Split(target.EscapedPath(), "/")
		require.Len(t, segments, 4)
		segment := testkit.Must(url.PathUnescape(segments[2]))
		assert.NotContains(t, []string{"", ".", ".."}, segment)
		query := testkit.Must(url.ParseQuery(target.RawQuery))
		assert.Equal(t, []string{"1"}, query["t"])
		assert.Equal(t, 1, strings.Count("; "+sent.header.Get("Cookie"), "; c="))
		for name := range sent.header {
			assert.Contains(t, []string{"V", "Cookie", "User-Agent", "Accept-Encoding"}, name)
		}

		var text string
		if value[0] == '"' && json.Unmarshal([]byte(value), &text) == nil && utf8.ValidString(value) {
			switch fields {
			case "in: path":
				assert.Equal(t, text, segment)
			case "in: query":
				assert.Equal(t, text, query.Get("v"))
			}
		}
	})
}

func TestAnExplodedKeyCannotNameWhatAServerReadsSpecially(t *testing.T) {
	s := serve(t, nil)
	document := v30 + operation("post", "/x", "parameters: [{name: f, in: query, schema: {type: object}}, {name: tenant_id, in: query}]")
	for _, key := range []string{"_method", "tenant[id"} {
		assert.Contains(t, s.refuses(t, document, `{"f":{"`+key+`":"DELETE"}}`), "names another parameter")
	}
	assert.Equal(t, "/x?method=card", s.send(t, document, `{"f":{"method":"card"}}`).target)
}

func TestAHostsHeaderIsHiddenInEachSpelling(t *testing.T) {
	document := v2 + operation("get", "/x", "parameters: [{name: x_api_key, in: header, type: string}]")
	cfg := openapi.Config{BaseURL: unused, Headers: map[string]string{"X-Api-Key": "the-key"}}
	assert.NotContains(t, string(toolsOf(t, document, cfg)[0].Definition().InputSchema), "x_api_key")
}

func TestARequiredParameterIsNeverLeftOut(t *testing.T) {
	s := serve(t, nil)
	document := func(explode string) string {
		return v30 + operation("delete", "/x", "parameters: [{name: only, in: query, required: true, explode: "+explode+", schema: {}}]")
	}
	for _, value := range []string{`null`, `[]`, `[null]`, `{}`} {
		assert.Contains(t, s.refuses(t, document("false"), `{"only":`+value+`}`), "/only: it is required")
	}
	assert.Equal(t, "/x", s.send(t, document("true"), `{"only":{}}`).target)
}

func TestARefusalNamesItsCauseOnceToTheModelAndToTheHost(t *testing.T) {
	res := call(t, registryOf(t, v30+operation("get", "/x/{a}", "summary: a"), openapi.Config{BaseURL: unused}), `{"a":".."}`)
	const cause = "/a: it is a segment of the path"
	assert.ErrorContains(t, res.Err, cause)
	assert.Equal(t, 1, strings.Count(res.Text(), cause))
}

func TestAnExtensionInAPathGetsItsDot(t *testing.T) {
	s := serve(t, nil)
	for _, c := range []struct{ path, declared, args, want string }{
		{"/a/{id}{.format}", ".format", `{"id":"7",".format":"json"}`, "/a/7.json"},
		{"/a/{id}{.format}", ".format", `{"id":"7",".format":".json"}`, "/a/7.json"},
		{"/a/{id}{.format}", ".format", `{"id":"7",".format":""}`, "/a/7"},
		{"/a/list{.format}", "format", `{"format":"x/y"}`, "/a/list.x%2Fy"},
		{"/a/{.id}", ".id", `{".id":"7"}`, "/a/7"},
	} {
		document := v30 + operation("get", c.path, "parameters: [{name: '"+c.declared+"', in: path, schema: {type: string}}]")
		assert.Equal(t, c.want, s.send(t, document, c.args).target, c.args)
	}
	assert.Contains(t, s.refuses(t, v30+operation("get", "/a/{id}{.format}", ""), `{"id":".",".format":"."}`), "segment")
}

func TestANestedObjectInAHeaderIsJSON(t *testing.T) {
	s := serve(t, nil)
	document := v30 + operation("get", "/x", `parameters: [
		{name: Nested, in: header, schema: {properties: {ids: {type: array}, n: {}}}},
		{name: Flat, in: header, schema: {properties: {n: {type: integer}}}}]`)
	header := s.send(t, document, `{"Nested":{"ids":[1,2],"n":3},"Flat":{"n":3}}`).header
	assert.Equal(t, `{"ids":[1,2],"n":3}`, header.Get("Nested"))
	assert.Equal(t, "n,3", header.Get("Flat"))
}

func TestASegmentCannotBeOnlyAnExtension(t *testing.T) {
	s := serve(t, nil)
	assert.Contains(t, s.refuses(t, v30+operation("delete", "/a/{id}.json", ""), `{"id":""}`), "/id: ")
	assert.Contains(t, s.refuses(t, v30+operation("delete", "/a/{id}{.format}", ""), `{"id":"",".format":"json"}`), "/id: ")

	assert.Equal(t, "/a/.env", s.send(t, v30+operation("get", "/a/{name}", ""), `{"name":".env"}`).target)
	assert.Equal(t, "/a/list.json", s.send(t, v30+operation("get", "/a/list{suffix}.json", ""), `{"suffix":""}`).target)
	assert.Equal(t, "/a/7", s.send(t, v30+operation("get", "/a/{prefix}{id}", ""), `{"prefix":"","id":"7"}`).target)
}

func TestASegmentCannotBeOnlyTheMatrixParametersOfAnEmptyValue(t *testing.T) {
	s := serve(t, nil)
	withMatrix := v30 + operation("delete", "/a/{id}{v}", "parameters: [{name: v, in: path, style: matrix, schema: {}}]")
	assert.Contains(t, s.refuses(t, withMatrix, `{"id":"","v":1}`), "/id: ")
	assert.Contains(t, s.refuses(t, v30+operation("delete", "/a/{id};v=1", ""), `{"id":""}`), "/id: ")
	assert.Equal(t, "/a/7;v=1", s.send(t, withMatrix, `{"id":"7","v":1}`).target)
}

func TestAPathWithAParameterInItsFragmentIsLeftOut(t *testing.T) {
	document := v30 + operation("post", "/send/#env/partners/{id}/payments", "")
	tools, err := openapi.Tools([]byte(document), openapi.Config{BaseURL: unused})
	assert.Empty(t, tools)
	assert.ErrorContains(t, err, `a parameter after "#"`)
}

func TestAFragmentMayRepeatAParameterThatTheRequestCarries(t *testing.T) {
	s := serve(t, nil)
	for _, path := range []string{"/a/{id}#by-{id}", "/a/{id}#view{?q}", "/a/{id}#find?q={q}"} {
		document := v30 + operation("get", path, "parameters: [{name: q, in: query, schema: {}}]")
		assert.Equal(t, "/a/1?q=z", s.send(t, document, `{"id":"1","q":"z"}`).target)
	}
}
