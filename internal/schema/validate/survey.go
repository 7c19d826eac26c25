package validate

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/schema/pattern"
)

// A survey pairs each value with every subschema that the validator could apply
// to it, as often as it could, and charges the budget for each pair. The
// validator cannot be interrupted, so its cost has to be known beforehand.
type survey struct {
	*graph
	budget *Budget
	args   bool // apply the rules for a tool's arguments too
	// unsure holds the subschemas that may not apply after all. It is nil unless the document is an excerpt.
	unsure map[*jsonschema.Schema]bool

	path      []string
	err       error
	faults    []Fault
	nulls     map[*jsontree.Node]bool // the null values of optional properties
	rewritten bool
}

// A scope is a subschema as it was reached, which is what a dynamic reference
// and a cycle depend on.
type scope struct {
	schema *jsonschema.Schema
	parent *scope
	depth  int // of the value

	cut, unsure bool // see doubt
}

func (sv *survey) charge(steps int) {
	if sv.budget.steps -= steps; sv.budget.steps < 0 && sv.err == nil {
		sv.err = ErrTooCostly
	}
}

func (sv *survey) visit(v *jsontree.Node, entered []*scope) {
	var applied []*scope
	for _, sc := range entered {
		applied = sv.apply(applied, sc, v)
	}
	if len(applied) == 0 || sv.err != nil {
		return
	}
	if sv.unsure != nil && undecided(applied) {
		sv.err = errUndecided
	}
	if v.Kind == jsontree.Number && sv.args {
		sv.writeAsInteger(v, applied)
	}
	for i, item := range v.Items {
		sv.descend(strconv.Itoa(i), item, sv.forItem(applied, i))
	}
	for _, m := range v.Members {
		sv.descend(m.Name, m.Value, sv.forMember(applied, m))
	}
}

func (sv *survey) descend(token string, v *jsontree.Node, entered []*scope) {
	sv.path = append(sv.path, token)
	sv.visit(v, entered)
	sv.path = sv.path[:len(sv.path)-1]
}

// apply adds sc to the subschemas that apply to v, with those that it leads to.
func (sv *survey) apply(applied []*scope, sc *scope, v *jsontree.Node) []*scope {
	s := sc.schema
	if sv.unsure != nil {
		sv.doubt(sc, v)
	}
	sv.charge(1 + sc.depth/8) // each error holds a copy of its path
	if sv.err != nil || !admits(s, v.Kind) || sv.inCycle(sc) {
		return applied
	}
	if sv.charge(price(s, v)); ruledOut(s, v) {
		return applied
	}
	if s.Pattern != nil && v.Kind == jsontree.String && s.Pattern.(*pattern.Pattern).CanBeSlow() {
		sv.match(s.Pattern, v.Text)
	}
	applied = append(applied, sc)
	for sub := range sameValue(s) {
		applied = sv.apply(applied, &scope{schema: sv.retarget(sc, sub), parent: sc, depth: sc.depth}, v)
	}
	return applied
}

// price returns the steps that the keywords of s itself take on v, beyond the first.
func price(s *jsonschema.Schema, v *jsontree.Node) int {
	steps := (len(v.Members) + len(s.Required) + len(s.Dependencies) + len(s.DependentRequired)) / 8
	if s.UnevaluatedItems != nil || s.Contains != nil {
		steps += len(v.Items) / 8
	}
	if s.Pattern != nil || s.Format != nil || s.MinLength != nil || s.MaxLength != nil {
		steps += len(v.Text) / 64
	}
	if s.Enum != nil && v.Kind != jsontree.String {
		steps += len(s.Enum.Values) / 2
	}
	_, unique := extension[uniqueItems](s)
	if _, long := extension[*longEnum](s); long || unique {
		steps += v.Count()/2 + len(v.Text)/256
	}
	return steps
}

// admits reports whether s lets a value of kind k past its "type".
func admits(s *jsonschema.Schema, k jsontree.Kind) bool {
	return s.Types == nil || *s.Types&typesOf[k] != 0
}

var (
	typesOf = [...]jsonschema.Types{
		jsontree.Null: types("null"), jsontree.Bool: types("boolean"), jsontree.Number: types("number", "integer"),
		jsontree.String: types("string"), jsontree.Array: types("array"), jsontree.Object: types("object"),
	}
	integer = types("integer")
)

func types(names ...string) (set jsonschema.Types) {
	for _, name := range names {
		set.Add(name)
	}
	return set
}

func (sv *survey) inCycle(sc *scope) bool {
	hops := 0
	for outer := sc.parent; outer != nil && outer.depth == sc.depth; outer = outer.parent {
		if hops++; outer.schema == sc.schema {
			return true
		}
	}
	sv.charge(hops / 64)
	return false
}

