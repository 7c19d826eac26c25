package testkit

import (
	"encoding/base64"
	"encoding/json"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/schema/document"
)

// Values decodes JSON so that numbers compare by their value: 5.0 equals 5.
func Values[T ~string | ~[]byte](tb testing.TB, text T) any {
	tb.Helper()
	return byValue(Exact(tb, text))
}

type number string

func byValue(v any) any {
	switch v := v.(type) {
	case json.Number:
		r, _ := new(big.Rat).SetString(string(v))
		return number(r.String())
	case []any:
		for i := range v {
			v[i] = byValue(v[i])
		}
	case map[string]any:
		for key := range v {
			v[key] = byValue(v[key])
		}
	}
	return v
}

// Instances generates JSON texts from a schema's common keywords. It passes over
// the rest, so for a schema that has others not every text is valid.
func Instances[T ~string | ~[]byte](tb testing.TB, schema T) *rapid.Generator[string] {
	tb.Helper()
	root, err := jsontree.Parse(string(schema))
	require.NoError(tb, err)
	refs := document.NewResolver(root)
	return rapid.Custom(func(t *rapid.T) string {
		rapid.Bool().Draw(t, "") // a generator must draw something
		return generator{t, refs}.value(root, 0).String()
	})
}

type generator struct {
	*rapid.T
	refs *document.Resolver
}

const maxDepth = 4

func pick[T any](g generator, from []T) T { return rapid.SampledFrom(from).Draw(g.T, "") }
func (g generator) between(low, high int64) int64 {
	return rapid.Int64Range(low, max(low, high)).Draw(g.T, "")
}

func bound(s *jsontree.Node, keyword string, fallback int64) int64 {
	if n := s.Get(keyword); n.Is(jsontree.Number) {
		if i, err := strconv.ParseInt(n.Text, 10, 64); err == nil {
			return i
		}
	}
	return fallback
}

func (g generator) value(s *jsontree.Node, depth int) *jsontree.Node {
	if depth > 4*maxDepth {
		return jsontree.NewNull()
	}
	if s.Get("$ref") != nil {
		return g.value(g.refs.Target(s), depth+1)
	}
	if v := s.Get("const"); v != nil {
		return v
	}
	if members := s.Get("enum").Elements(); len(members) > 0 {
		return pick(g, members)
	}
	if branches := slices.Concat(s.Get("anyOf").Elements(), s.Get("oneOf").Elements(), s.Get("allOf").Elements()); len(branches) > 0 && s.Get("properties") == nil {
		return g.value(pick(g, branches), depth+1)
	}

	typ := s.Get("type")
	if len(typ.Elements()) > 0 {
		typ = pick(g, typ.Items)
	}
	name := typ.Str()
	if name == "" {
		name = pick(g, []string{"null", "boolean", "integer", "number", "string", "array", "object"})
	}
	switch name {
	case "boolean":
		return jsontree.NewBool(rapid.Bool().Draw(g.T, ""))
	case "integer", "number":
		return &jsontree.Node{Kind: jsontree.Number, Text: g.number(s, name == "integer")}
	case "string":
		return jsontree.NewString(g.text(s))
	case "array":
		list := jsontree.NewArray()
		for range g.count(s, "minItems", "maxItems", depth) {
			list.Items = append(list.Items, g.value(s.Get("items"), depth+1))
		}
		return list
	case "object":
		return g.object(s, depth)
	default:
		return jsontree.NewNull()
	}
}

func (g generator) count(s *jsontree.Node, least, most string, depth int) int64 {
	low := bound(s, least, 0)
	if depth >= maxDepth {
		return low
	}
	return g.between(low, min(low+3, bound(s, most, math.MaxInt64)))
}

func (g generator) number(s *jsontree.Node, integer bool) string {
	low, high := bound(s, "minimum", math.MinInt64), bound(s, "maximum", math.MaxInt64)
	if integer {
		return strconv.FormatInt(g.between(low, high), 10) + pick(g, []string{"", "", ".0", "e0"})
	}
	return strconv.FormatFloat(rapid.Float64Range(float64(low), float64(max(low, high))).Draw(g.T, ""), pick(g, []byte("eg")), -1, 64)
}

var durationLike = regexp.MustCompile(`\bns\|us\b`)

// text writes each kind of string in the form that Go writes it back in.
func (g generator) text(s *jsontree.Node) string {
	switch pattern := s.Get("pattern").Str(); {
	case s.Get("format").Str() == "date-time":
		zone := time.FixedZone("", 900*int(g.between(-48, 48)))
		return time.Unix(g.between(0, 1<<35), g.between(0, 999_999_999)).In(zone).Format(time.RFC3339Nano)
	case s.Get("contentEncoding").Str() == "base64":
		return base64.StdEncoding.EncodeToString(rapid.SliceOf(rapid.Byte()).Draw(g.T, ""))
	case durationLike.MatchString(pattern):
		return time.Duration(g.between(math.MinInt64+1, math.MaxInt64)).String()
	case pattern != "":
		if re, err := regexp.Compile(pattern); err == nil {
			// Whole numbers in strings stay within 64 bits, which no pattern says.
			if n := strconv.FormatInt(g.between(math.MinInt64, math.MaxInt64), 10); re.MatchString(n) {
				return n
			} else if n = n[1:] + "1"; re.MatchString(n) {
				return n[:min(len(n), 18)]
			}
			return rapid.StringMatching(pattern).Draw(g.T, "")
		}
	}
	low := int(min(bound(s, "minLength", 0), 100))
	return rapid.StringN(low, max(low, int(min(bound(s, "maxLength", 20), 100))), -1).Draw(g.T, "")
}

func (g generator) object(s *jsontree.Node, depth int) *jsontree.Node {
	object := jsontree.NewObject()
	for _, p := range s.Get("properties").Fields() {
		required := slices.ContainsFunc(s.Get("required").Elements(), func(n *jsontree.Node) bool { return n.Text == p.Name })
		if required || depth < maxDepth && rapid.Bool().Draw(g.T, "") {
			object.Set(p.Name, g.value(p.Value, depth+1))
		}
	}
	if rest := s.Get("additionalProperties"); !rest.Is(jsontree.Bool) && s.Get("properties") == nil {
		for range g.count(s, "minProperties", "maxProperties", depth) {
			object.Set(g.text(s.Get("propertyNames")), g.value(rest, depth+1))
		}
	}
	return object
}
