package toolreg

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/mcp/config"
	"github.com/toolreg/toolreg/internal/mcp/convert"
	"github.com/toolreg/toolreg/internal/mcp/secrets"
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
//
// A session shows only what the SDK has decoded, which sets limits that ConnectMCP lacks:
//   - A field of the wrong JSON type in one tool fails the list, and "nextCursor": "" ends it.
//   - A tool whose execution.taskSupport is "required" is offered, though it cannot be called.
//   - Integers above 2^53 in schemas are rounded.
//   - A result with its data under another key than content, such as toolResult, is empty.
//   - Before revision 2026-07-28, an HTTP error for one call may end the session. A write
//     is then sometimes in doubt though it was turned away.
//   - The HTTP status of a redirect, or of a later round of a call, is taken for the call's own.
//
// The rest holds for [Registry.StartMCP] and ConnectMCP too.
//
// A list may have 100,000 tools, 10,000 pages and 64 MiB, and a repeated cursor ends it.
// Schemas and Structured have their keys sorted. Integers in a result stay exact, except
// above 2^53 in _meta. A block loses its annotations, and a link its title and description.
//
// structuredContent says the same as the blocks, and is not shown again, if their text
// is that JSON in any layout, or if it is an object with just the text or the blocks under
// its one key. Where an output schema promises it and it is missing, a single block of JSON
// stands for it. A null is a result where the output schema allows it.
//
// A call that asks what the client cannot answer is [ErrToolFailed], and so is the error
// -32042, which gives the URL that the user must visit. An unknown resultType is [ErrInvalidOutput].
// The error -32004, which the SDK takes for a closed connection, is [ErrUnavailable].
func (r *Registry) RegisterMCP(ctx context.Context, session *mcp.ClientSession, opts ...RegisterOption) (int, error) {
	if session == nil {
		return 0, invalid(ErrInvalidTool, "", errors.New("the MCP session is nil; pass the one that Client.Connect returned"))
	}
	server := &mcpServer{secrets: secrets.New(r.settings().rules, config.Server{}), call: session.CallTool}
	listed, err := guard.Run(ctx, func() (convert.Listing, error) { return convert.List(ctx, session) })
	err = cmp.Or(ctx.Err(), err)
	if err != nil {
		return 0, server.hostError(err)
	}
	reg := r.newRegistration(opts)
	if err := server.prepare(reg, listed.Tools); err != nil {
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
	name    string // may be empty
	secrets *secrets.Set
	call    func(context.Context, *mcp.CallToolParams) (*mcp.CallToolResult, error)
}

// A serverTool is a tool whose definition an MCP server has written.
type serverTool struct {
	Tool
	server string // its name, if it has one
}

// prepare makes an entry for each listed tool, as for a local one.
func (s *mcpServer) prepare(reg *registration, listed []*convert.Tool) *Error {
	reg.rules = joiner(s.secrets.InResults().Rules) // The tools then keep the server's credentials to themselves, wherever they go.
	var tools []Tool
	for _, t := range listed {
		if t.Flaw != nil {
			reg.skipped = append(reg.skipped, invalid(ErrInvalidTool, t.Name, t.Flaw))
			continue
		}
		tools = append(tools, serverTool{s.tool(&t.Tool, reg.trustHints), s.name})
	}
	err := reg.prepare(tools)
	for _, e := range reg.entries {
		e.fallbackTimeout = mcpTimeout
	}
	return err
}

// tool returns the tool that calls a listed one.
func (s *mcpServer) tool(t *mcp.Tool, trustHints bool) Tool {
	def := Definition{
		Name: t.Name, Description: t.Description, Effect: Destructive,
		InputSchema: convert.JSON(t.InputSchema), OutputSchema: convert.JSON(t.OutputSchema),
	}
	if hints := t.Annotations; hints != nil && trustHints {
		def.Idempotent = hints.IdempotentHint
		if hints.ReadOnlyHint {
			def.Effect = ReadOnly
		} else if hints.DestructiveHint != nil && !*hints.DestructiveHint {
			def.Effect = Mutating
		}
	}
	return Raw(def, func(ctx context.Context, args json.RawMessage) (Output, error) {
		// The arguments go as text, so that no integer is rounded.
		res, err := s.call(ctx, &mcp.CallToolParams{Name: t.Name, Arguments: args})
		if err != nil {
			return Output{}, s.failure(err)
		}
		return s.output(ctx, res, def.OutputSchema != nil)
	})
}

// output returns a result, with the text of a failed one as its error's message.
func (s *mcpServer) output(ctx context.Context, res *mcp.CallToolResult, hasSchema bool) (Output, error) {
	if res.NeedsInput() {
		return Output{}, &Error{Kind: ErrToolFailed, Message: convert.NoInput}
	}
	if err := convert.CheckComplete(res); err != nil {
		return Output{}, &Error{Kind: ErrInvalidOutput, Message: s.clean(err.Error()), cutShort: true}
	}
	read, err := convert.Read[Part](res, hasSchema, s.secrets)
	if err != nil {
		return Output{}, invalidOutput("cannot be read", err)
	}
	out := Output{Content: read.Content, Structured: read.Structured, Meta: read.Meta}
	if read.Shortened && keepsWhole(ctx) {
		out.Content = []Part{{Text: string(out.Structured)}}
	}
	if !res.IsError {
		if read.Redacted { // The history then keeps the model from writing the redaction back.
			history := requestFrom(ctx).history
			history.note(scrub.Redacted.Note(nil)...)
			history.noteRedaction()
		}
		return out, nil
	}
	if read.Complaint != "" { // Otherwise Structured would seem to stand alone, and the model would read the same twice.
		out.mark = &mark{policy: Sanitization{level: levelNone}, quiet: true}
	}
	return out, &Error{Kind: ErrToolFailed, Message: cmp.Or(read.Complaint, "the tool failed"), InDoubt: read.InDoubt, redacted: read.Redacted}
}
