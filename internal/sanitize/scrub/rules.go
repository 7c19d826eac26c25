package scrub

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// Rules are the tokens and secrets that a registry adds to the built-in shapes.
// They are immutable.
type Rules struct {
	additions []*addition
	mark      string // breaks a token, after its first character
	redaction string // stands for a secret

	hasTokens, hasSecrets, hasLines, beyondASCII bool // in any addition
}

// An addition is what one call of With added. Rules share it, so that joining
// them costs the same however many secrets they have.
type addition struct {
	tokens  []string
	secrets *stringSet

	hasLines bool          // a secret has several
	runes    map[rune]bool // that it uses beyond ASCII, and a mark must avoid
	clashes  bool          // a secret could be spelled with the usual redaction
}

// Builtin is the Rules with nothing added.
var Builtin = &Rules{mark: "·", redaction: "[REDACTED]"}

// With returns r with more tokens and secrets, or r itself if there are none.
func (r *Rules) With(tokens, secrets []string) *Rules {
	var tokenForms, secretForms []string
	for _, token := range tokens {
		seen, _ := visible.of(token)
		tokenForms = append(tokenForms, token, seen)
	}
	for _, secret := range secrets {
		secretForms = appendForms(secretForms, secret)
	}
	tokenForms, secretForms = distinct(tokenForms), distinct(secretForms)
	if len(tokenForms)+len(secretForms) == 0 {
		return r
	}

	a := &addition{tokens: tokenForms, secrets: newStringSet(secretForms), runes: map[rune]bool{}}
	for _, secret := range secretForms {
		a.hasLines = a.hasLines || strings.Contains(secret, "\n")
		a.clashes = a.clashes || strings.ContainsAny(secret, "[]") || strings.Contains(Builtin.redaction, secret)
	}
	for _, text := range slices.Concat(tokenForms, secretForms) {
		for _, c := range text {
			if c >= utf8.RuneSelf {
				a.runes[c] = true
			}
		}
	}
	return newRules(append(slices.Clip(r.additions), a))
}

// appendForms appends what a secret is sought as: itself, and what the steps of
// scrubbing and the readings of a text make of it.
func appendForms(forms []string, secret string) []string {
	secret = strings.TrimSpace(secret)
	clean, _, _ := removeHidden(secret, nil, nil)
	for _, form := range slices.Compact([]string{secret, showSpaces(clean), string([]rune(secret))}) { // the last is valid UTF-8
		// A secret read from a file often has a line end that its uses lack, even
		// next to something hidden, and a URL's query writes a space as a plus.
		seen, _ := unsplit.of(form)
		seen = strings.TrimSpace(seen)
		lines, _ := lineFeeds.of(seen)
		for _, form := range slices.Compact([]string{form, seen, lines}) {
			forms = append(forms, slices.Compact([]string{form, strings.ReplaceAll(form, " ", "+")})...)
		}
	}
	return forms
}

// distinct sorts a list, and leaves out repeats and the empty string.
func distinct(list []string) []string {
	slices.Sort(list)
	return slices.DeleteFunc(slices.Compact(list), func(s string) bool { return s == "" })
}

// Tokens returns the tokens that were added to r, in a form that [Rules.With] takes.
// They are fit to be stored, since any that holds a secret is left out.
func (r *Rules) Tokens() []string {
	var tokens []string
	for _, a := range r.additions {
		tokens = append(tokens, a.tokens...)
	}
	holdsSecret := func(token string) bool { return r.findSecrets(token) != nil }
	return distinct(slices.DeleteFunc(tokens, holdsSecret))
}

// Join returns Rules that cover both r and other, which is one of them if that will do.
func (r *Rules) Join(other *Rules) *Rules {
	all := slices.Clip(r.additions)
	for _, a := range other.additions {
		if !slices.Contains(r.additions, a) {
			all = append(all, a)
		}
	}
	switch len(all) {
	case len(r.additions):
		return r
	case len(other.additions):
		return other
	default:
		return newRules(all)
	}
}

func newRules(additions []*addition) *Rules {
	r := &Rules{additions: additions, mark: Builtin.mark, redaction: Builtin.redaction}
	taken := func(mark string) bool {
		c, _ := utf8.DecodeRuneInString(mark)
		return slices.ContainsFunc(additions, func(a *addition) bool { return a.runes[c] })
	}
	for c := '■'; taken(r.mark); c++ {
		r.mark = string(c)
	}
	for _, a := range additions {
		r.hasTokens = r.hasTokens || len(a.tokens) > 0
		r.hasSecrets = r.hasSecrets || len(a.secrets.sorted) > 0
		r.hasLines = r.hasLines || a.hasLines
		r.beyondASCII = r.beyondASCII || len(a.runes) > 0
		if a.clashes {
			r.redaction = strings.Repeat(r.mark, 8)
		}
	}
	return r
}
