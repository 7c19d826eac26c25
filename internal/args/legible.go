package args

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/go-json-experiment/json/jsontext"
)

// Legible returns valid arguments as the same JSON value, written so that a person
// can see all of it. Each character that a screen may hide or act on is escaped,
// and white space that could push a part out of sight is removed. Text that has
// neither comes back as it is.
func Legible(text string) string {
	if !hasInvisible(text) && !strings.Contains(text, "  ") {
		return text
	}
	compact := jsontext.Value(text)
	if compact.Compact() != nil {
		return text
	}
	// What is left of such characters stands inside strings, where an escape means the same.
	var b strings.Builder
	for _, r := range string(compact) {
		if !isInvisible(r) {
			b.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&b, `\u%04x`, unit)
		}
	}
	return b.String()
}

// hasInvisible decodes no rune before the first byte that is not printable ASCII.
// Most arguments have none.
func hasInvisible(text string) bool {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			return strings.ContainsFunc(text[i:], isInvisible)
		}
	}
	return false
}

func isInvisible(r rune) bool {
	if r <= unicode.MaxASCII {
		return r < ' ' || r == unicode.MaxASCII
	}
	return !unicode.IsPrint(r) || unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}
