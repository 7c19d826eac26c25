package alias

import (
	"iter"
	"slices"
	"strings"
	"unicode"

	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// maxWritten is room for the longest name with a prefix and a few tokens.
const maxWritten = 512

// A Matcher finds tools by names that are wrongly written. It does not change once it is made.
type Matcher[T comparable] struct {
	byFolded map[string][]named[T]
}

type named[T comparable] struct {
	name string
	tool T
}

// NewMatcher returns a Matcher of tools, which yields each tool under each of its names.
func NewMatcher[T comparable](tools iter.Seq2[string, T]) *Matcher[T] {
	m := &Matcher[T]{byFolded: map[string][]named[T]{}}
	for name, tool := range tools {
		folded := fold(name)
		m.byFolded[folded] = append(m.byFolded[folded], named[T]{name, tool})
	}
	return m
}

// Match returns the one tool that a model meant by a name that is no tool's: the
// name without a trailing template token, without "functions.", or apart from
// letter case and separators. Where the nearest reading fits several tools, there is no match.
func (m *Matcher[T]) Match(written string, tokens *scrub.Rules) (match T, ok bool) {
	if len(written) > maxWritten {
		return match, false
	}
	name, rest := tokens.CutToken(strings.TrimSuffix(written, "</s>"))
	if strings.Contains(rest, "=") { // as in "to=functions.write", which names another tool
		return match, false
	}
	bare := strings.TrimPrefix(name, "functions.")
	foldedName, foldedBare := fold(name), fold(bare)

	const none = 3
	nearest := none
	for _, candidate := range slices.Concat(m.byFolded[foldedName], m.byFolded[foldedBare]) {
		known, tool := candidate.name, candidate.tool
		distance := none
		switch folded := fold(known); {
		case known == name:
			distance = 0
		case known == bare, folded == foldedName && folded != "":
			distance = 1
		case folded == foldedBare && folded != "":
			distance = 2
		}
		if distance < nearest {
			nearest = distance
			match = tool
			ok = true
		} else if distance == nearest && tool != match {
			ok = false
		}
	}
	return match, ok
}

func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune("_-./: ", r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}
