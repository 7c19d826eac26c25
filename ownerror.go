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
func (req *request) noteErrorOfCall(err error, tool string, way wayIn) {
	if req == nil || err == nil || way != byName && req.wraps(tool) {
		return
	}
	if saysNothingHappened(err) {
		req.history.addCallError(err)
	}
}

// wraps reports whether the tool that req runs stands for the tool of this name:
// it is a Tool that the host has written, and has that name itself.
func (req *request) wraps(name string) bool {
	outer := req.route.last().tool
	return outer != nil && outer.typed == nil && outer.givenName == name
}

// originOf reports whether a handler's error holds that of a call which it made, and
// whether its ErrNoEffect comes from there. Its own may stand beside the error of a
// call, such as a lookup that failed before the write.
func (req *request) originOf(err error) (passedOn, noEffectPassedOn bool) {
	callErrors := req.history.read().callErrors
	// A call under an unrelated context has left no record, but its error names its tool.
	tool := req.route.last().tool
	if e, _ := errors.AsType[*Error](err); e != nil && !slices.Contains([]string{"", tool.raw.Name, tool.givenName}, e.Tool) {
		callErrors = append(slices.Clip(callErrors), e)
	}
	for _, callErr := range callErrors {
		if errors.Is(err, callErr) {
			passedOn = true
			noEffectPassedOn = noEffectPassedOn || errors.Is(callErr, ErrNoEffect)
		}
	}
	return passedOn, noEffectPassedOn
}
