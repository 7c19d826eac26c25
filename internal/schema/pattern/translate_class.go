package pattern

import (
	"regexp/syntax"
	"slices"
	"sync"
	"unicode"
	"unicode/utf16"
)

// maxParserFolding is how many characters of a class are left to a parser to find
// the other cases of. Both parsers do that one character at a time, which takes
// them milliseconds for a wide range.
const maxParserFolding = 256

func (t *translator) writeClass(c *class, f flags) {
	ranges := slices.Clone(c.ranges)
	var properties []property
	for _, p := range c.properties {
		name, members := t.lookUp(p.name)
		switch {
		case members != nil && p.negated:
			ranges = append(ranges, complement(members)...)
		case members != nil:
			ranges = append(ranges, members...)
		case name != "":
			properties = append(properties, property{name: name, negated: p.negated})
		case c.bracketed: // Without its u flag, ECMAScript reads \p{X} as the text p{X}.
			for _, char := range p.written {
				ranges = append(ranges, charRange{char, char})
			}
		default:
			for _, char := range p.written {
				t.writeTerm(term{kind: charTerm, char: char, flags: f})
			}
			return
		}
	}
	ranges = merge(ranges)
	var ofShorthands []charRange // Where case is ignored, these hold every case already.
	for _, shorthand := range c.shorthands {
		ofShorthands = append(ofShorthands, shorthandRanges(shorthand, f)...)
	}
	if f&ignoreCase != 0 && countChars(ranges)+countChars(ofShorthands) > maxParserFolding {
		t.writeFolded(c.negated, merge(append(ofShorthands, withOtherCases(ranges)...)), properties)
		return
	}
	ranges = merge(append(ranges, ofShorthands...))
	t.write(caseOpener(f))
	t.writeSet(c.negated, ranges, properties)
	t.write(")")
}

// writeFolded writes a class that ignores case, and whose ranges already hold
// every case. Only its properties are left to the parser to fold.
func (t *translator) writeFolded(negated bool, ranges []charRange, properties []property) {
	switch {
	case len(properties) == 0:
		t.writeSet(negated, ranges, nil)
	case negated:
		t.write("(?:(?!(?i:")
		t.writeSet(false, nil, properties)
		t.write("))")
		t.writeSet(true, ranges, nil)
		t.write(")")
	default:
		t.write("(?:(?i:")
		t.writeSet(false, nil, properties)
		t.write(")|")
		t.writeSet(false, ranges, nil)
		t.write(")")
	}
}

// writeSet writes one pair of brackets.
func (t *translator) writeSet(negated bool, ranges []charRange, properties []property) {
	ranges = withoutSurrogateEnds(ranges)
	if len(ranges) == 0 && len(properties) == 0 { // RE2 has no empty class.
		negated = !negated
		ranges = []charRange{{0, unicode.MaxRune}}
	}
	t.write("[")
	if negated {
		t.write("^")
	}
	for _, r := range ranges {
		t.writeChar(r.first)
		if r.last != r.first {
			t.write("-")
			t.writeChar(r.last)
		}
	}
	for _, p := range properties {
		if p.negated {
			t.write(`\P{` + p.name + "}")
		} else {
			t.write(`\p{` + p.name + "}")
		}
	}
	t.write("]")
}

// withoutSurrogateEnds shortens each range that starts or ends at a surrogate,
// which UTF-8 cannot write and no text holds.
func withoutSurrogateEnds(ranges []charRange) []charRange {
	var kept []charRange
	for _, r := range ranges {
		if utf16.IsSurrogate(r.first) {
			r.first = 0xE000
		}
		if utf16.IsSurrogate(r.last) {
			r.last = 0xD7FF
		}
		if r.first <= r.last {
			kept = append(kept, r)
		}
	}
	return kept
}

// space is what ECMAScript means by \s, as the inside of an RE2 class.
const space = `\t-\r \xA0\x{1680}\x{2000}-\x{200A}\x{2028}\x{2029}\x{202F}\x{205F}\x{3000}\x{FEFF}`

// shorthandRanges returns the characters of a set such as \d or [:alpha:]. RE2
// knows them all, and differs from ECMAScript only in what a space is.
//
// The result is shared. There are few such sets, and a pattern may repeat one thousands of times.
func shorthandRanges(shorthand string, f flags) []charRange {
	key := shorthandKey{shorthand, f & ignoreCase}
	ranges, ok := knownShorthands.Load(key)
	if !ok {
		ranges, _ = knownShorthands.LoadOrStore(key, parseShorthand(shorthand, f))
	}
	return ranges.([]charRange)
}

type shorthandKey struct {
	shorthand string
	flags     flags
}

var knownShorthands sync.Map

func parseShorthand(shorthand string, f flags) []charRange {
	switch shorthand {
	case `\s`:
		shorthand = space
	case `\S`:
		shorthand = "^" + space
	}
	parsed, err := syntax.Parse(caseOpener(f)+"["+shorthand+"])", syntax.Perl)
	if err != nil {
		panic(err) // The parser passes on only the shorthands that RE2 has.
	}
	var ranges []charRange
	for ends := range slices.Chunk(parsed.Rune, 2) {
		ranges = append(ranges, charRange{ends[0], ends[1]})
	}
	return ranges
}
