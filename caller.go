package toolreg

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"sync"

	"github.com/toolreg/toolreg/internal/credential"
	"github.com/toolreg/toolreg/internal/journal"
	"github.com/toolreg/toolreg/internal/jsontree"
)

// A call is bound to its injected values, such as the user, so that it is not resumed
// or replayed for someone else. A digest of them, the caller, is kept with a Pending
// and with each record. Values that change while the user stays the same are left out.

// perRequestName matches the names of values that are new in each request.
var perRequestName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)nonce|csrf|^(x.?)?now$|idempotency.?key|(request|trace|span|correlation).?id|traceparent|timestamp|deadline`)
})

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

// callerOf returns the digest of the values that the host's functions give under the
// caller's own context. One that fails there, as it may if it needs middleware, counts as null.
func (req *request) callerOf(ctx context.Context) (string, *Error) {
	rt := req.route
	if !rt.injects() {
		return "", nil
	}
	return contained(ctx, rt, func() (string, *Error) {
		return rt.callerDigest(func(property string) *jsontree.Node {
			for _, stop := range rt.stops {
				for _, in := range stop.tool.injections {
					if in.option.property == property {
						value, _ := in.option.valueFor(req.carry(ctx), rt.typedTool())
						return value
					}
				}
			}
			return nil
		}), nil
	})
}

// typedTool returns the tool that decodes the arguments, or nil if they stay JSON.
func (rt *route) typedTool() *typedTool { return cmp.Or(rt.last().tool.wrapped, rt.last().tool).typed }
