package toolreg_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// verdictOf sums up what a result says of its call, such as "timeout ran doubt".
func verdictOf(res toolreg.Result) string {
	words := []string{"ok"}
	if res.Err != nil {
		words[0] = string(testkit.Kinds([]toolreg.Result{res})[0])
	}
	if res.Ran {
		words = append(words, "ran")
	}
	if res.Replayed {
		words = append(words, "replayed")
	}
	if errors.Is(res.Err, toolreg.ErrInDoubt) {
		words = append(words, "doubt")
	}
	if strings.Contains(res.Text(), "the tool was not run") {
		words = append(words, "not-run")
	}
	if res.Pending != nil {
		words = append(words, res.Pending.Reason[strings.LastIndex(res.Pending.Reason, " ")+1:])
	}
	return strings.Join(words, " ")
}

// handlerEndings are the ways in which a run of a handler can end.
var handlerEndings = map[string]func(context.Context) (float64, error){
	"succeeds": func(context.Context) (float64, error) { return 1, nil },
	"fails":    func(context.Context) (float64, error) { return 0, errors.New("no") },
	"doubts": func(context.Context) (float64, error) {
		return 0, fmt.Errorf("%w: %w", toolreg.ErrUnavailable, toolreg.ErrInDoubt)
	},
	"garbles":  func(context.Context) (float64, error) { return math.NaN(), nil },
	"panics":   func(context.Context) (float64, error) { panic("boom") },
	"hands on": func(context.Context) (float64, error) { return 0, toolreg.ErrPending },
	"asks":     func(ctx context.Context) (float64, error) { return toolreg.Ask[float64](ctx, "input") },
	"exits": func(context.Context) (float64, error) {
		runtime.Goexit()
		return 0, nil
	},
	"gives up": func(ctx context.Context) (float64, error) {
		<-ctx.Done()
		return 0, ctx.Err()
	},
	"hangs": func(context.Context) (float64, error) {
		time.Sleep(time.Hour)
		return 1, nil
	},
}

// middlewareEndings are the things that middleware can do around a handler.
var middlewareEndings = map[string]toolreg.Middleware{
	"": nil,
	"refuses": func(context.Context, toolreg.Invocation, nextFunc) (toolreg.Output, error) {
		return toolreg.Output{}, toolreg.ErrDenied
	},
	"pauses": func(context.Context, toolreg.Invocation, nextFunc) (toolreg.Output, error) {
		return toolreg.Output{}, toolreg.ErrPending
	},
	"panics": func(context.Context, toolreg.Invocation, nextFunc) (toolreg.Output, error) { panic("boom") },
	"hangs": func(ctx context.Context, _ toolreg.Invocation, next nextFunc) (toolreg.Output, error) {
		time.Sleep(time.Hour)
		return next(ctx)
	},
	"then refuses": afterNext(func() error { return toolreg.ErrDenied }),
	"then pauses":  afterNext(func() error { return toolreg.ErrPending }),
	"then panics":  afterNext(func() error { panic("boom") }),
	"then hides":   afterNext(func() error { return nil }),
	"then hangs": afterNext(func() error {
		time.Sleep(time.Hour)
		return nil
	}),
}

// afterNext returns middleware that calls next, and then returns the error of last.
func afterNext(last func() error) toolreg.Middleware {
	return func(ctx context.Context, _ toolreg.Invocation, next nextFunc) (toolreg.Output, error) {
		_, _ = next(ctx)
		return toolreg.Output{}, last()
	}
}

