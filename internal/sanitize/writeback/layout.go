package writeback

import (
	"slices"
	"sort"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolreg/toolreg/internal/lazyregexp"
)

// layouts returns the forms in which a model may have copied t, the most likely first:
// as it stands, out of the JSON around it, and without its line numbers. With
// keepReturns false, they lose the carriage return of each CRLF, as models' copies do.
func layouts(t text, keepReturns bool) (all []text) {
	forms := []text{t}
	if looksLikeJSON(t.Shown) {
		forms = append(forms, t.unquoted())
	}
	if t.Structured {
		slices.Reverse(forms)
	}
	for _, form := range forms {
		if !keepReturns {
			form = form.with(carriageReturns(form.Shown))
		}
		all = append(all, form)
		if numbers := lineNumbers(form.Shown); len(numbers) > 0 {
			all = append(all, form.with(numbers))
		}
	}
	return all
}

// looksLikeJSON reports whether s begins as JSON does, and has a string.
func looksLikeJSON(s string) bool {
	s = strings.TrimSpace(s)
	return strings.Contains(s, `"`) && (s[0] == '{' || s[0] == '[' || s[0] == '"')
}

// A replacement puts another string in the place of the bytes from..to.
type replacement struct {
	from, to int
	with     string
}

// with returns t with replacements, which are in order. A mark that begins in a replaced stretch goes with it.
func (t text) with(replacements []replacement) text {
	if len(replacements) == 0 {
		return t
	}
	var shown strings.Builder
	ends := make([]int, len(replacements)) // of each replacement, in the new text
	done := 0
	for i, r := range replacements {
		shown.WriteString(t.Shown[done:r.from])
		shown.WriteString(r.with)
		ends[i] = shown.Len()
		done = r.to
	}
	shown.WriteString(t.Shown[done:])

	// move returns the new place of an offset, and whether it was not strictly inside a replacement.
	move := func(at int) (int, bool) {
		i := sort.Search(len(replacements), func(i int) bool { return replacements[i].from >= at }) - 1
		if i < 0 {
			return at, true
		}
		return ends[i] + max(at-replacements[i].to, 0), at >= replacements[i].to
	}
	result := text{Shown: shown.String(), Structured: t.Structured}
	for _, m := range t.Marks {
		if from, kept := move(m.From); kept {
			to, _ := move(m.To)
			result.Marks = append(result.Marks, mark{From: from, To: to, Original: m.Original, Cause: m.Cause})
		}
	}
	if t.Gap != nil {
		result.Gap = &gap{Unkept: t.Gap.Unkept}
		result.Gap.From, _ = move(t.Gap.From)
		result.Gap.To, _ = move(t.Gap.To)
	}
	return result
}

// unquoted returns t, which is JSON, with each of its strings decoded and on lines of its own.
// It does not parse, so that it can read a document that has lost its middle.
func (t text) unquoted() text {
	var replacements []replacement
	for i := 0; i < len(t.Shown); i++ {
		switch t.Shown[i] {
		case '"':
			replacements = append(replacements, replacement{i, i + 1, "\n"})
		case '\\':
			if character, n := firstEscape(t.Shown[i:]); n > 0 {
				replacements = append(replacements, replacement{i, i + n, character})
				i += n - 1
			}
		}
	}
	result := t.with(replacements)
	result.Structured = false
	if t.Structured {
		result.Marks = slices.Clone(result.Marks)
		for i, m := range result.Marks {
			result.Marks[i].Original, _ = unescape(m.Original)
		}
	}
	return result
}

// firstEscape returns the character for which the start of s is a JSON escape, and that escape's length or 0.
func firstEscape(s string) (character string, n int) {
	for _, n := range []int{len(`\n`), len(`\u00e9`), len(`\ud83d\ude00`)} {
		if n > len(s) {
			break
		}
		if character, ok := unescape(s[:n]); ok {
			return character, n
		}
	}
	return "", 0
}

func unescape(s string) (string, bool) {
	decoded, err := jsontext.AppendUnquote(nil, `"`+s+`"`)
	return string(decoded), err == nil
}

// carriageReturns returns a removal for the carriage return of each CRLF in s.
func carriageReturns(s string) (found []replacement) {
	for from := 0; ; {
		i := strings.Index(s[from:], "\r\n")
		if i < 0 {
			return found
		}
		found = append(found, replacement{from: from + i, to: from + i + 1})
		from += i + len("\r\n")
	}
}

// lineNumber matches what cat -n, grep -n and file tools put before a line, as in "12\t", "a.go:12:" and " 12 |".
var lineNumber = lazyregexp.New(`^ *(?:[^\s:]+:)?L?\d+(?: *[\t→:|│]|[-.) ]|$)`)

// maxNumberBytes bounds how far into a line its number is sought.
const maxNumberBytes = 256

// lineNumbers returns a removal for the number of each line of s, or nothing if most of s has none.
func lineNumbers(s string) (found []replacement) {
	numbered := 0  // bytes, in lines that have a number
	spaced := true // a space follows each number
	start := 0
	for l := range strings.Lines(s) {
		content := strings.TrimRight(l, "\r\n")
		if number := lineNumber().FindString(content[:min(len(content), maxNumberBytes)]); number != "" {
			found = append(found, replacement{from: start, to: start + len(number)})
			numbered += len(l)
			rest := content[len(number):]
			spaced = spaced && (rest == "" || rest[0] == ' ') && strings.TrimRight(number, "\t→ ") == number
		}
		start += len(l)
		if unnumbered := start - numbered; 2*unnumbered > len(s) {
			return nil
		}
	}
	for i, r := range found {
		if spaced && strings.HasPrefix(s[r.to:], " ") {
			found[i].to++
		}
	}
	return found
}
