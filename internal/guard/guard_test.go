package guard

import (
	"context"
	"errors"
	"io"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCatchReturnsAPanicWithItsStack(t *testing.T) {
	assert.Nil(t, Catch(func() {}))

	caught := Catch(func() { panic("private") })
	require.NotNil(t, caught)
	assert.Equal(t, "private", caught.Value)
	assert.Contains(t, caught.Error(), "panic: private")
	assert.Contains(t, caught.StackTrace(), "guard_test.go")
	assert.NotContains(t, caught.StackTrace(), "private")

	assert.NotNil(t, Catch(func() { panic(nil) }))
}

func TestRunReturnsWhatItsFunctionDoes(t *testing.T) {
	value, err := Run(t.Context(), func() (int, error) {
		return 7, io.EOF
	})
	assert.Equal(t, 7, value)
	assert.Equal(t, io.EOF, err)
}

func TestRunContainsAPanicAndAGoexit(t *testing.T) {
	for want, fault := range map[string]func(){"panic: boom": func() { panic("boom") }, "runtime.Goexit was called": runtime.Goexit} {
		_, err := Run(t.Context(), func() (int, error) {
			fault()
			return 7, nil
		})
		caught, ok := errors.AsType[*Panic](err)
		require.True(t, ok)
		assert.Contains(t, caught.Error(), want)
	}
}

func TestRunLeavesAFunctionBehindWhenItsContextEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		began := time.Now()
		value, err := Run(ctx, func() (int, error) {
			time.Sleep(time.Minute)
			panic("too late to be seen, and still contained")
		})
		assert.Zero(t, value)
		assert.Equal(t, ErrAbandoned, err)
		assert.Equal(t, time.Second, time.Since(began))
		time.Sleep(time.Hour)
	})
}

func TestWithinWaitsNoLongerThanItsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		done := make(chan struct{})
		time.AfterFunc(time.Minute, func() { close(done) })
		began := time.Now()
		assert.False(t, Within(time.Second, done))
		assert.Equal(t, time.Second, time.Since(began))
		assert.True(t, Within(time.Hour, done))
		assert.Equal(t, time.Minute, time.Since(began))
	})
}
