package toolreg_test

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

func TestCallersWhoseScopesDifferAnywhereShareNothing(t *testing.T) {
	level := func(n int) toolreg.Option {
		return toolreg.WithJournal(nil, func(ctx context.Context) string { return ctx.Value(levelKey(n)).(string) })
	}
	for name, build := range map[string]func(*toolreg.Registry) *toolreg.Registry{
		"subsets": func(r *toolreg.Registry) *toolreg.Registry { return underLevels(r, 3) },
		"nested": func(r *toolreg.Registry) *toolreg.Registry {
			return testkit.Holding(t, testkit.Holding(t, r.Subset(nil, level(2)), level(1)), level(0))
		},
		"both": func(r *toolreg.Registry) *toolreg.Registry {
			return testkit.Holding(t, r.Subset(nil, level(2)), level(0), level(1))
		},
	} {
		r := build(testkit.Holding(t, bankThat().tool(once), toolreg.WithJournal(toolreg.NewMemoryJournal(), nil), asking("pay")))
		var members []context.Context
		for i := range 8 {
			members = append(members, asMember(strings.Split(fmt.Sprintf("%03b", i), "")...))
		}
		for i, member := range members {
			results := reloaded(pay(member, r, order1))
			require.NotNil(t, results[0].Pending, name)
			results[0].Pending.Approve()
			for _, other := range members[i+1:] {
				testkit.Failure(t, r.Resume(other, results)[0].Err, toolreg.ErrDenied)
			}
			assert.True(t, r.Resume(member, results)[0].Ran, name)
		}
	}
}

func TestAnOuterRegistryMayRepeatTheFirstScopes(t *testing.T) {
	base := testkit.Holding(t, bankThat().tool(once), toolreg.WithJournal(toolreg.NewMemoryJournal(), nil))
	nest := func(inner, outer int) *toolreg.Registry {
		return underLevels(testkit.Holding(t, underLevels(base, inner)), outer)
	}
	for _, r := range []*toolreg.Registry{nest(2, 0), nest(2, 1), nest(1, 2), nest(2, 2)} {
		assert.Equal(t, "receipt 1", pay(asMember("acme", "ana"), r, order1).Text())
	}
}

// A readOnlyID can be read in either letter case, and has no way to be written.
type readOnlyID [1]byte

func (id *readOnlyID) UnmarshalText(text []byte) error { return errorOfInt(hex.Decode(id[:], text)) }

func errorOfInt(_ int, err error) error { return err }

// A maskedID is written the same, whatever it holds.
type maskedID struct{ text string }

func (maskedID) MarshalText() ([]byte, error) { return []byte("***"), nil }

func (id *maskedID) UnmarshalText(text []byte) error {
	id.text = string(text)
	return nil
}

// runsFor returns which of the spellings of a business key ran.
func runsFor[T any](t *testing.T, spellings ...string) (ran []bool) {
	r := testkit.Holding(t, toolreg.Func("pay", "", func(context.Context, struct {
		Order T `json:"order"`
	}) (string, error) {
		return "paid", nil
	}, once), scopedMemory())
	for _, spelling := range spellings {
		res := pay(asTenant("acme"), r, `{"order":`+spelling+`}`)
		require.NoError(t, res.Err, spelling)
		ran = append(ran, res.Ran)
	}
	return ran
}

