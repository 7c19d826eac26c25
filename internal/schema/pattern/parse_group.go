package pattern

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
)

// flags are the options that a group such as (?i) or (?i:…) sets.
type flags uint8

const (
	ignoreCase flags = 1 << iota
	multiline
	dotAll
	freeSpacing
	namedCapturesOnly
)

// flagLetters has the letter of each flag. Python's u and Go's U change no verdict.
var flagLetters = map[rune]flags{
	'i': ignoreCase, 'm': multiline, 's': dotAll, 'x': freeSpacing, 'n': namedCapturesOnly, 'u': 0, 'U': 0,
}

// captures lists the capturing groups of a pattern, which are numbered from 1.
type captures struct {
	count int
	named map[string][]int // Groups may share a name.
}

var (
	errConditional = errors.New("a conditional such as (?(1)a|b) is not ECMAScript; write each case as an alternative")
	errBalancing   = errors.New("a balancing group such as (?<a-b>…) is not ECMAScript, and a group's name cannot hold a hyphen; " +
		"rename the group, or check the nesting in the handler")
	errGroupName = errors.New("a group's name must be letters, digits, _ or $, as in (?<name>…)")
)

// readGroupStart reads what follows an opening parenthesis.
func (p *parser) readGroupStart() error {
	if !p.skip("?") {
		p.openUnnamedGroup()
		return nil
	}
	for _, opener := range []string{"(?=", "(?!", "(?<=", "(?<!", "(?>"} {
		if p.skip(opener[len("(?"):]) {
			p.openGroup(opener)
			return nil
		}
	}
	switch {
	case p.skip("("):
		return errConditional
	case p.skip("<"), p.skip("P<"):
		return p.readNamedGroup(">")
	case p.skip("'"):
		return p.readNamedGroup("'")
	case p.skip("P="):
		return p.readNamedReference(")")
	case p.skip("#"):
		return p.skipComment()
	default:
		return p.readFlags()
	}
}

func (p *parser) openUnnamedGroup() {
	if p.flags&namedCapturesOnly != 0 {
		p.openGroup("(?:")
		return
	}
	p.seen.count++
	p.openGroup("(")
}

func (p *parser) readNamedGroup(end string) error {
	name, err := p.readName(end)
	if err != nil {
		return err
	}
	if p.seen.named == nil {
		p.seen.named = map[string][]int{}
	}
	p.seen.count++
	p.seen.named[name] = append(p.seen.named[name], p.seen.count)
	p.openGroup("(")
	return nil
}

// readName reads a group's name, and the end that follows it.
func (p *parser) readName(end string) (string, error) {
	var name strings.Builder
	for p.rest != "" {
		if name.Len() > 0 && p.skip(end) {
			return name.String(), nil
		}
		c := p.next()
		if c == '\\' && p.skip("u") {
			c = p.readUnicodeEscape()
		}
		if c == '-' {
			return "", errBalancing
		}
		if !isNameChar(c) {
			break
		}
		name.WriteRune(c)
	}
	return "", errGroupName
}

func isNameChar(c rune) bool {
	return unicode.In(c, unicode.L, unicode.M, unicode.Nd, unicode.Nl, unicode.Pc, unicode.Join_Control) || c == '$'
}

func (p *parser) skipComment() error {
	_, rest, closed := strings.Cut(p.rest, ")")
	if !closed {
		return errors.New("a comment that starts with (?# is not closed")
	}
	p.rest = rest
	return nil
}

// readFlags reads the rest of (?i), (?i-s: or (?:.
func (p *parser) readFlags() error {
	inner := p.flags
	for _, letter := range p.take("imsxnuU") {
		inner |= flagLetters[letter]
	}
	if p.skip("-") {
		for _, letter := range p.take("imsxnuU") {
			inner &^= flagLetters[letter]
		}
	}
	switch {
	case p.skip(":"):
		p.openGroup("(?:")
	case p.skip(")"):
		p.repeatable = false
	default:
		return fmt.Errorf("(? starts no known kind of group before %.10q", p.rest)
	}
	p.flags = inner
	return nil
}

func (p *parser) openGroup(opener string) {
	p.open = append(p.open, p.flags)
	p.emit(term{kind: openTerm, text: opener})
}

func (p *parser) closeGroup() error {
	if len(p.open) == 0 {
		return errors.New(`a ) closes no group; write \) for the character itself`)
	}
	last := len(p.open) - 1
	p.flags = p.open[last]
	p.open = p.open[:last]
	p.emit(term{kind: closeTerm})
	return nil
}
