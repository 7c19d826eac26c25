package writeback

import (
	"context"
	"crypto/rand"
	"slices"

	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// A subset may know secrets and tokens that its origin does not. When it reads on in a result
// of its origin, the model sees marks of which the reading of that result knows nothing.

// CallOf returns the digest by which [Memory.ReadPage] knows a call. It is stored, so it
// leaves out any secret in the arguments, which could be guessed from it.
func CallOf(tool, args string, rules *scrub.Rules) string {
	return digest(tool, scrub.Filter{Rules: rules, Raw: true}.Clean(args))
}

// ReadPage returns what is to be remembered of a page of a call's result, or nil if nothing is.
// changes are those that the reader's rules have made to the whole result.
func (m *Memory) ReadPage(ctx context.Context, place Place, call, page string, changes scrub.Changes, rules *scrub.Rules) (*Reading, error) {
	meanings := map[kind]meaning{}
	for _, lookalike := range marksOf(rules.Lookalikes(text{Shown: page}.unquoted().Shown)) {
		if lookalike.Cause == secret && changes&scrub.Redacted != 0 || lookalike.Cause == token && changes&scrub.Escaped != 0 {
			meanings[kindOf(lookalike)] = meaning{altered: true}
		}
	}
	if len(meanings) == 0 {
		return nil, nil
	}
	x, err := m.indexAt(ctx, place)
	if x == nil {
		return nil, err
	}
	i := slices.IndexFunc(x.entries, func(e entry) bool { return e.Call == call || e.Call == failedCall(call) })
	if i < 0 {
		return nil, err
	}
	r := &Reading{key: rand.Text(), call: call, names: x.entries[i].Names, usages: usagesOf(meanings), tokens: rules.Tokens()}
	for _, u := range r.usages { // Pages with the same kinds of mark replace each other.
		r.call = digest(r.call, string(rune(u.Cause)))
	}
	return r, err
}

// withLaterRedaction adds a reading for the redactions in args, if the text that is kept of a cut result
// has a secret that only rules know. The model may have been shown that text again by a subset.
func withLaterRedaction(readings []*Reading, args string, rules *scrub.Rules) []*Reading {
	if !hasRedaction(args, rules) {
		return readings
	}
	for _, r := range readings {
		if slices.ContainsFunc(r.texts, func(t text) bool { return t.Gap != nil && hasSecret(t.Shown, rules) }) {
			return append(slices.Clip(readings), &Reading{usages: []usage{redaction}})
		}
	}
	return readings
}
