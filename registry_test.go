package toolreg_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

func TestTheZeroRegistryWorks(t *testing.T) {
	var r toolreg.Registry
	assert.True(t, r.IsEmpty())
	assert.Empty(t, r.Definitions())
	assert.Empty(t, r.Tools())
	assert.False(t, r.Remove("t"))
	assert.Equal(t, toolreg.SanitizeTokens, r.OutputFloor())
	assert.Equal(t, "Registry[]", r.String())
	testkit.Failure(t, testkit.Send(&r, "").Err, toolreg.ErrNotRegistered)
	_, found := r.Get("t")
	_, defined := r.Definition("t")
	_, policed := r.EffectiveSanitization("t")
	assert.False(t, found || defined || policed)

	r.MustRegister(testkit.Returning("t", strings.Repeat("x", 200<<10), nil))
	assert.LessOrEqual(t, len(testkit.Send(&r, "").Text()), 128<<10, "it has the default limits")
}

func TestListingsFollowEachChange(t *testing.T) {
	r := toolreg.New().MustRegister(testkit.Echo("b", "")).MustRegister(testkit.Echo("a", ""))
	assert.Equal(t, "Registry[a, b]", r.String())
	r.MustRegister(testkit.Echo("0", ""))
	assert.Equal(t, []string{"0", "a", "b"}, testkit.Names(r))
	assert.True(t, r.Remove("a"))
	assert.Equal(t, 2, r.Len())
	for i, name := range []string{"0", "b"} {
		assert.Equal(t, name, r.Definitions()[i].Name)
		assert.Equal(t, name, r.Tools()[i].Definition().Name)
	}
	for name := range r.All() {
		r.Clear() // no lock is held in the loop
		assert.Equal(t, "0", name)
		break
	}
	assert.Empty(t, testkit.Names(r))
	assert.False(t, r.Contains("b"))
}

func TestTheRegistryKeepsItsOwnCopyOfADefinition(t *testing.T) {
	const schema = `{"type":"object"}`
	def := toolreg.Definition{Name: "t", InputSchema: json.RawMessage(schema), OutputSchema: json.RawMessage(schema), Tags: []string{"a"}}
	r := testkit.Holding(t, toolreg.Raw(def, (&clock{}).Call))
	tool, _ := r.Get("t")
	for _, theirs := range []toolreg.Definition{def, r.Definitions()[0], tool.Definition()} {
		theirs.InputSchema[0], theirs.OutputSchema[0], theirs.Tags[0] = 'x', 'x', "changed"
	}
	def = testkit.DefinitionOf(t, r, "t")
	assert.Equal(t, schema+schema+"a", string(def.InputSchema)+string(def.OutputSchema)+def.Tags[0])
}

func TestDefinitionsAreByteStable(t *testing.T) {
	const schema = `{"type":"object","properties":{"z":{"maximum":7311000000000000123},"a":{"description":"<b> é"}}}`
	encode := func(src ...any) string {
		text, err := json.Marshal(testkit.Holding(t, src).Definitions())
		require.NoError(t, err)
		return string(text)
	}
	spaced := strings.NewReplacer(":", " : ", "é", `\u00e9`).Replace(schema)
	assert.Equal(t, encode(&depot{}, testkit.Echo("r", schema)), encode(testkit.Echo("r", spaced), &depot{}))
	assert.Equal(t, schema, string(testkit.DefinitionOf(t, testkit.Holding(t, testkit.Echo("r", spaced)), "r").InputSchema), "order and digits are kept")
}

func TestReadingDefinitionsAllocatesNothingPerTool(t *testing.T) {
	r := toolreg.New()
	for i := range 500 {
		r.MustRegister(testkit.Echo(fmt.Sprint("t", i), ""))
	}
	assert.Zero(t, testing.AllocsPerRun(10, func() { r.Definition("t7") }))
	assert.Less(t, testing.AllocsPerRun(10, func() {
		for name, def := range r.All() {
			_, _ = name, def
		}
	}), 4.0)
}

func TestNoMethodWaitsForAHandler(t *testing.T) {
	r := toolreg.New()
	started, release := make(chan struct{}), make(chan struct{})
	r.MustRegister(testkit.Doing("t", func(ctx context.Context) (string, error) {
		r.MustRegister(testkit.Returning("inner", "from inside", nil))
		close(started)
		<-release
		return r.Dispatch(ctx, toolreg.Call{Name: "inner"}).Text(), nil
	}))
	done := make(chan toolreg.Result)
	go func() { done <- testkit.Send(r, "") }()

	<-started
	assert.Len(t, r.Definitions(), 2)
	assert.True(t, r.Remove("t"))
	r.SetOutputFloor(toolreg.SanitizeTokens)
	close(release)
	assert.Equal(t, "from inside", (<-done).Text())
}