func TestEqualDecodedValuesAreOneBusinessKey(t *testing.T) {
	sameThenOther := []bool{true, false, true}
	assert.Equal(t, sameThenOther, runsFor[spelledID](t, `"ABCD"`, `"abcd"`, `"abce"`))
	assert.Equal(t, sameThenOther, runsFor[[]spelledID](t, `["ABCD"]`, `["abcd"]`, `[]`))
	assert.Equal(t, sameThenOther, runsFor[readOnlyID](t, `"AB"`, `"ab"`, `"ac"`))
	assert.Equal(t, sameThenOther, runsFor[time.Time](t, `"2026-03-14T10:30:00.000+01:00"`, `"2026-03-14T09:30:00Z"`, `"2026-03-14T10:30:00Z"`))
	assert.Equal(t, sameThenOther, runsFor[time.Duration](t, `"90s"`, `"1m30s"`, `"91s"`))
	assert.Equal(t, sameThenOther, runsFor[float64](t, `0.1`, `0.10000000000000000001`, `0.2`))
	assert.Equal(t, sameThenOther, runsFor[big.Int](t, `100`, `1e2`, `101`))
	assert.Equal(t, sameThenOther, runsFor[maskedID](t, `"a"`, `"a"`, `"b"`))
	assert.Equal(t, sameThenOther, runsFor[json.RawMessage](t, `{"a":1}`, `{ "a": 1 }`, `{"a":2}`))
	assert.Equal(t, []bool{true, true}, runsFor[string](t, `"a"`, `"A"`))
}

func TestCallsDispatchedInALoopAreEachAWrite(t *testing.T) {
	var l till
	r := l.registry(scopedMemory())
	for _, prefix := range []string{"first", "made up anew"} {
		ctx := inTurn("a")
		for i, call := range orders("pay locked", "pay open", "pay locked") {
			call.ID = fmt.Sprint(prefix, i)
			assert.Equal(t, prefix == "first", r.Dispatch(ctx, call).Ran)
			assert.True(t, r.Dispatch(ctx, call).Replayed)
		}
	}
	assert.Equal(t, []string{"pay locked", "pay open", "pay locked"}, l.runs)
}

func TestTwoToolsDoNotShareABusinessKey(t *testing.T) {
	j := toolreg.NewMemoryJournal()
	branch := func(j toolreg.Journal, scope func(context.Context) string) *toolreg.Registry {
		return testkit.Holding(t, bankThat().tool(once), toolreg.WithJournal(j, scope))
	}
	north := branch(j, tenantOf)
	all := toolreg.New().MustRegister(north, toolreg.Prefix("north_"))
	_, err := all.Register(branch(j, tenantOf), toolreg.Prefix("south_"))
	assert.Contains(t, testkit.Failure(t, err, toolreg.ErrDuplicate).Message, `share its business keys with "north_pay"`)

	all.MustRegister(north.Subset(nil, toolreg.WithSecrets("sk-4242")), toolreg.Prefix("again_"))
	all.MustRegister(branch(toolreg.NewMemoryJournal(), tenantOf), toolreg.Prefix("east_"))
	all.MustRegister(branch(j, func(context.Context) string { return "west" }), toolreg.Prefix("west_"))
}

func TestTwoWrappedToolsDoNotShareABusinessKey(t *testing.T) {
	j := toolreg.NewMemoryJournal()
	branch := func(j toolreg.Journal) toolreg.Tool {
		tool, _ := testkit.Holding(t, bankThat().tool(once), toolreg.WithJournal(j, tenantOf)).Get("pay")
		return tool
	}
	north := branch(j)
	all := toolreg.New().MustRegister(wrapped{north}, toolreg.Prefix("north_"))
	for _, south := range []any{wrapped{branch(j)}, branch(j), testkit.Holding(t, wrapped{branch(j)})} {
		_, err := all.Register(south, toolreg.Prefix("south_"))
		assert.Contains(t, testkit.Failure(t, err, toolreg.ErrDuplicate).Message, `share its business keys with "north_pay"`)
	}

	all.MustRegister(wrapped{north}, toolreg.Prefix("again_"))
	all.MustRegister(wrapped{branch(toolreg.NewMemoryJournal())}, toolreg.Prefix("east_"))
}

func TestOnceOnAWrapperAndOnItsToolIsOneKey(t *testing.T) {
	j := toolreg.NewMemoryJournal()
	inner := testkit.Holding(t, bankThat().tool(once), toolreg.WithJournal(j, tenantOf))
	tool, _ := inner.Get("pay")
	outer := toolreg.New(toolreg.WithJournal(j, tenantOf)).MustRegister(wrapped{tool}, once)
	for _, turn := range []string{"a", "b"} {
		assert.Equal(t, "receipt 1", pay(inTurn(turn), outer, order1).Text())
	}
	assert.False(t, pay(inTurn("c"), inner, order1).Ran)

	var r *toolreg.Registry
	r = testkit.Holding(t, bankThat(func(ctx context.Context) error { return pay(ctx, r, order1).Err }).tool(once), scopedMemory())
	testkit.Failure(t, pay(asTenant("acme"), r, order1).Err, toolreg.ErrInDoubt) // A handler that calls itself does not wait for itself.
}

