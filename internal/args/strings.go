package args

import (
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// Subjects returns what a model's arguments may be about: the strings at any depth,
// without the empty ones, and each number that is named as an id. The arguments
// need not be valid, nor even JSON.
func Subjects(text string) []string {
	doc, err := jsontree.ParseLean(text)
	if err != nil {
		return quotedValues(text)
	}
	return appendSubjects(nil, "", doc)
}

// idName matches keys such as id, order_ids, userId and issue_number.
var idName = regexp.MustCompile(`(^|[_-])(?i:ids?|number)$|[a-z](I[dD]s?|Number)$`)

// appendSubjects adds the subjects in a value. key is the nearest key above it.
func appendSubjects(found []string, key string, v *jsontree.Node) []string {
	for _, item := range v.Items {
		found = appendSubjects(found, key, item)
	}
	for _, m := range v.Members {
		found = appendSubjects(found, scrub.Tail(m.Name, maxKeyEnd), m.Value)
	}
	if v.Is(jsontree.Number) && idName.MatchString(key) {
		return append(found, v.Text)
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

// maxKeyEnd is all that idName needs of a key, which is tested for each item under it.
const maxKeyEnd = 16

// quoted matches a string of JSON or Python, and the colon that makes it a key.
var quoted = regexp.MustCompile(`(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)')(\s*:)?`)

// maxScanned bounds the search in a text that is not JSON.
const maxScanned = 16 << 10

// quotedValues returns what stands in quotes near the start of a text, and is no key.
func quotedValues(text string) (found []string) {
	for _, match := range quoted.FindAllStringSubmatch(scrub.Head(text, maxScanned), -1) {
		value := match[1] + match[2]
		if unescaped, err := jsontext.AppendUnquote(nil, `"`+value+`"`); err == nil {
			value = string(unescaped)
		}
		if value != "" && match[3] == "" {
			found = append(found, value)
		}
	}
	return found
}
