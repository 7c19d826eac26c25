package document

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// mends are the kinds of harmless fault: those where the author can have meant
// only one thing.
var mends = []func(*Place){
	dropNulls,
	mendEmptyLists,
	mendType,
	mendItemEnum,
	mendNullable,
	mendRequired,
	dropRepeats,
	mendExclusiveBounds,
	dropUnreachableLimits,
	mendTuple,
	spellOutHidden,
}

// mend mends a schema in place. It returns the references that led nowhere, and were dropped.
func mend(root *jsontree.Node) (dropped []string) {
	var refs []*Place
	for p := range All(root) {
		for _, fix := range mends {
			fix(p)
		}
		if p.Node.Get("$ref") != nil {
			refs = append(refs, p)
		}
	}
	// Loosening moves subschemas, so it can leave further references dangling.
	for settled := false; !settled; {
		settled = true
		for _, p := range refs {
			ref := p.Node.Get("$ref").Str()
			if mendReference(p) {
				continue
			}
			settled = false
			if p.Node.Get("$ref") == nil {
				dropped = append(dropped, ref)
			}
		}
	}
	return dropped
}

// dropNulls reads a null keyword, which is how Go writes a nil slice or map, as absent.
func dropNulls(p *Place) {
	p.Node.Members = slices.DeleteFunc(p.Node.Members, func(m jsontree.Member) bool {
		return m.Value.Is(jsontree.Null) && m.Name != "const" && m.Name != "default"
	})
}

// mendEmptyLists reads [], which is how PHP writes an empty object, as {} where
// only an object can stand.
func mendEmptyLists(p *Place) {
	mend := func(n *jsontree.Node) {
		if n.Is(jsontree.Array) && len(n.Items) == 0 {
			n.Kind = jsontree.Object
		}
	}
	for _, m := range p.Node.Members {
		holds := Holds(m.Name)
		emptyTuple := m.Name == "items" && p.Node.Get("additionalItems") != nil
		if holds == One && !emptyTuple || holds == ByName || m.Name == "dependentRequired" {
			mend(m.Value)
		}
		if holds == ByName && m.Name != "dependencies" {
			for _, sub := range m.Value.Members {
				if sub.Name != "required" { // it may be a stray list of names
					mend(sub.Value)
				}
			}
		}
	}
}

// mendNullable gives OpenAPI's "nullable" its meaning, by letting null past each
// keyword that would stop it.
func mendNullable(p *Place) {
	s := p.Node
	if !s.Get("nullable").IsTrue() || p.Parent == nil {
		return
	}
	s.Delete("nullable")
	if typ := s.Get("type"); typ.Is(jsontree.String) {
		s.Set("type", jsontree.NewArray(typ))
	}
	for keyword, null := range map[string]*jsontree.Node{"type": jsontree.NewString("null"), "enum": jsontree.NewNull()} {
		if list := s.Get(keyword); list.Is(jsontree.Array) {
			list.Items = append(list.Items, null)
		}
	}

	rest := jsontree.NewObject()
	for _, keyword := range []string{"$ref", "const", "allOf", "oneOf"} {
		if v := s.Get(keyword); v != nil {
			rest.Set(keyword, v)
			s.Delete(keyword)
		}
	}
	union := s.Get("anyOf")
	if rest.Members != nil {
		if union != nil {
			rest.Set("anyOf", union)
		}
		union = jsontree.NewArray(rest)
		s.Set("anyOf", union)
	}
	if union.Is(jsontree.Array) {
		union.Items = append(union.Items, jsontree.NewObject(jsontree.Member{Name: "type", Value: jsontree.NewString("null")}))
	}
}

// mendRequired gathers a "required" that stands among the properties that it
// names, and draft 3's "required": true on a property.
func mendRequired(p *Place) {
	s, properties := p.Node, p.Node.Get("properties")
	required := s.Get("required")
	if required != nil && !required.Is(jsontree.Array) {
		return
	}
	names := required.Elements()
	if stray := properties.Get("required"); stray.Is(jsontree.Array) &&
		!slices.ContainsFunc(stray.Items, func(name *jsontree.Node) bool { return properties.Get(name.Str()) == nil }) {
		properties.Delete("required")
		names = append(names, stray.Items...)
	}
	for _, property := range properties.Fields() {
		if flag := property.Value.Get("required"); flag.Is(jsontree.Bool) {
			property.Value.Delete("required")
			if flag.IsTrue() {
				names = append(names, jsontree.NewString(property.Name))
			}
		}
	}
	if len(names) > 0 {
		s.Set("required", jsontree.NewArray(names...))
	} else if p.Draft == Draft4 {
		s.Delete("required") // that draft forbids an empty list
	}
}

func dropRepeats(p *Place) {
	for _, keyword := range []string{"type", "enum", "required"} {
		list := p.Node.Get(keyword)
		if len(list.Elements()) < 2 {
			continue
		}
		seen := make(map[string]bool, len(list.Items))
		list.Items = slices.DeleteFunc(list.Items, func(item *jsontree.Node) bool {
			key := jsontree.Canonical(item.Value())
			repeat := seen[key]
			seen[key] = true
			return repeat
		})
	}
}

