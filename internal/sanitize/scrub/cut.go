package scrub

import "unicode/utf8"

// CutToken splits s where its first control token begins. If it has none, rest is empty.
func (r *Rules) CutToken(s string) (before, rest string) {
	found := Filter{Rules: r}.findTokens(s, false)
	if len(found) == 0 {
		return s, ""
	}
	_, first := utf8.DecodeLastRuneInString(s[:found[0].to]) // a mark follows a token's first character
	return s[:found[0].to-first], s[found[0].to-first:]
}
