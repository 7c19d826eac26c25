package toolreg

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/mcp/convert"
	"github.com/toolreg/toolreg/internal/sanitize/parts"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// mcpTimeout bounds a call to an MCP tool where neither tool nor registry does.
const mcpTimeout = 5 * time.Minute

// RegisterMCP adds the tools that a session lists now, on every page, and
// returns how many it added. Like [Registry.Register] it is all or nothing.
// ctx covers the listing only, and the session stays the caller's to close.
//
// Each tool is [Destructive] unless [TrustHints] or an [Effect] says otherwise,
// and gets five minutes unless it or the registry has a timeout. For progress,
// list changes and reconnection, use [Registry.ConnectMCP].
func (r *Registry) RegisterMCP(ctx context.Context, session *mcp.ClientSession, opts ...RegisterOption) (int, error) {
	if session == nil {
		return 0, invalid(ErrInvalidTool, "", errors.New("the MCP session is nil; pass the one that Client.Connect returned"))
	}
	server := &mcpServer{call: session.CallTool, private: r.settings().filter()}
	listed, err := guard.Run(ctx, func() ([]*mcp.Tool, error) { return convert.List(ctx, session) })
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return 0, server.unreachable(err)
	}
	reg := r.newRegistration(opts)
	if err := server.prepare(reg, listed); err != nil {
		return 0, err
	}
	return r.commit(reg)
}

// TrustHints takes an MCP server at its word: its annotations decide each
// tool's [Effect] and whether it is idempotent, and so what runs together, what
// [Approve] asks about and what [Retry] reruns. An Effect option overrides them.
func TrustHints() RegisterOption {
	return registerOption(func(r *registration) { r.trustHints = true })
}

// An mcpServer is the far end of some MCP tools.
type mcpServer struct {
	name    string // for the host's messages; may be empty
	call    func(context.Context, *mcp.CallToolParams) (*mcp.CallToolResult, error)
	private scrub.Filter // knows the registry's secrets and the connection's
}

// prepare makes an entry for each listed tool, as for a local one.
func (s *mcpServer) prepare(reg *registration, listed []*mcp.Tool) *Error {
	tools := make([]Tool, len(listed))
	for i, t := range listed {
		def := Definition{
			Name: t.Name, Description: t.Description, Effect: Destructive,
			InputSchema: convert.JSON(t.InputSchema), OutputSchema: convert.JSON(t.OutputSchema),
		}
		if hints := t.Annotations; hints != nil && reg.trustHints {
			def.Idempotent = hints.IdempotentHint
			if hints.ReadOnlyHint {
				def.Effect = ReadOnly
			} else if hints.DestructiveHint != nil && !*hints.DestructiveHint {
				def.Effect = Mutating
			}
		}
		tools[i] = Raw(def, func(ctx context.Context, args json.RawMessage) (Output, error) {
			guard.Reserve()                                                             // for the SDK's JSON codec
			res, err := s.call(ctx, &mcp.CallToolParams{Name: t.Name, Arguments: args}) // as text, so no integer is rounded
			if err != nil {
				return Output{}, s.failure(ctx, err)
			}
			return s.output(res)
		})
	}
	err := reg.prepare(tools)
	for _, e := range reg.entries {
		e.lastTimeout = mcpTimeout
	}
	return err
}

func (s *mcpServer) output(res *mcp.CallToolResult) (Output, error) {
	if res.NeedsInput() {
		return Output{}, &Error{Kind: ErrToolFailed, Message: "the tool asked for input that this client could not give"}
	}
	parts, err := convert.Parts[Part](res.Content)
	if err != nil {
		return Output{}, invalidOutput("cannot be read", err)
	}
	out := Output{Content: parts, Structured: convert.JSON(res.StructuredContent)}
	if string(out.Structured) == "null" && len(parts) > 0 { // how some servers write "none"
		out.Structured = nil
	}
	if delete(res.Meta, mcp.MetaKeyServerInfo); len(res.Meta) > 0 {
		out.Meta = res.Meta
	}
	if res.IsError {
		return s.toolError(out)
	}
	return out, nil
}

// toolError makes the text of a failed result its error's message.
func (s *mcpServer) toolError(out Output) (Output, error) {
	// A failure is where a server quotes the credentials that it was given.
	redact := scrub.Filter{Rules: s.private.Rules, Raw: true}
	if len(out.Structured) > 0 {
		out.Structured, _, _ = redact.JSON(out.Structured) // nil if it cannot be redacted
	}
	parts, _ := parts.Scrub(out.Content, redact)
	var said []string
	out.Content = nil
	for _, p := range parts {
		if len(p.Data) > 0 || p.URI != "" || p.Name != "" {
			out.Content = append(out.Content, p)
		} else if p.Text != "" {
			said = append(said, p.Text)
		}
	}
	e := &Error{Kind: ErrToolFailed, Message: cmp.Or(strings.Join(said, "\n"), "the tool failed")}
	if len(said) > 0 && len(out.Structured) > 0 {
		// Structured would seem to stand alone, and the model would read the same twice.
		out.Content = append(out.Content, Part{Text: e.text()})
		out.released = &release{whole: out.Content, given: slices.Clone(out.Content), message: e.Message, policy: Sanitization{level: levelNone}}
	}
	return out, e
}

// failure returns the error of a call that has no result. The model reads what
// the server answered, but nothing of the transport: no address, no stderr.
func (s *mcpServer) failure(ctx context.Context, err error) *Error {
	e := &Error{Kind: ErrUnavailable, Err: s.redacted(err)}
	switch fault, detail := convert.Diagnose(err); fault {
	case convert.Refused:
		e.Kind, e.Message = ErrToolFailed, cmp.Or(s.private.Clean(detail), "the tool failed")
	case convert.Unreadable:
		e.Kind, e.Message = ErrInvalidOutput, invalidOutput("cannot be read: "+s.private.Clean(detail), nil).Message
	case convert.Unsent:
		e.Message = "the tool's MCP server is unavailable; the call was not sent"
	case convert.Lost:
		e.Message = "the tool's MCP server is unavailable, and gave no answer"
		if d := dispatchFrom(ctx); d != nil {
			e.Message += d.aftermath()
		}
	}
	return e
}

// unreachable returns the host's error for a fault outside any call.
func (s *mcpServer) unreachable(err error) *Error {
	kind := ErrUnavailable
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		kind = ErrTimeout
	case errors.Is(err, context.Canceled):
		kind = ErrCanceled
	}
	return invalid(kind, "", s.redacted(err))
}

// redacted returns err under the server's name, with a text that is safe to log.
func (s *mcpServer) redacted(err error) error {
	return &redactedError{s.private.Clean(s.label() + ": " + err.Error()), err}
}

func (s *mcpServer) label() string {
	if s.name == "" {
		return "MCP server"
	}
	return `MCP server "` + s.name + `"`
}

type redactedError struct {
	text  string
	cause error
}

func (e *redactedError) Error() string { return e.text }
func (e *redactedError) Unwrap() error { return e.cause }
