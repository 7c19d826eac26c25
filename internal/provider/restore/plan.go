package restore

import (
	"slices"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/provider/flatten"
)

// A Spelling says how a written schema differs from the tool's own.
type Spelling struct {
	Names  map[string]string       // of properties, by alias
	Told   map[string]string       // those of Names that a description uses, at places which the schema may not show
	Absent map[*jsontree.Node]bool // the schemas of the properties for which null means absent
}

// A Plan undoes the spelling of one tool. It is safe for concurrent use.
type Plan struct {
	root     *shape
	names    map[string]string // by alias
	told     map[string]string // likewise; undone wherever they stand
	aliases  map[string]string // by name
	optional map[string]bool   // the names for which null means absent, somewhere
}

// A shape is what undoing needs of a schema.
type shape struct {
	kinds   kinds
	choices map[string]bool // nil: any value

	fields   map[string]*field // by the tool's own names
	required []string
	closed   bool
	rest     []*shape // of undeclared keys

	tuple []*shape
	items *shape

	unions [][]*shape
	parts  []*shape // that apply to the same value
}

type field struct {
	*shape      // nil if the name is only mentioned
	absent bool // is what null means
}

type kinds uint8

const allKinds = ^kinds(0)

func (k kinds) has(kind jsontree.Kind) bool { return k&(1<<kind) != 0 }

// NewPlan returns the plan for a written schema, or nil if there is nothing to undo.
func NewPlan(schema *jsontree.Node, s Spelling) *Plan {
	if len(s.Names)+len(s.Absent) == 0 {
		return nil
	}
	p := &Plan{names: s.Names, told: s.Told, aliases: map[string]string{}, optional: map[string]bool{}}
	for shown, name := range s.Names {
		p.aliases[name] = shown
	}
	c := compiler{p, s.Absent, map[string]*shape{}}
	defs := schema.Get("$defs").Fields()
	for _, def := range defs {
		c.defs[flatten.DefsPrefix+def.Name] = new(shape)
	}
	for _, def := range defs {
		*c.defs[flatten.DefsPrefix+def.Name] = *c.compile(def.Value)
	}
	p.root = c.compile(schema)
	return p
}

// Alias returns the name that the model was shown for a property.
func (p *Plan) Alias(name string) string {
	if p != nil && p.aliases[name] != "" {
		return p.aliases[name]
	}
	return name
}

func (p *Plan) name(key string) string {
	if name, ok := p.names[key]; ok {
		return name
	}
	return key
}

type compiler struct {
	*Plan
	absent map[*jsontree.Node]bool
	defs   map[string]*shape
}

func (c compiler) compile(n *jsontree.Node) *shape {
	s := &shape{kinds: allKinds, tuple: c.compileAll(n.Get("prefixItems").Elements()...)}
	if types := flatten.Types(n); types != nil {
		s.kinds = 0
		for _, typ := range types {
			s.kinds |= 1 << flatten.KindOf(typ)
		}
	}
	if choices := flatten.Choices(n); choices != nil {
		s.choices = map[string]bool{}
		for _, v := range choices {
			s.choices[jsontree.Canonical(v.Value())] = true
		}
	}
	if items := n.Get("items"); items != nil {
		s.items = c.compile(items)
	}
	for _, keyword := range []string{"anyOf", "oneOf"} {
		if alternatives := c.compileAll(n.Get(keyword).Elements()...); alternatives != nil {
			s.unions = append(s.unions, alternatives)
		}
	}
	s.parts = c.compileAll(n.Get("allOf").Elements()...)
	if def := c.defs[n.Get("$ref").Str()]; def != nil {
		s.parts = append(s.parts, def)
	}

	// A schema that may or may not apply is a union of itself and anything.
	maybe := []*jsontree.Node{n.Get("if"), n.Get("then"), n.Get("else"), n.Get("not")}
	for _, m := range n.Get("dependentSchemas").Fields() {
		maybe = append(maybe, m.Value)
	}
	if contains := n.Get("contains"); contains != nil {
		maybe = append(maybe, jsontree.NewObject(jsontree.Member{Name: "items", Value: contains}))
	}
	if cases := c.compileAll(maybe...); cases != nil {
		s.unions = append(s.unions, append(cases, &shape{kinds: allKinds}))
	}
	c.compileFields(s, n)
	return s
}

func (c compiler) compileAll(schemas ...*jsontree.Node) (shapes []*shape) {
	for _, n := range schemas {
		if n.Is(jsontree.Object) {
			shapes = append(shapes, c.compile(n))
		}
	}
	return shapes
}

func (c compiler) compileFields(s *shape, n *jsontree.Node) {
	rest := n.Get("additionalProperties")
	s.closed = rest.Is(jsontree.Bool) && !rest.IsTrue() && !flatten.Has(n, "patternProperties")
	s.rest = c.compileAll(rest)
	for _, m := range n.Get("patternProperties").Fields() {
		s.rest = append(s.rest, c.compile(m.Value))
	}
	if !flatten.Has(n, "properties", "required", "dependentRequired", "dependentSchemas") {
		return
	}

	s.fields = map[string]*field{}
	mention := func(key string) *field {
		name := c.name(key)
		if s.fields[name] == nil {
			s.fields[name] = new(field)
		}
		return s.fields[name]
	}
	for _, m := range n.Get("properties").Fields() {
		*mention(m.Name) = field{c.compile(m.Value), c.absent[m.Value]}
		if c.absent[m.Value] {
			c.optional[c.name(m.Name)] = true
		}
	}
	for _, key := range n.Get("required").Elements() {
		if !mention(key.Text).absent {
			s.required = append(s.required, c.name(key.Text))
		}
	}
	for _, m := range slices.Concat(n.Get("dependentRequired").Fields(), n.Get("dependentSchemas").Fields()) {
		mention(m.Name)
		for _, key := range m.Value.Items {
			mention(key.Text)
		}
	}
}
