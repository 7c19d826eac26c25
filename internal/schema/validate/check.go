package validate

import (
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/toolreg/toolreg/internal/jsontree"
)

// A check finds the faults of a document. This file applies subschemas and joins
// their verdicts, and keywords.go holds a value to the keywords of its type.
type check struct {
	walk
	fillers jsontree.Set // as in a survey
	index   memberIndex
	key     jsontree.Node // the one that "propertyNames" is being asked about

	findings
	allowance
	repairable func(*Fault) bool // nil if no fault is
}

// An allowance says when a check stops. No further item or member is read once more
// than limit faults have been found since base. Each alternative of a union gets
// its own, since it may match.
type allowance struct {
	base, limit int
	first       int // the place of its first fault
	reviewed    int // the number of faults at the last call of isBeyondRepair
}

// findings are what a check has found so far. To put back an earlier copy is to
// forget the rest, so an alternative that fails leaves nothing behind.
type findings struct {
	faults []Fault
	found  int  // with those inside unions
	unread bool // a value was passed over
}

func (c *check) forget(since findings) {
	c.findings = findings{c.faults[:len(since.faults)], since.found, since.unread}
}

// add adds a fault of v, the value at hand, under the subschema at hand.
func (c *check) add(v *jsontree.Node, cause any) *Fault {
	c.charge(len(c.path) / 8)
	c.found++
	if len(c.faults) == cap(c.faults) {
		c.faults = slices.Grow(c.faults, len(c.faults)+1) // append alone would copy a long list five times over
	}
	c.faults = append(c.faults, Fault{
		Path: c.pathTo(len(c.path)), Value: v, Filler: c.fillers.Has(v), cause: cause, schema: c.scopes[len(c.scopes)-1].schema,
	})
	return &c.faults[len(c.faults)-1]
}

// addBelow adds a fault of a member of the value at hand.
func (c *check) addBelow(name string, v *jsontree.Node, cause any) *Fault {
	c.enterMember(name)
	defer c.leave()
	return c.add(v, cause)
}

// goesOn reports whether one more item or member is to be read.
func (c *check) goesOn() bool {
	if c.found > firstLimit && len(c.faults)-max(c.first, c.reviewed) > reviewEvery && c.isBeyondRepair() {
		c.limit = 0
		c.faults[len(c.faults)-1].hopeless = true
	}
	full := c.found-c.base > c.limit
	c.unread = c.unread || full
	return !full && c.err == nil
}

// reviewEvery is how many faults are found between two calls of isBeyondRepair.
const reviewEvery = 2 * maxFields

// isBeyondRepair reports whether the latest faults alone would fill an error, whatever
// is repaired. To read on would then only take memory, for each alternative anew.
func (c *check) isBeyondRepair() bool {
	c.reviewed = len(c.faults)
	latest := c.faults[len(c.faults)-maxFields-1:]
	return c.repairable == nil || !AnyLeaf([][]Fault{latest}, c.repairable)
}

// marks says which items or members of a value have been evaluated. It is nil
// where no "unevaluatedItems" or "unevaluatedProperties" asks.
type marks []bool

func (m marks) set(i int) {
	if m != nil {
		m[i] = true
	}
}

// apply adds the faults of v under s, if there is an s, and reports whether it
// has none. If so, it marks what s has evaluated.
func (c *check) apply(s *jsonschema.Schema, v *jsontree.Node, evaluated marks) bool {
	if s == nil {
		return true
	}
	c.charge(1)
	if c.err != nil {
		return false
	}
	var own marks
	if n := len(v.Items) + len(v.Members); n > 0 && (evaluated != nil || unevaluated(s, v) != nil) {
		c.charge(n / 64)
		own = make(marks, n)
	}
	before, parent := c.found, len(c.scopes)-1
	c.scopes = append(c.scopes, scope{s, parent, len(c.path)})
	if c.inCycle(s, parent) {
		c.add(v, &kind.RefCycle{})
	} else if p := c.prepared[s]; c.admit(s, p, v) {
		c.keywords(s, p, v, own)
	}
	c.scopes = c.scopes[:parent+1]

	for i := range evaluated {
		evaluated[i] = evaluated[i] || own[i] && c.found == before
	}
	return c.found == before
}

// matches is apply without the faults.
func (c *check) matches(s *jsonschema.Schema, v *jsontree.Node, evaluated marks) bool {
	before := c.findings
	outer := c.allowance
	c.allowance = allowance{base: c.found, first: len(c.faults)}
	ok := c.apply(s, v, evaluated)
	c.allowance = outer
	c.forget(before)
	return ok
}

