package toolreg

import (
	"cmp"
	"context"

	"github.com/toolreg/toolreg/internal/conversation"
	"github.com/toolreg/toolreg/internal/journal"
)

type conversationKey struct{}

// InConversation returns a context whose calls belong to one conversation. The id must
// be unique within the scope, and an empty one names no conversation. Handlers inherit
// it, so a sub-agent on a subset shares the conversation unless the subset adds a
// scope. In an MCP server, set it in the server's middleware.
//
// [Registry.Resume] needs the same id again. Under another, nothing runs, and each call
// that Deny has not answered is [ErrDenied]. The same results can then be resumed under
// the right id.
//
// A [Rule] with After or Beyond needs a conversation, and so does [WithMaxRepeats].
// Their memory is one record in the journal, under the scope and the id. It holds
// counts and digests, and never arguments or outputs.
//
// With a journal, every replica also knows what sanitizing has altered in the
// conversation's results, and can put it back when the model writes that text.
func InConversation(ctx context.Context, id string) context.Context {
	return context.WithValue(ctx, conversationKey{}, id)
}

// conversationOf returns the id given to InConversation, or "".
func conversationOf(ctx context.Context) string {
	id, _ := ctx.Value(conversationKey{}).(string)
	return id
}

// conversationDigest returns what stands for the call's conversation in a Pending, or "" if it has none.
func (req *request) conversationDigest() string {
	if req.sent.conversation == "" {
		return ""
	}
	return journal.Digest("conversation", req.sent.conversation)
}

// checkConversation refuses to resume a call in another conversation, whose memory would let it,
// or a call of its handler's, past After and Beyond. A denial lets nothing past, so it may come from any.
func (req *request) checkConversation(p *Pending) *Error {
	pausedIn := p.state.Conversation
	resumedIn := req.conversationDigest()
	isAnother := pausedIn != "" && resumedIn != "" && pausedIn != resumedIn
	if !isAnother || p.state.Answer == denied {
		return nil
	}
	return &Error{Kind: ErrDenied, Message: "this call was not resumed: it was paused in another conversation"}
}

// A shelf is where a registry on a route keeps the memories of conversations.
type shelf struct {
	journal Journal
	scopes  scopeSources // of that registry and those outside it
}

// inBook calls use with the book of the call's conversation, and the ID by which
// that knows the call. It waits no longer than ctx and the tool's timeout allow.
func inBook[T any](ctx context.Context, req *request, on shelf, use func(context.Context, conversation.Book, string) (T, error)) (T, *Error) {
	value, failure := contained(ctx, req.route, func() (value T, _ *Error) {
		book, callID, failure := req.openBook(ctx, on)
		if failure != nil {
			return value, failure
		}
		limited, cancel := req.route.withTimeout(ctx)
		defer cancel()
		value, err := use(limited, book, callID)
		if err != nil {
			return value, &Error{Kind: ErrUnavailable, Err: err, ofJournal: true,
				Message: "the journal has failed, and rules or limits need its memory of the conversation"}
		}
		return value, nil
	})
	if failure != nil {
		failure.notRun = true
	}
	return value, failure
}

// openBook returns the book of the call's conversation, and the ID by which that knows the call.
func (req *request) openBook(ctx context.Context, on shelf) (_ conversation.Book, callID string, _ *Error) {
	id := req.sent.conversation
	if id == "" {
		return conversation.Book{}, "", noConversation()
	}
	if on.journal == nil { // Register could not know: an outer registry has raised the tool's effect.
		return conversation.Book{}, "", &Error{Kind: ErrUnavailable,
			Message: "rules need to remember this call's conversation, and the host has given their registry no journal"}
	}
	callID, failure := req.idInBook(ctx)
	own := scopeID{}
	if failure == nil && on.scopes != nil {
		own, failure = cmp.Or(req.sent.scope, &scope{caller: req.carry(ctx)}).narrowedTo(on.scopes).id(ctx)
	}
	if failure != nil {
		return conversation.Book{}, "", failure
	}
	return conversation.Book{Store: on.journal, Key: conversation.Key(own.digest, id)}, callID, nil
}

func noConversation() *Error {
	return &Error{Kind: ErrUnavailable, notRun: true,
		Message: "rules or limits need to know this call's conversation, and the host has named none with InConversation"}
}

// idInBook returns the ID by which a conversation's memory knows the call. A wrapper
// that passes its arguments on unchanged makes one call with the tool inside it.
func (req *request) idInBook(ctx context.Context) (string, *Error) {
	if req.isInsideItsWrapper() && journal.CanonicalText(req.sent.call.Args) == journal.CanonicalText(req.sent.parent.call.Args) {
		return req.sent.parent.idInBook(ctx)
	}
	scope, failure := req.sent.scope.id(ctx)
	if failure != nil {
		return "", failure
	}
	args := cmp.Or(req.history.read().checkedArgs, req.sent.call.Args)
	return req.callID(scope.digest, journal.CanonicalText(args)), nil
}

// changeMemory changes the memory of the call's conversation in one atomic step.
func (req *request) changeMemory(ctx context.Context, on shelf, change func(m *conversation.Memory, callID string)) *Error {
	_, failure := inBook(ctx, req, on, func(ctx context.Context, book conversation.Book, callID string) (struct{}, error) {
		return struct{}{}, book.Update(ctx, func(m *conversation.Memory) { change(m, callID) })
	})
	return failure
}
