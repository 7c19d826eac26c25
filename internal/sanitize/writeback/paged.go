package writeback

import (
	"slices"

	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// A page of a result that was cut can show a redaction for which its reading has no mark.
// A text that is only a redaction then stands for it, so that no write puts one over the secret.

// redactionIn returns a text that is only the first redaction in s.
func redactionIn(s string, rules *scrub.Rules) (_ text, found bool) {
	for _, m := range marksOf(rules.Lookalikes(s)) {
		if m.Cause == secret {
			return text{Shown: s[m.From:m.To], Marks: []mark{m.moved(-m.From)}}.bounded(), true
		}
	}
	return text{}, false
}

// addUnkeptRedaction notes a secret in a result of which only the ends are kept.
func (r *Reading) addUnkeptRedaction(result Result) {
	if !slices.ContainsFunc(r.texts, func(t text) bool { return t.Gap != nil && t.Gap.Unkept > 0 }) {
		return
	}
	rules := result.Filter.Rules
	redaction, found := redactionIn(result.Whole, rules)
	if !found {
		return
	}
	holdsSecret := func(s string) bool { return hasSecret(s, rules) }
	if result.Replayed || result.Redacted || slices.ContainsFunc(result.Texts, holdsSecret) || holdsSecret(string(result.Structured)) {
		r.texts = append(r.texts, redaction)
	}
}

// withLaterRedaction adds a reading for a redaction in args, if a result that was cut holds a
// secret that only rules know. That is so when a subset reads the pages of its origin's result.
func withLaterRedaction(readings []*Reading, args string, rules *scrub.Rules) []*Reading {
	redaction, found := redactionIn(args, rules)
	if !found {
		return readings
	}
	for _, r := range readings {
		if slices.ContainsFunc(r.texts, func(t text) bool { return t.Gap != nil && hasSecret(t.Shown, rules) }) {
			return append(slices.Clip(readings), &Reading{texts: []text{redaction}})
		}
	}
	return readings
}
