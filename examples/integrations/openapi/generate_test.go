package openapi

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"math"
	"math/rand/v2"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

// A generator makes arguments from a tool's input schema, as a model would: it
// knows nothing of the document. Some of what it makes is invalid, and a registry sorts that out.
type generator struct {
	rand *rand.Rand
	defs map[string]*schema
	// optional is the chance that a property which is not required is given.
	optional float64
}

// A schema has the keywords that the generator heeds.
type schema struct {
	Ref                                string             `json:"$ref"`
	Defs                               map[string]*schema `json:"$defs"`
	Type                               typeList
	Format, Pattern, ContentEncoding   string
	Enum                               []json.RawMessage
	Minimum, Maximum                   *float64
	ExclusiveMinimum, ExclusiveMaximum *float64
	MultipleOf                         float64
	MinLength, MinItems, MinProperties int
	MaxLength, MaxItems                *int
	Items                              *schema
	Properties                         map[string]*schema
	Required                           []string
	AdditionalProperties               json.RawMessage
	AllOf, AnyOf, OneOf                []*schema
}

type typeList []string

func (l *typeList) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]string)(l))
}

func pick[T any](g *generator, choices []T) T { return choices[g.rand.IntN(len(choices))] }

// resolve follows references, and chooses an alternative of each union.
func (g *generator) resolve(s *schema, depth int) schema {
	if s == nil || depth > 20 {
		return schema{}
	}
	if s.Ref != "" {
		return g.resolve(g.defs[strings.TrimPrefix(s.Ref, "#/$defs/")], depth+1)
	}
	parts := slices.Clone(s.AllOf)
	for _, union := range [][]*schema{s.AnyOf, s.OneOf} {
		if union != nil {
			parts = append(parts, pick(g, union))
		}
	}
	merged := *s
	for _, part := range parts {
		outer := merged
		merged = g.resolve(part, depth+1)
		merged.Required = slices.Concat(merged.Required, outer.Required)
		properties := map[string]*schema{}
		maps.Copy(properties, merged.Properties)
		for name, property := range outer.Properties {
			if own := properties[name]; own != nil {
				property = &schema{AllOf: []*schema{property, own}}
			}
			properties[name] = property
		}
		merged.Properties = properties
		if merged.Type == nil {
			merged.Type = outer.Type
		}
		if merged.Enum == nil {
			merged.Enum = outer.Enum
		}
		if merged.Items == nil {
			merged.Items = outer.Items
		}
	}
	return merged
}

func (g *generator) value(given *schema, depth int) any {
	s := g.resolve(given, 0)
	typeName := "string"
	switch {
	case s.Enum != nil && !slices.Contains(s.Type, "array"):
		return pick(g, s.Enum)
	case depth > 20:
		return nil
	case s.Type != nil:
		typeName = pick(g, s.Type)
	case len(s.Properties) > 0 || s.Required != nil || s.AdditionalProperties != nil:
		typeName = "object"
	case s.Items != nil:
		typeName = "array"
	}
	switch typeName {
	case "object":
		return g.object(s, depth)
	case "array":
		return g.array(s, depth)
	case "integer", "number":
		return g.number(s, typeName == "integer")
	case "boolean":
		return g.rand.IntN(2) == 0
	case "null":
		return nil
	default:
		return g.text(s)
	}
}

func (g *generator) object(s schema, depth int) map[string]any {
	object := map[string]any{}
	for _, name := range s.Required {
		object[name] = g.value(s.Properties[name], depth+1)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		wanted := depth < 4 && g.rand.Float64() < g.optional || len(object) < s.MinProperties
		if _, given := object[name]; wanted && !given {
			object[name] = g.value(s.Properties[name], depth+1)
		}
	}
	var additional schema
	if json.Unmarshal(s.AdditionalProperties, &additional) == nil && depth < 4 {
		object["extra"] = g.value(&additional, depth+1)
	}
	return object
}

