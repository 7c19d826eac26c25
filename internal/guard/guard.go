// Package guard keeps the faults of other people's code away from its caller.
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

// Then calls fn, and then rest with fn's panic or Goexit, if any. After a Goexit,
// rest is the last thing that the goroutine does, so it must be one that can end.
func Then(fn func(), rest func(*Panic)) {
	returned := false
	defer func() {
		if !returned {
			rest(&Panic{recover(), debug.Stack()})
		}
	}()
	fn()
	returned = true
	rest(nil)
}

// Run calls fn on a goroutine of its own, since nothing else contains a Goexit
// or can be left behind. It returns what fn does, or a *Panic, or ErrAbandoned
// as soon as ctx ends.
func Run[T any](ctx context.Context, fn func() (T, error)) (T, error) {
	t := new(Task[T]).Prepare()
	go t.Do(fn)
	return t.Wait(ctx)
}

// RunDeep is Run for a function that is sure to outgrow a new goroutine's stack.
func RunDeep[T any](ctx context.Context, fn func() (T, error)) (T, error) {
	t := new(Task[T]).Prepare()
	go func() {
		Reserve(CodecStack)
		t.Do(fn)
	}()
	return t.Wait(ctx)
}

// RunHere is Run, on the caller's goroutine, for a quick function that calls no one else's code.
func RunHere[T any](_ context.Context, fn func() (T, error)) (value T, err error) {
	if caught := Catch(func() { value, err = fn() }); caught != nil {
		return value, caught
	}
	return value, err
}

// A Task is Run in three steps, for a caller that has room for it and so spares
// its allocations.
type Task[T any] struct {
	value    T
	err      error
	returned bool
	done     chan struct{}
}

// Prepare comes before the goroutine is started. It returns t.
func (t *Task[T]) Prepare() *Task[T] {
	t.done = make(chan struct{})
	return t
}

// Do calls fn, on the new goroutine.
func (t *Task[T]) Do(fn func() (T, error)) {
	defer t.end()
	t.value, t.err = fn()
	t.returned = true
}

func (t *Task[T]) end() {
	if !t.returned {
		t.err = &Panic{recover(), debug.Stack()}
	}
	close(t.done)
}

// Wait returns what Run would.
func (t *Task[T]) Wait(ctx context.Context) (zero T, _ error) {
	select {
	case <-t.done:
	case <-ctx.Done():
		select {
		case <-t.done:
		default:
			return zero, ErrAbandoned
		}
	}
	return t.value, t.err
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

// A Stack is how deep a goroutine is sure to go.
type Stack int8

// The depths.
const (
	SmallStack    Stack = iota // what a goroutine starts with
	ReflectStack               // 4 KiB, for a call by reflection
	CodecStack                 // 8 KiB, for a JSON codec
	PipelineStack              // 16 KiB, for the pipeline under middleware
)

// Reserve grows a new goroutine's stack while that is nearly empty. Left alone it
// would grow from deep inside, and copying those frames takes longer than all the
// rest of a small call.
func Reserve(s Stack) {
	switch s {
	case SmallStack:
	case ReflectStack:
		growStack[[2 << 10]byte](false)
	case CodecStack:
		growStack[[5 << 10]byte](false)
	case PipelineStack:
		growStack[[11 << 10]byte](false)
	}
}

//go:noinline
func growStack[Frame any](never bool) {
	if never {
		var frame Frame
		keep(&frame)
	}
}

//go:noinline
func keep[Frame any](*Frame) {}
