package scrub

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolreg/toolreg/internal/jsontree"
)

// An Alteration is a place where a scrubbed text differs from its original.
type Alteration struct {
	From, To int    // in the scrubbed text; they are equal where something was removed
	Original string // what stood there, if the cause is Hidden or Token
	Cause    Cause
}

// A Cause says why a text was altered. Its numbers stand in journals, and must not change.
type Cause uint8

// The causes. Where two alterations overlap they become one, with the later cause.
const (
	Hidden Cause = iota + 1
	Token
	NotUTF8
	Secret
)

// Trace returns s scrubbed, and its alterations in order. They hold no secret.
// Unlike Text, it does not mend JSON that a redaction has broken.
func (f Filter) Trace(s string) (string, []Alteration) {
	var t trace
	clean, changes := f.text(s, &t)
	if changes == 0 {
		return s, nil
	}

	secrets := f.findSecrets(s)
	alterations := make([]Alteration, len(t.changes))
	offset := 0 // from the scrubbed text to the original
	for i, c := range t.changes {
		from := c.from + offset
		offset += c.shortened
		to := c.to + offset
		for len(secrets) > 0 && secrets[0].to <= from {
			secrets = secrets[1:]
		}
		alterations[i] = Alteration{From: c.from, To: c.to, Cause: c.cause}
		switch {
		case c.cause > Token:
		case len(secrets) > 0 && secrets[0].from < to, f.hidesSecret(s[from:to]):
			alterations[i].Cause = Secret
		default:
			alterations[i].Original = s[from:to]
		}
	}
	return clean, alterations
}

// hidesSecret reports whether a secret stands inside removed text, as in the link of a terminal escape.
func (f Filter) hidesSecret(removed string) bool {
	return f.hasSecrets && f.findSecrets(strings.ReplaceAll(removed, "\x1b", "")) != nil
}

// TraceJSON is Trace for a document that JSON accepts. Each Original is written as
// it would be inside a JSON string.
func (f Filter) TraceJSON(doc []byte) (string, []Alteration, error) {
	literals, _, err := f.findInJSON(doc)
	if err != nil {
		return "", nil, ErrSyntax
	}
	var alterations []Alteration
	offset := 0 // from the document to the scrubbed one
	for i, at := range literals.at {
		alterations = f.appendAlterations(alterations, doc[at.from:at.to], at.from+offset)
		offset += len(literals.with[i]) - (at.to - at.from)
	}
	return literals.apply(string(doc)), alterations, nil
}

// appendAlterations appends those of a JSON literal whose scrubbed form begins at start.
func (f Filter) appendAlterations(all []Alteration, literal []byte, start int) []Alteration {
	contents := literal
	if literal[0] == '"' {
		var err error
		contents, err = jsontext.AppendUnquote(nil, literal)
		if err != nil { // Unquoting has replaced what was not UTF-8, and Trace must still find it.
			contents = []byte(strings.ReplaceAll(string(contents), "\uFFFD", "\xff"))
		}
	}
	clean, alterations := f.Trace(string(contents))
	at := start + len(`"`)
	done := 0
	for _, a := range alterations {
		from := at + len(escaped(clean[done:a.From]))
		at = from + len(escaped(clean[a.From:a.To]))
		done = a.To
		all = append(all, Alteration{From: from, To: at, Original: escaped(a.Original), Cause: a.Cause})
	}
	return all
}

// escaped returns s as it stands inside a JSON string.
func escaped(s string) string {
	quoted := jsontree.AppendQuote(nil, s)
	return string(quoted[1 : len(quoted)-1])
}

