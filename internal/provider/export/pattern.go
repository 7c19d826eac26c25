package export

import (
	"regexp"
	"strconv"
	"strings"
)

// patternFeatures is a set of the things in a regular expression that some
// provider refuses.
type patternFeatures uint8

const (
	lookaround patternFeatures = 1 << iota
	backreference
	wordBoundary
	largeCount
	extension // syntax that only some engines have: flags, named groups, \p{L}, \z
)

// maxCount is the largest repeat taken for simple. Anthropic refuses "large
// ranges" and gives no number.
const maxCount = 100

var repeat = regexp.MustCompile(`^\{(\d+)(?:,(\d*))?\}`)

func featuresOf(pattern string) (found patternFeatures) {
	inClass := false
	for i := 0; i < len(pattern); i++ {
		switch c, rest := pattern[i], pattern[i+1:]; {
		case c == '\\' && rest != "":
			found |= escapeFeatures(rest, inClass)
			i++
		case inClass:
			if inClass = c != ']'; c == '[' && strings.HasPrefix(rest, ":") {
				found |= extension
			}
		case c == '[':
			inClass = true
		case c == '(' && strings.HasPrefix(rest, "?"):
			found |= groupFeatures(rest[1:])
		case c == '{':
			for _, digits := range repeat.FindStringSubmatch(pattern[i:]) {
				if n, _ := strconv.Atoi(digits); n > maxCount { // out of range gives the largest int
					found |= largeCount
				}
			}
		}
	}
	return found
}

func escapeFeatures(s string, inClass bool) patternFeatures {
	switch c := s[0]; {
	case '1' <= c && c <= '9', c == 'k':
		return backreference
	case c == 'B', c == 'b' && !inClass:
		return wordBoundary
	case strings.IndexByte("pPAzZQGc", c) >= 0, strings.HasPrefix(s, "u{"), strings.HasPrefix(s, "x{"):
		return extension
	default:
		return 0
	}
}

func groupFeatures(s string) patternFeatures {
	switch s = strings.TrimPrefix(s, "<"); {
	case strings.HasPrefix(s, ":"):
		return 0
	case strings.HasPrefix(s, "="), strings.HasPrefix(s, "!"):
		return lookaround
	default:
		return extension
	}
}
