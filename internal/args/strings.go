package args

import (
	"regexp"
	"strings"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// Strings returns the string values in a model's arguments, at any depth, without
// the empty ones. The arguments need not be valid, nor even JSON.
func Strings(text string) []string {
	doc, err := jsontree.ParseLean(text)
	if err != nil {
		return quotedValues(text)
	}
	return appendStrings(nil, doc)
}

func appendStrings(found []string, v *jsontree.Node) []string {
	for _, item := range v.Items {
		found = appendStrings(found, item)
	}
	for _, m := range v.Members {
		found = appendStrings(found, m.Value)
	}
	if v.Str() == "" {
		return found
	}
	// Models often write an object or a list as a string.
	if strings.ContainsAny(v.Text[:1], "{[") {
		found = append(found, quotedValues(v.Text)...)
	}
	return append(found, v.Text)
}

// quoted matches a string of JSON or Python, and the colon that makes it a key.
var quoted = regexp.MustCompile(`(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)')(\s*:)?`)

// maxScanned bounds the search in a text that is not JSON.
const maxScanned = 16 << 10

// quotedValues returns what stands in quotes near the start of a text, and is no key.
func quotedValues(text string) (found []string) {
	for _, match := range quoted.FindAllStringSubmatch(scrub.Head(text, maxScanned), -1) {
		value := match[1] + match[2]
		if value != "" && match[3] == "" {
			found = append(found, value)
		}
	}
	return found
}
