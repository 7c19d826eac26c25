// Package names compares the names of tools and properties, which people and
// models spell in more than one way.
package names

import (
	"strings"
	"unicode"
)

// Plain returns the letters and digits of a name, in lower case. It is the same
// for dry_run, dryRun and Dry-Run. A name that has neither is returned as it is.
func Plain(name string) string {
	plain := strings.Map(plainRune, name)
	if plain == "" {
		return name
	}
	return plain
}

// plainRune returns a letter or a digit in lower case, and -1 for a separator.
func plainRune(r rune) rune {
	switch {
	case 'a' <= r && r <= 'z', '0' <= r && r <= '9':
		return r
	case r == '_', !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r):
		return -1
	default:
		return unicode.ToLower(unicode.ToUpper(r)) // Some letters have two lower cases.
	}
}

// Same reports whether two names differ only in letter case and separators.
func Same(a, b string) bool { return Plain(a) == Plain(b) }

// SameOrPlural is [Same], and is also true if one name is the plural of the other.
func SameOrPlural(a, b string) bool {
	a = Plain(a)
	b = Plain(b)
	return a == b || isPlural(a, b) || isPlural(b, a)
}

// minSingular keeps "ls" from being the plural of "l".
const minSingular = 2

// isPlural reports whether one plain name is the regular English plural of another.
func isPlural(plural, singular string) bool {
	if len(singular) < minSingular {
		return false
	}
	ending, ok := strings.CutPrefix(plural, singular)
	if ok {
		return ending == "s" || ending == "es" && takesES(singular)
	}
	stem, ok := strings.CutSuffix(plural, "ies")
	return ok && singular == stem+"y"
}

// takesES reports whether a word ends as "box" and "branch" do.
func takesES(word string) bool {
	for _, ending := range []string{"s", "x", "z", "ch", "sh", "o"} {
		if strings.HasSuffix(word, ending) {
			return true
		}
	}
	return false
}

// words splits a name at its separators, and before a capital that follows a small letter.
func words(name string) []string {
	var spaced strings.Builder
	var last rune
	for _, r := range name {
		if unicode.IsLower(last) && unicode.IsUpper(r) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(r)
		last = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return plainRune(r) < 0 })
}
