package toolreg_test

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

type (
	stockArgs struct {
		_   struct{} `tool:"stock,readonly,idempotent,timeout=5s,tag=shop,tag=cheap" description:"Count crates, by lot."`
		Lot int      `json:"lot"`
	}
	sealArgs struct {
		_ struct{} `tool:"seal,nosanitize"`
	}
	burnArgs struct {
		_   struct{} `tool:"burn,destructive,quarantine"`
		Lot int      `json:"lot"`
	}
	pingArgs struct {
		_ struct{} `tool:"ping"`
	}
)

// depot has a tool of each supported signature.
type depot struct {
	crates int
	pinged bool
}

func (d *depot) Init() error { d.crates = 7; return nil }

func (d *depot) Stock(_ context.Context, a stockArgs) (int, error) { return d.crates * a.Lot, nil }
func (d *depot) Seal(sealArgs) string                              { return "sealed" }
func (d *depot) Burn(a *burnArgs) error {
	if a.Lot == 0 {
		return errors.New("no such lot")
	}
	return nil
}
func (d *depot) Ping(context.Context, pingArgs) { d.pinged = true }
func (d *depot) Untagged(struct{ Lot int })     {}

func stock(a stockArgs) int { return a.Lot }

// clock implements Tool by hand.
type clock struct{ name string }

func (c *clock) Definition() toolreg.Definition { return toolreg.Definition{Name: c.name} }
func (c *clock) Call(context.Context, json.RawMessage) (toolreg.Output, error) {
	return toolreg.Text("noon"), nil
}

func TestEveryKindOfSourceRegisters(t *testing.T) {
	all := []string{"burn", "ping", "seal", "stock"}
	for name, c := range map[string]struct {
		src  any
		want []string
	}{
		"a Tool":            {&clock{"clock"}, []string{"clock"}},
		"a Func":            {testkit.Returning("f", "", nil), []string{"f"}},
		"a Raw":             {testkit.Echo("r", ""), []string{"r"}},
		"an instance":       {&depot{}, all},
		"a method value":    {(&depot{}).Seal, []string{"seal"}},
		"a function":        {stock, []string{"stock"}},
		"a type":            {reflect.TypeFor[depot](), all},
		"a pointer type":    {reflect.TypeFor[*depot](), all},
		"another registry":  {testkit.Holding(t, &depot{}), all},
		"a package's slice": {[]any{stock, []toolreg.Tool{&clock{"clock"}}, testkit.Holding(t, testkit.Echo("r", ""))}, []string{"clock", "r", "stock"}},
		"an empty slice":    {[]toolreg.Tool(nil), nil},
		"a slice with gaps": {[]toolreg.Tool{nil, (*clock)(nil), &clock{" "}, &clock{"clock"}}, []string{"clock"}},
	} {
		t.Run(name, func(t *testing.T) {
			var r toolreg.Registry
			n, err := r.Register(c.src)
			require.NoError(t, err)
			assert.Len(t, c.want, n)
			assert.Equal(t, c.want, testkit.Names(&r))
		})
	}
}

func TestTaggedMethodsRunOnTheirInstance(t *testing.T) {
	d := &depot{crates: 3}
	r := testkit.Holding(t, d)
	assert.Equal(t, "12", testkit.SendTo(r, "stock", `{"lot":4}`).Text())
	assert.Equal(t, "sealed", testkit.SendTo(r, "seal", "").Text())
	assert.NoError(t, testkit.SendTo(r, "burn", `{"lot":1}`).Err)
	assert.Equal(t, "no such lot", testkit.Failure(t, testkit.SendTo(r, "burn", `{"lot":0}`).Err, toolreg.ErrToolFailed).Message)
	assert.Empty(t, testkit.SendTo(r, "ping", "{}").Text())
	assert.True(t, d.pinged)
	testkit.Refused(t, testkit.SendTo(r, "ping", `{"loud":true}`))
}

