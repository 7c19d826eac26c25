// Package guard keeps the faults of other people's code away from its caller.
// [Catch] contains a panic. [Run] also contains a Goexit and a hang, at the cost
// of a goroutine.
package guard

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"
)

// A Panic is the error of code that panicked or called runtime.Goexit.
type Panic struct {
	Value any // nil for Goexit
	Stack []byte
}

func (p *Panic) Error() string {
	if p.Value == nil {
		return fmt.Sprintf("runtime.Goexit was called\n\n%s", p.Stack)
	}
	return fmt.Sprintf("panic: %v\n\n%s", p.Value, p.Stack)
}

// StackTrace returns the stack without the value, which may hold private text.
func (p *Panic) StackTrace() string { return string(p.Stack) }

// ErrAbandoned says that Run returned before its function did.
var ErrAbandoned = errors.New("abandoned")

// Catch calls fn and returns its panic, if any.
func Catch(fn func()) (caught *Panic) {
	defer func() {
		if v := recover(); v != nil {
			caught = &Panic{v, debug.Stack()}
		}
	}()
	fn()
	return nil
}

// Run calls fn on a goroutine of its own, since nothing else contains a Goexit
// or can be left behind. It returns what fn does, or a *Panic, or ErrAbandoned
// as soon as ctx ends.
func Run[T any](ctx context.Context, fn func() (T, error)) (T, error) {
	t := &task[T]{done: make(chan struct{})}
	go t.do(fn)
	select {
	case <-t.done:
	case <-ctx.Done():
	}
	select {
	case <-t.done:
		return t.value, t.err
	default:
		var zero T
		return zero, ErrAbandoned
	}
}

// A task holds what the function of one Run returned.
type task[T any] struct {
	value T
	err   error
	done  chan struct{} // closed once value and err are set
}

func (t *task[T]) do(fn func() (T, error)) {
	returned := false
	defer func() {
		if !returned {
			t.err = &Panic{recover(), debug.Stack()}
		}
		close(t.done)
	}()
	t.value, t.err = fn()
	returned = true
}

// Within waits for done to be closed, and reports false if limit passes first.
func Within(limit time.Duration, done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	case <-time.After(limit):
		return false
	}
}

// Reserve grows a new goroutine's stack to 8 KiB, which a JSON codec needs, while
// the stack is nearly empty. Otherwise the stack grows from deep inside, and copying
// those frames takes longer than all the rest of a small call.
func Reserve() { growStack(false) }

type largeFrame [5 << 10]byte

//go:noinline
func growStack(never bool) {
	if never {
		var frame largeFrame
		keep(&frame)
	}
}

//go:noinline
func keep(*largeFrame) {}
