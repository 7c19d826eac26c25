package toolreg

import (
	"cmp"
	"context"
	"errors"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolreg/toolreg/internal/mcp/conn"
	"github.com/toolreg/toolreg/internal/mcp/convert"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// This file words what has gone wrong with an MCP server, and gives away none of its credentials.

// failure returns the error of a call that has no result. The model reads what the
// server answered, but no address and no stderr.
func (s *mcpServer) failure(err error) *Error {
	fault, detail := convert.Diagnose(err)
	detail = s.clean(detail)
	e := &Error{Kind: ErrUnavailable, Err: s.redacted(err)}
	e.notRun = fault.NotRun()
	e.linksAreMeant = convert.HasCode(err, mcp.CodeURLElicitationRequired)
	switch fault {
	case convert.Refused:
		e.Kind = ErrToolFailed
		e.Message = cmp.Or(detail, "the tool failed")
	case convert.Unreadable:
		e.Kind = ErrInvalidOutput
		e.Message = "the tool ran, but its output cannot be read: " + detail
	case convert.TurnedAway:
		e.Kind = ErrToolFailed
		fallthrough
	case convert.PutOff:
		e.Message = "the tool was not run: its MCP server turned the call away with " + detail
	case convert.Unsent:
		e.Kind = s.hostError(err).Kind
		e.Message = "the tool's MCP server is unavailable; the call was not sent"
	case convert.Lost:
		e.cutShort = true
		e.Message = "the tool's MCP server is unavailable, and gave no answer"
	}
	return e
}

// hostError returns the host's error for a fault outside any call.
func (s *mcpServer) hostError(err error) *Error {
	kind := ErrUnavailable
	switch {
	case errors.Is(err, conn.ErrConfig):
		kind = ErrInvalidTool
	case errors.Is(err, context.DeadlineExceeded):
		kind = ErrTimeout
	case errors.Is(err, context.Canceled):
		kind = ErrCanceled
	}
	return invalid(kind, "", s.redacted(err))
}

// skipped returns the error of a skipped tool, with a text that is safe to log.
func (s *mcpServer) skipped(e *Error) *Error {
	e.Tool = scrub.Clip(s.clean(e.Tool), maxNameBytes)
	e.Message = s.clean("skipped, of " + s.label() + ": " + e.Message)
	return e
}

// redacted returns err under the server's name, with a text that is safe to log.
func (s *mcpServer) redacted(err error) error {
	return &mcpError{text: s.clean(s.label() + ": " + convert.Text(err)), cause: err}
}

// clean returns the text of an error without the server's credentials.
func (s *mcpServer) clean(text string) string { return s.secrets.InErrors().Clean(text) }

func (s *mcpServer) label() string {
	if s.name == "" {
		return "MCP server"
	}
	return `MCP server "` + s.name + `"`
}

type mcpError struct {
	text  string
	cause error
}

func (e *mcpError) Error() string { return e.text }
func (e *mcpError) Unwrap() error { return e.cause }
