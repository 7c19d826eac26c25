package validate

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/schema/document"
	"github.com/toolreg/toolreg/internal/schema/format"
	"github.com/toolreg/toolreg/internal/schema/pattern"
)

// base is the address of every schema. Relative references resolve against it,
// to addresses that no loader serves.
const base = "mem:///schema"

// A graph is a schema as it was compiled, indexed.
type graph struct {
	root      *jsonschema.Schema
	at        map[string]*jsonschema.Schema           // by location
	spellings map[string][]string                     // the declared property names, by their folded form
	anchors   map[anchor]*jsonschema.Schema           // the targets of $dynamicRef
	allowed   map[*jsonschema.Schema]jsonschema.Types // see typesAllowed
	prepared  map[*jsonschema.Schema]*prepared
	outlines  sync.Map // of the schemas that repair has asked about

	homesOnce sync.Once
	homes     map[string][]home // of the nested properties, found when a call first needs them
}

type anchor struct {
	resource *jsonschema.Schema
	name     string
}

func compileGraph(text string, assertFormat bool) (*graph, error) {
	doc, err := jsontree.Parse(text)
	if err != nil {
		return nil, err
	}
	c := format.NewCompiler()
	c.DefaultDraft(jsonschema.Draft2020)
	c.UseLoader(nil)
	c.UseRegexpEngine(func(source string) (jsonschema.Regexp, error) { return pattern.Compile(source) })
	if assertFormat {
		c.AssertFormat()
	}
	if err := c.AddResource(base, doc.Value()); err != nil {
		return nil, err
	}
	root, err := c.Compile(base)
	if err != nil {
		return nil, explainCompile(doc, err)
	}

	g := &graph{root: root, at: map[string]*jsonschema.Schema{}, spellings: map[string][]string{}, allowed: map[*jsonschema.Schema]jsonschema.Types{}}
	g.add(root)
	for p := range document.All(doc) {
		g.foldChoices(c, p)
		// A dynamic reference can reach what no edge of the graph leads to.
		if p.Node.Get("$dynamicAnchor") != nil || p.Parent != nil && p.Node == p.Resource {
			if s, err := c.Compile(base + document.Fragment(p.Pointer())); err == nil {
				g.add(s)
			}
		}
	}
	g.markImpossible()
	g.prepared = make(map[*jsonschema.Schema]*prepared, len(g.at))
	for _, s := range g.at {
		g.prepared[s] = prepare(s)
	}
	for _, s := range g.at {
		g.discriminate(s.AnyOf)
		g.discriminate(s.OneOf)
		if s.DynamicAnchor != "" {
			if g.anchors == nil {
				g.anchors = map[anchor]*jsonschema.Schema{}
			}
			g.anchors[anchor{g.resource(s), s.DynamicAnchor}] = s
		}
	}
	return g, nil
}

func (g *graph) add(s *jsonschema.Schema) {
	if s == nil || g.at[s.Location] != nil {
		return
	}
	g.at[s.Location] = s
	for name := range s.Properties {
		if key := Fold(name); !slices.Contains(g.spellings[key], name) {
			g.spellings[key] = append(g.spellings[key], name)
			slices.Sort(g.spellings[key])
		}
	}
	for sub := range sameValue(s) {
		g.add(sub)
	}
	tuple, rest := itemSchemas(s)
	additional, _ := s.AdditionalProperties.(*jsonschema.Schema)
	for _, sub := range slices.Concat(
		slices.Collect(maps.Values(s.Properties)), slices.Collect(maps.Values(s.PatternProperties)), tuple,
		[]*jsonschema.Schema{rest, s.Contains, s.UnevaluatedItems, additional, s.UnevaluatedProperties, s.PropertyNames},
	) {
		g.add(sub)
	}
}

// resource returns the schema whose $id is the base of s.
func (g *graph) resource(s *jsonschema.Schema) *jsonschema.Schema {
	for at := s.Location; ; at = at[:strings.LastIndexByte(at, '/')] {
		if outer := g.at[at]; strings.HasSuffix(at, "#") || outer != nil && outer.ID != "" {
			return outer
		}
	}
}

// sameValue yields the subschemas that can apply to the value that s applies to.
func sameValue(s *jsonschema.Schema) iter.Seq[*jsonschema.Schema] {
	return func(yield func(*jsonschema.Schema) bool) {
		single := []*jsonschema.Schema{s.Ref, s.RecursiveRef, s.Not, s.If, s.Then, s.Else}
		if s.DynamicRef != nil {
			single = append(single, s.DynamicRef.Ref)
		}
		for _, dependency := range s.Dependencies {
			sub, _ := dependency.(*jsonschema.Schema)
			single = append(single, sub)
		}
		for _, sub := range s.DependentSchemas {
			single = append(single, sub)
		}
		for _, list := range [...][]*jsonschema.Schema{single, s.AllOf, s.AnyOf, s.OneOf} {
			for _, sub := range list {
				if sub != nil && !yield(sub) {
					return
				}
			}
		}
	}
}

// itemSchemas returns the schemas of an array's first items and of the rest, in any draft.
func itemSchemas(s *jsonschema.Schema) (tuple []*jsonschema.Schema, rest *jsonschema.Schema) {
	switch items := s.Items.(type) {
	case *jsonschema.Schema:
		return nil, items
	case []*jsonschema.Schema:
		rest, _ = s.AdditionalItems.(*jsonschema.Schema)
		return items, rest
	default:
		return s.PrefixItems, s.Items2020
	}
}

// Fold returns a key that names share exactly when strings.EqualFold holds,
// which is when a decoder such as encoding/json would confuse them.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		for next := unicode.SimpleFold(r); next > r; next = unicode.SimpleFold(r) {
			r = next
		}
		return unicode.SimpleFold(r)
	}, name)
}

func explainCompile(doc *jsontree.Node, err error) error {
	if load, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		return fmt.Errorf("it refers to %q, and nothing is loaded from a file or the network; put that schema under $defs",
			strings.TrimPrefix(load.URL, "mem:///"))
	}
	if meta, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok && meta.URL == base+"#" {
		if cause, ok := errors.AsType[*jsonschema.ValidationError](meta.Err); ok {
			faults := metaFaults(nil, cause, doc, new(memberIndex))
			return fmt.Errorf("it breaks the rules of JSON Schema:%s", Explain(faults, func(s string) string { return s }))
		}
	}
	if missing, ok := errors.AsType[*jsonschema.AnchorNotFoundError](err); ok {
		return fmt.Errorf("it refers to %q, but has no such anchor; add the $anchor, or drop the $ref", strings.TrimPrefix(missing.Reference, base))
	}
	return errors.New(strings.ReplaceAll(err.Error(), base, ""))
}
