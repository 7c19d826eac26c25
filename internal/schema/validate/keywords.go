package validate

import (
	"math/big"
	"strconv"
	"unicode/utf8"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/toolreg/toolreg/internal/jsontree"
)

func (c *check) number(s *jsonschema.Schema, p *prepared, v *jsontree.Node) {
	for _, b := range p.bounds {
		if order := jsontree.ParseDecimal(v.Text).Compare(b.limit); order == b.side || order == 0 && b.exclusive {
			c.add(v, b.cause)
		}
	}
	if s.MultipleOf != nil && !isMultiple(v.Text, s.MultipleOf) {
		c.add(v, &kind.MultipleOf{Want: s.MultipleOf})
	}
}

func isMultiple(number string, of *big.Rat) bool {
	// An integer is a multiple of a fraction in lowest terms if it is one of its numerator.
	if n, err := strconv.ParseInt(number, 10, 64); err == nil && of.Num().IsInt64() && of.Sign() > 0 {
		return n%of.Num().Int64() == 0
	}
	n, _ := new(big.Rat).SetString(number) // it is within the limits
	return n.Quo(n, of).IsInt()
}

func (c *check) text(s *jsonschema.Schema, v *jsontree.Node) {
	if s.MinLength != nil || s.MaxLength != nil {
		c.charge(len(v.Text) / 64)
		n := utf8.RuneCountInString(v.Text)
		if s.MinLength != nil && n < *s.MinLength {
			c.add(v, &kind.MinLength{Got: n, Want: *s.MinLength})
		}
		if s.MaxLength != nil && n > *s.MaxLength {
			c.add(v, &kind.MaxLength{Got: n, Want: *s.MaxLength})
		}
	}
	if s.Pattern != nil && !c.match(s.Pattern, v.Text) {
		c.add(v, &kind.Pattern{Want: s.Pattern.String()})
	}
}

func (c *check) array(s *jsonschema.Schema, v *jsontree.Node, evaluated marks) {
	n := len(v.Items)
	if s.MinItems != nil && n < *s.MinItems {
		c.add(v, &kind.MinItems{Got: n, Want: *s.MinItems})
	}
	if s.MaxItems != nil && n > *s.MaxItems {
		c.add(v, &kind.MaxItems{Got: n, Want: *s.MaxItems})
	}
	tuple, rest := itemSchemas(s)
	if s.AdditionalItems == false && n > len(tuple) {
		c.add(v, &kind.AdditionalItems{Count: n - len(tuple)})
	}
	if rest == nil && (s.AdditionalItems == nil || evaluated == nil) {
		n = min(n, len(tuple))
	}
	for i := 0; i < n && c.goesOn(); i++ {
		if i < len(tuple) {
			c.child(tuple[i], v, i, evaluated)
		} else {
			c.child(rest, v, i, evaluated)
		}
	}
	if s.UniqueItems {
		c.unique(v)
	}
	if s.Contains != nil {
		c.contains(s, v, evaluated)
	}
}

func (c *check) unique(v *jsontree.Node) {
	seen := map[identity]int{}
	for i := 0; i < len(v.Items) && c.goesOn(); i++ {
		c.charge(i % 2) // half a step each
		id := c.identify(v.Items[i])
		if first, ok := seen[id]; ok {
			c.add(v, &kind.UniqueItems{Duplicates: [2]int{first, i}})
			return
		}
		seen[id] = i
	}
}

func (c *check) identify(v *jsontree.Node) identity {
	id := identity{kind: v.Kind, text: v.Text}
	switch v.Kind {
	case jsontree.Number:
		id.text, id.number = "", jsontree.ParseDecimal(v.Text)
	case jsontree.Array, jsontree.Object:
		if c.charge(v.Count() / 2); c.err == nil {
			id.text = jsontree.Canonical(v.Value())
		}
	}
	c.charge(len(id.text) / 256)
	return id
}

