package toolreg

import "context"

type conversationKey struct{}

// InConversation returns a context whose calls belong to one conversation. id is
// unique within the scope, and an empty one names none. Handlers inherit it.
//
// With a journal, every replica then knows what sanitizing has altered in the
// conversation's results, and can put it back when the model writes that text.
func InConversation(ctx context.Context, id string) context.Context {
	return context.WithValue(ctx, conversationKey{}, id)
}

// conversationOf returns the id given to InConversation, or "".
func conversationOf(ctx context.Context) string {
	id, _ := ctx.Value(conversationKey{}).(string)
	return id
}
