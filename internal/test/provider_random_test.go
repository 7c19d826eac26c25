package test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// A schemaDice makes schemas and values from few names and constants, so that
// keywords meet and values often fit.
type schemaDice struct{ *rand.Rand }

func (d schemaDice) pick(choices ...string) string { return choices[d.IntN(len(choices))] }
func (d schemaDice) key() string                   { return d.pick(`"a"`, `"b"`, `"c d"`) }
func (d schemaDice) scalar() string {
	return d.pick(`null`, `true`, `1`, `2.5`, `9007199254740993`, `""`, `"x"`, `"xyz"`)
}

// object joins up to n members, of which it keeps the first of each name.
func (d schemaDice) object(n int, member func() string) string {
	var members []string
	seen := map[string]bool{}
	for range d.IntN(n + 1) {
		m := member()
		if name, _, _ := strings.Cut(m, ":"); !seen[name] {
			seen[name], members = true, append(members, m)
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}

func (d schemaDice) value(depth int) string {
	switch roll := d.IntN(4); {
	case depth == 0 || roll < 2:
		return d.scalar()
	case roll == 2:
		return "[" + joined(d.IntN(3), func(int) string { return d.value(depth - 1) }) + "]"
	default:
		return d.args(depth)
	}
}

func (d schemaDice) args(depth int) string {
	return d.object(3, func() string { return d.key() + ":" + d.value(depth-1) })
}

func (d schemaDice) schema(depth int) string {
	if depth == 0 || d.IntN(5) == 0 {
		return d.pick(`true`, `false`, `{"type":"string"}`, `{"type":"integer"}`, `{"type":["string","null"]}`, `{"$ref":"#/$defs/D"}`, `{"const":"x"}`)
	}
	return d.object(4, func() string { return d.keyword(depth - 1) })
}

func (d schemaDice) keyword(depth int) string {
	switch d.IntN(9) {
	case 0:
		return `"type":` + d.pick(`"object"`, `"array"`, `"string"`, `"number"`, `["integer","null"]`, `["object","array"]`)
	case 1, 2:
		return d.pick(`"properties":`, `"properties":`, `"properties":`, `"dependentSchemas":`, `"patternProperties":`) +
			d.object(3, func() string { return d.key() + ":" + d.schema(depth) })
	case 3, 4:
		return d.pick(`"anyOf":[`, `"oneOf":[`, `"allOf":[`, `"allOf":[`, `"prefixItems":[`) + joined(1+d.IntN(2), func(int) string { return d.schema(depth) }) + "]"
	case 5, 6:
		return d.pick(`"items":`, `"additionalProperties":`, `"not":`, `"if":`, `"then":`, `"else":`, `"contains":`, `"unevaluatedProperties":`, `"unevaluatedItems":`) + d.schema(depth)
	default:
		return d.pick(`"required":[`+d.key()+`]`, `"enum":[`+d.scalar()+`,`+d.value(1)+`]`, `"const":`+d.scalar(), `"minimum":2`, `"maxLength":1`,
			`"pattern":"^(?!xy)"`, `"minItems":2`, `"maxItems":1`, `"maxContains":1`, `"default":null`, `"description":"d"`, `"$ref":"#/$defs/D"`)
	}
}

func (d schemaDice) defs() string {
	return `"$defs":{"D":` + d.pick(
		`{"type":"object","properties":{"a":{"$ref":"#/$defs/D"},"c d":{"type":"string"}}}`,
		`{"type":"object","properties":{"a":{"anyOf":[{"$ref":"#/$defs/D"},{"type":"null"}]}},"required":["a"]}`,
		`{"anyOf":[{"type":"string","pattern":"^(?!xy)"},{"type":"array","items":{"$ref":"#/$defs/D"}}]}`,
		`{"type":"object","properties":{"b":{"type":"integer"}},"additionalProperties":false}`) + `}`
}

func TestRandomSchemasPassEveryProviderAndKeepTheirMeaning(t *testing.T) {
	testkit.Sweep(t)
	exact := 0
	for seed := range uint64(600) {
		d := schemaDice{rand.New(rand.NewPCG(seed, 1))}
		schema := `{"properties":{"v":` + d.schema(3) + `},` + d.defs() + `}`
		values := make([]string, 25)
		for i := range values {
			values[i] = `{"v":` + d.value(2) + `}`
		}
		if keepsMeaning(t, testkit.Holding(t, testkit.Echo("t", schema), toolreg.WithExactArgs()), values, schema) {
			exact++
		}

		root := `{` + d.keyword(2) + `,` + d.defs() + `}`
		r := toolreg.New()
		if _, err := r.Register(testkit.Echo("t", root)); err != nil {
			require.ErrorContains(t, err, "arguments are an object", root)
			continue
		}
		for _, f := range wireFormats {
			require.Len(t, f.offered(t, r), 1, root)
		}
	}
	assert.Greater(t, exact, 300)
}

// plainSchema makes a schema that every strict mode can take, and a value that it accepts.
func (d schemaDice) plainSchema(depth int) (schema string, value func() string) {
	switch roll := d.IntN(5); {
	case depth == 0 || roll == 0:
		return `{"type":["string","number"]}`, func() string { return d.pick(`"x"`, `"null"`, `1.10`, `1e2`, `9007199254740993`) }
	case roll == 1:
		item, one := d.plainSchema(depth - 1)
		return `{"type":"array","items":` + item + `}`, func() string { return "[" + joined(d.IntN(3), func(int) string { return one() }) + "]" }
	default:
		return d.plainObject(depth)
	}
}

func (d schemaDice) plainObject(depth int) (schema string, value func() string) {
	first, one := d.plainSchema(depth - 1)
	second, other := d.plainSchema(depth - 1)
	return `{"type":"object","properties":{"a[]":` + first + `,"$b":` + second + `,"c":{"type":["boolean","null"]}},"required":["c"]}`, func() string {
		return "{" + d.pick("", `"a[]":`+one()+",") + d.pick("", `"$b":`+other()+",") + `"c":` + d.pick("null", "true") + "}"
	}
}

func TestSpelledArgumentsComeBackWholeAndCutOnesNever(t *testing.T) {
	testkit.Sweep(t)
	for seed := range uint64(40) {
		d := schemaDice{rand.New(rand.NewPCG(seed, 2))}
		schema, value := d.plainObject(3)
		r := testkit.Holding(t, testkit.Echo("t", schema))
		for _, f := range []wireFormat{chatStrictFormat, anthropicStrictFormat} {
			original, offered := value(), f.offered(t, r)[0]
			args := parseTree(t, original)
			require.True(t, spell(args, parseTree(t, schema), parseTree(t, offered.Schema), f == chatStrictFormat))
			about := fmt.Sprint(f.name, " ", args)
			require.Equal(t, original, echoed(t, f.call(t, r, args.String())), about)

			quoted := jsontree.NewString(args.String()).String()
			for _, text := range []string{quoted, "```json\n" + args.String() + "\n```"} {
				res := r.For(f.Format).DispatchBatch(t.Context(), []toolreg.Call{{Name: "t", Args: text}}, toolreg.ParallelReads)[0]
				require.Equal(t, original, echoed(t, res), about)
				require.NotEmpty(t, res.Notes, about)
			}
			for text := args.String(); len(text) > 1; {
				text = text[:max(len(text)-1-d.IntN(8), 1)]
				testkit.Refused(t, f.call(t, r, text))
			}
		}
	}
}