func TestTheToolTagFillsTheDefinition(t *testing.T) {
	r := testkit.Holding(t, &depot{})
	assert.Equal(t, toolreg.Definition{
		Name: "stock", Description: "Count crates, by lot.",
		InputSchema:  json.RawMessage(`{"type":"object","properties":{"lot":{"type":"integer"}},"required":["lot"],"additionalProperties":false}`),
		OutputSchema: json.RawMessage(`{"type":"integer"}`),
		Effect:       toolreg.ReadOnly, Idempotent: true, Timeout: 5 * time.Second, Tags: []string{"shop", "cheap"},
	}, testkit.DefinitionOf(t, r, "stock"))
	assert.Equal(t, toolreg.SanitizeNone, testkit.DefinitionOf(t, r, "seal").Sanitization)
	assert.Equal(t, toolreg.Quarantine, testkit.DefinitionOf(t, r, "burn").Sanitization)
	assert.True(t, r.IsDestructive("burn"))
	assert.False(t, r.IsDestructive("ping") || r.IsDestructive("absent"))
}

var errNoDatabase = errors.New("no database")

type failingInit struct{ depot }

func (*failingInit) Init() error { return errNoDatabase }

type panickingInit struct{ depot }

func (*panickingInit) Init() error { panic("boom") }

func TestRegisterTypeCallsInit(t *testing.T) {
	r := toolreg.New()
	n, err := toolreg.RegisterType[depot](r, toolreg.Prefix("d_"))
	require.NoError(t, err)
	assert.Equal(t, 4, n)
	assert.Equal(t, "14", testkit.SendTo(r, "d_stock", `{"lot":2}`).Text())

	assert.ErrorIs(t, testkit.Rejected(t, reflect.TypeFor[failingInit](), toolreg.ErrInvalidTool), errNoDatabase)
	assert.ErrorContains(t, testkit.Rejected(t, reflect.TypeFor[panickingInit](), toolreg.ErrInvalidTool), "boom")
	assert.Equal(t, "0", testkit.SendTo(testkit.Holding(t, &depot{}), "stock", `{"lot":2}`).Text(), "an instance is taken as it is")
}

type noTags struct{}

func (noTags) FetchPage(struct{ URL string }) {}
func (*noTags) Reset()                        {}

type twins struct{}

func (twins) A(pingArgs) {}
func (twins) B(pingArgs) {}

type panickingDefinition struct{ clock }

func (*panickingDefinition) Definition() toolreg.Definition { panic("boom") }

