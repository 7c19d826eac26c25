package fromtype

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"

	jsonv2 "github.com/go-json-experiment/json"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/schema/document"
	"github.com/toolreg/toolreg/internal/schema/fastpath"
)

// defaults says what to fill in within one value. Filling in the JSON, and not
// the struct, is what lets an explicit zero win and reaches into slices and maps.
type defaults struct {
	fields   []fieldDefaults
	elements *defaults      // of a slice, an array or a map
	complete *fastpath.Plan // of the root: accepts arguments that lack no default
}

type fieldDefaults struct {
	name   string
	value  *jsontree.Node // nil if the field has no default of its own
	within *defaults
	inline bool // a struct by value, whose own defaults hold even if it is absent
}

type planner struct {
	*Input
	resolver *document.Resolver
	plans    map[planKey]*defaults
	found    bool
	err      error
}

// shapeless stands for a type whose shape only its given schema tells.
type shapeless struct{}

var shapelessType = reflect.TypeFor[shapeless]()

type planKey struct {
	typ    reflect.Type
	schema *jsontree.Node
}

// planDefaults returns the defaults that schema gives the fields of in, or nil
// if it gives none. It refuses one that cannot be decoded.
func planDefaults(in *Input, schema *jsontree.Node) (*defaults, error) {
	p := planner{Input: in, resolver: document.NewResolver(schema), plans: map[planKey]*defaults{}}
	plan := p.plan(in.typ, schema)
	if !p.found {
		return nil, nil
	}
	plan.complete = fastpath.Compile(plan.completeness(), false)
	return plan, p.err
}

func (p *planner) plan(t reflect.Type, s *jsontree.Node) *defaults {
	given := p.rules.of(t).given != nil
	if t, s = p.rules.wire(t), p.target(s); s == nil {
		return nil
	}
	if given && (decodesItself(t) || t.Kind() == reflect.Interface || t.Kind() == reflect.Map && s.Get("properties") != nil) {
		t = shapelessType
	}
	if plan, ok := p.plans[planKey{t, s}]; ok {
		return plan
	}
	plan := new(defaults)
	p.plans[planKey{t, s}] = plan
	if t == shapelessType {
		plan.elements = p.plan(t, s.Get("items"))
		for _, m := range s.Get("properties").Fields() {
			value := m.Value.Get("default")
			plan.fields, p.found = append(plan.fields, fieldDefaults{name: m.Name, value: value, within: p.plan(t, m.Value)}), p.found || value != nil
		}
		return plan
	}
	switch t.Kind() {
	case reflect.Slice, reflect.Array:
		plan.elements = p.plan(t.Elem(), s.Get("items"))
	case reflect.Map:
		plan.elements = p.plan(t.Elem(), s.Get("additionalProperties"))
	case reflect.Struct:
		fields, _, _ := fieldsOf(t, input) // on an error, the type gave its own schema
		for _, f := range fields {
			if property := s.Get("properties").Get(f.name); property != nil {
				plan.fields = append(plan.fields, p.planField(f, property))
			}
		}
	}
	return plan
}

func (p *planner) planField(f field, s *jsontree.Node) fieldDefaults {
	byValue := !f.indirect && f.Type.Kind() != reflect.Pointer && !p.rules.hasNullWire(f.Type)
	plan := fieldDefaults{name: f.name, within: p.plan(f.Type, s), inline: byValue && p.rules.wire(f.Type).Kind() == reflect.Struct}
	value := s.Get("default")
	if value == nil {
		return plan
	}
	p.found, plan.value = true, value
	holder := reflect.StructField{Name: "V", Type: f.Type}
	if f.has("string") {
		holder.Tag = `json:",string"`
	}
	into := reflect.New(reflect.StructOf([]reflect.StructField{holder}))
	if err := jsonv2.Unmarshal([]byte(`{"V":`+value.String()+"}"), into.Interface(), p.options); err != nil && p.err == nil {
		p.err = f.errorf("its default cannot be decoded: %w", explain(err))
	}
	return plan
}

// target looks through the union with null and the references that this package may have written.
func (p *planner) target(s *jsontree.Node) *jsontree.Node {
	for range 1 + len(p.rules.types) { // each option may add one of each
		if union := s.Get("anyOf").Elements(); len(union) == 2 && union[1].Get("type").Str() == "null" {
			s = union[0]
		}
		s = cmp.Or(p.resolver.Target(s), s)
	}
	return s
}

// filled returns valid arguments with the defaults filled in.
func (d *defaults) filled(args string) string {
	if d == nil || d.complete.Accepts(args) {
		return args
	}
	if doc, err := jsontree.Parse(args); err == nil && d.fill(doc, nil) {
		return doc.String()
	}
	return args
}

// completeness returns a schema that requires each field that fill would add,
// so that the fast path can tell when there is nothing to do.
func (d *defaults) completeness() *jsontree.Node {
	defs, refs := jsontree.NewObject(), map[*defaults]*jsontree.Node{}
	var refTo func(*defaults) *jsontree.Node
	refTo = func(d *defaults) *jsontree.Node {
		if d == nil || d.fields == nil && d.elements == nil {
			return jsontree.NewBool(true)
		}
		if refs[d] == nil {
			name, s := strconv.Itoa(len(refs)), jsontree.NewObject()
			refs[d] = jsontree.NewObject(jsontree.Member{Name: "$ref", Value: jsontree.NewString("#/$defs/" + name)})
			defs.Members = append(defs.Members, jsontree.Member{Name: name, Value: s})
			properties, required := jsontree.NewObject(), jsontree.NewArray()
			for i, f := range d.fields {
				properties.Set(f.name, refTo(f.within))
				if d.fields[i].absent(nil) != nil {
					required.Items = append(required.Items, jsontree.NewString(f.name))
				}
			}
			s.Set("properties", properties)
			s.Set("required", required)
			s.Set("items", refTo(d.elements))
			s.Set("additionalProperties", refTo(d.elements))
		}
		return refs[d]
	}
	return jsontree.NewObject(refTo(d).Members[0], jsontree.Member{Name: "$defs", Value: defs})
}

// fill fills in v, which lies within the defaults of the fields in open.
func (d *defaults) fill(v *jsontree.Node, open []*fieldDefaults) (filled bool) {
	if d == nil {
		return false
	}
	for _, item := range v.Items {
		filled = d.elements.fill(item, open) || filled
	}
	for _, m := range v.Members {
		filled = d.elements.fill(m.Value, open) || filled
	}
	if v.Kind != jsontree.Object {
		return filled
	}
	for i := range d.fields {
		f := &d.fields[i]
		if given := v.Get(f.name); given != nil {
			filled = f.within.fill(given, open) || filled
		} else if value := f.absent(open); value != nil {
			v.Members, filled = append(v.Members, jsontree.Member{Name: f.name, Value: value}), true
		}
	}
	return filled
}

// absent returns what stands in for the field when it is not given, or nil.
// A default is not filled in within itself, or a recursive one would never end.
func (f *fieldDefaults) absent(open []*fieldDefaults) *jsontree.Node {
	switch {
	case f.value == nil:
		if value := jsontree.NewObject(); f.inline && f.within.fill(value, open) {
			return value
		}
		return nil
	case f.value.Kind != jsontree.Object && f.value.Kind != jsontree.Array:
		return f.value
	case slices.Contains(open, f):
		return nil
	}
	value, _ := jsontree.Parse(f.value.String()) // a copy of what has been parsed
	f.within.fill(value, append(open, f))
	return value
}
