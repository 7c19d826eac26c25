package export

import (
	"regexp"
	"strconv"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/schema/pattern"
)

// patternFeatures is a set of the things in a regular expression that some
// provider refuses.
type patternFeatures uint8

const (
	lookaround patternFeatures = 1 << iota
	backreference
	wordBoundary
	largeCount
	extension // syntax that only some engines have: flags, \p{L}, \0, a bare [ in a class
)

// maxCount is the largest repeat taken for simple. Anthropic refuses "large
// ranges" and gives no number.
const maxCount = 100

var (
	repeat           = regexp.MustCompile(`^\{(\d+)(?:,(\d*))?\}`)
	lookaroundOpener = regexp.MustCompile(`^\?<?[=!]`)
)

// pattern returns an equal pattern that the dialect takes, if there is one.
func (d *Dialect) pattern(source string) (written string, ok bool) {
	written = source
	ok = true
	if d.refuses&extension != 0 {
		written, ok = pattern.PortableWithoutFlag(source)
	}
	return written, ok && featuresOf(written)&d.refuses == 0
}

// valuePattern is pattern for one that a string must match, and not a key.
func (d *Dialect) valuePattern(source string) (written string, ok bool) {
	written, ok = d.pattern(source)
	if ok && d.compatible {
		return forGrammar(written)
	}
	return written, ok
}

// writePattern writes a pattern that the dialect takes.
func (d *Dialect) writePattern(source string) string {
	written, _ := d.pattern(source)
	return written
}

// takesPatterns reports whether the dialect takes each key of an object as a
// pattern, and they stay distinct.
func (d *Dialect) takesPatterns(byPattern *jsontree.Node) bool {
	seen := map[string]bool{}
	for _, m := range byPattern.Fields() {
		written, ok := d.pattern(m.Name)
		if !ok || seen[written] {
			return false
		}
		seen[written] = true
	}
	return true
}

// featuresOf returns the features of a pattern, apart from extensions.
func featuresOf(source string) (found patternFeatures) {
	inClass := false
	for i := 0; i < len(source); i++ {
		switch c, rest := source[i], source[i+1:]; {
		case c == '\\' && rest != "":
			if '1' <= rest[0] && rest[0] <= '9' {
				found |= backreference
			} else if !inClass && (rest[0] == 'b' || rest[0] == 'B') {
				found |= wordBoundary
			}
			i++
		case inClass:
			inClass = c != ']'
		case c == '[':
			inClass = true
		case c == '(' && lookaroundOpener.MatchString(rest):
			found |= lookaround
		case c == '{':
			for _, digits := range repeat.FindStringSubmatch(source[i:]) {
				if n, _ := strconv.Atoi(digits); n > maxCount { // out of range gives the largest int
					found |= largeCount
				}
			}
		}
	}
	return found
}