// retarget returns where the way from sc to sub really leads, which differs
// from sub for a dynamic reference.
func (sv *survey) retarget(sc *scope, sub *jsonschema.Schema) *jsonschema.Schema {
	ref := sc.schema.DynamicRef
	dynamic := ref != nil && ref.Ref == sub && ref.Anchor != "" && ref.Anchor == sub.DynamicAnchor
	recursive := sc.schema.RecursiveRef == sub && sub.RecursiveAnchor
	for ; sc != nil && (dynamic || recursive); sc = sc.parent {
		sv.charge(1)
		resource := sv.resource(sc.schema)
		if recursive && resource != nil && resource.RecursiveAnchor {
			sub = sc.schema
		} else if dynamic && sv.anchors[anchor{resource, ref.Anchor}] != nil {
			sub = sv.anchors[anchor{resource, ref.Anchor}]
		}
	}
	return sub
}

func (sv *survey) forItem(applied []*scope, i int) (entered []*scope) {
	if sv.err != nil {
		return nil
	}
	sv.charge(len(applied) / 8)
	for _, sc := range applied {
		tuple, own := itemSchemas(sc.schema)
		if i < len(tuple) {
			own = tuple[i]
		}
		if own == nil {
			own = sc.schema.UnevaluatedItems
		}
		entered = sc.enter(sc.enter(entered, own), sc.schema.Contains)
	}
	return entered
}

func (sv *survey) forMember(applied []*scope, m jsontree.Member) (entered []*scope) {
	if sv.err != nil {
		return nil
	}
	var naming []*scope
	declared := false
	for _, sc := range applied {
		s, before := sc.schema, len(entered)
		entered = sc.enter(entered, s.Properties[m.Name])
		declared = declared || len(entered) > before
		for re, sub := range s.PatternProperties {
			if sv.charge(1 + len(m.Name)/64); sv.match(re, m.Name) {
				entered = sc.enter(entered, sub)
			}
		}
		if len(entered) == before {
			switch additional := s.AdditionalProperties.(type) {
			case *jsonschema.Schema:
				entered = sc.enter(entered, additional)
			case bool:
				sv.charge(1)
			default:
				entered = sc.enter(entered, s.UnevaluatedProperties)
			}
		}
		naming = sc.enter(naming, nameSchema(s))
	}
	if naming != nil {
		sv.visit(jsontree.NewString(m.Name), naming)
	}

	switch {
	case !sv.args:
	case !declared:
		sv.checkCase(applied, m)
	case m.Value.Is(jsontree.Null) && sv.isOptional(applied, m.Name):
		if sv.nulls == nil {
			sv.nulls = map[*jsontree.Node]bool{}
		}
		sv.nulls[m.Value] = true
	}
	return entered
}

// isOptional reports whether no alternative both declares and requires a property.
// Left out, it would turn a value that was meant for that one into another's.
func (sv *survey) isOptional(applied []*scope, name string) bool {
	declaring, requiring := map[*scope]bool{}, map[*scope]bool{}
	for _, sc := range applied {
		sv.charge(len(sc.schema.Required) / 8)
		declares, requires := sc.schema.Properties[name] != nil, slices.Contains(sc.schema.Required, name)
		if !declares && !requires {
			continue
		}
		branch := sc
		for branch.parent != nil && !slices.Contains(branch.parent.schema.AnyOf, branch.schema) && !slices.Contains(branch.parent.schema.OneOf, branch.schema) {
			branch = branch.parent
		}
		declaring[branch], requiring[branch] = declaring[branch] || declares, requiring[branch] || requires
		if declaring[branch] && requiring[branch] {
			return false
		}
	}
	return true
}

func (sc *scope) enter(entered []*scope, sub *jsonschema.Schema) []*scope {
	if sub == nil {
		return entered
	}
	return append(entered, &scope{schema: sub, parent: sc, depth: sc.depth + 1})
}

// checkCase refuses an undeclared key that a case-blind decoder would take for
// a declared one: its value has not been held to that property's schema.
func (sv *survey) checkCase(applied []*scope, m jsontree.Member) {
	for _, name := range sv.spellings[Fold(m.Name)] {
		if slices.ContainsFunc(applied, func(sc *scope) bool { return sc.schema.Properties[name] != nil }) {
			sv.faults = append(sv.faults, Fault{Path: extend(sv.path, m.Name), Value: m.Value, cause: wrongCase{name}})
			return
		}
	}
}

func (sv *survey) writeAsInteger(v *jsontree.Node, applied []*scope) {
	if v.Text != "-0" && !strings.ContainsAny(v.Text, ".eE") {
		return
	}
	d := jsontree.ParseDecimal(v.Text)
	if d.IsInteger() && slices.ContainsFunc(applied, func(sc *scope) bool {
		return sc.schema.Types != nil && *sc.schema.Types&integer != 0
	}) {
		v.Text, sv.rewritten = d.String(), true
		sv.charge(len(v.Text) / 8)
		if !jsontree.NumberInRange(v.Text) {
			sv.err = jsontree.ErrNumber
		}
	}
}

// match matches a pattern. One that can be slow is charged for its steps, so that
// many slow matches add up.
func (sv *survey) match(re jsonschema.Regexp, s string) bool {
	p := re.(*pattern.Pattern)
	if sv.err != nil {
		return false
	}
	if !p.CanBeSlow() {
		return p.MatchString(s)
	}
	ok, err := p.Match(s, &sv.budget.matching)
	if err != nil {
		sv.err = fmt.Errorf("matching the pattern %s takes too long; send a shorter or simpler value", p)
	}
	return ok
}
