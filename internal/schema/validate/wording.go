package validate

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
	"github.com/toolreg/toolreg/internal/suggest"
)

// How much of one value, of a list of them, and of a union, a message shows.
const (
	maxQuote    = 60
	maxList     = 280
	maxBranches = 4
)

// wording words the faults of one report.
type wording struct {
	spell  func(string) string // names a property; may be nil
	clean  func(string) string
	listed []*jsonschema.Schema // whose properties have been listed already
	nested bool                 // within the alternatives of a union
}

// all words the faults of one value. They are found in no fixed order.
func (w *wording) all(faults []Fault) string {
	if i := slices.IndexFunc(faults, func(f Fault) bool { _, ok := f.cause.(wrongCase); return ok }); i >= 0 {
		return w.one(faults[i])
	}
	slices.SortStableFunc(faults, func(a, b Fault) int { return strings.Compare(location(a.schema), location(b.schema)) })
	var messages []string
	for _, f := range faults[:min(len(faults), maxFields)] {
		messages = append(messages, w.one(f))
	}
	slices.Sort(messages)
	return w.clean(strings.Join(slices.Compact(messages), "; "))
}

func location(s *jsonschema.Schema) string {
	if s == nil {
		return ""
	}
	return s.Location
}

func (w *wording) one(f Fault) string {
	switch c := f.cause.(type) {
	case said:
		return string(c)
	case badPattern:
		return fmt.Sprintf("expected a valid regex, got %s: %v", w.value(f.Value), c.err)
	case wrongCase:
		return fmt.Sprintf("wrong letter case; write %s", w.quote(w.name(c.declared)))
	case nearMiss:
		return fmt.Sprintf("unknown field; write %s if you meant that, or else leave it out", w.quote(w.name(c.declared)))
	case wrapper:
		return fmt.Sprintf("unknown field; put the arguments that it holds, such as %s, at the top level", w.quote(w.name(c.holds)))
	case misplaced:
		return w.misplaced(c.home)
	case unknownKey:
		return "unknown field" + w.declared(f)
	case missingKey:
		return w.missing(f, c.because)
	case *kind.AnyOf:
		return w.alternatives(f)
	case *kind.OneOf:
		if len(c.Subschemas) == 0 {
			return w.alternatives(f)
		}
		return fmt.Sprintf("expected exactly one alternative to match, but %d and %d both do", c.Subschemas[0]+1, c.Subschemas[1]+1)
	case *kind.PropertyNames:
		return "this key is not allowed; expected " + w.describe(cmp.Or(f.schema, &jsonschema.Schema{}).PropertyNames, "a well-formed one")
	case *impossible:
		return w.contradiction(&c.Schema) + "; leave it out if you can"
	case *kind.FalseSchema:
		return "not allowed; leave it out"
	case *kind.Not:
		return "this form is ruled out by the schema; got " + w.value(f.Value)
	case *kind.UniqueItems:
		return fmt.Sprintf("expected distinct items, but %d and %d are equal", c.Duplicates[0], c.Duplicates[1])
	case *kind.RefCycle:
		return "the tool's schema refers to itself without end, so nothing can match it"
	default:
		want, got := w.expectation(f)
		if got == "" {
			got = w.value(f.Value)
		}
		return "expected " + want + ", got " + got
	}
}

// expectation returns what a keyword asks for, and what came if that is not the
// value itself.
func (w *wording) expectation(f Fault) (want, got string) {
	switch c := f.cause.(type) {
	case *kind.Type:
		return w.describe(f.schema, typeNames(f.Wanted())), ""
	case choices:
		return w.choices(nearestFirst(c, f.Value)), ""
	case *kind.Format:
		return "a valid " + c.Want + formatHints[c.Want], ""
	case *kind.Pattern:
		return w.matching(c.Want, f.schema), ""
	case *kind.Minimum:
		return "at least " + decimal(c.Want), ""
	case *kind.Maximum:
		return "at most " + decimal(c.Want), ""
	case *kind.ExclusiveMinimum:
		return "more than " + decimal(c.Want), ""
	case *kind.ExclusiveMaximum:
		return "less than " + decimal(c.Want), ""
	case *kind.MultipleOf:
		return "a multiple of " + decimal(c.Want), ""
	case *kind.MinLength:
		return counted("at least", c.Want, "character", c.Got)
	case *kind.MaxLength:
		return counted("at most", c.Want, "character", c.Got)
	case *kind.MinItems:
		return counted("at least", c.Want, "item", c.Got)
	case *kind.MaxItems:
		return counted("at most", c.Want, "item", c.Got)
	case *kind.AdditionalItems:
		return counted("at most", len(f.Value.Items)-c.Count, "item", len(f.Value.Items))
	case *kind.MinProperties:
		return counted("at least", c.Want, "field", c.Got)
	case *kind.MaxProperties:
		return counted("at most", c.Want, "field", c.Got)
	case *kind.Contains:
		return "an item that is " + w.describe(cmp.Or(f.schema, &jsonschema.Schema{}).Contains, `as "contains" describes`), "none"
	case *kind.MinContains:
		return counted("at least", c.Want, "matching item", len(c.Got))
	case *kind.MaxContains:
		return counted("at most", c.Want, "matching item", len(c.Got))
	default:
		return "what the schema describes", ""
	}
}

