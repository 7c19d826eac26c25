package fastpath

import (
	"slices"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/schema/document"
)

// A choice is a scalar as it is spelled.
type choice struct {
	kind jsontree.Kind
	text string
}

// A choiceSet is an enum.
type choiceSet struct {
	few  []choice
	many map[choice]bool
}

func (s *choiceSet) has(c choice) bool {
	if s.many != nil {
		return s.many[c]
	}
	return slices.Contains(s.few, c)
}

func (r *rule) addChoices(members []*jsontree.Node) bool {
	var set choiceSet
	if len(members) > 8 {
		set.many = make(map[choice]bool, len(members))
	}
	for _, n := range members {
		switch c := (choice{n.Kind, n.Text}); {
		case n.Kind == jsontree.Array || n.Kind == jsontree.Object:
			return false
		case set.many != nil:
			set.many[c] = true
		default:
			set.few = append(set.few, c)
		}
	}
	r.choices = append(r.choices, set)
	return len(members) > 0
}

// union adds a union to r, with one enum for the alternatives that only list
// values. It takes a oneOf only if that is all they do, and none overlap: then
// at most one can match.
func (c *compiler) union(r *rule, v *jsontree.Node, exclusive bool) bool {
	var alternatives, others []*rule
	if r.anyOf != nil || !c.list(&alternatives, v) {
		return false
	}
	var members []*jsontree.Node
	for i, item := range v.Items {
		if own := document.Choices(item); own != nil {
			members = append(members, own...)
		} else {
			others = append(others, alternatives[i])
		}
	}
	isNumber := func(n *jsontree.Node) bool { return n.Kind == jsontree.Number } // which an alternative's type may rewrite
	if r.anyOf = others; others == nil && members != nil && !slices.ContainsFunc(members, isNumber) {
		if !r.addChoices(members) {
			return false
		}
	} else if members != nil {
		enum := new(*anything)
		enum.addChoices(members)
		r.anyOf = slices.Insert(others, 0, enum)
	}
	return !exclusive || others == nil && !document.Overlap(v.Items)
}
