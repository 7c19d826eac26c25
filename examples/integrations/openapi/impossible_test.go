package openapi

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/routers"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// whyImpossible proves from the document alone that the validator refuses every request
// of an operation. It returns "" if it has no proof, so a fault in an optional part never counts.
func whyImpossible(route *routers.Route) string {
	for _, ref := range slices.Concat(route.Operation.Parameters, route.PathItem.Parameters) {
		p := ref.Value
		own := route.Operation.Parameters.GetByInAndName(p.In, p.Name)
		isReplaced := own != nil && own != p
		// The validator passes over some headers, and over a value that may be empty.
		if isReplaced || !p.Required || p.Schema == nil || p.AllowEmptyValue || p.In == openapi3.ParameterInHeader {
			continue
		}
		if why := whyNoParameter(p.Schema.Value); why != "" {
			return "the required parameter " + p.Name + ": " + why
		}
	}

	body := route.Operation.RequestBody
	if body == nil || !body.Value.Required {
		return ""
	}
	var reasons []string
	for _, mediaType := range slices.Sorted(maps.Keys(body.Value.Content)) {
		why := whyNoContent(mediaType, body.Value.Content[mediaType])
		if why == "" {
			return ""
		}
		reasons = append(reasons, "the required body: "+why)
	}
	return strings.Join(slices.Compact(reasons), "; ")
}

// whyNoParameter also looks at the items of a list, since a parameter has no way to write an empty one.
func whyNoParameter(s *openapi3.Schema) string {
	why := whyNoValue(s, 0)
	if why == "" && s.Type.Is("array") && s.Items != nil {
		return whyNoValue(s.Items.Value, 0)
	}
	return why
}

func whyNoContent(mediaType string, content *openapi3.MediaType) string {
	switch {
	case mediaType == "":
		return "its media type is empty"
	case content.Schema == nil:
		return ""
	default:
		return whyNoValue(content.Schema.Value, 0)
	}
}

// whyNoValue proves that the validator finds no value valid for a schema, or returns "".
func whyNoValue(s *openapi3.Schema, depth int) string {
	const deepest = 5
	isValid := func(value any) bool { return s.VisitJSON(value) == nil }
	if depth > deepest || isValid(nil) {
		return ""
	}
	parts := partsOf(s, allOf)
	for _, part := range parts {
		if len(part.Enum) > 0 && !slices.ContainsFunc(part.Enum, isValid) {
			return "no value of its enum is valid"
		}
	}
	if slices.ContainsFunc(parts, func(part *openapi3.Schema) bool { return part.Type.Is("object") }) {
		return whyNoObject(parts, depth)
	}
	return ""
}

// whyNoObject looks for a property that one part of an allOf requires, and to which any part allows no value.
func whyNoObject(parts []*openapi3.Schema, depth int) string {
	for _, name := range requiredInRequests(parts) {
		for _, part := range parts {
			property := part.Properties[name]
			isClosed := part.AdditionalProperties.Has != nil && !*part.AdditionalProperties.Has
			if property == nil && isClosed && len(part.PatternProperties) == 0 {
				return name + " is both required and forbidden"
			}
			if property == nil {
				continue
			}
			if why := whyNoValue(property.Value, depth+1); why != "" {
				return name + ": " + why
			}
		}
	}
	return ""
}

func requiredInRequests(parts []*openapi3.Schema) []string {
	var names []string
	for _, part := range parts {
		for _, name := range part.Required {
			if property := part.Properties[name]; property == nil || !property.Value.ReadOnly {
				names = append(names, name)
			}
		}
	}
	return names
}

// routeOf returns the route of POST /x. fields are those of the operation, as YAML in flow style.
func routeOf(t *testing.T, fields string) *routers.Route {
	spec, err := load([]byte("openapi: 3.0.3\npaths: {/x: {post: {" + fields + "}}}"))
	require.NoError(t, err)
	return routeTo(spec, http.MethodPost, "/x")
}

func TestOnlyAFaultInARequiredPartMakesAnOperationImpossible(t *testing.T) {
	const noValue = "{type: integer, enum: ['1']}"
	body := func(schema string) string {
		return "requestBody: {required: true, content: {application/json: {schema: " + schema + "}}}"
	}
	impossible := []string{
		"parameters: [{name: a, in: query, required: true, schema: " + noValue + "}]",
		"requestBody: {required: true, content: {'': {}}}",
		body("{type: object, required: [a], properties: {a: " + noValue + "}}"),
		body("{type: object, additionalProperties: false, allOf: [{required: [a], properties: {a: {}}}]}"),
	}
	for _, fields := range impossible {
		assert.NotEmpty(t, whyImpossible(routeOf(t, fields)), fields)
	}
	possible := []string{
		"parameters: [{name: a, in: query, schema: " + noValue + "}]",
		"parameters: [{name: a, in: query, required: true, schema: {type: integer, enum: ['1', 2]}}]",
		"requestBody: {content: {'': {}}}",
		"requestBody: {required: true, content: {'': {}, text/plain: {}}}",
		body("{type: object, properties: {a: " + noValue + "}}"),
		body("{required: [a], properties: {a: " + noValue + "}}"),
		body("{type: object, required: [a], properties: {a: {readOnly: true, type: integer, enum: ['1']}}}"),
		body("{type: array, items: " + noValue + "}"),
	}
	for _, fields := range possible {
		assert.Empty(t, whyImpossible(routeOf(t, fields)), fields)
	}
}
