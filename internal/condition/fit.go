package condition

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/schema/document"
	"github.com/toolreg/toolreg/internal/suggest"
)

// CheckAgainst returns why the condition cannot have been meant for a tool with this
// input schema: the tool lacks the argument, or no value of it fits the keywords.
func (c *Condition) CheckAgainst(inputSchema *jsontree.Node) error {
	resolver := document.NewResolver(inputSchema)
	schemas := alternatives(resolver, inputSchema)
	for _, token := range c.path {
		children, open := childSchemas(schemas, token)
		if open {
			return nil // The schema does not say what the argument is like.
		}
		if children == nil {
			return lacks(token, schemas)
		}
		schemas = nil
		for _, child := range children {
			schemas = append(schemas, alternatives(resolver, child)...)
		}
	}
	return c.checkFit(schemas)
}

// alternatives returns a schema and all that it refers to or is a union of.
func alternatives(resolver *document.Resolver, schema *jsontree.Node) []*jsontree.Node {
	all := []*jsontree.Node{schema}
	for i := 0; i < len(all); i++ {
		more := []*jsontree.Node{resolver.Target(all[i])}
		for keyword, part := range partsOf(all[i]) {
			if keyword != "not" && keyword != "if" {
				more = append(more, part)
			}
		}
		for _, part := range more {
			if part != nil && !slices.Contains(all, part) {
				all = append(all, part)
			}
		}
	}
	return all
}

// childSchemas returns the schemas of a member or an item. It reports true if the
// value may have one that they do not describe.
func childSchemas(schemas []*jsontree.Node, token string) (children []*jsontree.Node, open bool) {
	_, notIndex := strconv.ParseUint(token, 10, 32)
	described := false
	for _, s := range schemas {
		if child := s.Get("properties").Get(token); child != nil {
			children = append(children, child)
		}
		if items := s.Get("items"); items.Is(jsontree.Object) && notIndex == nil {
			children = append(children, items)
		}
		others := s.Get("additionalProperties")
		isList := statedKinds(s).has(jsontree.Array) && notIndex == nil
		open = open || isList || others.IsTrue() || others.Is(jsontree.Object) || s.Get("patternProperties") != nil
		stated := statedKinds(s)
		described = described || s.Get("properties") != nil || others != nil || stated != 0 && !stated.has(jsontree.Object)
	}
	return children, children == nil && (open || !described)
}

func lacks(token string, schemas []*jsontree.Node) error {
	var known []string
	for _, s := range schemas {
		for _, m := range s.Get("properties").Fields() {
			known = append(known, m.Name)
		}
	}
	if known == nil {
		return errors.New("the tool has no such argument")
	}
	return fmt.Errorf("the tool has no such argument; the nearest is %q", suggest.Names(token, known, 1)[0])
}

// checkFit refuses a condition whose keywords speak of no value that the schemas take.
func (c *Condition) checkFit(schemas []*jsontree.Node) error {
	var possible kinds
	var listed []*jsontree.Node
	allListed := true
	for _, s := range schemas {
		possible |= statedKinds(s)
		listed = append(listed, listedValues(s)...)
		allListed = allListed && (statedKinds(s) == 0 || listedValues(s) != nil)
	}
	spoken := kindsOf(c.schema)
	if hasBounds(c.schema) {
		spoken |= only(jsontree.String)
	}
	if spoken.has(jsontree.Null) { // An argument that is absent is tested as null.
		return nil
	}
	if possible != 0 && spoken != 0 && possible&spoken == 0 {
		return fmt.Errorf("the argument is of type %s, and these keywords are for %s",
			strings.Join(possible.names(), " or "), strings.Join(kindsOf(c.schema).names(), " or "))
	}

	fits := func(value *jsontree.Node) bool {
		admitted, err := c.strict.Admits(withNumbers(value, c.schema))
		return admitted || err != nil
	}
	if listed != nil && allListed && !slices.ContainsFunc(listed, fits) {
		return fmt.Errorf("the argument is one of %s, and none of those fits", jsontree.NewArray(listed...))
	}
	return nil
}
