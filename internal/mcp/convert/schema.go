package convert

import (
	"bytes"
	"encoding/json"

	"github.com/toolreg/toolreg/internal/jsontree"
)

// JSON returns, as text again, a value that the SDK has decoded. An absent one
// gives nil.
func JSON(decoded any) json.RawMessage {
	if decoded == nil {
		return nil
	}
	text, _ := jsontree.Marshal(decoded) // What came from JSON goes back to it.
	return text
}

// IsObject reports whether valid JSON is an object.
func IsObject(text []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) }

// ObjectSchema returns a schema as it may be listed, or nil if its type is not
// "object". The TypeScript SDK rejects the whole list for one such schema, and
// for one whose property is true or false, so those are spelled as objects.
func ObjectSchema(schema []byte) json.RawMessage {
	root, err := jsontree.Parse(string(schema))
	if err != nil || root.Get("type").Str() != "object" {
		return nil
	}
	properties := root.Get("properties").Fields()
	for i, property := range properties {
		switch {
		case property.Value.IsTrue():
			properties[i].Value = jsontree.NewObject()
		case property.Value.Is(jsontree.Bool):
			properties[i].Value = jsontree.NewObject(jsontree.Member{Name: "not", Value: jsontree.NewObject()})
		}
	}
	return root.Append(nil)
}
