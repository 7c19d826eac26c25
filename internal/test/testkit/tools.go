package testkit

import (
	"context"
	"encoding/json"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
)

// NoArgs is the argument of a tool that takes none.
type NoArgs struct{}

// Echo returns a tool with the given schema, which hands its arguments to the
// host in Meta, where nothing touches them.
func Echo[S ~string | ~[]byte](name string, schema S) toolreg.Tool {
	return toolreg.Raw(toolreg.Definition{Name: name, InputSchema: json.RawMessage(schema)},
		func(_ context.Context, args json.RawMessage) (toolreg.Output, error) {
			return toolreg.Output{Meta: map[string]any{"args": string(args)}}, nil
		})
}

// Doing returns a tool without arguments.
func Doing[Out any](name string, fn func(context.Context) (Out, error), opts ...toolreg.ToolOption) toolreg.Tool {
	return toolreg.Func(name, "", func(ctx context.Context, _ NoArgs) (Out, error) { return fn(ctx) }, opts...)
}

// Returning returns a tool that always gives the same result.
func Returning[Out any](name string, out Out, err error, opts ...toolreg.ToolOption) toolreg.Tool {
	return Doing(name, func(context.Context) (Out, error) { return out, err }, opts...)
}

// Holding returns a registry with the tools of src.
func Holding(tb testing.TB, src any, opts ...toolreg.Option) *toolreg.Registry {
	tb.Helper()
	r := toolreg.New(opts...)
	_, err := r.Register(src)
	require.NoError(tb, err)
	return r
}

// Send dispatches a call to the tool named "t".
func Send(r *toolreg.Registry, args string) toolreg.Result { return SendTo(r, "t", args) }

// SendTo dispatches a call to the named tool.
func SendTo(r *toolreg.Registry, name, args string) toolreg.Result {
	return r.Dispatch(context.Background(), toolreg.Call{ID: "id", Name: name, Args: args})
}

// Failure returns the *Error that err must be, of the given kind.
func Failure(tb testing.TB, err error, kind toolreg.Kind) *toolreg.Error {
	tb.Helper()
	e, ok := errors.AsType[*toolreg.Error](err)
	require.True(tb, ok, "want an *Error of the kind %s, got %v", kind, err)
	require.Equal(tb, kind, e.Kind, "%v", err)
	require.ErrorIs(tb, err, kind)
	return e
}

// Refused returns the error of a call whose arguments must have been refused.
func Refused(tb testing.TB, res toolreg.Result) *toolreg.Error {
	tb.Helper()
	require.False(tb, res.Ran, "the handler ran")
	return Failure(tb, res.Err, toolreg.ErrInvalidArgs)
}

// Rejected returns the error of a registration that must fail and change nothing.
func Rejected(tb testing.TB, src any, kind toolreg.Kind, opts ...toolreg.RegisterOption) *toolreg.Error {
	tb.Helper()
	r := toolreg.New()
	n, err := r.Register(src, opts...)
	require.Zero(tb, n)
	require.True(tb, r.IsEmpty())
	return Failure(tb, err, kind)
}

// DefinitionOf returns the definition of a tool that must be registered.
func DefinitionOf(tb testing.TB, r *toolreg.Registry, name string) toolreg.Definition {
	tb.Helper()
	def, ok := r.Definition(name)
	require.True(tb, ok, "%s is not in %v", name, r)
	return def
}

// Names returns the names of the tools, in order.
func Names(r *toolreg.Registry) (all []string) {
	for name := range r.All() {
		all = append(all, name)
	}
	return all
}

// CallsTo returns a call without arguments for each name.
func CallsTo(names ...string) []toolreg.Call {
	calls := make([]toolreg.Call, len(names))
	for i, name := range names {
		calls[i] = toolreg.Call{ID: string(rune('a' + i)), Name: name}
	}
	return calls
}

// Kinds returns the kind of each result's error, or "" for a success.
func Kinds(results []toolreg.Result) []toolreg.Kind {
	all := make([]toolreg.Kind, len(results))
	for i, res := range results {
		if e, ok := errors.AsType[*toolreg.Error](res.Err); ok {
			all[i] = e.Kind
		}
	}
	return all
}