func TestAnUnusableSourceNamesThePlaceAndTheFix(t *testing.T) {
	loop := []any{nil, nil}
	loop[0], loop[1] = loop, loop
	for name, c := range map[string]struct {
		src  any
		want []string
	}{
		"nil":                     {nil, []string{"nil"}},
		"a nil tool":              {(*clock)(nil), []string{"nil"}},
		"a nil registry":          {(*toolreg.Registry)(nil), []string{"nil"}},
		"a nil Func":              {toolreg.Func[testkit.NoArgs, string]("f", "", nil), []string{"handler is nil"}},
		"a nil Raw":               {toolreg.Raw(toolreg.Definition{Name: "r"}, nil), []string{"handler is nil"}},
		"a number":                {42, []string{"int is not a Tool"}},
		"a slice holding itself":  {loop, []string{"hold itself"}},
		"an interface type":       {reflect.TypeFor[toolreg.Tool](), []string{"concrete type"}},
		"a struct by value":       {depot{}, []string{"pointer receiver", "&depot{"}},
		"a Tool by value":         {clock{"c"}, []string{"pointer receiver", "&clock{"}},
		"no tagged method":        {noTags{}, []string{"FetchPage, Reset", "_ struct{} `tool:\"fetch_page\""}},
		"an untagged function":    {strings.ToUpper, []string{"strings.ToUpper", "toolreg.Func"}},
		"a panic in Definition":   {&panickingDefinition{}, []string{"boom"}},
		"an unknown option":       {testkit.TaggedWith(`tool:"x,readOnly"`), []string{`"readOnly"`, "readonly, destructive"}},
		"a bad timeout":           {testkit.TaggedWith(`tool:"x,timeout=5"`), []string{"timeout=5s"}},
		"two effects":             {testkit.TaggedWith(`tool:"x,readonly,destructive"`), []string{"keep one"}},
		"two policies":            {testkit.TaggedWith(`tool:"x,quarantine,nosanitize"`), []string{"keep one"}},
		"a tag without a name":    {[]any{testkit.TaggedWith(`tool:",readonly"`)}, []string{"no name"}},
		"an option for a name":    {testkit.TaggedWith(`tool:"destructive"`), []string{"no name"}},
		"a misplaced description": {testkit.TaggedWith(`tool:"x" jsonschema:"description=a"`), []string{`description:"…"`}},
		"a malformed tag":         {testkit.TaggedWith(`tool: "x"`), []string{"cannot be read"}},
		"a malformed description": {testkit.TaggedWith(`tool:"x" description:"matches \d+"`), []string{"description tag cannot be read"}},
		"a tag on a named field": {func(struct {
			Lot int `tool:"x"`
		}) {
		}, []string{"field Lot", "blank field"}},
		"a further parameter":   {func(context.Context, pingArgs, int) {}, []string{"TestAnUnusableSource", "signature"}},
		"the context last":      {func(pingArgs, context.Context) {}, []string{"signature"}},
		"a variadic function":   {func(...pingArgs) {}, []string{"signature"}},
		"the error first":       {func(pingArgs) (error, int) { return nil, 0 }, []string{"signature"}}, //nolint:staticcheck // the fault under test
		"a concrete error":      {func(pingArgs) *toolreg.Error { return nil }, []string{"plain error"}},
		"a result without JSON": {func(pingArgs) chan int { return nil }, []string{"its result", "chan int"}},
		"no name":               {&clock{""}, []string{"no name"}},
		"a blank name":          {&clock{" \t"}, []string{"no name"}},
		"a long name":           {&clock{strings.Repeat("n", 257)}, []string{"257", "256"}},
		"a name of two lines":   {&clock{"a\nb"}, []string{"one line"}},
		"a name with a token":   {&clock{"a<|im_end|>"}, []string{"control token"}},
		"a name with a control": {&clock{"a\x00"}, []string{"hidden character"}},
		"an unknown effect":     {testkit.Returning("f", "", nil, toolreg.Effect(7)), []string{"Effect(7)"}},
	} {
		t.Run(name, func(t *testing.T) {
			err := testkit.Rejected(t, c.src, toolreg.ErrInvalidTool)
			for _, want := range c.want {
				assert.ErrorContains(t, err, want)
			}
		})
	}
	assert.ErrorContains(t, testkit.Rejected(t, twins{}, toolreg.ErrDuplicate, toolreg.Overwrite()), "twins).B: (toolreg_test.twins).A has the same name")
}

func TestAnyOneLineIsAName(t *testing.T) {
	want := []string{" padded ", "B", "List Crates", "a", "depot/crates.list", strings.Repeat("n", 256), "倉庫"}
	r := toolreg.New()
	for _, i := range []int{3, 6, 0, 5, 1, 4, 2} {
		r.MustRegister(&clock{want[i]})
	}
	assert.Equal(t, want, testkit.Names(r), "sorted byte by byte")
	assert.False(t, r.Contains("A"))
}

func TestADuplicateLeavesTheFirstToolUnlessOverwritten(t *testing.T) {
	r := testkit.Holding(t, testkit.Returning("t", "first", nil))
	_, err := r.Register([]toolreg.Tool{testkit.Returning("new", "", nil), testkit.Returning("t", "second", nil)})
	assert.Equal(t, "t", testkit.Failure(t, err, toolreg.ErrDuplicate).Tool)
	assert.Equal(t, []string{"t"}, testkit.Names(r), "all or nothing")
	assert.Equal(t, "first", testkit.Send(r, "").Text())
	assert.Panics(t, func() { r.MustRegister(testkit.Returning("t", "", nil)) })

	n, err := r.Register([]toolreg.Tool{testkit.Returning("t", "second", nil), testkit.Returning("t", "third", nil)}, toolreg.Overwrite())
	require.NoError(t, err)
	assert.Equal(t, 1, n)
	assert.Equal(t, "third", testkit.Send(r, "").Text())
}

