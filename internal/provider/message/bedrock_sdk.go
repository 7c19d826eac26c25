package message

import (
	"encoding/json"
	"reflect"
	"strings"
)

// fromAWS returns a value of the AWS SDK as one that marshals as it came.
// The SDK gives each member of a union a type such as
// ContentBlockMemberToolUse, and keeps arguments behind a method.
func fromAWS(v reflect.Value) (_ any, err error) {
	if !v.IsValid() {
		return nil, nil
	}
	if document, ok := v.Interface().(interface{ MarshalSmithyDocument() ([]byte, error) }); ok {
		data, err := document.MarshalSmithyDocument()
		return json.RawMessage(data), err
	}
	inner := v
	for range 2 { // through an interface and a pointer
		if inner.Kind() == reflect.Interface || inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
	}
	switch {
	case inner.Kind() == reflect.Slice && isAWS(inner.Type().Elem()):
		items := make([]any, inner.Len())
		for i := 0; i < len(items) && err == nil; i++ {
			items[i], err = fromAWS(inner.Index(i))
		}
		return items, err
	case inner.Kind() == reflect.Struct && isAWS(inner.Type()):
		members := map[string]any{}
		_, tag, inUnion := strings.Cut(inner.Type().Name(), "Member")
		for field, value := range inner.Fields() {
			if inUnion && field.Name == "Value" {
				field.Name = tag
			}
			if field.IsExported() && err == nil && (inUnion || !value.IsZero()) {
				key := strings.ToLower(field.Name[:1]) + field.Name[1:]
				members[key], err = fromAWS(value)
			}
		}
		return members, err
	default:
		return v.Interface(), nil
	}
}

func isAWS(t reflect.Type) bool {
	return strings.HasPrefix(t.PkgPath(), "github.com/aws/aws-sdk-go-v2/service/bedrockruntime")
}