// admit applies the keywords after whose fault no other is worth telling, and
// reports whether v is past them.
func (c *check) admit(s *jsonschema.Schema, p *prepared, v *jsontree.Node) bool {
	if s.Bool != nil && !*s.Bool {
		c.add(v, &kind.FalseSchema{})
		return false
	}
	if !admits(s, v.Kind) || v.Kind == jsontree.Number && s.Types != nil && *s.Types&typesOf[jsontree.Number] == integer &&
		!isSpelledAsInteger(v.Text) && !jsontree.ParseDecimal(v.Text).IsInteger() {
		c.add(v, wrongType).options = &p.types
		return false
	}
	for i := range p.enums {
		e := &p.enums[i]
		if !slices.Contains(e.types.wanted, v.Kind.String()) {
			c.add(v, e.cause).options = &e.types
			return false
		}
		if !e.has[c.identify(v)] {
			c.add(v, e.cause)
			return false
		}
	}
	c.charge(len(v.Members) / 8)
	if p.tag.rulesOut(v) {
		c.addBelow(p.tag.name, v.Get(p.tag.name), p.tag.cause).tag = true
		return false
	}
	if s.Format != nil && s.Format.Name == impossibleFormat {
		c.add(v, s.Format.Validate(nil))
		return false
	}
	if s.Format != nil && v.Kind == jsontree.String {
		c.charge(len(v.Text) / 64)
		if s.Format.Validate(v.Text) != nil {
			c.add(v, &kind.Format{Want: s.Format.Name})
			return false
		}
	}
	return true
}

func (c *check) keywords(s *jsonschema.Schema, p *prepared, v *jsontree.Node, evaluated marks) {
	c.apply(s.Ref, v, evaluated)
	if s.Ref != nil && s.DraftVersion < 2019 {
		return // these drafts ignore what stands beside a reference
	}
	switch v.Kind {
	case jsontree.Number:
		c.number(s, p, v)
	case jsontree.String:
		c.text(s, v)
	case jsontree.Array:
		c.array(s, v, evaluated)
	case jsontree.Object:
		c.object(s, v, evaluated)
	}
	if len(p.sameValue) > 0 {
		c.combinations(s, v, evaluated)
	}
	if rest := unevaluated(s, v); rest != nil {
		for i := range evaluated {
			if !evaluated[i] && c.goesOn() {
				c.child(rest, v, i, evaluated)
			}
		}
	}
}

// unevaluated returns the schema of what no other keyword has evaluated in v, or nil.
func unevaluated(s *jsonschema.Schema, v *jsontree.Node) *jsonschema.Schema {
	if v.Kind == jsontree.Array {
		return s.UnevaluatedItems
	}
	return s.UnevaluatedProperties
}

// child applies s to the ith item or member of v, and marks that as evaluated.
func (c *check) child(s *jsonschema.Schema, v *jsontree.Node, i int, evaluated marks) {
	evaluated.set(i)
	if v.Kind == jsontree.Array {
		c.enterItem(i)
		c.apply(s, v.Items[i], nil)
	} else {
		c.enterMember(v.Members[i].Name)
		c.apply(s, v.Members[i].Value, nil)
	}
	c.leave()
}

func (c *check) combinations(s *jsonschema.Schema, v *jsontree.Node, evaluated marks) {
	if s.RecursiveRef != nil {
		c.apply(c.retarget(len(c.scopes)-1, s.RecursiveRef), v, evaluated)
	}
	if s.DynamicRef != nil {
		c.apply(c.retarget(len(c.scopes)-1, s.DynamicRef.Ref), v, evaluated)
	}
	if s.Not != nil && c.matches(s.Not, v, nil) {
		c.add(v, &kind.Not{})
	}
	for _, part := range s.AllOf {
		c.apply(part, v, evaluated)
	}
	if len(s.AnyOf) > 0 {
		if first := c.union(s.AnyOf, v, evaluated, &kind.AnyOf{}); evaluated != nil {
			for _, other := range s.AnyOf[min(first+1, len(s.AnyOf)):] {
				c.matches(other, v, evaluated)
			}
		}
	}
	if len(s.OneOf) > 0 {
		first := c.union(s.OneOf, v, evaluated, noneOf)
		for i := first + 1; i < len(s.OneOf); i++ {
			if c.matches(s.OneOf[i], v, evaluated) {
				c.add(v, &kind.OneOf{Subschemas: []int{first, i}})
				break
			}
		}
	}
	if s.If != nil && c.matches(s.If, v, evaluated) {
		c.apply(s.Then, v, evaluated)
	} else if s.If != nil {
		c.apply(s.Else, v, evaluated)
	}
}

// The causes that need no words of their own.
var (
	wrongType = &kind.Type{}
	noneOf    = &kind.OneOf{}
)
