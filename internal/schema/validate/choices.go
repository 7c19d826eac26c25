package validate

import (
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/schema/document"
)

// foldChoices gives the union at p one enum in place of its many alternatives that
// only list values, so that a titled enum costs what a plain one does.
func (g *graph) foldChoices(c *jsonschema.Compiler, p *document.Place) {
	for _, keyword := range []string{"anyOf", "oneOf"} {
		written := p.Node.Get(keyword).Elements()
		if len(written) <= maxBranches || keyword == "oneOf" && document.Overlap(written) {
			continue
		}
		s, err := c.Compile(base + document.Fragment(p.Pointer()))
		if err != nil {
			continue // nothing refers to it
		}
		union := map[string]*[]*jsonschema.Schema{"anyOf": &s.AnyOf, "oneOf": &s.OneOf}[keyword]
		if len(*union) == len(written) { // an old draft ignores it beside a reference
			*union = g.fold(*union, written)
		}
	}
}

// fold keeps an alternative for each type, since repair and the wording of errors go by it.
func (g *graph) fold(branches []*jsonschema.Schema, written []*jsontree.Node) (folded []*jsonschema.Schema) {
	type group struct {
		declared jsonschema.Types
		kind     jsontree.Kind
	}
	places, members := map[group]int{}, map[group][]any{}
	for i, branch := range branches {
		own := choicesOf(branch)
		if own == nil || document.Choices(written[i]) == nil {
			folded = append(folded, branch)
			continue
		}
		key := group{kind: jsontree.KindOf(own[0])}
		if branch.Types != nil {
			key.declared = *branch.Types
		}
		if members[key] == nil {
			places[key], folded = len(folded), append(folded, branch)
		}
		members[key] = append(members[key], own...)
	}
	for key, i := range places {
		all := *folded[i]               // a reference may still lead to the alternative itself
		all.Location += " and its like" // no real one has a space
		all.Const, all.Enum, all.Default = nil, &jsonschema.Enum{Values: members[key]}, nil
		folded[i] = &all
		g.add(&all)
	}
	return slices.Clip(folded)
}
