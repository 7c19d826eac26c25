package args

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/lazyregexp"
	"github.com/toolreg/toolreg/internal/names"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// Subjects returns what a model's arguments may be about: the strings at any depth,
// without the empty ones, and each number that is named as an id. The arguments
// need not be valid, nor even JSON.
func Subjects(text string) []string {
	var s subjects
	s.addDocument("", text)
	return s.found
}

// subjects collects them.
type subjects struct {
	found  []string
	layers int // how many strings hold the document that is being read
}

// maxLayers bounds how often a text is read again as a document.
const maxLayers = 4

// addDocument adds the subjects in a text that is, or was meant as, JSON. key is the nearest key above it.
func (s *subjects) addDocument(key, text string) {
	doc, err := jsontree.ParseLean(text)
	if err == nil {
		s.addValue(key, doc)
		return
	}
	for _, value := range quotedValues(text) {
		s.addString(key, value)
	}
}

func (s *subjects) addValue(key string, v *jsontree.Node) {
	for _, item := range v.Items {
		s.addValue(key, item)
	}
	for _, m := range v.Members {
		s.addValue(m.Name, m.Value)
	}
	if v.Is(jsontree.Number) && names.IsID(key) {
		s.found = append(s.found, v.Text)
	}
	if v.Str() != "" {
		s.addString(key, v.Text)
	}
}

var (
	// documentStart matches the start of an object, a list or a string that was written as a string.
	documentStart = lazyregexp.New(`^\s*[{\["]`)

	// drive matches the start of a Windows path, whose first backslash may have been read as an escape.
	drive = lazyregexp.New(`^[A-Za-z]:[\\\x08\f\n\r\t]`)

	// asTyped undoes what JSON makes of C:\new\table.txt when its backslashes are not doubled.
	asTyped = strings.NewReplacer("\b", `\b`, "\f", `\f`, "\n", `\n`, "\r", `\r`, "\t", `\t`)
)

func (s *subjects) addString(key, text string) {
	if s.layers < maxLayers && documentStart().MatchString(text) {
		s.layers++
		s.addDocument(key, text)
		s.layers--
	}
	if drive().MatchString(text) {
		text = asTyped.Replace(text)
	}
	s.found = append(s.found, text)
}

// quoted matches a string of JSON or Python, and the colon that makes it a key.
var quoted = lazyregexp.New(`(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)')(\s*:)?`)

// maxScanned bounds the search in a text that is not JSON.
const maxScanned = 16 << 10

// quotedValues returns what stands in quotes near the start of a text, and is no key.
func quotedValues(text string) (found []string) {
	for _, match := range quoted().FindAllStringSubmatch(scrub.Head(text, maxScanned), -1) {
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
