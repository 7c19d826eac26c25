package types

import (
	"encoding/json"
	"math"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/toolreg/toolreg"
)

// ProtoJSON has a message, such as *shoppb.Shipment, read and written by protojson.
func ProtoJSON[M proto.Message]() toolreg.ToolOption {
	return toolreg.MapType(
		func(text json.RawMessage) (m M, _ error) {
			m = m.ProtoReflect().Type().New().Interface().(M)
			return m, protojson.Unmarshal(text, m)
		},
		func(m M) (json.RawMessage, error) { return protojson.Marshal(m) })
}

// ProtoSchema describes a message as protojson has it. Of the well-known types it
// describes timestamps and durations, and leaves the others for protojson to check.
func ProtoSchema[M proto.Message]() toolreg.ToolOption {
	var m M
	root := m.ProtoReflect().Descriptor()
	defs := object{}
	schema := describer{root, defs}.message(root)
	if len(defs) > 0 {
		schema["$defs"] = defs
	}
	text, _ := json.Marshal(schema) // it holds only maps, lists and scalars
	return toolreg.TypeSchema[M](string(text))
}

type object = map[string]any

type describer struct {
	root protoreflect.MessageDescriptor
	defs object
}

func (d describer) message(m protoreflect.MessageDescriptor) object {
	properties, rivals := object{}, object{}
	for i := range m.Fields().Len() {
		f := m.Fields().Get(i)
		switch name := f.JSONName(); {
		case f.IsMap():
			properties[name] = object{"type": "object", "additionalProperties": d.value(f.MapValue())}
		case f.IsList():
			properties[name] = object{"type": "array", "items": d.value(f)}
		default:
			properties[name] = d.value(f)
		}
		if oneof := f.ContainingOneof(); oneof != nil && oneof.Fields().Len() > 1 {
			others := object{}
			for j := range oneof.Fields().Len() {
				others[oneof.Fields().Get(j).JSONName()] = false
			}
			delete(others, f.JSONName())
			rivals[f.JSONName()] = object{"properties": others}
		}
	}
	schema := object{"type": "object", "properties": properties, "additionalProperties": false}
	if len(rivals) > 0 {
		schema["dependentSchemas"] = rivals
	}
	return schema
}

func (d describer) value(f protoreflect.FieldDescriptor) object {
	switch f.Kind() {
	case protoreflect.MessageKind, protoreflect.GroupKind:
		return d.reference(f.Message())
	case protoreflect.EnumKind:
		var names []protoreflect.Name
		for i := range f.Enum().Values().Len() {
			names = append(names, f.Enum().Values().Get(i).Name())
		}
		return object{"type": "string", "enum": names}
	case protoreflect.BoolKind:
		return object{"type": "boolean"}
	case protoreflect.StringKind:
		return object{"type": "string"}
	case protoreflect.BytesKind:
		return object{"type": "string", "contentEncoding": "base64"}
	case protoreflect.FloatKind, protoreflect.DoubleKind:
		return object{"type": "number"}
	case protoreflect.Int32Kind, protoreflect.Sint32Kind, protoreflect.Sfixed32Kind:
		return object{"type": "integer", "minimum": math.MinInt32, "maximum": math.MaxInt32}
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		return object{"type": "integer", "minimum": 0, "maximum": uint32(math.MaxUint32)}
	default: // protojson writes 64 bits as a string
		return object{"type": "string", "pattern": "^-?[0-9]+$"}
	}
}

func (d describer) reference(m protoreflect.MessageDescriptor) object {
	switch name := string(m.FullName()); {
	case name == "google.protobuf.Timestamp":
		return object{"type": "string", "format": "date-time"}
	case name == "google.protobuf.Duration":
		return object{"type": "string", "pattern": `^-?[0-9]+(\.[0-9]+)?s$`}
	case m.ParentFile().Package() == "google.protobuf":
		return object{}
	case m == d.root:
		return object{"$ref": "#"}
	default:
		if d.defs[name] == nil {
			d.defs[name] = true // so that a message which holds itself ends
			d.defs[name] = d.message(m)
		}
		return object{"$ref": "#/$defs/" + name}
	}
}
