package fastpath_test

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/schema/document"
	"github.com/toolreg/toolreg/internal/schema/fastpath"
	"github.com/toolreg/toolreg/internal/schema/validate"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// A pair is one schema on the fast path and on the full one.
type pair struct {
	tb      testing.TB
	schema  string
	fast    *fastpath.Plan
	full    *validate.Schema
	accepts int
}

// newPair returns nil if the schema has no plan.
func newPair(tb testing.TB, schema []byte) *pair {
	tb.Helper()
	doc, err := document.Read(schema)
	if err != nil || doc.Kind != jsontree.Object {
		return nil
	}
	p := &pair{tb: tb, schema: doc.String(), fast: fastpath.Compile(doc, false)}
	if p.fast == nil {
		return nil
	}
	doc.Set("unknown to the fast path", jsontree.NewBool(true))
	p.full, err = validate.Compile(doc, false)
	require.NoError(tb, err, "a schema that has a plan must compile: %s", schema)
	require.False(tb, p.full.Accepts("{}"))
	return p
}

// check requires that the full check passes on, unchanged, what the plan accepts.
func (p *pair) check(text string) bool {
	if !p.fast.Accepts(text) {
		return false
	}
	p.accepts++
	doc, err := jsontree.Parse(text)
	require.NoError(p.tb, err, "%q", text)
	faults, err := p.full.Value(text)
	rewritten := false
	if doc.Kind == jsontree.Object {
		faults, rewritten, err = p.full.Args(doc, validate.NewBudget(doc, len(text)), nil)
	}
	// The full check may refuse as too costly what it would otherwise accept.
	if err != nil {
		require.ErrorIs(p.tb, err, validate.ErrTooCostly)
	}
	require.True(p.tb, faults == nil && !rewritten, "%s accepts %s: %v", p.schema, text, faults)
	return true
}

var (
	token = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|[-+.\w]+|.`)
	swaps = []string{"", "null", "true", "0", "-0", "5.0", "1e2", "-1", "0.5", "1e401", "01", `""`, `"\ud800"`, `"\u0061"`, "\"\xff\"", "[]", "{}", ",", " "}
)

// mutate changes one token of a text, wraps it, or repeats a member of an object.
func mutate(random *rand.Rand, text string) string {
	tokens := token.FindAllString(text, -1)
	i := random.IntN(len(tokens))
	switch isKey := i+1 < len(tokens) && tokens[i+1] == ":"; {
	case isKey && random.IntN(4) == 0:
		tokens[i] = `"_` + tokens[i][1:]
	case i == 0 && tokens[i] == "{":
		return `{"arguments":` + text + "}"
	case isKey && random.IntN(2) == 0:
		tokens[i] = strings.ToUpper(tokens[i]) + ":0," + tokens[i]
	case isKey && i+2 < len(tokens):
		tokens[i] += ":" + tokens[i+2] + "," + tokens[i]
	default:
		tokens[i] = swaps[random.IntN(len(swaps))]
	}
	return strings.Join(tokens, "")
}

func (p *pair) checkAround(random *rand.Rand, text string) bool {
	for range 6 {
		p.check(mutate(random, text))
	}
	return p.check(text)
}

func TestAgreesWithTheSuite(t *testing.T) {
	accepted := 0
	for _, g := range testkit.Suite(t) {
		schema, err := jsontree.Parse(string(g.Bare))
		require.NoError(t, err)
		if schema.Kind == jsontree.Object && schema.Get("$schema") == nil {
			schema.Set("$schema", jsontree.NewString(g.Draft))
		}
		if p := newPair(t, schema.Append(nil)); p != nil {
			for _, c := range g.Tests {
				assert.True(t, !p.check(string(c.Data)) || c.Valid, "%s/%s", g.Name, c.Description)
			}
			accepted += p.accepts
		}
	}
	assert.Greater(t, accepted, 600)
}

func TestAgreesOnTheBFCLCalls(t *testing.T) {
	random, accepted := rand.New(rand.NewPCG(1, 1)), 0
	for _, turn := range testkit.Turns(t) {
		for _, tool := range turn.Tools {
			p := newPair(t, tool.InputSchema)
			for _, c := range turn.Calls {
				if p != nil && c.Name == tool.Name && p.checkAround(random, string(c.Arguments)) {
					assert.True(t, c.Valid, turn.ID)
					accepted++
				}
			}
		}
	}
	t.Logf("%d calls take the fast path", accepted)
	assert.Greater(t, accepted, 1900)
}

func TestAgreesOnInstancesOfPublishedSchemasAndCoversThem(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	tools := testkit.Share(testkit.MCPTools(t))
	covered, accepted := 0, 0
	for i, tool := range tools {
		p := newPair(t, tool.InputSchema)
		if p == nil {
			continue
		}
		covered++
		instances := testkit.Instances(t, p.schema)
		for seed := range 2 {
			p.checkAround(random, instances.Example(2*i+seed))
		}
		accepted += p.accepts
	}
	t.Logf("%d of %d schemas are covered, and %d texts were accepted", covered, len(tools), accepted)
	assert.GreaterOrEqual(t, float64(covered)/float64(len(tools)), 0.99)
	assert.Greater(t, accepted, len(tools))
}

