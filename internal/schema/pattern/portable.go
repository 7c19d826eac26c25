package pattern

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Portable returns a pattern that matches what source does, in the syntax that
// JavaScript, with or without its u flag, and Python share. Unless it has a
// lookaround or a backreference, Rust's engine takes it too. A pattern that is
// already so comes back as it is. ok is false if there is none, as with \p{L},
// a flag, or a lookbehind whose width varies.
func Portable(source string) (portable string, ok bool) {
	return (&porter{rest: source}).port()
}

// PortableWithoutFlag is Portable for readers that do not use the u flag. It
// changes less: it keeps needless escapes such as \:, and a bare ] or }.
func PortableWithoutFlag(source string) (portable string, ok bool) {
	return (&porter{rest: source, lenient: true}).port()
}

func (p *porter) port() (string, bool) {
	for p.rest != "" {
		if !p.term() {
			return "", false
		}
	}
	return p.out.String(), len(p.open) == 0
}

// A porter copies a pattern term by term.
type porter struct {
	rest       string
	out        strings.Builder
	lenient    bool // what only the u flag refuses may stay
	open       []group
	groups     int  // that capture, so far
	behind     int  // how many of the open ones are lookbehinds
	named      bool // some engines number a named group after all the others
	repeatable bool // the last term may take a quantifier
}

type group struct {
	opener string
	number int // 0 if it does not capture
}

var (
	quantifier    = regexp.MustCompile(`^(?:[*+?]|\{(?:0|[1-9]\d{0,8})(,(?:0|[1-9]\d{0,8})?)?\})\??`)
	oddCount      = regexp.MustCompile(`^\{\d+,?\d*\}`) // one that engines read differently, such as {007}
	posixClass    = regexp.MustCompile(`^\[:\^?[a-z]+:\]`)
	groupOpener   = regexp.MustCompile(`^\((?:\?(?::|<?[=!]|(P?<[A-Za-z_]\w*>))?)?`)
	backreference = regexp.MustCompile(`^\\[1-9]\d*`)
	numbered      = regexp.MustCompile(`^\\(?:x[[:xdigit:]]{2}|u[[:xdigit:]]{4}|[ux]\{[[:xdigit:]]{1,6}\}|0[0-7]{0,2}|c[A-Za-z])`)
)

// put writes text in place of the next n bytes.
func (p *porter) put(text string, n int, repeatable bool) bool {
	p.out.WriteString(text)
	p.rest, p.repeatable = p.rest[n:], repeatable
	return true
}

