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
	return Start(fn).Wait(ctx)
}

// A Task is a function that runs on a goroutine of its own.
type Task[T any] struct {
	fn    func() (T, error)
	value T
	err   error
	done  chan struct{} // closed once value and err are set
}

// Start is the first half of [Run].
func Start[T any](fn func() (T, error)) *Task[T] {
	t := &Task[T]{fn: fn, done: make(chan struct{})}
	go func() {
		reserve(false)
		t.do()
	}()
	return t
}

// Wait is the second half of [Run]. After ErrAbandoned, it may be called again.
func (t *Task[T]) Wait(ctx context.Context) (T, error) {
	if ended := ctx.Done(); ended == nil {
		<-t.done
	} else {
		select {
		case <-t.done:
		case <-ended:
		}
	}
	select {
	case <-t.done:
		return t.value, t.err
	default:
		var zero T
		return zero, ErrAbandoned
	}
}

func (t *Task[T]) do() {
	returned := false
	defer func() {
		if !returned {
			t.err = &Panic{recover(), debug.Stack()}
		}
		close(t.done)
	}()
	t.value, t.err = t.fn()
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

// reserve grows a new goroutine's stack to 16 KiB, which the stages and a JSON codec need, while
// the stack is nearly empty. Otherwise the stack grows from deep inside, and copying
// those frames takes longer than all the rest of a small call.
//
//go:noinline
func reserve(never bool) {
	if never {
		var frame largeFrame
		keep(&frame)
	}
}

type largeFrame [10 << 10]byte

//go:noinline
func keep(*largeFrame) {}