// Lookalikes returns, in order, the places in s that look like an alteration, each
// as the alteration that would have left it: broken tokens, the symbols of
// separators, U+FFFD and redactions.
func (r *Rules) Lookalikes(s string) []Alteration {
	found := r.brokenTokens(s)
	for _, a := range []struct {
		shown string
		cause Cause
	}{{r.redaction, Secret}, {"\uFFFD", NotUTF8}} {
		for i := range occurrences(s, a.shown) {
			found = append(found, Alteration{From: i, To: i + len(a.shown), Cause: a.cause})
		}
	}
	for i := range occurrences(s, symbols[:2]) { // all symbols begin with the same two bytes
		if c, n := utf8.DecodeRuneInString(s[i:]); isSymbol(c) {
			found = append(found, Alteration{From: i, To: i + n, Original: string(c - '␀'), Cause: Hidden})
		}
	}
	slices.SortStableFunc(found, func(a, b Alteration) int { return a.From - b.From })
	return found
}

// HasLookalike reports whether s has any of the Lookalikes. It allocates nothing for most text.
func (r *Rules) HasLookalike(s string) bool {
	if leads.next(s, 0) == len(s) {
		return false
	}
	for _, sign := range [...]string{r.mark, r.redaction, "\uFFFD", symbols[:2]} {
		if strings.Contains(s, sign) {
			return r.Lookalikes(s) != nil
		}
	}
	return false
}

// brokenTokens returns each mark in s that stands where scrubbing would break a token.
func (r *Rules) brokenTokens(s string) (found []Alteration) {
	if !strings.Contains(s, r.mark) {
		return nil
	}
	breaks := Filter{Rules: r}.findTokens(strings.ReplaceAll(s, r.mark, ""), true)
	removed := 0
	for i := range occurrences(s, r.mark) {
		for len(breaks) > 0 && breaks[0].from < i-removed {
			breaks = breaks[1:]
		}
		if len(breaks) > 0 && breaks[0] == (stretch{i - removed, i - removed}) {
			found = append(found, Alteration{From: i, To: i + len(r.mark), Cause: Token})
			breaks = breaks[1:]
		}
		removed += len(r.mark)
	}
	return found
}

// A trace follows a text through the steps of scrubbing. A nil trace records nothing.
type trace struct{ changes []change }

// A change is a stretch of the text, as it is now, that is not the original's.
type change struct {
	stretch
	shortened int // how many more bytes the original has there
	grows     int // how many bytes the current step adds
	cause     Cause
}

// removed records that the first step has put with, at an offset of its output, for original.
func (t *trace) removed(at int, original, with string) {
	if t == nil {
		return
	}
	if last := len(t.changes) - 1; with == "" && last >= 0 && t.changes[last].from == at {
		t.changes[last].shortened += len(original)
		return
	}
	cause := Hidden
	if with == "\uFFFD" {
		cause = NotUTF8
	}
	t.changes = append(t.changes, change{stretch: stretch{at, at + len(with)}, shortened: len(original) - len(with), cause: cause})
}

// replaceAll is the function of that name, and records what it replaces.
func (t *trace) replaceAll(s string, found []stretch, with string, cause Cause) string {
	if t != nil {
		for _, f := range found {
			t.changes = append(t.changes, change{stretch: f, grows: len(with) - (f.to - f.from), cause: cause})
		}
		t.unite()
		t.grow()
	}
	return replaceAll(s, found, with)
}

// unite sorts the changes, and makes one of those that overlap.
func (t *trace) unite() {
	slices.SortStableFunc(t.changes, func(a, b change) int { return cmp.Or(a.from-b.from, a.to-b.to) })
	united := t.changes[:0]
	for _, c := range t.changes {
		if len(united) == 0 || c.from >= united[len(united)-1].to {
			united = append(united, c)
			continue
		}
		last := &united[len(united)-1]
		last.to = max(last.to, c.to)
		last.shortened += c.shortened
		last.grows += c.grows
		last.cause = max(last.cause, c.cause)
	}
	t.changes = united
}

// grow moves the changes to where they stand once the current step is done.
func (t *trace) grow() {
	offset := 0
	for i := range t.changes {
		c := &t.changes[i]
		c.from += offset
		offset += c.grows
		c.to += offset
		c.shortened -= c.grows
		c.grows = 0
	}
}
