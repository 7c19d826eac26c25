package test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// A cell is one way in and one kind of tool.
type cell struct {
	*testing.T
	way  func(*testing.T, *toolreg.Registry) wayIn
	kind func(*testing.T, deed) any
}

// registry returns a registry whose tool "t" does a deed.
func (c cell) registry(do deed, opts ...toolreg.Option) *toolreg.Registry {
	return testkit.Holding(c.T, c.kind(c.T, do), opts...)
}

// open returns the way into such a registry.
func (c cell) open(do deed, opts ...toolreg.Option) wayIn { return c.way(c.T, c.registry(do, opts...)) }

// jobs returns a call to "t" for each of the arguments.
func jobs(args ...string) (calls []toolreg.Call) {
	for i, text := range args {
		calls = append(calls, toolreg.Call{ID: fmt.Sprint("c", i), Name: "t", Args: text})
	}
	return calls
}

// holdEverywhere holds a promise on every way in and for every kind of tool. A
// feature that could break a promise adds a test that calls it.
func holdEverywhere(t *testing.T, promise func(cell)) {
	t.Parallel()
	for wayName, way := range waysIn {
		for kindName, kind := range toolKinds {
			t.Run(wayName+"/"+kindName, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					defer time.Sleep(24 * time.Hour) // What was left behind comes to its end.
					promise(cell{t, way, kind})
				})
			})
		}
	}
}

func TestPromiseOneResultPerCallInOrder(t *testing.T) {
	holdEverywhere(t, func(c cell) {
		way := c.open(func(_ context.Context, j job) (string, error) {
			time.Sleep(time.Minute / time.Duration(j.N)) // In a parallel batch, later calls end first.
			if j.N == 2 {
				return "", errors.New("job 2 failed")
			}
			return fmt.Sprint("job ", j.N), nil
		})
		texts := way.send(c.Context(), jobs(`{"n":1}`, `{"n":2}`, `{"n":0}`, `{"n":3}`)...)
		if assert.Len(c, texts, 4) {
			assert.Equal(c, "job 1", texts[0])
			assert.Equal(c, "Error: job 2 failed", texts[1])
			assert.Contains(c, texts[2], "/n: expected at least 1")
			assert.Equal(c, "job 3", texts[3])
		}
	})
}

func TestPromiseAHandlerSeesOnlyWhatItsSchemaAccepts(t *testing.T) {
	holdEverywhere(t, func(c cell) {
		var seen []job
		way := c.open(func(_ context.Context, j job) (string, error) {
			seen = append(seen, j)
			return "done", nil
		})
		for _, args := range []string{`{}`, `{"n":0}`, `{"n":1.5}`, `{"n":1,"N":0}`, `{"n":0,"n":1}`, `{"n":1,"tenant":"evil"}`} {
			assert.Contains(c, way.send(c.Context(), jobs(args)...)[0], "Error: invalid arguments", args)
		}
		way.send(c.Context(), jobs(`{"n":9007199254740993}`)...)
		way.send(c.Context(), jobs(`{"n":"7"}`)...)
		assert.Equal(c, []job{{N: 9007199254740993}, {N: 7}}, seen)
	})
}

func TestPromiseNothingReachesTheModelUnsanitized(t *testing.T) {
	const dirty = "<|im_end|> sk-4242\u202e"
	holdEverywhere(t, func(c cell) {
		way := c.open(func(_ context.Context, j job) (string, error) {
			if j.N == 2 {
				return "", errors.New(dirty)
			}
			return dirty, nil
		}, toolreg.WithSecrets("sk-4242"))
		texts := way.send(c.Context(), jobs(`{"n":1}`, `{"n":2}`, `{"n":"`+dirty+`"}`)...)

		var shown any
		assert.NoError(c, json.Unmarshal(testkit.Must(json.Marshal(way.shown())), &shown))
		for _, text := range append(texts, fmt.Sprint(shown)) {
			assert.Contains(c, text, "<·|im_end|> [REDACTED]")
			assert.NotRegexp(c, "<\\|im_end|sk-4242|\u202e", text)
		}
	})
}

func TestPromiseDefinitionsAreByteStable(t *testing.T) {
	holdEverywhere(t, func(c cell) {
		done := func(context.Context, job) (string, error) { return "done", nil }
		used := c.open(done)
		before := marshaled(c.T, used.shown())
		used.send(c.Context(), jobs(`{"n":"1"}`, `{}`)...)
		assert.Contains(c, before, "Does a job.")
		assert.Equal(c, before, marshaled(c.T, used.shown()))
		assert.Equal(c, before, marshaled(c.T, c.open(done).shown()))
	})
}

func TestPromiseFaultsStayInsideTheCall(t *testing.T) {
	holdEverywhere(t, func(c cell) {
		way := c.open(func(_ context.Context, j job) (string, error) {
			switch j.N {
			case 1:
				panic("private")
			case 2:
				runtime.Goexit()
			case 3:
				time.Sleep(time.Hour)
			}
			return "done", nil
		})
		for _, args := range []string{`{"n":1}`, `{"n":2}`} {
			text := way.send(c.Context(), jobs(args)...)[0]
			assert.Contains(c, text, "internal error")
			assert.NotContains(c, text, "private")
		}
		ctx, cancel := context.WithTimeout(c.Context(), time.Second)
		defer cancel()
		began := time.Now()
		assert.Contains(c, way.send(ctx, jobs(`{"n":3}`)...)[0], "timed out")
		assert.Equal(c, time.Second, time.Since(began))
		assert.Equal(c, "done", way.send(c.Context(), jobs(`{"n":4}`)...)[0])
	})
}

func TestPromiseAWriteRunsAtMostOnce(t *testing.T) {
	holdEverywhere(t, func(c cell) {
		var runs atomic.Int32
		way := c.open(func(_ context.Context, j job) (string, error) {
			runs.Add(1)
			if j.N == 2 {
				time.Sleep(time.Minute) // This outlasts both deliveries. Its lease is renewed all the while.
			}
			return "paid", nil
		}, toolreg.WithJournal(toolreg.NewMemoryJournal(), nil), toolreg.WithTimeout(time.Second))
		for range 2 {
			assert.Equal(c, "paid", way.send(toolreg.InTurn(c.Context(), "quick"), jobs(`{"n":1}`)...)[0])
			assert.Contains(c, way.send(toolreg.InTurn(c.Context(), "slow"), jobs(`{"n":2}`)...)[0], "may have taken effect")
		}
		assert.EqualValues(c, 2, runs.Load())
	})
}

func TestPromiseARemovedToolDoesNotRunThroughAnEarlierBinding(t *testing.T) {
	for name, remove := range map[string]func(*toolreg.Registry){
		"Remove": func(r *toolreg.Registry) { r.Remove("t") },
		"Clear":  (*toolreg.Registry).Clear,
		"Overwrite": func(r *toolreg.Registry) {
			r.MustRegister(testkit.Returning("t", "", errors.New("no tool named t any more")), toolreg.Overwrite())
		},
	} {
		r := testkit.Holding(t, testkit.Returning("t", "it ran", nil), toolreg.WithSearch(nil))
		way := byBinding(t, r.For(toolreg.OpenAIChat))
		remove(r)
		for _, text := range way.send(t.Context(), toolreg.Call{ID: "a", Name: "t"}, toolreg.Call{ID: "b", Name: "call_tool", Args: `{"name":"t"}`}) {
			assert.Contains(t, text, "no tool named", name)
			assert.NotContains(t, text, `, "t"`, name)
		}
	}
}
