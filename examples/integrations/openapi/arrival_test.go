package openapi

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/routers"
	"github.com/stretchr/testify/assert"

	"github.com/toolreg/toolreg/internal/test/testkit"
)

// An arrival is a request as the server got it. The validator accepts
// one that lacks an optional argument, so the tests look for each themselves.
type arrival struct {
	request *http.Request
	route   *routers.Route
	body    []byte
}

// receive records a request, and leaves its body to be read again.
func receive(r *http.Request, route *routers.Route) *arrival {
	body := testkit.Must(io.ReadAll(r.Body))
	r.Body = io.NopCloser(bytes.NewReader(body))
	return &arrival{request: r.Clone(r.Context()), route: route, body: body}
}

// missing returns the arguments of a call that are not where the document puts them.
func (a *arrival) missing(args string) []string {
	given := decodeJSON([]byte(args)).(map[string]any)
	var names []string
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !a.has(name, given[name]) {
			names = append(names, name)
		}
	}
	return names
}

func (a *arrival) has(argument string, value any) bool {
	for _, ref := range slices.Concat(a.route.Operation.Parameters, a.route.PathItem.Parameters) {
		p := ref.Value
		isIt := argument == p.Name || argument == p.In+"_"+p.Name
		if isIt && a.hasParameter(p, value) {
			return true
		}
	}
	// Documents leave some parameters of the path undeclared.
	if isInPath(a.route.Path, strings.TrimPrefix(argument, "path_")) {
		return holds(unescape(a.request.RequestURI), value)
	}
	return argument == "body" && a.hasBody(value) || a.hasProperty(argument, value)
}

func isInPath(path, name string) bool {
	withoutMarks := strings.NewReplacer("+", "", "*", "").Replace(path)
	return strings.Contains(withoutMarks, "{"+name+"}")
}

func (a *arrival) hasParameter(p *openapi3.Parameter, value any) bool {
	switch p.In {
	case openapi3.ParameterInPath:
		return holds(unescape(a.request.RequestURI), value)
	case openapi3.ParameterInQuery:
		return hasField(a.request.URL.Query(), p.Name, value)
	case openapi3.ParameterInHeader:
		return hasField(url.Values(a.request.Header), http.CanonicalHeaderKey(p.Name), value)
	default:
		cookies := url.Values{}
		for _, cookie := range a.request.Cookies() {
			cookies.Add(unescape(cookie.Name), unescape(cookie.Value))
		}
		return hasField(cookies, p.Name, value)
	}
}

// hasBody reports whether a value is the whole body.
func (a *arrival) hasBody(value any) bool {
	object, isObject := value.(map[string]any)
	if !isObject || a.form() == nil {
		_, isText := value.(string)
		return reflect.DeepEqual(decodeJSON(a.body), value) || isText && holds(string(a.body), value)
	}
	for name, member := range object {
		if !a.hasProperty(name, member) {
			return false
		}
	}
	return true
}

func (a *arrival) hasProperty(name string, value any) bool {
	if fields := a.form(); fields != nil {
		return hasField(fields, name, value)
	}
	object, _ := decodeJSON(a.body).(map[string]any)
	sent, found := object[name]
	return found && reflect.DeepEqual(sent, value)
}

// form returns the fields of the body, or nil if it is no form.
func (a *arrival) form() url.Values {
	mediaType, parameters, _ := mime.ParseMediaType(a.request.Header.Get("Content-Type"))
	if mediaType == urlEncoded {
		fields, _ := url.ParseQuery(string(a.body)) // A field that cannot be read has not arrived.
		return fields
	}
	if parameters["boundary"] == "" {
		return nil
	}
	fields := url.Values{}
	reader := multipart.NewReader(bytes.NewReader(a.body), parameters["boundary"])
	for {
		part, err := reader.NextPart()
		if err != nil {
			return fields
		}
		fields.Add(part.FormName(), string(testkit.Must(io.ReadAll(part))))
	}
}

// hasField reports whether a value stands under its name. Some styles
// put a member of it under name[key], or under its key alone.
func hasField(fields url.Values, name string, value any) bool {
	object, _ := value.(map[string]any)
	var texts []string
	for key, values := range fields {
		_, isMember := object[key]
		if key == name || strings.HasPrefix(key, name+"[") || isMember {
			texts = append(texts, values...)
		}
	}
	if texts == nil {
		return scalarsOf(value) == nil
	}
	return holds(strings.Join(texts, "\n"), value)
}

// holds reports whether a text has each scalar of a value. How they are joined is for the validator to judge.
func holds(text string, value any) bool {
	isIn := func(spelling string) bool { return strings.Contains(text, spelling) }
	for _, scalar := range scalarsOf(value) {
		if !slices.ContainsFunc(spellingsOf(scalar), isIn) {
			return false
		}
	}
	return true
}

// scalarsOf returns the strings, numbers and booleans of a value, at any depth.
func scalarsOf(value any) []any {
	var inner []any
	switch value := value.(type) {
	case nil:
	case []any:
		inner = value
	case map[string]any:
		inner = slices.Collect(maps.Values(value))
	default:
		return []any{value}
	}
	var scalars []any
	for _, v := range inner {
		scalars = append(scalars, scalarsOf(v)...)
	}
	return scalars
}

// spellingsOf returns a scalar as JSON. A string may also stand as it is, or as the file that it encodes.
func spellingsOf(scalar any) []string {
	var asJSON strings.Builder
	encoder := json.NewEncoder(&asJSON)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(scalar) // It has come from JSON.
	spellings := []string{strings.TrimSpace(asJSON.String())}

	text, isString := scalar.(string)
	if !isString {
		return spellings
	}
	if file, err := base64.StdEncoding.DecodeString(text); err == nil {
		spellings = append(spellings, string(file))
	}
	return append(spellings, text)
}

// decodeJSON returns nil for a text that is not JSON.
func decodeJSON(text []byte) any {
	var value any
	if err := json.Unmarshal(text, &value); err != nil {
		return nil
	}
	return value
}

func unescape(text string) string { return testkit.Must(url.PathUnescape(text)) }

func TestAnOptionalArgumentThatIsDroppedIsSeen(t *testing.T) {
	route := routeOf(t, `parameters: [{name: q, in: query}, {name: r, in: query}, {name: h, in: header}, {name: c, in: cookie}]`)
	for mediaType, body := range map[string]string{"application/json": `{"p":[1,2]}`, urlEncoded: "p=1&p=2"} {
		r := httptest.NewRequest(http.MethodPost, "/x?q=a%20b", strings.NewReader(body))
		r.Header.Set("Content-Type", mediaType)
		r.Header.Set("H", "true")
		r.Header.Set("Cookie", "c=7")
		arrived := receive(r, route)

		assert.Empty(t, arrived.missing(`{"q":"a b","h":true,"c":7,"p":[1,2]}`))
		assert.Empty(t, arrived.missing(`{"query_q":"a b","r":[],"body":{"p":[1,2]}}`))
		assert.Equal(t, []string{"c", "h", "p", "q"}, arrived.missing(`{"q":"a+b","h":false,"c":8,"p":[1,3]}`))
		assert.Equal(t, []string{"body", "other", "r"}, arrived.missing(`{"r":"a b","other":1,"body":{"p":[1,2],"other":9}}`))
	}
}
