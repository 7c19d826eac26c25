package pattern

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A class is a set of characters as it was written. Its names are not yet looked
// up, since that can take far more time and memory than their few bytes.
type class struct {
	bracketed  bool // It is not one escape alone, such as \d.
	negated    bool
	ranges     []charRange
	shorthands []string // such as \d or [:alpha:]
	properties []property
}

// A charRange is the characters from first to last.
type charRange struct{ first, last rune }

// A property is a Unicode property, such as \p{Lu}.
type property struct {
	name    string
	negated bool
	written string // without its backslash
}

// reset empties the class, and keeps its memory.
func (c *class) reset() {
	*c = class{ranges: c.ranges[:0], shorthands: c.shorthands[:0], properties: c.properties[:0]}
}

// add adds a character, unless it is noChar.
func (c *class) add(char rune) {
	if char != noChar {
		c.ranges = append(c.ranges, charRange{char, char})
	}
}

// noChar is what readMember returns for a set such as \d, which it has added itself.
const noChar = -1

// readClass reads what follows an opening bracket.
func (p *parser) readClass() error {
	p.class.reset()
	p.class.bracketed = true
	p.class.negated = p.skip("^")
	afterSet := "" // the pattern from the end of the latest set
	for !p.skip("]") {
		if p.rest == "" {
			return errors.New(`a [ is not closed; write \[ for the character itself`)
		}
		// To ECMAScript, the second hyphen of [\w-_-.] makes no range, so its order is no fault.
		mayBeReversed := strings.HasPrefix(afterSet, "-") && len(afterSet)-len(p.rest) <= 1
		first := p.readMember()
		if first == noChar {
			afterSet = p.rest
		} else if err := p.readRange(first, mayBeReversed); err != nil {
			return err
		}
	}
	p.emit(term{kind: classTerm, class: &p.class})
	return nil
}

// readRange adds first to the class, with the range that it may start.
func (p *parser) readRange(first rune, mayBeReversed bool) error {
	if p.rest == "-" || strings.HasPrefix(p.rest, "-]") || !p.skip("-") {
		p.class.add(first)
		return nil
	}
	last := p.readMember()
	switch {
	case first <= last:
		p.class.ranges = append(p.class.ranges, charRange{first, last})
	case last == noChar || mayBeReversed:
		p.class.add(first)
		p.class.add('-')
		p.class.add(last)
	default:
		return fmt.Errorf(`the range from %q to %q is in reverse order; write \- for a hyphen`, first, last)
	}
	return nil
}

// readMember reads a character of a class, or adds a set to it and returns noChar.
func (p *parser) readMember() rune {
	switch {
	case p.readPOSIXClass():
		return noChar
	case !p.skip(`\`):
		return p.next()
	case p.readSetEscape():
		return noChar
	case p.skip("Q"):
		for _, c := range p.readQuoted() {
			p.class.add(c)
		}
		return noChar
	default:
		return p.readCharEscape()
	}
}

var posixNames = strings.Fields("alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit")

// readPOSIXClass adds a set such as [:alpha:] to the class, if one comes next.
func (p *parser) readPOSIXClass() bool {
	start := p.rest
	if !p.skip("[:") {
		return false
	}
	p.skip("^")
	name := p.take(letters)
	if !p.skip(":]") || !slices.Contains(posixNames, name) {
		p.rest = start
		return false
	}
	p.class.shorthands = append(p.class.shorthands, start[:len(start)-len(p.rest)])
	return true
}

// readSetEscape adds the set of an escape such as \d or \p{L} to the class, if one comes next.
func (p *parser) readSetEscape() bool {
	for _, shorthand := range []string{`\d`, `\D`, `\s`, `\S`, `\w`, `\W`} {
		if p.skip(shorthand[1:]) {
			p.class.shorthands = append(p.class.shorthands, shorthand)
			return true
		}
	}
	return p.readProperty()
}

// readProperty reads the rest of \p{Lu} or \P{Lu}, or of Go's \pL or \p{^Lu}.
func (p *parser) readProperty() bool {
	start := p.rest
	var found property
	found.negated = p.skip("P")
	if !found.negated && !p.skip("p") {
		return false
	}
	if p.startsWithAny("CLMNPSZ") {
		found.name = p.rest[:1]
		p.next()
	} else if p.skip("{") {
		if p.skip("^") {
			found.negated = !found.negated
		}
		name := p.take(letters + digits + "_=- ")
		if p.skip("}") {
			found.name = name
		}
	}
	if found.name == "" {
		p.rest = start
		return false
	}
	found.written = start[:len(start)-len(p.rest)]
	p.class.properties = append(p.class.properties, found)
	return true
}
