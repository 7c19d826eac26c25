package args

import (
	"regexp"
	"slices"
	"strings"

	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// Repair mends the slips that models make in arguments, where only one
// reading is possible and nothing is lost. It never completes cut-off text.
//
// General JSON repair libraries guess: they close open strings and brackets,
// which turns half a file into a successful write.

const blanks = " \t\r\n"

var (
	openingFence = regexp.MustCompile("^```(?i:json[5c]?|javascript|js|python|py)?")
	leadingEmpty = regexp.MustCompile(`^\{\s*\}\s*\{`)
	oneToken     = regexp.MustCompile(`^(?:<[^<>=\s]{1,64}>|\[/?[A-Za-z_]{1,64}\])`)
)

// closers end a call in some templates, yet are too common in honest text for
// the sanitizer to count them as tokens.
var closers = []string{"</s>", "</function>", "</invoke>", "</parameter>", "</arguments>"}

// repairSyntax rewrites a text that is not JSON and says what it did. ok is false if
// no repair applies. The result may still fail to parse.
func repairSyntax(text string, tokens scrub.Filter) (mended string, done []string, ok bool) {
	var t transcoder
	text = strings.Trim(text, blanks)
	fence := openingFence.FindString(text)
	if fence != "" {
		text = strings.TrimLeft(text[len(fence):], blanks)
		t.did("removed a code fence")
	}
	if empty := leadingEmpty.FindString(text); empty != "" {
		text = text[len(empty)-1:]
		t.did("removed an empty object before the arguments")
	}

	rest, ok := t.object(text)
	if ok && fence != "" {
		rest, ok = strings.CutPrefix(strings.TrimLeft(rest, blanks), "```")
	}
	if !ok || t.pythonEscape && !t.python || t.jsonEscape && t.python {
		return "", nil, false
	}
	for rest = strings.TrimLeft(rest, blanks); rest != ""; rest = strings.TrimLeft(rest, blanks) {
		token := oneToken.FindString(rest)
		if !slices.Contains(closers, token) && tokens.Clean(token) == token {
			return "", nil, false
		}
		rest = rest[len(token):]
		t.did("removed a template token after the arguments")
	}
	return t.out.String(), t.done, t.done != nil
}

// A transcoder copies an object token by token. It leaves the grammar to the
// JSON parser, and only has to know where strings and the object end.
type transcoder struct {
	out  strings.Builder
	done []string

	// The two languages read some escapes differently, so the rest of the text
	// must show which one it is in.
	python, pythonEscape, jsonEscape bool
}

func (t *transcoder) did(what string) {
	if !slices.Contains(t.done, what) {
		t.done = append(t.done, what)
	}
}

func (t *transcoder) sawPython() {
	t.python = true
	t.did("read Python literals as JSON")
}

var pythonWords = map[string]string{"True": "true", "False": "false", "None": "null"}

// object copies the object that s starts with, and returns what follows it.
func (t *transcoder) object(s string) (rest string, ok bool) {
	if !strings.HasPrefix(s, "{") {
		return "", false
	}
	depth, afterValue := 0, false
	for s != "" {
		c, n := s[0], 1
		switch {
		case c == '"' || c == '\'':
			if n = t.quoted(s); n == 0 {
				return "", false
			}
		case 'A' <= c && c <= 'Z' && !afterValue:
			n = len(s) - len(strings.TrimLeft(s[1:], "abcdefghijklmnopqrstuvwxyz"))
			if pythonWords[s[:n]] == "" {
				return "", false
			}
			t.sawPython()
			t.out.WriteString(pythonWords[s[:n]])
		case c == ',' && afterValue && startsWithCloser(s[1:]):
			t.did("removed a trailing comma")
		default:
			t.out.WriteByte(c)
		}
		s = s[n:]

		switch c {
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return s, true
			}
		}
		if strings.IndexByte(blanks, c) < 0 {
			afterValue = strings.IndexByte("{[,:", c) < 0
		}
	}
	return "", false
}

func startsWithCloser(s string) bool {
	s = strings.TrimLeft(s, blanks)
	return s != "" && (s[0] == '}' || s[0] == ']')
}

// quoted copies the string that s starts with, and returns its length, or 0 if
// it has no end or no one reading.
func (t *transcoder) quoted(s string) int {
	quote := s[0]
	if quote == '\'' {
		t.sawPython()
	}
	t.out.WriteByte('"')
	for i := 1; i < len(s); i++ {
		switch c := s[i]; c {
		case quote:
			t.out.WriteByte('"')
			return i + 1
		case '"':
			t.out.WriteString(`\"`)
		case '\n', '\r', '\t':
			t.did("escaped a raw line end or tab in a string")
			t.out.WriteString([]string{'\n': `\n`, '\r': `\r`, '\t': `\t`}[c])
		case '\\':
			if i++; i == len(s) {
				return 0
			}
			t.escape(s[i])
		default:
			t.out.WriteByte(c)
		}
	}
	return 0
}

// escape copies the escape of c. One that JSON lacks is left for its parser to refuse.
func (t *transcoder) escape(c byte) {
	switch c {
	case '\'':
		t.pythonEscape = true
		t.out.WriteByte(c)
	case 'x':
		t.pythonEscape = true
		t.out.WriteString(`\u00`)
	default:
		t.jsonEscape = t.jsonEscape || c == '/'
		t.out.Write([]byte{'\\', c})
	}
}
