package names

import (
	"strings"
	"unicode/utf8"
)

// Short words differ by one letter without being slips, as "date" and "data" do.
// These are the lengths from which a difference counts as one.
const (
	minSwapped = 4
	minEdited  = 5 // of the longer name
)

// A Key is the name of a property, prepared for comparing with many others.
type Key struct {
	Name  string
	plain string
}

// NewKey prepares a name.
func NewKey(name string) Key { return Key{Name: name, plain: Plain(name)} }

// NearlyIs reports whether two different keys were probably meant as one. They
// were if they differ in letter case and separators, and beyond that at most in a
// plural or in one slip: a letter that is added, left out, changed, or swapped with
// the next. Keys that differ in a digit, as line1 and line2 do, are different.
func (k Key) NearlyIs(other Key) bool {
	short, long := k.plain, other.plain
	if len(short) > len(long) {
		short, long = long, short
	}
	if len(long)-len(short) > len("es") || k.Name == other.Name {
		return false
	}
	if short == long || isPlural(long, short) {
		return true
	}
	return isSlip(short, long) && initials(k.Name) == initials(other.Name)
}

// isSlip reports whether two plain names are one slip of the hand apart.
func isSlip(short, long string) bool {
	inShort, inLong := differing(short, long)
	if len(inLong) > 2 || strings.ContainsFunc(inShort+inLong, isNoLatinLetter) {
		return false
	}
	if len(inLong) == 1 {
		// Another first letter makes another word, as in "height" and "weight".
		return len(long) >= minEdited && (inShort == "" || short[0] == long[0])
	}
	swapped := len(inShort) == 2 && inShort[0] == inLong[1] && inShort[1] == inLong[0]
	return swapped && len(long) >= minSwapped
}

// isNoLatinLetter is true of digits, and of the scripts in which one character can be a word.
func isNoLatinLetter(r rune) bool { return r < 'a' || r > 'z' }

// differing returns two texts without the start and the end that they share.
func differing(a, b string) (inA, inB string) {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return a, b
}

// initials returns the words of a name that have one letter. Such a word tells
// names apart, as in size_x and sizeY.
func initials(name string) string {
	var found strings.Builder
	for _, word := range words(name) {
		if utf8.RuneCountInString(word) == 1 {
			found.WriteString(word)
		}
	}
	return strings.ToLower(found.String())
}