// exportTool has the user injected, and values that change while the user stays the same.
func exportTool() toolreg.Tool {
	fresh := 0
	next := func(context.Context) (any, error) {
		fresh++
		return fmt.Sprint(fresh), nil
	}
	return toolreg.Func("t", "", func(_ context.Context, a struct{ User, AccessToken, RequestID string }) (string, error) {
		return "the data of " + a.User, nil
	}, toolreg.Inject("User", func(ctx context.Context) (any, error) { return tenantOf(ctx), nil }), toolreg.Inject("AccessToken", next), toolreg.Inject("RequestID", next))
}

func TestACallIsBoundToItsInjectedValues(t *testing.T) {
	for _, src := range []any{exportTool(), wrapped{exportTool()}, testkit.Holding(t, exportTool())} {
		r := testkit.Holding(t, src, toolreg.WithJournal(toolreg.NewMemoryJournal(), nil), asking("t"))
		send := func(user string) toolreg.Result {
			return r.Dispatch(toolreg.InTurn(asTenant(user), "reply-1"), toolreg.Call{Name: "t"})
		}
		results := reloaded(send("ana"))
		results[0].Pending.Approve()
		assert.Equal(t, "denied", verdictOf(r.Resume(asTenant("the approver"), results)[0]))
		assert.Equal(t, "the data of ana", r.Resume(asTenant("ana"), results)[0].Text())

		assert.Equal(t, "the data of ana", send("ana").Text())
		other := send("bob")
		testkit.Failure(t, other.Err, toolreg.ErrDenied)
		assert.NotContains(t, other.Text(), "ana")
		assert.False(t, other.Ran)
	}
}

func TestAValueThatMiddlewareSuppliesStillResumes(t *testing.T) {
	r := testkit.Holding(t, exportTool(), asking("t"), toolreg.WithMiddleware(func(ctx context.Context, _ toolreg.Invocation, next nextFunc) (toolreg.Output, error) {
		return next(context.WithValue(ctx, tenantKey{}, "ana"))
	}))
	results := reloaded(testkit.Send(r, ""))
	results[0].Pending.Approve()
	assert.Equal(t, "the data of ana", r.Resume(t.Context(), results)[0].Text())
}

func TestInstantsAtAnyDepthAreOneKeyInEveryZone(t *testing.T) {
	type slot struct{ Starts map[string][]*time.Time }
	ran := runsFor[slot](t, `{"Starts":{"a":["2026-01-01T10:00:00Z"]}}`, `{"Starts":{"a":["2026-01-01T12:00:00+02:00"]}}`, `{"Starts":{"a":["2026-01-01T12:00:00Z"]}}`)
	assert.Equal(t, []bool{true, false, true}, ran)
}

func TestOnceOnAWrapperKeepsTheDecodedKeyOfItsTool(t *testing.T) {
	type booking struct {
		At time.Time `json:"at"`
	}
	runs := 0
	book := toolreg.Func("pay", "", func(context.Context, booking) (string, error) {
		runs++
		return "booked", nil
	}, toolreg.Once("at"))
	journal := scopedMemory()
	inner, _ := testkit.Holding(t, book, journal).Get("pay")
	r := toolreg.New(journal).MustRegister(toolreg.Raw(inner.Definition(), inner.Call), toolreg.Once("at"))
	for _, at := range []string{"2026-01-01T12:00:00+02:00", "2026-01-01T10:00:00Z"} {
		assert.Equal(t, "booked", pay(asTenant("acme"), r, `{"at":"`+at+`"}`).Text())
	}
	assert.Equal(t, 1, runs)
}
