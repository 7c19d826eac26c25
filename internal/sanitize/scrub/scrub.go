package scrub

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Changes is a set of the steps that changed a text.
type Changes uint8

// The steps.
const (
	Removed Changes = 1 << iota
	Redacted
	Escaped
)

// Note returns notes with a sentence for each step in c, unless they have it already.
func (c Changes) Note(notes []string) []string {
	for i, note := range [...]string{"removed hidden characters or invalid UTF-8", "redacted a secret", "neutralised a control token"} {
		if c&(1<<i) != 0 && !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	return notes
}

// A Filter applies Rules under one policy.
type Filter struct {
	*Rules
	Raw bool   // redact secrets, and change nothing else
	Tag string // an envelope's tag, which is escaped like a token
}

// Clean returns s scrubbed.
func (f Filter) Clean(s string) string {
	s, _ = f.Text(s)
	return s
}

// Text returns s scrubbed, and what changed. Clean text is not copied.
func (f Filter) Text(s string) (string, Changes) {
	out, changes := f.text(s, nil)
	if changes == 0 || !isJSON(s) || isJSON(out) {
		return out, changes
	}
	// A secret stood in JSON as a number, say, and its redaction needs quotes.
	// One that takes in the JSON's punctuation is still there once that is mended,
	// and must not be split by what removal does to the strings.
	mended, _, err := Filter{Rules: f.Rules, Raw: true}.JSON([]byte(s))
	if err != nil || f.findSecrets(string(mended)) == nil {
		mended, _, err = f.JSON([]byte(s))
	}
	if err == nil {
		out, _ = f.text(string(mended), nil)
	}
	return out, changes
}

// text scrubs s, and tells t, which may be nil, of each replacement.
func (f Filter) text(s string, t *trace) (string, Changes) {
	if f.isInert(s) {
		return s, 0
	}
	return f.takeSteps(s, t)
}

// takeSteps removes hidden characters from s, redacts it and breaks its tokens.
func (f Filter) takeSteps(s string, t *trace) (string, Changes) {
	var changes Changes
	var secrets []stretch
	var veiled bool
	if !f.Raw {
		var clean string
		var changed bool
		clean, changed, veiled = removeHidden(s, nil, t)
		if changed {
			// What each step shows is replaced at once, since the redaction of one
			// secret would hide another that overlaps it.
			secrets = f.findBeforeRemoval(s)
			if hasVerticalTab(clean) {
				secrets = append(secrets, f.findSecrets(clean)...)
			}
			s = showSpaces(clean)
			changes = Removed
			_, _, veiled = removeHidden(s, nil, nil)
		}
	}
	if found := f.findSecrets(s); found != nil || len(secrets) > 0 {
		s = t.replaceAll(s, merge(append(found, secrets...)), f.redaction, Secret)
		changes |= Redacted
		if !f.Raw && !utf8.ValidString(s) { // a secret that is not text stood for part of a character
			s = t.replaceAll(s, findInvalid(s), f.mark, Secret)
		}
	}
	if found := f.findTokens(s, veiled); found != nil {
		s = t.replaceAll(s, found, f.mark, Token)
		changes |= Escaped
	}
	return s, changes
}

// findInvalid returns each run of bytes in s that are not UTF-8.
func findInvalid(s string) (found []stretch) {
	for i, r := range s {
		if r != utf8.RuneError || strings.HasPrefix(s[i:], "\uFFFD") {
			continue
		}
		if last := len(found) - 1; last >= 0 && found[last].to == i {
			found[last].to++
		} else {
			found = add(found, i, i+1)
		}
	}
	return found
}

func isJSON(s string) bool {
	trimmed := strings.TrimSpace(s)
	return trimmed != "" && strings.IndexByte(`}]"0123456789el`, trimmed[len(trimmed)-1]) >= 0 && // spares most text a copy
		jsontext.Value(s).IsValid(jsontext.AllowDuplicateNames(true))
}

// Texts scrubs, in place, texts that a reader gets in sequence. Readers join
// them with a line end or with nothing, so neither may yield a token or a secret.
func (f Filter) Texts(texts []string) Changes {
	var changes Changes
	if len(texts) > 1 {
		// Before and after each step of removal, which may join the pieces of a secret or
		// leave only one; and before escaping, which would keep them from being seen.
		changes |= across(texts, Redacted, f.redaction, f.findSecrets)
		for i := 0; i < len(texts) && !f.Raw; i++ {
			if clean, changed, _ := removeHidden(texts[i], nil, nil); changed {
				texts[i], changes = clean, changes|Removed
			}
		}
		if changes != 0 {
			changes |= across(texts, Redacted, f.redaction, f.findSecrets)
		}
		if changes&Removed != 0 && slices.ContainsFunc(texts, hasVerticalTab) {
			for i, s := range texts {
				texts[i] = showSpaces(s)
			}
			changes |= across(texts, Redacted, f.redaction, f.findSecrets)
		}
	}
	for i, s := range texts {
		var c Changes
		texts[i], c = f.Text(s)
		changes |= c
	}
	if len(texts) > 1 {
		changes |= across(texts, Escaped, f.mark, func(s string) []stretch { return f.findTokens(s, true) })
	}
	return changes
}

func across(texts []string, step Changes, with string, find func(string) []stretch) Changes {
	var changes Changes
	for _, separator := range []string{"", "\n"} {
		if found := find(strings.Join(texts, separator)); found != nil {
			replaceAcross(texts, len(separator), found, with)
			changes = step
		}
	}
	return changes
}

// Head returns the longest start of s that has at most n bytes and ends with a
// whole character.
func Head(s string, n int) string {
	if n >= len(s) {
		return s
	}
	return s[:boundary(s, max(n, 0), -1)]
}

// Tail is like Head, for the end of s.
func Tail(s string, n int) string {
	if n >= len(s) {
		return s
	}
	return s[boundary(s, len(s)-max(n, 0), 1):]
}

// Clip returns s, or its first n bytes and an ellipsis if it is longer. Scrub
// first: a clipped secret is no longer recognised.
func Clip(s string, n int) string {
	if len(s) <= n {
		return s
	}
	return Head(s, n) + "…"
}

// boundary moves i in the given direction to where s can be cut. A flag counts
// as one character, since half of one is hidden text.
func boundary(s string, i, direction int) int {
	for range utf8.UTFMax - 1 {
		if i <= 0 || i >= len(s) || utf8.RuneStart(s[i]) {
			break
		}
		i += direction
	}
	for start := max(i-flagLen+1, 0); start < i; start++ {
		if isFlag(s[start:]) {
			if direction > 0 {
				return start + flagLen
			}
			return start
		}
	}
	return i
}
