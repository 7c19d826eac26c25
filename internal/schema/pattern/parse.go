package pattern

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A term is one piece of a pattern, such as a character or the start of a group.
type term struct {
	kind  termKind
	flags flags // those in force where the term stands

	char   rune   // of a charTerm
	class  *class // of a classTerm; the parser uses its memory again for the next
	text   string // of an assertionTerm, or of an openTerm, such as (?=
	groups []int  // those that a referenceTerm refers to
	repeat repeat // of a repeatTerm
}

type termKind uint8

const (
	charTerm      termKind = iota // one character
	classTerm                     // a set of characters, such as [a-z] or \d
	dotTerm                       // the dot
	assertionTerm                 // ^, $, \b or \B
	referenceTerm                 // a backreference
	openTerm                      // the start of a group
	closeTerm                     // the end of a group
	barTerm                       // the bar between alternatives
	repeatTerm                    // a quantifier, which applies to the term or group before it
)

// A repeat is a quantifier.
type repeat struct {
	min, max         int
	lazy, possessive bool
}

// unbounded is the max of a repeat that has none.
const unbounded = math.MaxInt32

// A parser reads a pattern term by term. It alone decides what is a pattern and
// what each piece means, so no piece depends on what stands elsewhere, or on the
// matcher that runs it. Its time and memory are linear in the pattern.
type parser struct {
	rest       string // what is still to be read
	visit      func(term)
	flags      flags
	open       []flags // for each open group, the flags that hold again after it
	repeatable bool    // a quantifier may come next
	class      class   // the class that is being read

	seen            captures  // the capturing groups so far
	all             *captures // those of the whole pattern, or nil if they are not yet known
	needsSecondPass bool      // a reference was passed over because all is nil
}

// check reports what is wrong with a pattern, and otherwise returns its groups.
func check(source string) (captures, error) {
	ignore := func(term) {}
	p := parser{rest: source, visit: ignore}
	err := p.readAll()
	if err == nil && p.needsSecondPass {
		err = parse(source, p.seen, ignore) // A reference may name a later group.
	}
	return p.seen, err
}

// parse calls visit for each term of a pattern whose groups are known.
func parse(source string, groups captures, visit func(term)) error {
	p := parser{rest: source, visit: visit, all: &groups}
	return p.readAll()
}

func (p *parser) readAll() error {
	for p.rest != "" {
		if err := p.readTerm(); err != nil {
			return err
		}
	}
	if len(p.open) > 0 {
		return errors.New(`a ( is not closed; write \( for the character itself`)
	}
	return nil
}

func (p *parser) readTerm() error {
	c := p.next()
	switch c {
	case '(':
		return p.readGroupStart()
	case ')':
		return p.closeGroup()
	case '[':
		return p.readClass()
	case '\\':
		return p.readEscape()
	case '{':
		return p.readCount()
	case '*':
		return p.emitRepeat(0, unbounded)
	case '+':
		return p.emitRepeat(1, unbounded)
	case '?':
		return p.emitRepeat(0, 1)
	case '|':
		p.emit(term{kind: barTerm})
	case '.':
		p.emit(term{kind: dotTerm})
	case '^':
		p.emit(term{kind: assertionTerm, text: "^"})
	case '$':
		p.emit(term{kind: assertionTerm, text: "$"})
	default:
		p.readPlain(c)
	}
	return nil
}

// readPlain reads a character that has no meaning of its own, unless the x flag gives it one.
func (p *parser) readPlain(c rune) {
	if p.flags&freeSpacing != 0 {
		if c == '#' {
			_, p.rest, _ = strings.Cut(p.rest, "\n")
			return
		}
		if strings.ContainsRune(" \t\n\v\f\r", c) {
			return
		}
	}
	p.emitChar(c)
}

// readCount reads what follows a brace. A brace that starts no count is a character.
func (p *parser) readCount() error {
	start := p.rest
	least := p.take(digits)
	most := least
	if p.skip(",") {
		most = p.take(digits)
	}
	if least == "" || !p.skip("}") {
		p.rest = start
		p.emitChar('{')
		return nil
	}
	if most == "" {
		most = strconv.Itoa(unbounded)
	}
	low, lowErr := strconv.ParseInt(least, 10, 32)
	high, highErr := strconv.ParseInt(most, 10, 32)
	if lowErr != nil || highErr != nil {
		return fmt.Errorf("a count is over %d", unbounded)
	}
	if low > high {
		return fmt.Errorf("the count {%d,%d} is in reverse order", low, high)
	}
	return p.emitRepeat(int(low), int(high))
}

func (p *parser) emitRepeat(least, most int) error {
	if !p.repeatable {
		return errors.New("a quantifier has nothing to repeat; put a backslash before it for the character itself")
	}
	r := repeat{min: least, max: most}
	r.lazy = p.skip("?")
	r.possessive = !r.lazy && p.skip("+")
	p.emit(term{kind: repeatTerm, repeat: r})
	return nil
}

func (p *parser) emitChar(c rune) { p.emit(term{kind: charTerm, char: c}) }

func (p *parser) emit(t term) {
	t.flags = p.flags
	p.repeatable = t.kind != openTerm && t.kind != barTerm && t.kind != repeatTerm
	p.visit(t)
}

// next reads one character.
func (p *parser) next() rune {
	c, width := utf8.DecodeRuneInString(p.rest)
	p.rest = p.rest[width:]
	return c
}

// skip reads prefix, and reports whether it came next.
func (p *parser) skip(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

// These are the sets of characters that take is called with.
const (
	digits    = "0123456789"
	hexDigits = digits + "ABCDEFabcdef"
	letters   = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
)

// take reads the characters of set that come next.
func (p *parser) take(set string) string {
	start := p.rest
	for p.startsWithAny(set) {
		p.rest = p.rest[1:]
	}
	return start[:len(start)-len(p.rest)]
}

// startsWithAny reports whether one of the ASCII characters of set comes next.
func (p *parser) startsWithAny(set string) bool {
	return p.rest != "" && strings.IndexByte(set, p.rest[0]) >= 0
}