func (g *generator) array(s schema, depth int) []any {
	length := s.MinItems
	if depth < 5 {
		length = max(length, 1+g.rand.IntN(2))
	}
	if s.MaxItems != nil {
		length = min(length, *s.MaxItems)
	}
	items := []any{}
	for range length {
		items = append(items, g.value(s.Items, depth+1))
	}
	return items
}

func (g *generator) number(s schema, whole bool) float64 {
	n := float64(1 + g.rand.IntN(100))
	if !whole {
		n += 0.5
	}
	if s.Minimum != nil {
		n = max(n, *s.Minimum)
	}
	if s.ExclusiveMinimum != nil {
		n = max(n, *s.ExclusiveMinimum+1)
	}
	if s.Maximum != nil {
		n = min(n, *s.Maximum)
	}
	if s.ExclusiveMaximum != nil {
		n = min(n, *s.ExclusiveMaximum-1)
	}
	// A step of 1 from one bound may pass the other, as between 0 and 1.
	if !whole && s.ExclusiveMinimum != nil && s.ExclusiveMaximum != nil {
		n = (*s.ExclusiveMinimum + *s.ExclusiveMaximum) / 2
	}
	if s.MultipleOf != 0 {
		n = math.Ceil(n/s.MultipleOf) * s.MultipleOf
	}
	return n
}

var formats = map[string]string{
	"date": "2026-02-03", "date-time": "2026-02-03T04:05:06Z", "byte": "aGVsbG8=", "email": "ann@example.com",
	"uuid": "3f2c1d4e-5b6a-4c7d-8e9f-0a1b2c3d4e5f", "uri": "https://example.com/a?b=c", "ipv4": "192.0.2.1", "ipv6": "2001:db8::1",
}

// words need escaping in every part of a request. None has a comma, which the
// validator cannot tell from the one between items, as it splits a list after it has decoded it.
var words = []string{"plain", "two words", "a&b=c", "50%", "x/y?z#", "é漢", "1+1", `"quoted"`}

// largeCount matches the end of a repetition such as {0,1023}, which Go's syntax may refuse.
var largeCount = regexp.MustCompile(`,\d{4,}\}`)

func (g *generator) text(s schema) string {
	if s.ContentEncoding == "base64" {
		return base64.StdEncoding.EncodeToString([]byte("the content of a file"))
	}
	re, err := syntax.Parse(largeCount.ReplaceAllString(s.Pattern, ",}"), syntax.Perl)
	if err == nil && s.Pattern != "" && formats[s.Format] == "" {
		return s.shorten([]rune(g.match(re, s.MinLength)))
	}
	if sample := formats[s.Format]; sample != "" {
		return sample
	}
	text := []rune(pick(g, words))
	for len(text) < s.MinLength {
		text = append(text, 'x')
	}
	return s.shorten(text)
}

// shorten cuts a text to the greatest length that the schema allows.
func (s schema) shorten(text []rune) string {
	if s.MaxLength != nil {
		text = text[:min(len(text), *s.MaxLength)]
	}
	return string(text)
}

// match returns a text that a pattern matches. Each open repetition has at least least turns.
func (g *generator) match(re *syntax.Regexp, least int) string {
	turns := 1
	switch re.Op {
	case syntax.OpLiteral:
		return string(re.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return "a"
	case syntax.OpCharClass:
		for _, r := range "a7Z" {
			for i := 0; i < len(re.Rune); i += 2 {
				if re.Rune[i] <= r && r <= re.Rune[i+1] {
					return string(r)
				}
			}
		}
		return string(re.Rune[max(len(re.Rune)-1, 0):])
	case syntax.OpAlternate:
		return g.match(pick(g, re.Sub), least)
	case syntax.OpStar, syntax.OpPlus:
		turns = max(least, 1)
		least = 0
	case syntax.OpRepeat:
		turns = max(re.Min, min(max(least, 1), re.Max))
		least = 0
	}
	var text strings.Builder
	for range turns {
		for _, sub := range re.Sub {
			text.WriteString(g.match(sub, least))
		}
	}
	return text.String()
}
