package toolreg

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/journal"
)

type scopeFunc = func(context.Context) string

// A scope says whose call a call is. It is read from the caller's context, which is
// all that Resume will have, and only when a stage first needs it.
type scope struct {
	sources []*scopeFunc
	read    func() (string, *Error)
}

func newScope(caller context.Context, sources []*scopeFunc) *scope {
	return &scope{sources, sync.OnceValues(func() (string, *Error) { return readScope(caller, sources) })}
}

// digest returns what stands for the scope in keys. It is "" for a nil scope.
func (s *scope) digest() (string, *Error) {
	if s == nil {
		return "", nil
	}
	digest, failure := s.read()
	if failure != nil {
		return "", new(*failure)
	}
	return digest, nil
}

// readScope returns a digest of the names that the sources give. A name that
// several give counts once, so that every route to a tool has the same keys.
func readScope(ctx context.Context, sources []*scopeFunc) (digest string, _ *Error) {
	var names []string
	for _, source := range sources {
		name, err := guard.Run(ctx, func() (string, error) { return (*source)(ctx), nil })
		if name == "" {
			return "", &Error{Kind: ErrUnavailable, Message: "this call was stopped: the host has not said whose call it is",
				Err: cmp.Or(err, errors.New(`the journal's scope is ""`))}
		}
		if !slices.Contains(names, name) {
			digest = journal.Digest("scope", digest, name)
			names = append(names, name)
		}
	}
	return digest, nil
}
