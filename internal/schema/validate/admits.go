package validate

import "github.com/toolreg/toolreg/internal/jsontree"

// Admits reports whether a parsed value meets the schema. It is for where a no is as
// usual as a yes, and needs no explanation.
func (s *Schema) Admits(value *jsontree.Node) (bool, error) {
	g, err := s.graph()
	if err != nil {
		return false, err
	}
	size := len(value.Text)
	if value.Is(jsontree.Object) || value.Is(jsontree.Array) {
		size = len(value.String())
	}
	budget := NewBudget(value, size)
	c := check{walk: walk{graph: g, steps: budget.checking, matching: budget.matching}, allowance: allowance{limit: budget.faults}}
	faults, err := c.run(g.root, value)
	return faults == nil && err == nil, err
}
