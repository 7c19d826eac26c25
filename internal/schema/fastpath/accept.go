package fastpath

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/names"
	"github.com/toolreg/toolreg/internal/schema/pattern"
)

// A check gives up after it has read its input about this many times over, or
// followed this many subschemas on one value. Only unions and cycles come near.
const (
	maxPasses = 8
	spareFuel = 1 << 16
	// A match that takes longer is left to the full check, which would do the work again.
	maxMatchSteps = 10_000_000
	maxHops       = 16
)

type check struct {
	scanner
	*Plan
	depth int
	fuel  int
	steps *int // lends the fuel to a pattern, which would otherwise make every check an allocation
	// shared counts the enclosing values that more than one subschema applies to.
	shared int
	// filling says that the text is a default, in which no others are filled in.
	filling bool
}

// Accepts reports whether text is certainly valid, and needs no rewriting.
func (p *Plan) Accepts(text string) bool { return p.read(text, target{}) }

func (p *Plan) read(text string, into target) bool {
	c := check{scanner: scanner{s: text}, Plan: cmp.Or(p, anyValue), fuel: maxPasses*len(text) + spareFuel}
	return c.value(c.root, 0, into) && c.peek() == 0 && c.i == len(text)
}

var anyValue = &Plan{root: anything}

// value reads one value, and reports whether r accepts it. nil accepts anything.
func (c *check) value(r *rule, hops int, into target) bool {
	switch {
	case r == nil:
		return c.own(anything, into)
	case r.allOf == nil && r.anyOf == nil:
		return c.own(r, into)
	}
	start, depth := c.i, c.depth
	again := func(sub *rule) bool {
		c.fuel -= 1 + c.i - start
		c.i, c.depth = start, depth
		return c.fuel > 0 && c.value(sub, hops+1, target{})
	}
	c.shared++
	ok := hops < maxHops && (r.isBare() || c.own(r, target{})) &&
		!slices.ContainsFunc(r.allOf, func(sub *rule) bool { return !again(sub) }) &&
		(r.anyOf == nil || slices.ContainsFunc(r.anyOf, again))
	c.shared--
	if ok && into.Decoder != nil { // only now is it known which alternative holds
		c.i, c.depth = start, depth
		return c.own(anything, into)
	}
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
func (c *check) own(r *rule, into target) bool {
	next := c.peek()
	if into.v.Kind() == reflect.Pointer && next != 'n' {
		into = into.pointee()
	}
	switch next {
	case '"':
		return r.types&text != 0 && c.text(r, into)
	case '{':
		return r.types&object != 0 && r.choices == nil && c.object(r, into)
	case '[':
		return r.types&array != 0 && r.choices == nil && c.array(r, into)
	case 't':
		return r.types&boolean != 0 && c.word("true") && r.among(jsontree.Bool, "true") && into.setBool(true)
	case 'f':
		return r.types&boolean != 0 && c.word("false") && r.among(jsontree.Bool, "false") && into.setBool(false)
	case 'n':
		return r.types&null != 0 && c.word("null") && r.among(jsontree.Null, "null")
	default:
		return r.types&(integer|number) != 0 && c.number(r, into)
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

func (c *check) text(r *rule, into target) bool {
	q, ok := c.quoted(into.Decoder != nil || r.choices != nil || r.pattern != nil || r.format != nil)
	if !ok || !r.length.holds(q.length) || !r.among(jsontree.String, q.text) || r.pattern != nil && !c.matches(r.pattern, q.text) {
		return false
	}
	if wanted := into.Decoder != nil && into.Time; wanted || r.format != nil && r.format.Name == "date-time" {
		at, plain := parseTime(q.text)
		if wanted {
			*into.v.Addr().Interface().(*time.Time) = at
		}
		return (plain || !wanted) && (plain && r.format != nil && r.format.Name == "date-time" || r.hasFormat(q.text))
	}
	if into.v.Kind() == reflect.String {
		into.v.SetString(c.owned(q))
	} else if into.Decoder != nil {
		return false
	}
	return r.format == nil || r.hasFormat(q.text)
}

func (r *rule) hasFormat(s string) bool { return r.format == nil || r.format.Validate(s) == nil }

func (c *check) matches(p *pattern.Pattern, s string) bool {
	if c.steps == nil {
		c.steps = new(int)
	}
	lent := min(c.fuel, maxMatchSteps)
	*c.steps = lent
	ok, _ := p.Match(s, c.steps) // a match that is given up is one more doubt
	c.fuel -= lent - *c.steps
	return ok
}

func (c *check) number(r *rule, into target) bool {
	literal, plain := c.numeral()
	if literal == "" || (!plain || len(literal) > jsontree.MaxNumberLength) && !jsontree.NumberInRange(literal) {
		return false
	}
	// Where an integer may be wanted, 5.0 has to be rewritten as 5.
	mayRewrite := c.shared > 0 || r.types&integer != 0 && r.types&untyped == 0
	if !plain && (r.types&number == 0 || mayRewrite && jsontree.ParseDecimal(literal).IsInteger()) {
		return false
	}
	rounded := approximate(literal)
	for i := range r.bounds {
		b := &r.bounds[i]
		// Rounding keeps the order of two numbers, unless it makes them equal.
		order := cmp.Compare(rounded, b.rounded)
		if order == 0 {
			order = b.compare(literal)
		}
		if order != b.side && (order != 0 || !b.inclusive) {
			return false
		}
	}
	return r.among(jsontree.Number, literal) && into.setNumber(literal, plain, rounded)
}

func (b *bound) compare(literal string) int {
	if literal == b.literal {
		return 0
	}
	return jsontree.ParseDecimal(literal).Compare(b.exact)
}

// maxExactDigits is the length of an integer that a float64 is sure to hold.
const maxExactDigits = 15

// approximate returns the float64 nearest to a number, or an infinity.
func approximate(literal string) float64 {
	digits, negative := strings.CutPrefix(literal, "-")
	// A float64 holds both a short number's digits and its power of ten, so one division rounds it rightly.
	var whole, scale, step int64 = 0, 1, 1
	for i := range len(digits) {
		switch c := digits[i]; {
		case c > '9' || i == maxExactDigits:
			f, _ := strconv.ParseFloat(literal, 64)
			return f
		case c == '.':
			step = 10
		default:
			whole, scale = whole*10+int64(c-'0'), scale*step
		}
	}
	if negative {
		scale = -scale
	}
	return float64(whole) / float64(scale)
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

func (c *check) array(r *rule, into target) bool {
	if !c.enter() || into.Decoder != nil && into.v.Kind() != reflect.Slice {
		return false
	}
	n := 0
	for start := c.i; c.more(n, ']'); n++ {
		if !c.value(r.item, 0, into.item(n, c.i-start, len(c.s)-c.i)) {
			return false
		}
	}
	if n == 0 && into.Decoder != nil {
		into.v.Set(reflect.MakeSlice(into.v.Type(), 0, 0))
	}
	return c.leave(']') && r.items.holds(n)
}

func (c *check) object(r *rule, into target) bool {
	if kind := into.v.Kind(); kind == reflect.Map {
		into.v.Set(reflect.MakeMap(into.v.Type()))
	} else if into.Decoder != nil && (kind != reflect.Struct || into.Time) {
		return false
	}
	if !c.enter() {
		return false
	}
	var seen keySet
	var given fieldSet
	var n, required int
	last := -1
	for ; c.more(n, '}'); n++ {
		start := c.i
		if r.key != nil && !c.value(r.key, 0, target{}) {
			return false
		}
		c.i = start
		i, name, ok := c.key(&r.keys, last)
		var sub *rule
		if i >= 0 {
			p := &r.properties[i]
			name, sub = p.name, p.rule
			last = i
			if p.required {
				required++
			}
		}
		if !ok || !seen.add(name, i) {
			return false
		}
		if sub == nil {
			sub = r.additional
			if c.resemblesProperty(name) || sub == nil && i < 0 && c.mayBeMistake(r, name) {
				return false
			}
		}
		if !c.member(sub, into, name, i, &given) {
			return false
		}
	}
	return c.leave('}') && required == r.required && r.count.holds(n) && (into.Decoder == nil || n == len(into.Fields) || c.fill(into, &given))
}

// resemblesProperty reports whether the full check might refuse an undeclared
// key for its letter case.
func (c *check) resemblesProperty(key string) bool {
	c.fuel -= len(c.names) / 4
	return c.fuel <= 0 || slices.ContainsFunc(c.names, func(k names.Key) bool { return strings.EqualFold(k.Name, key) && k.Name != key })
}

// mayBeMistake reports whether the full check might refuse a key of which r says
// nothing, as a wrapper or as a near miss of a property.
func (c *check) mayBeMistake(r *rule, key string) bool {
	if len(r.properties) == 0 && c.shared == 0 {
		return false // No subschema declares a property of this object.
	}
	if c.depth == 1 && !c.topLevel[key] {
		return true
	}
	return slices.ContainsFunc(c.names, names.NewKey(key).NearlyIs)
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
