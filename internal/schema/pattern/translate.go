package pattern

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// A translator writes a pattern anew for regexp/syntax or regexp2. It uses the
// little syntax that both read alike: each flag is set on the one term that it
// changes, and each shorthand is spelled out. What RE2 cannot match, such as a
// lookaround, is written in a form that its parser refuses.
type translator struct {
	out    []byte
	last   int            // where the latest term or group starts in out
	groups []writtenGroup // those that are open

	lookUp propertyLookUp
}

// A writtenGroup is a group whose start has been written.
type writtenGroup struct {
	start  int // in out
	closer string
}

// A propertyLookUp returns a property's name for one parser, or "" if it is unknown.
// It also returns the property's ranges, if those are to be written in its place.
type propertyLookUp func(name string) (known string, ranges []charRange)

// toRE2 returns a checked pattern as regexp/syntax reads it.
func toRE2(source string, groups captures) (string, error) {
	return translate(source, groups, func(name string) (string, []charRange) { return name, nil })
}

func translate(source string, groups captures, lookUp propertyLookUp) (string, error) {
	t := translator{lookUp: lookUp}
	err := parse(source, groups, t.writeTerm)
	return string(t.out), err
}

func (t *translator) write(text string) { t.out = append(t.out, text...) }

func (t *translator) writeTerm(next term) {
	if next.kind == repeatTerm {
		t.writeRepeat(next.repeat)
		return
	}
	t.last = len(t.out)
	switch next.kind {
	case charTerm:
		t.writeLiteral(next.char, next.flags)
	case classTerm:
		t.writeClass(next.class, next.flags)
	case dotTerm:
		t.writeDot(next.flags)
	case assertionTerm:
		t.writeAssertion(next.text, next.flags)
	case referenceTerm:
		t.writeReference(next.groups, next.flags)
	case openTerm:
		t.openGroup(next.text)
	case closeTerm:
		t.closeGroup()
	case barTerm:
		t.write("|")
	}
}

func (t *translator) writeRepeat(r repeat) {
	if r.max == unbounded {
		t.out = fmt.Appendf(t.out, "{%d,}", r.min)
	} else {
		t.out = fmt.Appendf(t.out, "{%d,%d}", r.min, r.max)
	}
	if r.lazy {
		t.write("?")
	}
	if r.possessive {
		t.out = slices.Insert(t.out, t.last, []byte("(?>")...)
		t.write(")")
	}
}

func (t *translator) writeLiteral(c rune, f flags) {
	switch {
	case utf16.IsSurrogate(c): // No text holds half of a pair.
		t.writeSet(false, nil, nil)
	case f&ignoreCase != 0:
		t.write("(?i:")
		t.writeChar(c)
		t.write(")")
	default:
		t.writeChar(c)
	}
}

// writeChar writes a character so that it stands for itself, in a class or outside one.
func (t *translator) writeChar(c rune) {
	if c < utf8.RuneSelf && !unicode.IsLetter(c) {
		t.out = fmt.Appendf(t.out, `\x%02X`, c)
		return
	}
	t.out = utf8.AppendRune(t.out, c)
}

func (t *translator) writeDot(f flags) {
	if f&dotAll != 0 {
		t.writeSet(true, nil, nil)
		return
	}
	t.write("[^\n\r\u2028\u2029]")
}

// writeAssertion writes an assertion in a group, where regexp2 lets it be repeated.
func (t *translator) writeAssertion(text string, f flags) {
	if f&multiline != 0 {
		t.write("(?m:" + text + ")")
		return
	}
	t.write("(?:" + text + ")")
}

// writeReference writes a reference to groups that share a name. Those that have
// not captured match the empty string.
func (t *translator) writeReference(groups []int, f flags) {
	t.write(caseOpener(f))
	for _, number := range groups {
		t.out = fmt.Appendf(t.out, `\k<%d>`, number)
	}
	t.write(")")
}

// caseOpener returns the start of a group that ignores case if f does.
func caseOpener(f flags) string {
	if f&ignoreCase != 0 {
		return "(?i:"
	}
	return "(?:"
}

// openGroup starts a group. A lookaround gets a second one around it, where
// regexp2 lets it be repeated.
func (t *translator) openGroup(opener string) {
	g := writtenGroup{start: len(t.out), closer: ")"}
	if strings.ContainsAny(opener, "=!") {
		t.write("(?:")
		g.closer = "))"
	}
	t.write(opener)
	t.groups = append(t.groups, g)
}

func (t *translator) closeGroup() {
	innermost := t.groups[len(t.groups)-1]
	t.groups = t.groups[:len(t.groups)-1]
	t.last = innermost.start
	t.write(innermost.closer)
}
