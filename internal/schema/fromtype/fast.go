package fromtype

import (
	"cmp"
	"encoding"
	"reflect"

	"github.com/toolreg/toolreg/internal/schema/fastpath"
)

// DecodeIfValid checks args against a plan and decodes them, in one pass. False
// means only that both have to be done in full. A nil plan checks nothing.
func (d *Decoder) DecodeIfValid(plan *fastpath.Plan, args string, into any) bool {
	return d.fast != nil && plan.Decode(args, d.fast, into)
}

type fastKey struct {
	reflect.Type
	*defaults
}

// fastDecoder tells the fast path how to decode t and fill in its defaults. It
// returns nil unless the full decoder treats each type within t by its kind alone.
func (in *Input) fastDecoder(t reflect.Type, plan *defaults, made map[fastKey]*fastpath.Decoder) *fastpath.Decoder {
	if d := made[fastKey{t, plan}]; d != nil {
		return d
	}
	d := &fastpath.Decoder{Time: t == timeType && !in.rules.maps(t)}
	made[fastKey{t, plan}] = d
	if d.Time {
		return d
	}
	plain, elements := in.goesByKind(t), cmp.Or(plan, &defaults{}).elements
	switch t.Kind() {
	case reflect.Pointer:
		plain, elements = plain && t.Name() == "", plan
	case reflect.Slice:
		plain = plain && t.Elem().Kind() != reflect.Uint8
	case reflect.Map:
		plain = plain && t.Key().Kind() == reflect.String && in.goesByKind(t.Key())
	case reflect.Struct:
		return when(plain && in.addFields(d, t, plan, made), d)
	default:
		return when(plain && plainTypes[t.Kind()] != nil, d)
	}
	if plain {
		d.Elem = in.fastDecoder(t.Elem(), elements, made)
	}
	return when(d.Elem != nil, d)
}

func when(plain bool, d *fastpath.Decoder) *fastpath.Decoder {
	if !plain {
		return nil
	}
	return d
}

func (in *Input) goesByKind(t reflect.Type) bool {
	if in.rules.maps(t) || in.rules.sqlNull(t) != nil {
		return false
	}
	return knownInput(t) == nil && !decodesItself(t) && !implements[encoding.TextUnmarshaler](t)
}

func (in *Input) addFields(d *fastpath.Decoder, t reflect.Type, plan *defaults, made map[fastKey]*fastpath.Decoder) bool {
	fields, rest, err := fieldsOf(t, input)
	for _, f := range fields {
		field, within := fastpath.Field{Name: f.name, Index: f.path}, (*defaults)(nil)
		for i := 0; plan != nil && i < len(plan.fields); i++ {
			if own := &plan.fields[i]; own.name == f.name {
				if within = own.within; own.absent(nil) != nil {
					field.Absent = own.absent(nil).String()
				}
			}
		}
		field.Decoder = in.fastDecoder(f.Type, within, made)
		if field.Decoder == nil || f.has("string") || !f.IsExported() {
			return false
		}
		d.Fields = append(d.Fields, field)
	}
	return rest == nil && err == nil && len(fields) <= fastpath.MaxFields && checkDecodable(t) == nil
}
