package toolreg

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/toolreg/toolreg/internal/credential"
	"github.com/toolreg/toolreg/internal/journal"
	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/lazyregexp"
)

// A call is bound to its injected values, such as the user, so that it is not resumed
// or replayed for someone else. A digest of them, the caller, is kept with a Pending
// and with each record. Values that change while the user stays the same are left out.

// perRequestName matches the names of values that are new in each request.
var perRequestName = lazyregexp.New(`(?i)(nonce|csrf|idempotency.?key|traceparent|timestamp|deadline)$|^(x.?)?(now|(request|trace|span|correlation).?id)$`)

// callerDigest returns the digest of the values that bind a call, or "" if none do.
func (rt *route) callerDigest(valueOf func(property string) *jsontree.Node) string {
	if !rt.injects() {
		return ""
	}
	texts := []string{"caller"}
	for _, property := range slices.Sorted(slices.Values(rt.tool().injected)) {
		if credential.IsSureName(property) || perRequestName().MatchString(property) {
			continue
		}
		text := journal.Canonical(cmp.Or(valueOf(property), jsontree.NewNull()))
		texts = append(texts, property, rt.redact(text)) // A secret counts the same, whichever it is.
	}
	if len(texts) == 1 {
		return ""
	}
	return journal.Digest(texts...)
}

// A caller is what the host's functions give under the caller's own context.
type caller struct {
	digest string
	// unknown is the error of a function that has failed there, as it may if it needs
	// middleware or if no one is signed in. Its value counts as null.
	unknown error
}

// callerOf asks the host's functions who is calling.
func (req *request) callerOf(ctx context.Context) (caller, *Error) {
	rt := req.route
	if !rt.injects() {
		return caller{}, nil
	}
	return contained(ctx, rt, func() (who caller, _ *Error) {
		who.digest = rt.callerDigest(func(property string) *jsontree.Node {
			value, err := rt.injectionOf(property).valueFor(req.carry(ctx), rt.typedTool())
			who.unknown = errors.Join(who.unknown, err)
			return value
		})
		return who, nil
	})
}

// injectionOf returns what gives the value of one of the route's injected properties.
func (rt *route) injectionOf(property string) *injection {
	for _, stop := range rt.stops {
		for _, in := range stop.tool.injections {
			if in.option.property == property {
				return in.option
			}
		}
	}
	return &injection{value: func(context.Context) (any, error) { return nil, nil }}
}

// typedTool returns the tool that decodes the arguments, or nil if they stay JSON.
func (rt *route) typedTool() *typedTool { return cmp.Or(rt.last().tool.wrapped, rt.last().tool).typed }
