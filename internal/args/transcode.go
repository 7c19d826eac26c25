package args

import (
	"cmp"
	"slices"
	"strings"

	"github.com/toolreg/toolreg/internal/lazyregexp"
)

// A transcoder copies an array or object token by token, and writes as JSON
// those that are Python or JavaScript. It leaves the grammar to the JSON parser,
// and only has to know where strings and brackets end.
type transcoder struct {
	text    string
	at      int
	out     strings.Builder
	done    []string
	nesting []bracket // that are open

	// The two languages read some escapes differently, so the rest of the text
	// must show which one it is in. Each place is that of the first such escape.
	python                   bool
	pythonEscape, jsonEscape int

	watched, origin int // a place in out, and the one in text that it came from
}

type bracket struct {
	opener byte
	comma  bool // one stands directly inside it
}

func (t *transcoder) rest() string { return t.text[t.at:] }

// put writes s in place of the next n bytes.
func (t *transcoder) put(s string, n int) {
	if t.out.Len() <= t.watched {
		t.origin = t.at
	}
	t.out.WriteString(s)
	t.at += n
}

func (t *transcoder) keep() { t.put(t.rest()[:1], 1) }

func (t *transcoder) did(what string) {
	if !slices.Contains(t.done, what) {
		t.done = append(t.done, what)
	}
}

func (t *transcoder) sawPython() {
	t.python = true
	t.did("read Python literals as JSON")
}

// foreignEscape returns the place of an escape that the text's language lacks, or 0.
func (t *transcoder) foreignEscape() int {
	if t.python {
		return t.jsonEscape
	}
	return t.pythonEscape
}

var (
	pythonWords = map[string]string{"True": "true", "False": "false", "None": "null"}
	bareKey     = lazyregexp.New(`^([\pL_$][\pL\pM\pN_$.-]*|0|[1-9]\d*)` + spacing + `:`)
)

// value copies the array or object that starts here, or as much as there is of it.
func (t *transcoder) value() {
	t.out.Grow(len(t.rest()))
	for last := byte(':'); t.rest() != ""; {
		c := t.rest()[0]
		if strings.IndexByte(blanks, c) >= 0 {
			t.keep()
			continue
		}
		if startsWithEscapedBlank(t.rest()) {
			t.did(readEscapedBlank)
			t.put(" ", len(`\n`)) // A blank stays, so that the halves of 1\n2 are not joined.
			continue
		}
		t.token(c, last)
		if len(t.nesting) == 0 {
			return
		}
		last = c
	}
}

// token copies the token that starts with c, after one that started with last.
func (t *transcoder) token(c, last byte) {
	afterValue := strings.IndexByte("{[(,:", last) < 0
	switch c {
	case '"', '\'':
		t.quoted(c)
	case '{', '[', '(':
		t.enter(c)
	case '}', ']', ')':
		t.leave(c, afterValue)
	case ',':
		inner := &t.nesting[len(t.nesting)-1]
		next := trimSpacing(t.rest()[1:])
		inner.comma = true
		if !afterValue || next == "" || strings.IndexByte("}])", next[0]) < 0 {
			t.keep()
			break
		}
		t.put("", 1)
		if inner.opener != '(' {
			t.did("removed a trailing comma")
		}
	default:
		if afterValue {
			t.keep()
		} else {
			t.word(last != ':' && t.nesting[len(t.nesting)-1].opener == '{')
		}
	}
}

func (t *transcoder) enter(c byte) {
	t.nesting = append(t.nesting, bracket{opener: c})
	if c != '(' {
		t.keep()
		return
	}
	t.sawPython()
	t.put("[", 1)
}

func (t *transcoder) leave(c byte, afterValue bool) {
	inner := t.nesting[len(t.nesting)-1]
	t.nesting = t.nesting[:len(t.nesting)-1]
	switch {
	case inner.opener != '(':
		t.keep()
	case c == ')' && (inner.comma || !afterValue):
		t.put("]", 1)
	default: // (1) is no tuple, and (1, 2] no list
		t.put(")", 1)
	}
}

// word copies the start of a key or a value that is neither quoted nor bracketed.
func (t *transcoder) word(isKey bool) {
	if isKey {
		// Python's True has two readings as a key.
		if m := bareKey().FindStringSubmatch(t.rest()); m != nil && pythonWords[m[1]] == "" {
			t.did("quoted a key")
			t.put(`"`+m[1]+`"`, len(m[1]))
			return
		}
	} else if c := t.rest()[0]; 'A' <= c && c <= 'Z' {
		word := t.rest()[:len(t.rest())-len(strings.TrimLeft(t.rest()[1:], "abcdefghijklmnopqrstuvwxyz"))]
		if pythonWords[word] != "" {
			t.sawPython()
			t.put(pythonWords[word], len(word))
			return
		}
	}
	t.keep()
}

// quoted copies the string that starts here.
func (t *transcoder) quoted(quote byte) {
	if quote == '\'' {
		t.sawPython()
	}
	for t.put(`"`, 1); t.rest() != ""; {
		switch c := t.rest()[0]; {
		case c == quote:
			t.put(`"`, 1)
			return
		case c == '"':
			t.put(`\"`, 1)
		case c == '\n', c == '\r', c == '\t':
			t.did("escaped a raw line end or tab in a string")
			t.put([]string{'\n': `\n`, '\r': `\r`, '\t': `\t`}[c], 1)
		case c == '\\' && len(t.rest()) > 1:
			t.escape(t.rest()[:2])
		default:
			t.keep()
		}
	}
}

// escape copies an escape. One that JSON lacks is left for its parser to refuse.
func (t *transcoder) escape(s string) {
	switch s {
	case `\'`:
		t.pythonEscape, s = cmp.Or(t.pythonEscape, t.at), "'"
	case `\x`:
		t.pythonEscape, s = cmp.Or(t.pythonEscape, t.at), `\u00`
	case `\/`:
		t.jsonEscape = cmp.Or(t.jsonEscape, t.at)
	}
	t.put(s, 2)
}