func (c *check) contains(s *jsonschema.Schema, v *jsontree.Node, evaluated marks) {
	var matching []int
	for i, item := range v.Items {
		if !c.goesOn() {
			return
		}
		if c.enterItem(i); c.matches(s.Contains, item, nil) {
			if matching = append(matching, i); s.DraftVersion >= 2020 {
				evaluated.set(i)
			}
		}
		c.leave()
	}
	if s.MinContains == nil && matching == nil {
		c.add(v, &kind.Contains{})
	}
	if s.MinContains != nil && len(matching) < *s.MinContains {
		c.add(v, &kind.MinContains{Got: matching, Want: *s.MinContains})
	}
	if s.MaxContains != nil && len(matching) > *s.MaxContains {
		c.add(v, &kind.MaxContains{Got: matching, Want: *s.MaxContains})
	}
}

func (c *check) object(s *jsonschema.Schema, v *jsontree.Node, evaluated marks) {
	n := len(v.Members)
	if s.MinProperties != nil && n < *s.MinProperties {
		c.add(v, &kind.MinProperties{Got: n, Want: *s.MinProperties})
	}
	if s.MaxProperties != nil && n > *s.MaxProperties {
		c.add(v, &kind.MaxProperties{Got: n, Want: *s.MaxProperties})
	}
	c.require(v, s.Required, "")
	for i := 0; i < n && c.goesOn(); i++ {
		c.member(s, v, i, evaluated)
	}
	if len(s.Dependencies)+len(s.DependentRequired)+len(s.DependentSchemas) == 0 {
		return
	}
	for i := 0; i < n && c.goesOn(); i++ {
		name := v.Members[i].Name
		names, _ := s.Dependencies[name].([]string)
		sub, _ := s.Dependencies[name].(*jsonschema.Schema)
		c.require(v, names, name)
		c.require(v, s.DependentRequired[name], name)
		c.apply(sub, v, evaluated)
		c.apply(s.DependentSchemas[name], v, evaluated)
	}
}

func (c *check) require(v *jsontree.Node, names []string, because string) {
	c.charge(len(names) / 8)
	for _, name := range names {
		if c.index.get(v, name) == nil && c.goesOn() {
			c.addBelow(name, nil, missingKey{because})
		}
	}
}

func (c *check) member(s *jsonschema.Schema, v *jsontree.Node, i int, evaluated marks) {
	m := v.Members[i]
	property, described := s.Properties[m.Name]
	if described {
		c.child(property, v, i, evaluated)
	}
	for re, sub := range s.PatternProperties {
		if c.charge(1); c.match(re, m.Name) {
			described = true
			c.child(sub, v, i, evaluated)
		}
	}
	if !described && s.AdditionalProperties != nil {
		additional, _ := s.AdditionalProperties.(*jsonschema.Schema)
		if c.child(additional, v, i, evaluated); s.AdditionalProperties == false {
			c.addBelow(m.Name, m.Value, unknownKey{})
		}
	}
	if s.PropertyNames != nil {
		c.key = jsontree.Node{Kind: jsontree.String, Text: m.Name}
		if c.enterMember(m.Name); !c.matches(s.PropertyNames, &c.key, nil) {
			c.add(m.Value, &kind.PropertyNames{})
		}
		c.leave()
	}
}

// A memberIndex finds the members of large objects in constant time.
type memberIndex map[*jsontree.Node]map[string]*jsontree.Node

func (x *memberIndex) get(object *jsontree.Node, name string) *jsontree.Node {
	if len(object.Members) <= 16 {
		return object.Get(name)
	}
	if *x == nil {
		*x = memberIndex{}
	}
	members := (*x)[object]
	if members == nil {
		members = make(map[string]*jsontree.Node, len(object.Members))
		for _, m := range object.Members {
			members[m.Name] = m.Value
		}
		(*x)[object] = members
	}
	return members[name]
}
