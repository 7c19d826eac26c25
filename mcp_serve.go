package toolreg

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolreg/toolreg/internal/journal"
	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/mcp/convert"
)

// serveMCP answers a client's call. It puts the handler's questions to the client,
// if that offers forms.
func (r *Registry) serveMCP(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	callCtx := ctx
	if token := req.Params.GetProgressToken(); token != nil {
		send := convert.ProgressSender(ctx, req.Session, token)
		callCtx = OnProgress(ctx, func(_ Call, p Progress) { send(p.Done, p.Total, p.Message) })
	}
	call := Call{Name: req.Params.Name, Args: string(req.Params.Arguments)}
	asked, reply := lastInquiry(req, call)
	for {
		res := r.answerInquiry(callCtx, call, asked, reply)
		p := res.Pending
		if p == nil || p.state.Waits != forInput || !convert.OffersForms(req) {
			return r.mcpResult(call.Name, res), nil
		}
		asked = inquiry{inquiryKey(call), p.state.Inputs, p.Schema}
		form := convert.Form(p.Reason, p.Schema)
		if req.ProtocolVersion() >= convert.Stateless { // The client calls again with its answer.
			return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{inquiryID: form}, RequestState: string(convert.JSON(asked))}, nil
		}
		var err error
		reply, err = req.Session.Elicit(ctx, form)
		if err != nil {
			return r.mcpResult(call.Name, res), nil
		}
	}
}

// mcpResult returns the result of a call to the named tool, as a client gets it.
func (r *Registry) mcpResult(name string, res Result) *mcp.CallToolResult {
	out := &mcp.CallToolResult{Content: convert.Blocks(res.Content), IsError: res.Err != nil}
	inDoubt := errors.Is(res.Err, ErrInDoubt)
	switch {
	case res.Pending != nil:
		out.Content = append(out.Content, &mcp.TextContent{Text: "\nIt cannot be answered or resumed from this client."})
		inDoubt = res.Pending.HandedOn
	case res.Err != nil: // Clients hold even a failure's structured content to the output schema.
	case !res.Sanitization.wraps() && convert.IsObject(res.Structured):
		out.StructuredContent = res.Structured
	default:
		if e := r.entry(name); e != nil && r.listsOutputSchema(e) { // Clients would throw the success away.
			out.IsError = true
			out.Content = append(out.Content, &mcp.TextContent{Text: "\nError: the tool ran, but its structured result is too large to send, or was withheld"})
			inDoubt = e.raw.Effect != ReadOnly
		}
	}
	if inDoubt {
		out.Meta = mcp.Meta{convert.InDoubtKey: true}
	}
	return out
}

// listsOutputSchema reports whether a tool is served with an output schema.
func (r *Registry) listsOutputSchema(e *entry) bool {
	policy := e.policy(r.OutputFloor())
	return !policy.wraps() && convert.ObjectSchema(e.shown(policy).OutputSchema) != nil
}

// An inquiry is what a call has asked of its client so far. The client may hold
// and edit it, so it is no Pending: it has only answers, which are the client's
// to give anyway, and which Ask checks at each run.
type inquiry struct {
	Call   string          `json:"call"`   // a digest, so that answers do not stray to another call
	Inputs []input         `json:"inputs"` // the last is awaited
	Schema json.RawMessage `json:"schema"` // of that one, to read its form by
}

const inquiryID = "input"

func inquiryKey(call Call) string {
	return journal.Digest("inquiry", call.Name, journal.CanonicalText(call.Args))
}

// lastInquiry returns the answer that a request brings, if it brings one, and what that answers.
func lastInquiry(req *mcp.CallToolRequest, call Call) (asked inquiry, _ *mcp.ElicitResult) {
	reply, _ := req.Params.InputResponses[inquiryID].(*mcp.ElicitResult)
	if reply == nil || json.Unmarshal([]byte(req.Params.RequestState), &asked) != nil || asked.Call != inquiryKey(call) || len(asked.Inputs) == 0 {
		return inquiry{}, nil
	}
	return asked, reply
}

// answerInquiry dispatches a call, with the answers to its questions if there is a reply.
func (r *Registry) answerInquiry(ctx context.Context, call Call, asked inquiry, reply *mcp.ElicitResult) Result {
	if reply == nil {
		return r.Dispatch(ctx, call)
	}
	value, err := convert.Filled(asked.Schema, reply.Content)
	switch {
	case reply.Action != "accept":
		return r.dispatchRefused(ctx, call, &Error{Kind: ErrDenied, Message: "the user did not answer the tool's question"})
	case err != nil:
		return r.dispatchRefused(ctx, call, &Error{Kind: ErrInvalidArgs, Message: "invalid input: " + err.Error()})
	}
	asked.Inputs[len(asked.Inputs)-1].Value = jsontree.Text(value)
	req := r.request(ctx, call)
	req.sent.inputs = asked.Inputs
	res := req.answer(ctx)

	// Ask asks anew for an answer that it cannot take, and a client might give the same for ever.
	if asked.isRepeatedBy(res.Pending) {
		fault := cmp.Or(res.Pending.Provide(value), error(&Error{Kind: ErrInvalidArgs, Message: "invalid input"}))
		return r.dispatchRefused(ctx, call, asError(fault))
	}
	return res
}

// isRepeatedBy reports whether p, which may be nil, asks the inquiry's last question again.
func (q inquiry) isRepeatedBy(p *Pending) bool {
	last := len(q.Inputs) - 1
	return p != nil && p.state.Waits == forInput && len(p.state.Inputs) == len(q.Inputs) &&
		p.state.Inputs[last].Question == q.Inputs[last].Question
}

// dispatchRefused answers a call with a refusal, which observers see like any other.
func (r *Registry) dispatchRefused(ctx context.Context, call Call, refusal *Error) Result {
	req := r.request(ctx, call)
	req.sent.refusal = refusal
	return req.answer(ctx)
}