func FuzzAccepts(f *testing.F) {
	type argsCase struct {
		Schema json.RawMessage
		Args   string
	}
	for _, c := range testkit.Lines[argsCase](f, testkit.Case("args.jsonl")) {
		f.Add([]byte(c.Schema), c.Args)
	}
	for _, c := range testkit.SchemaCases(f) {
		f.Add([]byte(c.Schema), testkit.Instances(f, []byte(c.Schema)).Example(1))
	}
	for schema, text := range map[string]string{
		`{"properties":{"a":{"type":["null","boolean","integer","number","string","array","object"]}}}`: `{"a":5.0}`,
		`{"properties":{"a":{"exclusiveMinimum":0.1,"maximum":1e400}}}`:                                 `{"a":0.10000000000000000001}`,
		`{"propertyNames":{"maxLength":1},"minProperties":1,"required":["😀"]}`:                          `{"\ud83d\ude00":1}`,
		`{"anyOf":[{"$ref":"#"},{"properties":{"a":{"type":"integer"}}},{}]}`:                           `{"a":1.0,"A":1}`,
		`{"$schema":"http://json-schema.org/draft-07/schema#","items":{"format":"email"}}`:              `["a@example.com"]`,
		`{"allOf":[{"enum":[1,"a",null]},{"const":"a","pattern":"^\\S$"}],"x-a":1,"examples":[]}`:       `"a"`,
	} {
		f.Add([]byte(schema), text)
	}
	f.Fuzz(func(t *testing.T, schema []byte, text string) {
		if p := newPair(t, schema); p != nil {
			p.check(text)
		}
	})
}

type (
	name  string
	Inner struct {
		Flag bool `json:"flag,omitzero"`
	}
	Paging struct {
		Limit int      `json:"limit" jsonschema:"default=20"`
		Sort  []string `json:"sort" jsonschema:"default=a,default=b"`
		More  *Paging  `json:"more" jsonschema:"default={}"`
	}
	// plain has each kind that the fast path decodes.
	plain struct {
		Inner
		*Paging
		At     time.Time        `json:"at,omitzero"`
		When   []*time.Time     `json:"when,omitzero"`
		Page   Paging           `json:"page,omitzero"`
		Next   *Paging          `json:"next" jsonschema:"nullable"`
		Level  int              `json:"level,omitzero" jsonschema:"minimum=-5,maximum=9007199254740993"`
		Rate   float32          `json:"rate,omitzero" jsonschema:"minimum=0"`
		Small  int8             `json:"small,omitzero"`
		Count  uint64           `json:"count,omitzero"`
		Real   float64          `json:"real,omitzero"`
		Short  float32          `json:"short,omitzero"`
		Text   name             `json:"text,omitzero"`
		Maybe  *string          `json:"maybe" jsonschema:"nullable"`
		Lists  [][]int          `json:"lists,omitzero"`
		ByName map[name]*plain  `json:"by_name,omitzero"`
		Groups map[string][]int `json:"groups,omitzero"`
	}
	// notPlain is the same to a model, but only the full decoder can take it.
	notPlain struct {
		plain
		Hidden any `jsonschema:"-"`
	}
)

// sameValue returns a check that both decoders give the handler the same value, or the same refusal.
func sameValue() func(require.TestingT, string) bool {
	r := toolreg.New().MustRegister([]toolreg.Tool{
		toolreg.Func("fast", "", func(_ context.Context, in plain) (toolreg.Output, error) {
			return toolreg.Output{Meta: map[string]any{"in": in}}, nil
		}),
		toolreg.Func("full", "", func(_ context.Context, in notPlain) (toolreg.Output, error) {
			return toolreg.Output{Meta: map[string]any{"in": in.plain}}, nil
		}),
	})
	return func(t require.TestingT, args string) bool {
		results := r.DispatchBatch(context.Background(), []toolreg.Call{{Name: "fast", Args: args}, {Name: "full", Args: args}}, toolreg.ParallelReads)
		require.Equal(t, results[1].Ran, results[0].Ran, args)
		require.Equal(t, results[1].Meta, results[0].Meta, args)
		return results[0].Ran
	}
}

func TestBothDecodersGiveTheSameValue(t *testing.T) {
	schema := toolreg.Func("t", "", func(context.Context, plain) (string, error) { return "", nil }).Definition().InputSchema
	instances, same, ran := testkit.Instances(t, schema), sameValue(), 0
	testkit.Property(t, func(t *rapid.T) {
		args := instances.Draw(t, "args")
		if same(t, args) {
			ran++
		}
		same(t, strings.Repeat(" ", 5000)+args)
		same(t, mutate(rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)), args))
	})
	assert.Greater(t, ran, 20)
}

func FuzzDecode(f *testing.F) {
	for _, args := range []string{
		`{"flag":true,"small":-128,"count":18446744073709551615,"real":-0.0,"short":16777217,"text":"a\n\u00e9\ud83d\ude00"}`,
		`{"at":"2026-03-14T09:30:00.5+01:00","when":["0000-01-01T00:00:00Z"],"page":{"limit":0},"next":null,"level":9007199254740993,"rate":0.1}`,
		`{"at":"2026-03-14T9:30:00Z"}`, `{"at":"2026-03-14T09:30:00,5Z"}`, `{"at":"2026-03-14T09:30:00+24:00"}`, `{"at":"2026-03-14T09:30:00+01:60"}`,
		`{"at":"2026-12-31T23:59:60Z"}`, `{"at":"2026-03-14t09:30:00z"}`, `{"at":"2026-02-30T09:30:00Z"}`, `{"at":{}}`,
		`{"real":1e-400}`, `{"short":1e39}`, `{"real":9007199254740993}`, `{"count":18446744073709551616}`, `{"lists":[[9223372036854775808]]}`,
		`{"maybe":null,"lists":[[],[1]],"by_name":{"\u0061":{"maybe":""},"b":{}},"groups":{"a":[1,2],"b":[3]}}`,
	} {
		f.Add(args)
	}
	same := sameValue()
	f.Fuzz(func(t *testing.T, args string) { same(t, args) })
}