var formatHints = map[string]string{
	"date-time": `, such as "2024-05-17T09:30:00Z"`,
	"date":      `, such as "2024-05-17"`,
	"time":      `, such as "09:30:00Z"`,
	"duration":  `, such as "PT1H30M"`,
	"uri":       `, such as "https://example.com/page"`,
}

func counted(bound string, want int, noun string, got int) (string, string) {
	if want != 1 {
		noun += "s"
	}
	return fmt.Sprint(bound, " ", want, " ", noun), fmt.Sprint(got)
}

func decimal(r *big.Rat) string {
	digits, _ := r.FloatPrec()
	return r.FloatString(digits)
}

func typeNames(names []string) string {
	var words []string
	for _, name := range names {
		switch name {
		case "null":
		case "integer", "array", "object":
			words = append(words, "an "+name)
		default:
			words = append(words, "a "+name)
		}
	}
	if len(words) < len(names) {
		words = append(words, "null")
	}
	return strings.Join(words, " or ")
}

func (w *wording) quote(s string) string {
	return string(jsontree.AppendQuote(nil, scrub.Clip(w.clean(s), maxQuote)))
}

// value says what came.
func (w *wording) value(v *jsontree.Node) string {
	switch {
	case v == nil:
		return "nothing"
	case v.Kind == jsontree.String:
		return "the string " + w.quote(v.Text)
	case v.Kind == jsontree.Number:
		return "the number " + scrub.Clip(w.clean(v.Text), maxQuote)
	case v.Kind == jsontree.Array || v.Kind == jsontree.Object:
		return "an " + v.Kind.String()
	default:
		return v.Text
	}
}

// literal writes a value of the schema.
func (w *wording) literal(v any) string {
	text, _ := jsontree.Marshal(v) // it was read from JSON
	return scrub.Clip(w.clean(string(text)), maxList)
}

// list joins as many of n words as fit.
func list(n int, word func(int) string) string {
	var b strings.Builder
	for i := range n {
		if i > 0 {
			b.WriteString(", ")
		}
		if b.Len() > maxList {
			fmt.Fprintf(&b, "and %d more", n-i)
			break
		}
		b.WriteString(word(i))
	}
	return b.String()
}

func (w *wording) choices(members []any) string {
	switch len(members) {
	case 0:
		return "nothing at all"
	case 1:
		return w.literal(members[0])
	default:
		return "one of " + list(len(members), func(i int) string { return w.literal(members[i]) })
	}
}

// nearestFirst puts first the members of a long enum that a string may have been meant as.
func nearestFirst(members []any, v *jsontree.Node) []any {
	var names []string
	for _, member := range members {
		if name, ok := member.(string); ok {
			names = append(names, name)
		}
	}
	if !v.Is(jsontree.String) || len(names) <= shortEnum {
		return members
	}
	var first []any
	for _, name := range suggest.Names(v.Text, names, 3) {
		first = append(first, name)
	}
	return append(first, slices.DeleteFunc(slices.Clone(members), func(member any) bool {
		_, ok := member.(string)
		return ok && slices.Contains(first, member)
	})...)
}

