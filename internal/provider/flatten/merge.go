package flatten

import (
	"slices"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/schema/document"
)

// Merge returns a schema that accepts what both a and b do. What one schema
// cannot say stays under "allOf". Where annotations differ, those of a win.
func (s *Schema) Merge(a, b *jsontree.Node) *jsontree.Node {
	switch {
	case a == False || b == False:
		return False
	case a == b || len(b.Members) == 0 || !s.Spend((len(a.Members)+1)*len(b.Members)):
		return a
	case entangled(a, b):
		return With(a, "allOf", jsontree.NewArray(append(slices.Clip(a.Get("allOf").Elements()), b)...))
	}

	out, apart := Without(a), jsontree.NewObject()
	for _, m := range b.Members {
		v := m.Value
		if mine := a.Get(m.Name); mine != nil && m.Name != "properties" {
			v = s.both(m.Name, mine, v)
		}
		switch {
		case v == nil:
			apart.Members = append(apart.Members, m)
		case v == False && document.Holds(m.Name) == document.Plain:
			return False
		default:
			out.Set(m.Name, v)
		}
	}
	if Has(out, "properties") {
		out.Set("properties", s.mergeProperties(a, b))
	}
	if len(apart.Members) > 0 {
		out.Set("allOf", jsontree.NewArray(append(slices.Clip(out.Get("allOf").Elements()), apart)...))
	}
	return out
}

// Annotated returns n with the annotations of from, which replace its own.
func Annotated(n, from *jsontree.Node) *jsontree.Node {
	notes := Only(from, func(keyword string) bool { return !document.Constrains(keyword) })
	replaced := map[string]bool{}
	for _, m := range notes.Members {
		replaced[m.Name] = true
	}
	out := Only(n, func(keyword string) bool { return !replaced[keyword] })
	out.Members = append(out.Members, notes.Members...)
	return out
}

// entangled reports whether a keyword of one schema would change its meaning
// beside those of the other.
func entangled(a, b *jsontree.Node) bool {
	reads := func(a, b *jsontree.Node) bool {
		return Has(a, "prefixItems") && Has(b, "prefixItems", "items") ||
			Has(a, "patternProperties") && Has(b, "patternProperties", "additionalProperties") ||
			Has(a, "patternProperties") && Has(a, "additionalProperties") && Has(b, "properties")
	}
	return reads(a, b) || reads(b, a) || Has(a, "if") && Has(b, "if") || Has(a, "contains") && Has(b, "contains")
}

// both returns the value of a keyword that says what x and y do: nil if there
// is none, and False if they contradict each other.
func (s *Schema) both(keyword string, x, y *jsontree.Node) *jsontree.Node {
	if !document.Constrains(keyword) {
		return x
	}
	switch keyword {
	case "items", "additionalProperties", "propertyNames":
		return s.Merge(x, y)
	case "allOf":
		s.Spend(len(x.Items) + len(y.Items))
		return jsontree.NewArray(slices.Concat(x.Items, y.Items)...)
	}
	if !s.Spend(s.Size(x) + s.Size(y)) {
		return x
	}
	switch keyword {
	case "type":
		return commonTypes(x, y)
	case "required":
		return jsontree.NewArray(distinct(slices.Concat(x.Items, y.Items))...)
	case "enum":
		return commonValues(x.Items, y.Items)
	case "minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties":
		return slices.MaxFunc([]*jsontree.Node{x, y}, compareNumbers)
	case "maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties":
		return slices.MinFunc([]*jsontree.Node{x, y}, compareNumbers)
	}
	switch {
	case canonical(x) == canonical(y):
		return x
	case keyword == "const":
		return False
	default:
		return nil
	}
}

// mergeProperties holds a property that only one side declares to what the
// other says of undeclared ones.
func (s *Schema) mergeProperties(a, b *jsontree.Node) *jsontree.Node {
	inA, inB := Properties(a), Properties(b)
	s.Spend(len(inA) + len(inB))
	out := jsontree.NewObject()
	add := func(m jsontree.Member, others ...*jsontree.Node) {
		if i := slices.IndexFunc(others, func(n *jsontree.Node) bool { return n != nil }); i >= 0 {
			m.Value = s.Merge(m.Value, others[i])
		}
		out.Members = append(out.Members, m)
	}
	for _, m := range a.Get("properties").Fields() {
		add(m, inB[m.Name], b.Get("additionalProperties"))
	}
	for _, m := range b.Get("properties").Fields() {
		if inA[m.Name] == nil {
			add(m, a.Get("additionalProperties"))
		}
	}
	return out
}

func commonTypes(x, y *jsontree.Node) *jsontree.Node {
	var common []*jsontree.Node
	theirs := typeNames(y)
	for _, name := range typeNames(x) {
		switch {
		case slices.Contains(theirs, name):
			common = append(common, jsontree.NewString(name))
		case name == "number" && slices.Contains(theirs, "integer"), name == "integer" && slices.Contains(theirs, "number"):
			common = append(common, jsontree.NewString("integer"))
		}
	}
	switch common = distinct(common); len(common) {
	case 0:
		return False
	case 1:
		return common[0]
	default:
		return jsontree.NewArray(common...)
	}
}

func commonValues(x, y []*jsontree.Node) *jsontree.Node {
	theirs := make(map[string]bool, len(y))
	for _, v := range y {
		theirs[canonical(v)] = true
	}
	common := slices.DeleteFunc(slices.Clone(x), func(v *jsontree.Node) bool { return !theirs[canonical(v)] })
	if len(common) == 0 {
		return False
	}
	return jsontree.NewArray(common...)
}

// distinct removes the repeats from values, in place.
func distinct(values []*jsontree.Node) []*jsontree.Node {
	seen := make(map[string]bool, len(values))
	return slices.DeleteFunc(values, func(v *jsontree.Node) bool {
		key := canonical(v)
		repeat := seen[key]
		seen[key] = true
		return repeat
	})
}

func canonical(v *jsontree.Node) string { return jsontree.Canonical(v.Value()) }

func compareNumbers(a, b *jsontree.Node) int {
	return jsontree.ParseDecimal(a.Text).Compare(jsontree.ParseDecimal(b.Text))
}
