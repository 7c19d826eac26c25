package convert

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolreg/toolreg/internal/jsontree"
)

// An elicitation's form is a flat object of strings, numbers and booleans. A value
// that is no object goes in one field, and one that no field can hold as JSON text.
const soleField = "value"

// OffersForms reports whether the client of a request can put a form to its user.
func OffersForms(req *mcp.CallToolRequest) bool {
	caps := req.ClientCapabilities()
	return caps != nil && caps.Elicitation != nil && (caps.Elicitation.Form != nil || caps.Elicitation.URL == nil)
}

// Form returns the elicitation that asks for a value of a schema.
func Form(question string, schema []byte) *mcp.ElicitParams {
	root, _ := jsontree.Parse(string(schema)) // The registry has made it.
	wanted, isSole := fieldsOf(root)
	fields, required := jsontree.NewObject(), cmp.Or(root.Get("required"), jsontree.NewArray())
	if isSole {
		required = jsontree.NewArray(jsontree.NewString(soleField))
	}
	for _, m := range wanted {
		field := plainField(m.Value)
		if field == nil {
			about := m.Value.Get("description").Str() + " JSON text that fits this schema: " + m.Value.String()
			if defs := root.Get("$defs"); defs != nil && !isSole {
				about += ", with these $defs: " + defs.String()
			}
			field = jsontree.NewObject()
			field.Set("type", jsontree.NewString("string"))
			field.Set("description", jsontree.NewString(strings.TrimSpace(about)))
		}
		fields.Set(m.Name, field)
	}
	form := fmt.Sprintf(`{"type":"object","properties":%s,"required":%s}`, fields, required)
	return &mcp.ElicitParams{Mode: "form", Message: question, RequestedSchema: json.RawMessage(form)}
}

// Filled returns the value that a person has put in the [Form] for a schema. It does not validate it.
func Filled(schema []byte, content map[string]any) (json.RawMessage, error) {
	root, _ := jsontree.Parse(string(schema)) // A nil root has one field, of JSON text.
	wanted, isSole := fieldsOf(root)
	values := map[string]any{}
	for _, m := range wanted {
		value, given := content[m.Name]
		if n, ok := value.(float64); ok && math.Abs(n) >= 1<<53 && plainField(m.Value).Get("type").Str() == "integer" {
			return nil, fmt.Errorf("the field %q is too large to have arrived exactly", m.Name)
		}
		if text, ok := value.(string); ok && plainField(m.Value) == nil {
			if value, given = json.RawMessage(text), strings.TrimSpace(text) != ""; given && !json.Valid([]byte(text)) {
				return nil, fmt.Errorf("the field %q must hold JSON text", m.Name)
			}
		}
		if given {
			values[m.Name] = value
		}
	}
	if isSole {
		return jsontree.Marshal(values[soleField])
	}
	return jsontree.Marshal(values)
}

func fieldsOf(schema *jsontree.Node) (fields []jsontree.Member, isSole bool) {
	if properties := schema.Get("properties"); properties != nil {
		return properties.Members, false
	}
	return []jsontree.Member{{Name: soleField, Value: schema}}, true
}

// plainField returns a schema with only the keywords that a form may have, or
// nil if its values are not of one simple type.
func plainField(schema *jsontree.Node) *jsontree.Node {
	kind := schema.Get("type")
	if kinds := slices.DeleteFunc(slices.Clone(kind.Elements()), func(n *jsontree.Node) bool { return n.Text == "null" }); len(kinds) == 1 {
		kind = kinds[0]
	}
	if !slices.Contains([]string{"string", "number", "integer", "boolean"}, kind.Str()) {
		return nil
	}
	field := jsontree.NewObject(jsontree.Member{Name: "type", Value: kind})
	for _, keyword := range []string{"title", "description", "default", "minLength", "maxLength", "minimum", "maximum"} {
		if value := schema.Get(keyword); value != nil && !value.Is(jsontree.Null) {
			field.Set(keyword, value)
		}
	}
	if format := schema.Get("format"); slices.Contains([]string{"email", "uri", "date", "date-time"}, format.Str()) {
		field.Set("format", format)
	}
	isNull := func(n *jsontree.Node) bool { return n.Is(jsontree.Null) }
	if choices := jsontree.NewArray(slices.DeleteFunc(slices.Clone(schema.Get("enum").Elements()), isNull)...); len(choices.Items) > 0 && kind.Text == "string" {
		field.Set("enum", choices)
	} else if len(choices.Items) > 0 {
		field.Set("description", jsontree.NewString(strings.TrimSpace(schema.Get("description").Str()+" One of "+choices.String()+".")))
	}
	return field
}
