package fastpath

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/schema/pattern"
)

// A check gives up after it has read its input about this many times over, or
// followed this many subschemas on one value. Only unions and cycles come near.
const (
	maxPasses = 8
	spareFuel = 1 << 16
	maxHops   = 16
)

type check struct {
	scanner
	*Plan
	depth int
	fuel  int
	// shared counts the enclosing values that more than one subschema applies to.
	shared int
}

// Accepts reports whether text is certainly valid, and needs no rewriting.
func (p *Plan) Accepts(text string) bool {
	c := check{scanner: scanner{s: text}, Plan: p, fuel: maxPasses*len(text) + spareFuel}
	return c.value(p.root, 0) && c.peek() == 0 && c.i == len(text)
}

var anyValue = &Plan{root: anything}

// Valid reports whether text is certainly one JSON value with distinct keys.
func Valid(text string) bool { return anyValue.Accepts(text) }

// value reads one value, and reports whether r accepts it. nil accepts anything.
func (c *check) value(r *rule, hops int) bool {
	switch {
	case r == nil:
		return c.own(anything)
	case r.allOf == nil && r.anyOf == nil:
		return c.own(r)
	}
	start, depth := c.i, c.depth
	again := func(sub *rule) bool {
		c.fuel -= 1 + c.i - start
		c.i, c.depth = start, depth
		return c.fuel > 0 && c.value(sub, hops+1)
	}
	c.shared++
	ok := hops < maxHops && (r.isBare() || c.own(r)) &&
		!slices.ContainsFunc(r.allOf, func(sub *rule) bool { return !again(sub) }) &&
		(r.anyOf == nil || slices.ContainsFunc(r.anyOf, again))
	c.shared--
	return ok
}

// isBare reports whether r asks nothing beyond its subschemas, as with most
// references and unions, so that reading the value for r itself can be spared.
func (r *rule) isBare() bool {
	return r.types == anyType && r.choices == nil && r.bounds == nil && r.pattern == nil && r.format == nil &&
		r.length == unbounded && r.items == unbounded && r.count == unbounded &&
		r.item == nil && r.properties == nil && r.additional == nil && r.key == nil
}

// own reads one value, and holds it to the keywords of r itself.
func (c *check) own(r *rule) bool {
	switch c.peek() {
	case '"':
		return r.types&text != 0 && c.text(r)
	case '{':
		return r.types&object != 0 && r.choices == nil && c.object(r)
	case '[':
		return r.types&array != 0 && r.choices == nil && c.array(r)
	case 't':
		return r.types&boolean != 0 && c.word("true") && r.among(jsontree.Bool, "true")
	case 'f':
		return r.types&boolean != 0 && c.word("false") && r.among(jsontree.Bool, "false")
	case 'n':
		return r.types&null != 0 && c.word("null") && r.among(jsontree.Null, "null")
	default:
		return r.types&(integer|number) != 0 && c.number(r)
	}
}

// among compares spellings, so it misses a number that the schema spells otherwise.
func (r *rule) among(kind jsontree.Kind, spelling string) bool {
	for i := range r.choices {
		if !r.choices[i].has(choice{kind, spelling}) {
			return false
		}
	}
	return true
}

func (c *check) text(r *rule) bool {
	q, ok := c.quoted()
	if !ok || r.length != unbounded && !r.length.holds(q.length()) {
		return false
	}
	if r.choices == nil && r.pattern == nil && r.format == nil {
		return true
	}
	s := q.contents()
	return r.among(jsontree.String, s) &&
		(r.pattern == nil || c.matches(r.pattern, s)) &&
		(r.format == nil || r.format.Validate(s) == nil)
}

func (c *check) matches(p *pattern.Pattern, s string) bool {
	ok, _ := p.Match(s, &c.fuel) // a match that is given up is one more doubt
	return ok
}

func (c *check) number(r *rule) bool {
	literal, plain := c.numeral()
	if literal == "" || (!plain || len(literal) > jsontree.MaxNumberLength) && !jsontree.NumberInRange(literal) {
		return false
	}
	// Where an integer may be wanted, 5.0 has to be rewritten as 5.
	mayRewrite := c.shared > 0 || r.types&integer != 0 && r.types&untyped == 0
	if !plain && (r.types&number == 0 || mayRewrite && jsontree.ParseDecimal(literal).IsInteger()) {
		return false
	}
	if r.bounds != nil {
		rounded := approximate(literal, plain)
		for _, b := range r.bounds {
			// Rounding keeps the order of two numbers, unless it makes them equal.
			order := cmp.Compare(rounded, b.rounded)
			if order == 0 {
				order = jsontree.ParseDecimal(literal).Compare(b.exact)
			}
			if order != b.side && (order != 0 || !b.inclusive) {
				return false
			}
		}
	}
	return r.among(jsontree.Number, literal)
}

// approximate returns the float64 nearest to a number, or an infinity.
func approximate(literal string, plain bool) float64 {
	if plain && len(literal) < 16 {
		n, _ := strconv.ParseInt(literal, 10, 64)
		return float64(n)
	}
	f, _ := strconv.ParseFloat(literal, 64)
	return f
}

func (c *check) enter() bool {
	c.i++
	c.depth++
	return c.depth <= jsontree.MaxDepth
}

func (c *check) leave(closer byte) bool {
	c.depth--
	return c.take(closer)
}

func (c *check) array(r *rule) bool {
	if !c.enter() {
		return false
	}
	n := 0
	for ; c.more(n, ']'); n++ {
		if !c.value(r.item, 0) {
			return false
		}
	}
	return c.leave(']') && r.items.holds(n)
}

func (c *check) object(r *rule) bool {
	if !c.enter() {
		return false
	}
	var seen keySet
	n, required, last := 0, 0, -1
	for ; c.more(n, '}'); n++ {
		start := c.i
		if r.key != nil && !c.value(r.key, 0) {
			return false
		}
		c.i = start
		i, name, ok := c.key(&r.keys, last)
		p := property{name: name}
		if i >= 0 {
			p, last = r.properties[i], i
		}
		if !ok || !seen.add(p.name, i) {
			return false
		}
		if p.required {
			required++
		}
		if p.rule == nil {
			if p.rule = r.additional; c.resemblesProperty(p.name) {
				return false
			}
		}
		if !c.value(p.rule, 0) {
			return false
		}
	}
	return c.leave('}') && required == r.required && r.count.holds(n)
}

// resemblesProperty reports whether the full check might refuse an undeclared
// key for its letter case.
func (c *check) resemblesProperty(key string) bool {
	c.fuel -= len(c.names) / 4
	return c.fuel <= 0 || slices.ContainsFunc(c.names, func(name string) bool { return strings.EqualFold(name, key) && name != key })
}

// A keySet finds duplicate keys, without allocating for an ordinary object.
type keySet struct {
	known uint64
	few   [4]string
	n     int
	many  map[string]bool
}

// add reports whether the key is new. index is its number among the expected ones, or -1.
func (s *keySet) add(key string, index int) bool {
	switch {
	case 0 <= index && index < 64:
		before := s.known
		s.known |= 1 << index
		return s.known != before
	case slices.Contains(s.few[:s.n], key) || s.many[key]:
		return false
	case s.n < len(s.few):
		s.few[s.n] = key
		s.n++
	case s.many == nil:
		s.many = map[string]bool{key: true}
	default:
		s.many[key] = true
	}
	return true
}