func TestTheTruthTableOfDoubt(t *testing.T) {
	for _, row := range []struct{ handler, middleware, read, write string }{
		{"succeeds", "", "ok ran", "ok ran"},
		{"fails", "", "tool_failed ran", "tool_failed ran"},
		{"doubts", "", "unavailable ran doubt", "unavailable ran doubt"},
		{"garbles", "", "invalid_output ran", "invalid_output ran doubt"},
		{"panics", "", "panic ran", "panic ran doubt"},
		{"exits", "", "panic ran", "panic ran doubt"},
		{"gives up", "", "timeout ran", "timeout ran doubt"},
		{"hangs", "", "timeout ran", "timeout ran doubt"},
		{"hands on", "", "pending ran outcome", "pending ran outcome"},
		{"asks", "", "pending ran input", "pending ran input"},

		{"succeeds", "refuses", "denied", "denied"},
		{"succeeds", "pauses", "pending approval", "pending approval"},
		{"succeeds", "panics", "panic not-run", "panic not-run"},
		{"succeeds", "hangs", "timeout not-run", "timeout not-run"},

		{"succeeds", "then refuses", "denied ran", "denied ran doubt"},
		{"fails", "then refuses", "denied ran", "denied ran"},
		{"doubts", "then refuses", "denied ran doubt", "denied ran doubt"},
		{"garbles", "then refuses", "denied ran", "denied ran doubt"},
		{"panics", "then refuses", "denied ran", "denied ran doubt"},
		{"gives up", "then refuses", "denied ran", "denied ran doubt"},
		{"hangs", "then refuses", "denied ran", "denied ran doubt"},
		{"hands on", "then refuses", "denied ran", "denied ran doubt"},
		{"asks", "then refuses", "denied ran", "denied ran"},

		{"succeeds", "then pauses", "pending ran approval", "pending ran review"},
		{"fails", "then pauses", "pending ran approval", "pending ran approval"},
		{"panics", "then pauses", "pending ran approval", "pending ran review"},
		{"hangs", "then pauses", "pending ran approval", "pending ran review"},
		{"hands on", "then pauses", "pending ran outcome", "pending ran outcome"},

		{"succeeds", "then panics", "panic ran", "panic ran doubt"},
		{"fails", "then panics", "panic ran", "panic ran doubt"},
		{"succeeds", "then hangs", "timeout ran", "timeout ran doubt"},
		{"fails", "then hangs", "timeout ran", "timeout ran doubt"},
		{"hangs", "then hides", "ok ran", "ok ran"},
	} {
		for effect, want := range map[toolreg.Effect]string{toolreg.ReadOnly: row.read, toolreg.Mutating: row.write} {
			synctest.Test(t, func(t *testing.T) {
				defer time.Sleep(3 * time.Hour)
				tool := testkit.Doing("t", handlerEndings[row.handler], effect, toolreg.Timeout(time.Second))
				inner := testkit.Holding(t, tool, toolreg.WithMiddleware(middlewareEndings[row.middleware]))
				for _, r := range []*toolreg.Registry{inner, testkit.Holding(t, inner)} {
					ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
					res := r.Dispatch(ctx, toolreg.Call{Name: "t"})
					cancel()
					assert.Equal(t, want, verdictOf(res), "%v: the handler %s, and middleware %s", effect, row.handler, row.middleware)
				}
			})
		}
	}
}

// Two people answer copies of one paused call. The table gives what the second is told.
func TestTheTruthTableOfLateAnswers(t *testing.T) {
	answers := map[string]func(*toolreg.Pending){
		"approves":  (*toolreg.Pending).Approve,
		"denies":    func(p *toolreg.Pending) { p.Deny("no") },
		"completes": func(p *toolreg.Pending) { p.Complete(toolreg.Output{Structured: []byte("2")}, nil) },
	}
	for _, row := range []struct{ handler, first, second, want string }{
		{"succeeds", "approves", "approves", "ok replayed"},
		{"succeeds", "approves", "denies", "ok replayed"},
		{"succeeds", "approves", "completes", "ok replayed"},
		{"succeeds", "denies", "approves", "denied replayed"},
		{"succeeds", "denies", "completes", "denied replayed"},
		{"succeeds", "completes", "approves", "ok replayed"},
		{"succeeds", "completes", "denies", "ok replayed"},
		{"fails", "approves", "approves", "tool_failed replayed"},
		{"fails", "approves", "denies", "tool_failed replayed"},
		{"doubts", "approves", "denies", "unavailable replayed doubt"},
		{"panics", "approves", "approves", "in_doubt doubt"},
		{"panics", "approves", "denies", "in_doubt doubt"},
		{"panics", "approves", "completes", "in_doubt doubt"},
		{"hands on", "approves", "approves", "pending outcome"},
		{"hands on", "approves", "denies", "pending outcome"},
		{"hands on", "approves", "completes", "ok"},
		{"asks", "approves", "denies", "denied"},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := testkit.Holding(t, testkit.Doing("t", handlerEndings[row.handler]), asking("t"), toolreg.WithJournal(toolreg.NewMemoryJournal(), nil))
			paused := testkit.Send(r, "")
			var res toolreg.Result
			for _, answer := range []string{row.first, row.second} {
				results := reloaded(paused)
				answers[answer](results[0].Pending)
				res = r.Resume(t.Context(), results)[0]
			}
			assert.Equal(t, row.want, verdictOf(res), "the handler %s; one person %s, and another %s", row.handler, row.first, row.second)
		})
	}
}