// mendExclusiveBounds writes an exclusive bound as the schema's draft does:
// draft 4 has a flag beside the bound, and later ones have the number itself.
func mendExclusiveBounds(p *Place) {
	s := p.Node
	for _, side := range []struct {
		inclusive, exclusive string
		tighter              int
	}{{"minimum", "exclusiveMinimum", 1}, {"maximum", "exclusiveMaximum", -1}} {
		bound, exclusive := s.Get(side.inclusive), s.Get(side.exclusive)
		switch {
		case exclusive.Is(jsontree.Bool) && (bound == nil || p.Draft != Draft4):
			s.Delete(side.exclusive)
			if exclusive.IsTrue() {
				s.Rename(side.inclusive, side.exclusive)
			}
		case exclusive.Is(jsontree.Number) && p.Draft == Draft4:
			if bound.Is(jsontree.Number) && compare(bound.Text, exclusive.Text) == side.tighter {
				s.Delete(side.exclusive)
			} else {
				s.Set(side.inclusive, exclusive)
				s.Set(side.exclusive, jsontree.NewBool(true))
			}
		}
	}
}

func compare(a, b string) int { return jsontree.ParseDecimal(a).Compare(jsontree.ParseDecimal(b)) }

// dropUnreachableLimits drops an upper limit too large for an int, which the
// validator would wrap around into a small one, and lowers such a lower limit.
func dropUnreachableLimits(p *Place) {
	largest := strconv.Itoa(math.MaxInt)
	p.Node.Members = slices.DeleteFunc(p.Node.Members, func(m jsontree.Member) bool {
		if !m.Value.Is(jsontree.Number) || compare(m.Value.Text, largest) <= 0 {
			return false
		}
		switch m.Name {
		case "maxLength", "maxItems", "maxProperties", "maxContains":
			return true
		case "minLength", "minItems", "minProperties", "minContains":
			m.Value.Text = largest
		}
		return false
	})
}

// mendTuple moves a list under "items" to where draft 2020-12 has it.
func mendTuple(p *Place) {
	if s := p.Node; p.Draft == Draft2020 && s.Get("items").Is(jsontree.Array) && s.Get("prefixItems") == nil {
		s.Rename("items", "prefixItems")
		s.Rename("additionalItems", "items")
	}
	if tuple := p.Node.Get("prefixItems"); tuple.Is(jsontree.Array) && len(tuple.Items) == 0 {
		p.Node.Delete("prefixItems")
	}
}

// spellOutHidden writes the hidden characters of a pattern as escapes, which
// mean the same and can be shown to a model.
func spellOutHidden(p *Place) {
	pattern := p.Node.Get("pattern")
	if !strings.ContainsFunc(pattern.Str(), scrub.IsHidden) {
		return
	}
	var b strings.Builder
	escaped := false
	for _, r := range pattern.Text {
		if !escaped && scrub.IsHidden(r) {
			b.WriteByte('\\')
		}
		switch {
		case !scrub.IsHidden(r):
			b.WriteRune(r)
		case r <= 0xFF:
			fmt.Fprintf(&b, "x%02X", r)
		case r <= 0xFFFF:
			fmt.Fprintf(&b, "u%04X", r)
		default:
			fmt.Fprintf(&b, "u{%X}", r)
		}
		escaped = r == '\\' && !escaped
	}
	pattern.Text = b.String()
}

// renamed gives the name that a proxy, or a mend, may have moved a keyword to.
var renamed = map[string]string{
	"definitions": "$defs", "$defs": "definitions", "items": "prefixItems", "additionalItems": "items", "oneOf": "anyOf",
}

// mendReference points a dangling reference at its renamed target. If there is
// none it drops the reference, and the value goes unconstrained. It reports
// whether the reference was sound.
func mendReference(p *Place) bool {
	ref := p.Node.Get("$ref")
	ptr, ok := localPointer(ref.Str())
	if !ok || pointed(p.Resource, ref.Text) != nil {
		return true
	}
	if moved, ok := relocate(p.Resource, slices.Collect(ptr.Tokens()), ""); ok {
		ref.Text = Fragment(moved)
	} else {
		p.Node.Delete("$ref")
		loosenAround(p)
	}
	return false
}

// loosenAround drops what would turn a subschema that takes more into a schema that takes less.
func loosenAround(p *Place) {
	for ; p.Parent != nil; p = p.Parent {
		switch s := p.Parent.Node; p.Keyword {
		case "oneOf":
			if s.Get("anyOf") == nil {
				s.Rename("oneOf", "anyOf")
			}
			s.Delete("oneOf")
		case "not", "if":
			s.Delete(p.Keyword)
		}
	}
}

func relocate(n *jsontree.Node, tokens []string, done jsontext.Pointer) (jsontext.Pointer, bool) {
	if n == nil || len(tokens) == 0 {
		return done, n != nil
	}
	if ptr, ok := relocate(n.Child(tokens[0]), tokens[1:], done.AppendToken(tokens[0])); ok {
		return ptr, true
	}
	if other, ok := renamed[tokens[0]]; ok {
		return relocate(n.Get(other), tokens[1:], done.AppendToken(other))
	}
	return "", false
}