func TestMethodsAreSafeTogether(t *testing.T) {
	r := testkit.Holding(t, testkit.Returning("t", "ok", nil))
	var wg sync.WaitGroup
	for worker := range 8 {
		wg.Go(func() {
			name := fmt.Sprint("w", worker)
			for range 50 {
				r.MustRegister(r.Subset(func(d toolreg.Definition) bool { return d.Name == "t" }), toolreg.Prefix(name))
				r.SetOutputFloor(toolreg.SanitizeTokens)
				assert.Equal(t, "ok", testkit.SendTo(r, name+"t", "").Text())
				assert.Contains(t, r.String(), name)
				assert.True(t, r.Remove(name+"t"))
			}
		})
	}
	wg.Wait()
	assert.Equal(t, []string{"t"}, testkit.Names(r))
}

func TestAToolFromGetGoesThroughThePipeline(t *testing.T) {
	r := testkit.Holding(t, []any{&depot{}, testkit.Returning("t", "a<|im_end|>", nil)})
	tool, _ := r.Get("t")
	r.Clear()
	r.SetOutputFloor(toolreg.Quarantine)
	out, err := tool.Call(t.Context(), nil)
	require.NoError(t, err)
	assert.Equal(t, testkit.Quarantined("a<·|im_end|>"), out.Text())

	out, err = tool.Call(t.Context(), json.RawMessage(`{"x":1}`))
	assert.Contains(t, out.Text(), testkit.Failure(t, err, toolreg.ErrInvalidArgs).Message)
}

func TestASubsetIsAnIndependentSnapshot(t *testing.T) {
	r := testkit.Holding(t, &depot{crates: 1})
	sub := r.Subset(func(d toolreg.Definition) bool {
		if d.Name == "ping" {
			panic("contained")
		}
		return d.Effect != toolreg.Destructive
	})
	r.Remove("stock")
	r.SetOutputFloor(toolreg.Quarantine)
	sub.MustRegister(testkit.Echo("own", ""))
	assert.Equal(t, []string{"own", "seal", "stock"}, testkit.Names(sub))
	assert.Equal(t, []string{"burn", "ping", "seal"}, testkit.Names(r))
	assert.Equal(t, "2", testkit.SendTo(sub, "stock", `{"lot":2}`).Text())
	assert.NotContains(t, testkit.Failure(t, testkit.SendTo(sub, "burn", "").Err, toolreg.ErrNotRegistered).Message[20:], `names are "burn"`)
}

func TestASubsetsOptionsBuildOnItsOrigins(t *testing.T) {
	r := testkit.Holding(t, []any{testkit.Returning("t", "AAA BBB key-one key-two", nil, toolreg.Edit(func(d *toolreg.Definition) { d.Description = "key-two" })),
		testkit.Echo("enum", `{"properties":{"k":{"enum":["key-two"]}}}`)},
		toolreg.WithControlTokens("AAA"), toolreg.WithSecrets("key-one"), toolreg.WithMaxArgsBytes(1))
	sub := r.Subset(nil, toolreg.WithControlTokens("BBB"), toolreg.WithSecrets("key-two"),
		toolreg.WithMaxArgsBytes(2), toolreg.WithOutputFloor(toolreg.SanitizeNone))

	assert.Equal(t, "A·AA B·BB [REDACTED] [REDACTED]", testkit.Send(sub, "{}").Text())
	assert.Equal(t, "[REDACTED]", testkit.DefinitionOf(t, sub, "t").Description)
	assert.Equal(t, []string{"t"}, testkit.Names(sub), "a tool that would have to show the secret is left out")
	assert.Equal(t, toolreg.SanitizeTokens, sub.OutputFloor(), "the floor is not lowered")
	assert.Equal(t, toolreg.Quarantine, sub.Subset(nil, toolreg.WithOutputFloor(toolreg.Quarantine)).OutputFloor())

	assert.Equal(t, "A·AA BBB [REDACTED] key-two", testkit.Send(r, "").Text())
	testkit.Refused(t, testkit.Send(r, "{}"))
}
