package fromtype

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

// optionsOf returns the options of a jsonschema tag. One that is plainly prose
// is a description, as it is in the MCP go-sdk.
func optionsOf(tag string) []option {
	if isProse(tag) {
		return []option{{key: "description", value: tag, hasValue: true}}
	}
	return splitOptions(tag)
}

var startsWithKey = regexp.MustCompile(`^\s*([^\s=]*)(\s*)=`)

// isProse reports whether a tag has words, and nothing that may have been meant
// as an option, which would be lost in silence.
func isProse(tag string) (prose bool) {
	for i, piece := range strings.Split(tag, ",") {
		if key := startsWithKey.FindStringSubmatch(piece); key != nil && (i == 0 && key[2] == "" || isNearKeyword(key[1])) {
			return false
		}
		words := strings.Fields(piece)
		if len(words) == 1 && keywords[words[0]].flag {
			return false
		}
		// After words, "default 10" is how a sentence goes on.
		if len(words) > 1 && !slices.ContainsFunc(words, isPlainWord) && (!prose || strings.Contains(piece, "=")) {
			return false
		}
		// Some scripts put no space between words, and no option is written in those.
		prose = prose || len(words) > 1 || strings.ContainsFunc(piece, func(r rune) bool { return r > unicode.MaxASCII && unicode.IsLetter(r) })
	}
	return prose
}

// isPlainWord is false for each word of "required minimum=1" and of "maximum: 5".
func isPlainWord(word string) bool {
	key, _, _ := strings.Cut(strings.TrimSuffix(word, ":"), "=")
	k, known := keywords[key]
	option := known && (k.flag || k.of != "" || key != word || key == "default")
	return !option && !json.Valid([]byte(word))
}

func isNearKeyword(word string) bool {
	for name := range keywords {
		if levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(name)) <= min(len(name)/3, 2) {
			return true
		}
	}
	return false
}
