package toolreg

import (
	"bytes"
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
		failure.redact(credential.Remove)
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
	failure.redact(f.Clean)
	given := out
	out.Content, _ = parts.Scrub(out.Content, f)
	if len(out.Structured) > 0 {
		out.Structured, _, _ = f.JSON(out.Structured) // What is not JSON is dropped.
	}
	if parts.Text(out.Content) != parts.Text(given.Content) || !bytes.Equal(out.Structured, given.Structured) {
		failure.redacted = true
	}
	return out
}

// redact passes what the model reads of e through remove, and notes whether that has changed it.
func (e *Error) redact(remove func(string) string) {
	clean := func(text string) string {
		cleaned := remove(text)
		e.redacted = e.redacted || cleaned != text
		return cleaned
	}
	e.Message = clean(e.Message)
	e.Fields = slices.Clone(e.Fields) // The handler may share them with other calls.
	for i := range e.Fields {
		e.Fields[i].Message = clean(e.Fields[i].Message)
	}
}
