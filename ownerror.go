package toolreg

import (
	"errors"
	"slices"
)

// A handler's refusal says that nothing happened, which frees its keys. One that it
// passes on from a call of its own says that only of that call. This file tells the two apart.

// saysNothingHappened reports whether an error is of a kind that frees a key.
func saysNothingHappened(err error) bool {
	return errors.Is(err, ErrInvalidArgs) || errors.Is(err, ErrDenied) || errors.Is(err, ErrNoEffect)
}

// noteErrorOfCall records the error of a call that req's handler has made to a
// tool. A wrapper stands for the tool inside it, so that tool's errors are its own.
// req may be nil.
func (req *request) noteErrorOfCall(err error, tool *entry, way wayIn) {
	if req == nil || err == nil || way != byName && req.wraps(tool) {
		return
	}
	if saysNothingHappened(err) {
		req.history.addCallError(err)
	}
}

// wraps reports whether the tool that req runs is a wrapper around inner: a Tool
// that the host has written, and that has inner's name.
func (req *request) wraps(inner *entry) bool {
	outer := req.route.last().tool
	return outer != nil && outer.typed == nil && outer.givenName == inner.raw.Name
}

// isOwnError reports whether a handler's error is its own, and not that of a call which it made.
func (req *request) isOwnError(failure *Error) bool {
	passedOn := func(callErr error) bool { return errors.Is(failure.Err, callErr) }
	if slices.ContainsFunc(req.history.read().callErrors, passedOn) {
		return false
	}
	// A call under an unrelated context has left no record, but its error names its tool.
	tool := req.route.last().tool
	return failure.Tool == "" || failure.Tool == tool.raw.Name || failure.Tool == tool.givenName
}
