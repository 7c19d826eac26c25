package writeback

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/toolreg/toolreg/internal/jsontree"
	keys "github.com/toolreg/toolreg/internal/names"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// The bounds of the names of one reading.
const (
	maxNameBytes  = 1 << 10
	maxNamesBytes = 4 << 10
	maxNames      = 64
)

// A name is a short string argument, such as a path or a command, or a numeric id, which says where a result came from.
type name struct {
	Property string `json:"property"`
	Value    string `json:"value"`
}

// An argument is a string among the arguments of a call.
type argument struct {
	property string         // the nearest key above it
	parent   *jsontree.Node // the object or array that holds it
	node     *jsontree.Node
	isID     bool // the node stands for a number, and is no part of the document
}

// idPrefix makes a word of a numeric id, so that the number 17 is named by no text that mentions 17.
const idPrefix = "numeric-id-"

// argumentsIn returns every string value and every numeric id of a document, in order.
func argumentsIn(doc *jsontree.Node) (found []argument) {
	var walk func(a argument)
	walk = func(a argument) {
		if a.node.Is(jsontree.String) {
			found = append(found, a)
		}
		if a.node.Is(jsontree.Number) && keys.IsID(a.property) && !keys.IsPosition(a.property) {
			found = append(found, argument{property: a.property, node: jsontree.NewString(idPrefix + a.node.Text), isID: true})
		}
		for _, item := range a.node.Elements() {
			walk(argument{property: a.property, parent: a.node, node: item})
		}
		for _, m := range a.node.Fields() {
			walk(argument{property: m.Name, parent: a.node, node: m.Value})
		}
	}
	walk(argument{node: doc})
	return found
}

// argumentsOf is argumentsIn for a document as text. What is not JSON has none.
func argumentsOf(args string) []argument {
	doc, err := jsontree.ParseLean(args)
	if err != nil {
		return nil
	}
	return argumentsIn(doc)
}

// canName reports whether a could be a name.
func (a argument) canName() bool {
	value := a.node.Text
	if len(value) > maxNameBytes || strings.Contains(value, "\n") || !strings.ContainsFunc(value, isInWord) {
		return false
	}
	return !isOldKey(a.property) && !isNewKey(a.property)
}

// namesIn returns the names among the arguments of a call, without any that has a secret.
// One that looks like altered text is left out too, since it may be a quote that comes again.
func namesIn(args string, rules *scrub.Rules) (names []name) {
	room := maxNamesBytes
	for _, a := range idsLast(argumentsOf(args)) {
		if !a.canName() || hasSecret(a.property, rules) || hasSecret(a.node.Text, rules) || rules.HasLookalike(a.node.Text) {
			continue
		}
		n := name{strings.Clone(a.property), strings.Clone(a.node.Text)}
		if size := len(n.Property) + len(n.Value); size <= room && !slices.Contains(names, n) {
			names = append(names, n)
			room -= size
		}
		if len(names) == maxNames {
			break
		}
	}
	return names
}

// idsLast puts the strings first, so that a long list of ids leaves room for a path.
func idsLast(arguments []argument) []argument {
	var texts, ids []argument
	for _, a := range arguments {
		if a.isID {
			ids = append(ids, a)
		} else {
			texts = append(texts, a)
		}
	}
	return append(texts, ids...)
}

// isInWord reports whether r can be part of a word of a name. A slash cannot, so
// that ./a.txt and /srv/a.txt hold a.txt, while a.txt.bak does not.
func isInWord(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || r == '-' || r == '.'
}

func wordsOf(s string) iter.Seq[string] {
	return strings.FieldsFuncSeq(s, func(r rune) bool { return !isInWord(r) })
}

// holds reports whether s has part in it as a word, or as several.
func holds(s, part string) bool {
	for from := 0; part != ""; {
		i := strings.Index(s[from:], part)
		if i < 0 {
			return false
		}
		before, _ := utf8.DecodeLastRuneInString(s[:from+i])
		after, _ := utf8.DecodeRuneInString(s[from+i+len(part):])
		if !isInWord(before) && !isInWord(after) {
			return true
		}
		from += i + 1
	}
	return false
}

// isNamedBy reports whether an argument names the same source as n.
func (n name) isNamedBy(a argument) bool {
	if a.isID && !keys.MayShareIDs(n.Property, a.property) {
		return false
	}
	return holds(a.node.Text, n.Value) || holds(n.Value, a.node.Text) && a.canName()
}
