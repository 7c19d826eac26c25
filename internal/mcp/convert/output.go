package convert

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/schema/document"
	"github.com/toolreg/toolreg/internal/schema/pattern"
)

// OutputSchema returns a schema as [ObjectSchema] does, without the rules on
// which the TypeScript or the Python client would throw for a result that the
// registry has accepted. It admits all that the schema does.
func OutputSchema(schema []byte) json.RawMessage {
	root, err := jsontree.Parse(string(ObjectSchema(schema)))
	if err != nil {
		return nil
	}
	loosened, refersByID := false, false
	for p := range document.All(root) {
		loosened = loosen(p) || loosened
		ref := p.Node.Get("$ref")
		refersByID = refersByID || ref != nil && !strings.HasPrefix(ref.Text, "#") || p.Parent != nil && p.Resource == p.Node
	}
	if !refersByID { // The TypeScript client takes two schemas with one $id for the same.
		root.Delete("$id")
	}
	if loosened {
		for p := range document.All(root) {
			dropNegations(p.Node)
		}
	}
	refs := document.NewResolver(root)
	for p := range document.All(root) {
		if p.Node.Get("$ref") != nil && refs.Target(p.Node) == nil { // It led into what has gone.
			return json.RawMessage(`{"type":"object"}`)
		}
	}
	return root.Append(nil)
}

// loosen takes out of one subschema what those clients read otherwise, and
// reports whether they will admit more by it.
func loosen(p *document.Place) (loosened bool) {
	s := p.Node
	drop := func(keywords ...string) {
		for _, keyword := range keywords {
			loosened = loosened || s.Get(keyword) != nil
			s.Delete(keyword)
		}
	}
	drop("format", "nullable")      // The TypeScript client asserts both.
	if p.Draft == document.Draft4 { // That client throws on these.
		drop("id", "exclusiveMinimum", "exclusiveMaximum")
	}
	if source := s.Get("pattern"); source != nil {
		if portable, ok := portablePattern(source.Text); ok {
			source.Text = portable
		} else {
			drop("pattern")
		}
	}
	seen := map[string]bool{}
	for i, m := range s.Get("patternProperties").Fields() {
		portable, ok := portablePattern(m.Name)
		if !ok || seen[portable] {
			drop("patternProperties", "additionalProperties")
			break
		}
		seen[portable], s.Get("patternProperties").Members[i].Name = true, portable
	}
	// Both divide in floating point, where 0.07 is no multiple of 0.01.
	if step := s.Get("multipleOf"); step.Is(jsontree.Number) && !jsontree.ParseDecimal(step.Text).IsInteger() {
		drop("multipleOf")
	}
	// The TypeScript client reads every schema as draft-07, but for what stands beside a $ref.
	if s.Get("prefixItems") != nil && p.Draft >= document.Draft2020 {
		drop("items")
	}
	if s.Get("minContains") != nil {
		drop("contains", "minContains", "maxContains")
	}
	for _, m := range slices.Clone(s.Members) {
		if p.Draft <= document.Draft7 && s.Get("$ref") != nil && m.Name != "$ref" && p.Parent != nil && document.Constrains(m.Name) {
			drop(m.Name)
		}
		loosened = loosened || document.Keywords[m.Name].Since > document.Draft7 && !strings.HasPrefix(m.Name, "unevaluated")
	}
	return loosened
}

// narrowerInPython matches what refuses more there, where \w and \d reach beyond ASCII.
var narrowerInPython = regexp.MustCompile(`\\[WDbB]|(?:\[\^[^]]*|\(\?<?!.*)\\[wd]`)

func portablePattern(source string) (string, bool) {
	portable, ok := pattern.Portable(source)
	return portable, ok && !narrowerInPython.MatchString(portable)
}

// dropNegations takes out the keywords that refuse more as their subschemas admit more.
func dropNegations(s *jsontree.Node) {
	for _, keyword := range []string{"not", "if", "then", "else", "maxContains", "unevaluatedItems", "unevaluatedProperties"} {
		s.Delete(keyword)
	}
	if s.Get("anyOf") == nil {
		s.Rename("oneOf", "anyOf")
	}
	s.Delete("oneOf")
}
