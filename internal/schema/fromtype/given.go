package fromtype

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/invopop/jsonschema"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/schema/document"
	"github.com/toolreg/toolreg/internal/schema/validate"
)

// ErrGivenSchema is wrapped by the error of a type's schema that cannot be used.
var ErrGivenSchema = errors.New("its schema does not compile")

// A given is a schema that a host has written for a type, in a form that can
// stand inside another: in draft 2020-12, with only pointers for references.
type given struct {
	doc    *jsontree.Node // read-only
	refers bool
	valid  *validate.Schema
}

func readGiven(text string) (*given, error) {
	// Mending would take a slip in a reference for no constraint.
	if doc, err := jsontree.Parse(text); err == nil {
		refs := document.NewResolver(doc)
		for p := range document.All(doc) {
			if ref := p.Node.Get("$ref"); ref.Is(jsontree.String) && refs.Target(p.Node) == nil {
				return nil, fmt.Errorf("the $ref %s leads to nothing within it", ref)
			}
		}
	}
	doc, err := document.Read([]byte(text))
	if err != nil {
		return nil, err
	}
	if !doc.Is(jsontree.Object) {
		return nil, errors.New("it must be a JSON object; {} takes any value")
	}

	g, refs := new(given), document.NewResolver(doc)
	places := slices.Collect(document.All(doc))
	for _, p := range places {
		for _, keyword := range []string{"dependencies", "$dynamicRef", "$recursiveRef"} {
			if p.Node.Get(keyword) != nil {
				return nil, fmt.Errorf("%s cannot stand inside a tool's schema, where dependentRequired, dependentSchemas and $ref can", keyword)
			}
		}
		if target := refs.Places[refs.Target(p.Node)]; target != nil {
			p.Node.Set("$ref", jsontree.NewString(document.Fragment(target.Pointer())))
		}
		g.refers = g.refers || p.Node.Get("$ref") != nil
	}
	for _, p := range places {
		for _, keyword := range []string{"$schema", "$id", "$anchor", "$dynamicAnchor"} {
			p.Node.Delete(keyword)
		}
	}
	if g.doc, err = document.Read(doc.Append(nil)); err != nil { // which mends the forms of earlier drafts
		return nil, err
	}
	g.valid, err = validate.Compile(g.doc, true)
	return g, err
}

func (g *given) equal(other *given) bool {
	return g == other || sameJSON(g.doc.Value(), other.doc.Value())
}

// admits reports whether the schema leaves room for a value of a JSON type.
func (g *given) admits(typ string) bool {
	types := typesOf(g.doc)
	return typ == "" || types == nil || slices.ContainsFunc(types, func(own string) bool { return kindOf(own) == kindOf(typ) })
}

func kindOf(typ string) string { return strings.Replace(typ, "integer", "number", 1) }

func typesOf(doc *jsontree.Node) (types []string) {
	for _, typ := range append([]*jsontree.Node{doc.Get("type")}, doc.Get("type").Elements()...) {
		if typ.Is(jsontree.String) {
			types = append(types, typ.Text)
		}
	}
	return types
}

// at returns the schema as it stands at a place such as "#/$defs/Node".
func (g *given) at(place string) *jsonschema.Schema {
	doc, _ := jsontree.Parse(g.doc.String()) // a copy of what has been parsed
	for _, p := range slices.Collect(document.All(doc)) {
		if ref := p.Node.Get("$ref"); ref != nil {
			ref.Text = place + strings.TrimPrefix(ref.Text, "#")
		}
	}
	return modelOf(doc)
}

// modelOf returns a schema in the model that tags work on. The model has no room
// for every keyword, and rounds numbers, so what no tag needs stays as it was written.
func modelOf(doc *jsontree.Node) *jsonschema.Schema {
	s := anything()
	for _, m := range doc.Members {
		raw := json.RawMessage(m.Value.String())
		_, tagged := keywords[m.Name]
		switch {
		case m.Name == "enum":
			s.Enum = rawItems(m.Value)
		case m.Name == "examples":
			s.Examples = rawItems(m.Value)
		case m.Name == "default":
			s.Default = raw
		case m.Name == "$ref":
			s.Ref = m.Value.Text
		case m.Name == "items" && m.Value.Is(jsontree.Object):
			s.Items = modelOf(m.Value)
		case m.Name == "type" && m.Value.Is(jsontree.Array):
			s.Extras["type"] = typesOf(doc)
		case !tagged || m.Name == "required" || m.Name == "nullable" || m.Name == "example" ||
			json.Unmarshal(jsontree.NewObject(m).Append(nil), s) != nil:
			s.Extras[m.Name] = raw
		}
	}
	return s
}

func rawItems(list *jsontree.Node) []any {
	items := make([]any, len(list.Items))
	for i, item := range list.Items {
		items[i] = json.RawMessage(item.String())
	}
	return items
}
