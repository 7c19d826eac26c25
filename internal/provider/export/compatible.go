package export

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/provider/flatten"
	"github.com/toolreg/toolreg/internal/schema/document"
)

// Servers that imitate Chat ask more of a schema than OpenAI does. llama.cpp compiles
// all the tools to one grammar, and Moonshot has rules of its own.

// maxRepeats is the largest length or count that a grammar is given. At about
// twice as much, llama.cpp silently drops the grammar of every tool.
const maxRepeats = 1000

var (
	mostRepeats = jsontree.ParseDecimal(strconv.Itoa(maxRepeats))
	// An integer's bounds are read into 64 bits, whose extremes stand for no bound.
	leastInteger = jsontree.ParseDecimal("-9223372036854775806")
	mostInteger  = jsontree.ParseDecimal("9223372036854775805")
)

// fitsGrammar reports whether a keyword of n can be compiled.
func fitsGrammar(m jsontree.Member, n *jsontree.Node) bool {
	if m.Name == "additionalProperties" {
		if flatten.Has(n, "patternProperties") { // A grammar knows no such patterns, and would hold their keys to this rule.
			return flatten.IsAny(m.Value)
		}
		return m.Value == flatten.False || len(m.Value.Members) == 0 || !hasOddNames(n)
	}
	if !m.Value.Is(jsontree.Number) {
		return true
	}
	value := jsontree.ParseDecimal(m.Value.Text)
	switch m.Name {
	case "minLength", "maxLength", "minItems", "maxItems":
		return value.Compare(mostRepeats) <= 0 && !emptiesRange(m.Name, n)
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum":
		if !slices.Contains(flatten.Types(n), "integer") {
			return true
		}
		return value.Compare(leastInteger) >= 0 && value.Compare(mostInteger) <= 0 && !emptiesRange(m.Name, n)
	default:
		return true
	}
}

// lowerBounds are the keywords that each upper bound makes a range with.
var lowerBounds = map[string][]string{
	"maxLength":        {"minLength"},
	"maxItems":         {"minItems"},
	"maximum":          {"minimum", "exclusiveMinimum"},
	"exclusiveMaximum": {"minimum", "exclusiveMinimum"},
}

// emptiesRange reports whether a keyword of n is an upper bound below its lower one.
// llama.cpp hangs or crashes on such a range.
func emptiesRange(keyword string, n *jsontree.Node) bool {
	return slices.ContainsFunc(lowerBounds[keyword], func(lower string) bool {
		return n.Get(lower).Is(jsontree.Number) && wholeBound(lower, n) > wholeBound(keyword, n)
	})
}

// wholeBound returns the last whole number that a bound of n admits, as llama.cpp reads it.
func wholeBound(keyword string, n *jsontree.Node) float64 {
	value, _ := strconv.ParseFloat(n.Get(keyword).Text, 64) // One that is out of range is infinite.
	switch keyword {
	case "exclusiveMinimum":
		return math.Trunc(value) + 1
	case "exclusiveMaximum":
		return math.Trunc(value) - 1
	default:
		return math.Trunc(value)
	}
}

// hasOddNames reports whether a property's name would break the rule for an object's
// other keys, which has each byte of each name in a class of its own.
func hasOddNames(n *jsontree.Node) bool {
	isOdd := func(r rune) bool { return r < ' ' || r > '~' || strings.ContainsRune(`"\]^`, r) }
	return slices.ContainsFunc(n.Get("properties").Fields(), func(m jsontree.Member) bool { return strings.ContainsFunc(m.Name, isOdd) })
}

// isolateUnion returns an equal schema in which no type stands beside a union. Moonshot
// refuses that, and llama.cpp reads only the union.
func (w *writer) isolateUnion(n *jsontree.Node) *jsontree.Node {
	if !flatten.Has(n, "anyOf", "oneOf") || !flatten.Has(n, "type", "properties") {
		return n
	}
	keyword := "anyOf"
	if !flatten.Has(n, keyword) {
		keyword = "oneOf"
	}
	shared := flatten.Without(flatten.Only(n, document.Constrains), keyword)
	alternatives := jsontree.NewArray()
	for _, alt := range n.Get(keyword).Items {
		if merged := w.schema.Merge(shared, alt); merged != flatten.False {
			alternatives.Items = append(alternatives.Items, merged)
		}
	}
	if len(alternatives.Items) == 0 {
		return flatten.False
	}
	annotations := flatten.Only(n, func(keyword string) bool { return !document.Constrains(keyword) })
	return flatten.With(annotations, keyword, alternatives)
}

// leaveRoom spells out what a written schema leaves open. llama.cpp reads "properties"
// as closing an object, and {} as any object.
func leaveRoom(out *jsontree.Node, noArguments bool) {
	if takesUnnamedKeys(out, noArguments) && !flatten.Has(out, "additionalProperties") {
		out.Set("additionalProperties", jsontree.NewBool(true))
	}
	if out.Get("additionalProperties").IsTrue() && hasOddNames(out) {
		out.Delete("additionalProperties")
	}
	values := []*jsontree.Node{out.Get("items")}
	values = append(values, out.Get("anyOf").Elements()...)
	values = append(values, out.Get("oneOf").Elements()...)
	for _, m := range out.Get("properties").Fields() {
		values = append(values, m.Value)
	}
	for _, value := range values {
		if value.Is(jsontree.Object) && len(value.Members) == 0 {
			value.Set("description", jsontree.NewString("Any value."))
		}
	}
}

// takesUnnamedKeys reports whether an object is meant to have keys that are not among its
// properties. noArguments says that having none means that the tool takes nothing.
func takesUnnamedKeys(out *jsontree.Node, noArguments bool) bool {
	if !flatten.Has(out, "properties") {
		return false
	}
	declared := flatten.Properties(out)
	requiresOthers := slices.ContainsFunc(out.Get("required").Elements(), func(name *jsontree.Node) bool { return declared[name.Text] == nil })
	return requiresOthers || flatten.Has(out, "patternProperties") || len(declared) == 0 && !noArguments
}
