package toolreg

import (
	"errors"
	"slices"

	"github.com/toolreg/toolreg/internal/credential"
	"github.com/toolreg/toolreg/internal/sanitize/parts"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// A failure can show the model what no one meant it to read: a key in the URL that
// an error quotes, or the very data that a denial was about. This file takes those
// out where a failure comes in, so that no journal or observer gets them either.

// plugLeaks takes the credentials out of the text of a failure that a handler,
// middleware or the host has given, and returns the output that may stand beside it.
// The failure's cause stays as it is, for the host.
func plugLeaks(out Output, failure *Error) Output {
	// The reason of a pause is for a person, who may need a signed link in it.
	if failure.Kind != ErrPending && !failure.linksAreMeant {
		failure.rewrite(credential.Remove)
	}
	if errors.Is(failure, ErrDenied) {
		return Output{}
	}
	return out
}

// givenOutcome returns the outcome that the host gives to Complete or Settle.
func givenOutcome(out Output, err error) *outcome {
	if err == nil {
		return newOutcome(out, nil)
	}
	failure := asError(err)
	return newOutcome(plugLeaks(out, failure), failure)
}

// redactInjected takes the credentials among a run's injected values out of its
// failure, and out of the output beside that. Servers often quote the input that they refuse.
func (req *request) redactInjected(out Output, failure *Error) Output {
	if req.run.injected == nil {
		return out
	}
	var secrets []string
	for _, property := range req.route.tool().injected {
		secrets = append(secrets, credential.In(property, req.run.injected.Get(property).Value())...)
	}
	if secrets == nil {
		return out
	}

	f := scrub.Filter{Rules: scrub.Builtin.With(nil, secrets), Raw: true}
	failure.rewrite(f.Clean)
	out.Content, _ = parts.Scrub(out.Content, f)
	if len(out.Structured) > 0 {
		out.Structured, _, _ = f.JSON(out.Structured) // What is not JSON is dropped.
	}
	return out
}

// rewrite passes what the model reads of e through clean.
func (e *Error) rewrite(clean func(string) string) {
	e.Message = clean(e.Message)
	e.Fields = slices.Clone(e.Fields) // The handler may share them with other calls.
	for i := range e.Fields {
		e.Fields[i].Message = clean(e.Fields[i].Message)
	}
}