// matching says what a pattern asks for. An example comes first, since a model
// learns more from it, and a long pattern may be cut.
func (w *wording) matching(pattern string, s *jsonschema.Schema) string {
	if pattern == DurationPattern {
		return `a duration such as "90s" or "1h30m"`
	}
	example := ""
	if s != nil && len(s.Examples) > 0 {
		example = " such as " + w.literal(s.Examples[0])
	}
	if pattern == Base64Pattern {
		return "a base64 string" + example
	}
	return "a string" + example + " that matches " + scrub.Clip(w.clean(pattern), maxList)
}

// An error names each of these patterns, and does not quote it.
const (
	// Base64Pattern matches padded base64.
	Base64Pattern = `^([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$`
	// DurationPattern matches what time.ParseDuration reads.
	DurationPattern = `^[-+]?(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$`
)

var stringOrNull = types("string", "null")

// describe says in a few words what s takes, or returns fallback.
func (w *wording) describe(s *jsonschema.Schema, fallback string) string {
	return cmp.Or(w.describeWithin(s, 3), fallback)
}

func (w *wording) describeWithin(s *jsonschema.Schema, hops int) string {
	switch {
	case s == nil || hops < 0 || contradictionOf(s) != nil:
		return ""
	case choicesOf(s) != nil:
		return w.choices(choicesOf(s))
	case s.Types != nil && *s.Types == stringOrNull && s.Pattern != nil:
		return w.matching(s.Pattern.String(), s) + ", or null"
	case s.Types != nil && *s.Types != typesOf[jsontree.String]:
		return typeNames(s.Types.ToStrings())
	case s.Pattern != nil:
		return w.matching(s.Pattern.String(), s)
	case s.Format != nil:
		return "a string with a valid " + s.Format.Name + formatHints[s.Format.Name]
	case s.Types != nil:
		return "a string"
	case s.Ref != nil:
		return w.describeWithin(s.Ref, hops-1)
	case len(s.AllOf) > 0:
		return w.describeWithin(s.AllOf[0], hops-1)
	}
	var words []string
	for _, branch := range slices.Concat(s.AnyOf, s.OneOf) {
		word := w.describeWithin(branch, min(hops-1, 1))
		if word == "" || len(words) == maxBranches {
			return ""
		}
		if !slices.Contains(words, word) {
			words = append(words, word)
		}
	}
	return strings.Join(words, " or ")
}

func (w *wording) missing(f Fault, because string) string {
	message := "required, but missing"
	if because != "" {
		message = "required with " + w.quote(w.name(because)) + ", but missing"
	}
	if f.schema != nil {
		property := f.schema.Properties[f.Path.last]
		if written := contradictionOf(property); written != nil {
			message += "; " + w.contradiction(written)
		} else if want := w.describe(property, ""); want != "" {
			message += "; expected " + want
		}
	}
	return message
}

// declared lists the fields of an object, nearest first, beside the first of
// its unknown ones.
func (w *wording) declared(f Fault) string {
	if f.schema == nil || w.nested || slices.Contains(w.listed, f.schema) {
		return ""
	}
	w.listed = append(w.listed, f.schema)
	names := slices.Collect(maps.Keys(f.schema.Properties))
	if len(names) == 0 {
		return "; leave it out"
	}
	names = suggest.Names(f.Path.last, names, len(names))
	return "; the fields are " + list(len(names), func(i int) string { return w.quote(w.name(names[i])) })
}

// alternatives says what is first wrong under each alternative of a union.
func (w *wording) alternatives(f Fault) string {
	if w.nested {
		return "matches none of its alternatives"
	}
	w.nested = true
	defer func() { w.nested = false }()

	var b strings.Builder
	b.WriteString("matches none of the alternatives")
	for i, branch := range f.Branches()[:min(len(f.Branches()), maxBranches)] {
		first := branch[0]
		n := 1
		for n < len(branch) && branch[n].Path.Compare(first.Path) == 0 {
			n++
		}
		fmt.Fprintf(&b, " (%d) ", i+1)
		if first.Path.depth() > f.Path.depth() {
			b.WriteString(w.pointer(first.Path) + ": ")
		}
		b.WriteString(w.all(branch[:n]))
	}
	return b.String()
}

// misplaced says where a property belongs, from the inside out.
func (w *wording) misplaced(h home) string {
	var keys []string
	for _, key := range slices.Backward(h) {
		keys = append(keys, w.quote(w.name(key)))
	}
	return fmt.Sprintf("unknown field; put %s if you meant that, or else leave it out", strings.Join(keys, " inside "))
}