func (p *porter) term() bool {
	switch s := p.rest; s[0] {
	case '(':
		return p.openGroup()
	case ')':
		return p.closeGroup()
	case '[':
		return p.class()
	case '\\':
		return p.escape()
	case '^', '$':
		return p.put(s[:1], 1, false)
	case '|':
		return p.behind == 0 && p.put("|", 1, false)
	case '*', '+', '?', '{', '}', ']':
		if m := quantifier.FindStringSubmatch(s); m != nil {
			fixed := s[0] == '{' && m[1] == ""
			return p.repeatable && (fixed || p.behind == 0) && p.put(m[0], len(m[0]), false)
		}
		if p.lenient && s[0] != '{' {
			return p.put(s[:1], 1, true)
		}
		return !oddCount.MatchString(s) && p.put(`\`+s[:1], 1, true)
	default:
		return p.put(s[:1], 1, true)
	}
}

func (p *porter) openGroup() bool {
	m := groupOpener.FindStringSubmatch(p.rest)
	g := group{opener: m[0]}
	if m[1] != "" {
		g.opener, p.named = "(", true
	}
	switch g.opener {
	case "(?":
		return false
	case "(":
		p.groups++
		g.number = p.groups
	case "(?<=", "(?<!":
		p.behind++
	}
	p.open = append(p.open, g)
	return p.put(g.opener, len(m[0]), false)
}

func (p *porter) closeGroup() bool {
	if len(p.open) == 0 {
		return false
	}
	g := p.open[len(p.open)-1]
	p.open = p.open[:len(p.open)-1]
	if strings.HasPrefix(g.opener, "(?<") {
		p.behind--
	}
	return p.put(")", 1, g.opener == "(" || g.opener == "(?:")
}

func (p *porter) escape() bool {
	switch head := p.rest[:min(2, len(p.rest))]; head {
	case `\b`, `\B`:
		return p.put(head, 2, false)
	case `\A`:
		return p.put("^", 2, false)
	case `\z`:
		return p.put("$", 2, false)
	}
	if ref := backreference.FindString(p.rest); ref != "" {
		n, _ := strconv.Atoi(ref[1:])
		closed := n <= min(p.groups, 9) && !slices.ContainsFunc(p.open, func(g group) bool { return g.number == n })
		return closed && !p.named && p.behind == 0 && p.put(ref, len(ref), true)
	}
	text, n := p.escaped("")
	return n > 0 && p.put(text, n, true)
}

func (p *porter) class() bool {
	switch {
	case strings.HasPrefix(p.rest, "[^]"):
		return p.put(`[\s\S]`, 3, true)
	case strings.HasPrefix(p.rest, "[]"):
		return p.put(`[^\s\S]`, 2, true)
	case strings.HasPrefix(p.rest, "[^"):
		p.put("[^", 2, false)
	default:
		p.put("[", 1, false)
	}
	for fresh := true; !strings.HasPrefix(p.rest, "]"); { // no member before this place could start a range
		from, ok := p.member(fresh && !strings.HasPrefix(p.rest, "--") || strings.HasPrefix(p.rest, "-]"))
		if !ok {
			return false
		}
		if fresh = strings.HasPrefix(p.rest, "-") && !strings.HasPrefix(p.rest, "-]") && !isShorthand(from); !fresh {
			continue
		}
		p.put("-", 1, false)
		if to, ok := p.member(false); !ok || isShorthand(to) {
			return false
		}
	}
	return p.put("]", 1, true)
}

// member copies one character or shorthand of a class. A hyphen is escaped
// unless it is plain there, and so is what Rust reads as an operation on sets.
func (p *porter) member(plainHyphen bool) (text string, ok bool) {
	c, n := utf8.DecodeRuneInString(p.rest)
	switch text = p.rest[:n]; {
	case n == 0, c == '[' && posixClass.MatchString(p.rest):
		return "", false
	case strings.HasPrefix(p.rest, `\b`):
		text, n = `\x08`, 2
	case c == '\\':
		text, n = p.escaped("-")
	case c == '[', c == '-' && !plainHyphen:
		text = `\` + text
	}
	if (text == "&" || text == "~") && strings.HasSuffix(p.out.String(), text) {
		text = fmt.Sprintf(`\x%02X`, text[0])
	}
	return text, n > 0 && p.put(text, n, false)
}

func isShorthand(text string) bool {
	return len(text) == 2 && text[0] == '\\' && strings.IndexByte("dDsSwW", text[1]) >= 0
}

// escaped returns the portable form and the length of the escape that comes
// next, or 0 if it has none. special holds what else must stay escaped.
func (p *porter) escaped(special string) (text string, n int) {
	s := p.rest
	if code := numbered.FindString(s); code != "" {
		return portableCode(code)
	}
	if len(s) < 2 {
		return "", 0
	}
	switch c := s[1]; {
	case strings.IndexByte(`dDsSwWfnrtv^$\.*+?()[]{}|/`+special, c) >= 0:
		return s[:2], 2
	case c < utf8.RuneSelf && !isWordByte(c) || c == '_':
		if p.lenient && c != '<' && c != '>' { // which are word boundaries in Rust
			return s[:2], 2
		}
		return s[1:2], 2 // under the u flag, a needless escape is an error
	default:
		return "", 0
	}
}

// portableCode is escaped for a character that is given by its number.
func portableCode(code string) (text string, n int) {
	var r uint64
	switch code[1] {
	case 'c':
		r = uint64(code[2] % 32)
	case '0':
		r, _ = strconv.ParseUint(code[1:], 8, 32)
	default:
		r, _ = strconv.ParseUint(strings.Trim(code[2:], "{}"), 16, 32)
	}
	switch {
	case r > 0xFFFF || utf16.IsSurrogate(rune(r)):
		return "", 0
	case (code[1] == 'x' || code[1] == 'u') && code[2] != '{':
		return code, len(code)
	case r > 0xFF:
		return fmt.Sprintf(`\u%04X`, r), len(code)
	default:
		return fmt.Sprintf(`\x%02X`, r), len(code)
	}
}

func isWordByte(c byte) bool {
	return c == '_' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}