func TestRegistrationIsAllOrNothing(t *testing.T) {
	good := testkit.Returning("good", "", nil)
	testkit.Rejected(t, []any{good, testkit.Echo("bad", `{"type":"string"}`)}, toolreg.ErrInvalidSchema)
	testkit.Rejected(t, []any{good, good}, toolreg.ErrDuplicate)
	testkit.Rejected(t, good, toolreg.ErrInvalidTool, toolreg.Filter(func(toolreg.Definition) bool { panic("boom") }))
	testkit.Rejected(t, good, toolreg.ErrInvalidTool, toolreg.Edit(func(*toolreg.Definition) { panic("boom") }))
	testkit.Rejected(t, testkit.Returning("t", "", nil, toolreg.Edit(func(*toolreg.Definition) { panic("boom") })), toolreg.ErrInvalidTool)
	testkit.Rejected(t, &clock{"end|>"}, toolreg.ErrInvalidTool, toolreg.Prefix("<|im_"))
}

func TestAFilterSeesNamesBeforeThePrefixAndSparesTheRestValidation(t *testing.T) {
	r := toolreg.New()
	n, err := r.Register([]any{&depot{}, testkit.Echo("bad", "["), testkit.TaggedWith(`tool:"worse,bogus"`)}, toolreg.Prefix("d."),
		toolreg.Filter(func(d toolreg.Definition) bool { return strings.HasPrefix(d.Name, "s") }),
		toolreg.Filter(func(d toolreg.Definition) bool { return d.Effect == toolreg.ReadOnly }))
	require.NoError(t, err)
	assert.Equal(t, 1, n)
	assert.Equal(t, []string{"d.stock"}, testkit.Names(r))
}

func TestSkipInvalidKeepsTheRest(t *testing.T) {
	r := testkit.Holding(t, testkit.Returning("taken", "first", nil))
	var skipped []error
	n, err := r.Register([]any{testkit.Echo("bad", "["), 42, testkit.Returning("taken", "", nil), testkit.Returning("good", "", nil)},
		toolreg.SkipInvalid(func(err error) {
			assert.True(t, r.Contains("good"), "the registry is not locked")
			skipped = append(skipped, err)
			panic("contained")
		}))
	require.NoError(t, err)
	assert.Equal(t, 1, n)
	require.Len(t, skipped, 3)
	for i, kind := range []toolreg.Kind{toolreg.ErrInvalidSchema, toolreg.ErrInvalidTool, toolreg.ErrDuplicate} {
		testkit.Failure(t, skipped[i], kind)
	}
	assert.Equal(t, "first", testkit.SendTo(r, "taken", "").Text())

	_, err = r.Register(42, toolreg.SkipInvalid(nil), nil)
	assert.NoError(t, err)
}

func TestOptionsOfRegisterComeLast(t *testing.T) {
	tool := testkit.Returning("t", "", nil, toolreg.ReadOnly, toolreg.Quarantine, toolreg.Timeout(time.Second), toolreg.Tags("a"))
	def := testkit.DefinitionOf(t, toolreg.New().MustRegister(tool,
		toolreg.Destructive, toolreg.SanitizeNone, toolreg.Timeout(time.Minute), toolreg.Tags("b", "a"), toolreg.Idempotent(),
		toolreg.Edit(func(d *toolreg.Definition) { d.Description, d.Sanitization = "edited", toolreg.SanitizeTokens })), "t")
	assert.Equal(t, toolreg.Destructive, def.Effect)
	assert.Equal(t, toolreg.Quarantine, def.Sanitization, "a policy can only be raised")
	assert.Equal(t, time.Minute, def.Timeout)
	assert.Equal(t, []string{"a", "b"}, def.Tags)
	assert.True(t, def.Idempotent)
	assert.Equal(t, "edited", def.Description)
	assert.Equal(t, []string{"a"}, tool.Definition().Tags, "the tool itself is unchanged")
}
