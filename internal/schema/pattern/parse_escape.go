package pattern

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

var errLastBackslash = errors.New(`the pattern ends in a backslash; write \\ for the character itself`)

// readEscape reads what follows a backslash outside a class.
func (p *parser) readEscape() error {
	p.class.reset()
	switch {
	case p.rest == "":
		return errLastBackslash
	case p.skip("b"):
		p.emit(term{kind: assertionTerm, text: `\b`})
	case p.skip("B"):
		p.emit(term{kind: assertionTerm, text: `\B`})
	case p.skip("A"), p.skip("G"):
		p.emit(term{kind: assertionTerm, text: `\A`})
	case p.skip("z"), p.skip("Z"):
		p.emit(term{kind: assertionTerm, text: `\z`})
	case p.skip("Q"):
		for _, c := range p.readQuoted() {
			p.emitChar(c)
		}
	case p.mayHaveNames() && p.skip("k<"):
		return p.readNamedReference(">")
	case p.mayHaveNames() && p.skip("k'"):
		return p.readNamedReference("'")
	case p.readNumberedReference():
	case p.readSetEscape():
		p.emit(term{kind: classTerm, class: &p.class})
	default:
		p.emitChar(p.readCharEscape())
	}
	return nil
}

// readQuoted reads the text between \Q and \E.
func (p *parser) readQuoted() (quoted string) {
	quoted, p.rest, _ = strings.Cut(p.rest, `\E`)
	return quoted
}

// mayHaveNames reports whether \k starts a reference. In a pattern without
// named groups it is the letter k.
func (p *parser) mayHaveNames() bool {
	if p.all == nil {
		p.needsSecondPass = p.needsSecondPass || p.startsWithAny("k")
		return false
	}
	return len(p.all.named) > 0
}

func (p *parser) readNamedReference(end string) error {
	name, err := p.readName(end)
	if err != nil {
		return err
	}
	if p.all == nil {
		p.needsSecondPass = true
		p.repeatable = true
		return nil
	}
	groups := p.all.named[name]
	if groups == nil {
		return fmt.Errorf("no group is named %.40q", name)
	}
	p.emit(term{kind: referenceTerm, groups: groups})
	return nil
}

// readNumberedReference reads the number of a group, if one comes next. Any
// other number is the octal code of a character.
func (p *parser) readNumberedReference() bool {
	if p.all == nil || !p.startsWithAny("123456789") {
		return false
	}
	start := p.rest
	number, err := strconv.Atoi(p.take(digits))
	if err != nil || number > p.all.count {
		p.rest = start
		return false
	}
	p.emit(term{kind: referenceTerm, groups: []int{number}})
	return true
}

// readCharEscape reads an escape that stands for one character. A character
// that needs no escape, as in \- or \", stands for itself.
func (p *parser) readCharEscape() rune {
	if p.startsWithAny("01234567") {
		return p.readOctal()
	}
	start := p.rest
	c := p.next()
	switch c {
	case 'x':
		if code, ok := p.readCode(2); ok {
			return code
		}
	case 'u':
		return p.readUnicodeEscape()
	case 'c':
		if p.startsWithAny(letters) {
			return p.next() % 32
		}
		p.rest = start // ECMAScript reads a backslash, and then the c.
		return '\\'
	}
	if i := strings.IndexRune("abefnrtv", c); i >= 0 {
		return rune("\a\b\x1b\f\n\r\t\v"[i])
	}
	return c
}

// readOctal reads up to three digits, as long as their value fits in a byte.
func (p *parser) readOctal() (code rune) {
	for range 3 {
		if code >= 0o40 || !p.startsWithAny("01234567") {
			break
		}
		code = code*8 + p.next() - '0'
	}
	return code
}

// readUnicodeEscape reads what follows \u. It joins the halves of a surrogate pair.
func (p *parser) readUnicodeEscape() rune {
	code, ok := p.readCode(4)
	if !ok {
		return 'u'
	}
	afterFirst := p.rest
	if utf16.IsSurrogate(code) && p.skip(`\u`) {
		second, _ := p.readCode(4) // No code gives zero, which pairs with nothing.
		if joined := utf16.DecodeRune(code, second); joined != unicode.ReplacementChar {
			return joined
		}
	}
	p.rest = afterFirst
	return code
}

// readCode reads the hexadecimal code of a character, if one comes next. It has
// so many digits, or any number of them in braces.
func (p *parser) readCode(length int) (code rune, ok bool) {
	start := p.rest
	var hex string
	if p.skip("{") {
		hex = p.take(hexDigits)
		ok = p.skip("}")
	} else if len(start) >= length {
		hex = start[:length]
		p.rest = start[length:]
		ok = true
	}
	value, err := strconv.ParseUint(hex, 16, 32)
	if !ok || err != nil || value > unicode.MaxRune {
		p.rest = start
		return 0, false
	}
	return rune(value), true
}
