package names

import (
	"bytes"
	"errors"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"
)

// A Pattern names tools. In it, * matches any run of characters.
//
// A mistake in a pattern must not let a tool run. So a pattern that allows is
// matched exactly, and one that restricts is matched loosely.
type Pattern struct {
	pieces  []string // of the text, between its stars
	saysMCP bool     // it begins as "mcp__files__delete" does

	// These are for the loose match. The expression is costly, and most patterns never need it.
	stems [][]byte              // of its words; the plain form of each name that it matches has them, in order
	first rune                  // the letter that such a name begins with; 0 if it may be any
	loose func() *regexp.Regexp // matches the words of a name; nil if the pattern has no word
}

// NewPattern prepares a pattern.
func NewPattern(text string) Pattern {
	p := Pattern{pieces: strings.Split(text, "*"), saysMCP: strings.HasPrefix(Plain(text), "mcp")}
	if len(words(text)) == 0 || len(text) > maxLoose {
		return p
	}
	for _, word := range words(text) {
		p.stems = append(p.stems, []byte(strings.TrimRight(Plain(word), "iesy")))
	}
	if len(words(p.pieces[0])) > 0 && len(p.stems[0]) > 0 {
		p.first = firstLetter(text)
	}
	p.loose = sync.OnceValue(func() *regexp.Regexp {
		var expressions []string
		for _, piece := range p.pieces {
			expressions = append(expressions, looseExpression(piece))
		}
		return regexp.MustCompile("^" + strings.Join(expressions, ".*") + "$")
	})
	return p
}

// maxLoose is far more than a tool's name may have, and keeps the expression small.
const maxLoose = 1024

// Allows reports whether the pattern matches a name exactly.
func (p Pattern) Allows(name string) bool { return matchesGlob(p.pieces, name) }

// Restricts reports whether the pattern matches a name apart from letter case,
// separators and the plural of any word. A separator beside a * still ends a
// word, so "get_*" covers getUser and does not cover getaway.
func (p Pattern) Restricts(name string) bool {
	if p.Allows(name) {
		return true
	}
	if p.loose == nil || !p.mayRestrict(name) {
		return false
	}
	var spaced strings.Builder
	for _, word := range words(name) {
		spaced.WriteString(" " + Plain(word))
	}
	return p.loose().MatchString(spaced.String() + " ")
}

// mayRestrict rules out most names quickly, which spares them the expression.
func (p Pattern) mayRestrict(name string) bool {
	if p.first != 0 && firstLetter(name) != p.first {
		return false
	}
	plain := appendPlain(make([]byte, 0, usualNameBytes), name)
	for _, stem := range p.stems {
		_, rest, found := bytes.Cut(plain, stem)
		if !found {
			return false
		}
		plain = rest
	}
	return true
}

// usualNameBytes is the longest name that most providers take. A buffer of that size stays on the stack.
const usualNameBytes = 64

// firstLetter returns the first letter or digit of a name in lower case, or 0.
func firstLetter(name string) rune {
	for _, r := range name {
		if plain := plainRune(r); plain >= 0 {
			return plain
		}
	}
	return 0
}

// appendPlain appends the letters and digits of a name, in lower case.
func appendPlain(plain []byte, name string) []byte {
	for _, r := range name {
		if 'a' <= r && r <= 'z' { // Most characters are, and need no call.
			plain = append(plain, byte(r))
		} else if r = plainRune(r); r >= 0 {
			plain = utf8.AppendRune(plain, r)
		}
	}
	return plain
}

// An Alias is a name that a tool had before it got a prefix.
type Alias struct {
	Server string // the MCP server that gave the name, if it has a name itself
	Name   string
}

// RestrictsAlias reports whether the pattern restricts a tool by an earlier name.
// A server's tool is also known as agents' settings write it: as files_delete,
// files__delete, mcp_files_delete or mcp__files__delete. There, mcp__files alone
// stands for all the tools of that server.
func (p Pattern) RestrictsAlias(a Alias) bool {
	if p.Restricts(a.Name) {
		return true
	}
	if a.Server == "" {
		return false
	}
	if p.saysMCP && len(p.pieces) == 1 && p.Restricts("mcp_"+a.Server) {
		return true
	}
	qualified := a.Server + "_" + a.Name
	return p.Restricts(qualified) || p.saysMCP && p.Restricts("mcp_"+qualified)
}

// The errors of [CheckRestriction].
var (
	ErrArguments = errors.New("a pattern matches the names of tools, and never their arguments")
	errSyntax    = errors.New("a pattern knows only *; write one for each tool")
)

// CheckRestriction refuses a pattern in the syntax of another program, such as
// "bash(rm *)" or "edit|write". It would match no tool, and so restrict nothing.
func CheckRestriction(text string) error {
	switch {
	case strings.Contains(text, "("):
		return ErrArguments
	case strings.ContainsAny(text, "|,?[{"), strings.Contains(text, ".+"):
		return errSyntax
	default:
		return nil
	}
}

// looseExpression returns the expression for a part of a pattern that has no *.
// It is matched against the words of a name, with a space around each.
func looseExpression(piece string) string {
	if piece == "" {
		return ""
	}
	all := words(piece)
	if len(all) == 0 {
		return " "
	}
	var each []string
	for _, word := range all {
		each = append(each, eitherNumber(Plain(word)))
	}
	first, _ := utf8.DecodeRuneInString(piece)
	last, _ := utf8.DecodeLastRuneInString(piece)
	return edge(first) + strings.Join(each, " ?") + edge(last)
}

// edge returns the expression for an end of a piece that has the given character there.
func edge(r rune) string {
	if plainRune(r) < 0 {
		return " "
	}
	return " ?"
}

// eitherNumber returns the expression for a plain word in the singular or the
// plural. A name may split the word, as git_hub does GitHub.
func eitherNumber(word string) string {
	candidates := []string{
		word + "s", word + "es", strings.TrimSuffix(word, "y") + "ies",
		strings.TrimSuffix(word, "s"), strings.TrimSuffix(word, "es"), strings.TrimSuffix(word, "ies") + "y",
	}
	forms := []string{splittable(word)}
	for _, other := range candidates {
		if isPlural(other, word) || isPlural(word, other) {
			forms = append(forms, splittable(other))
		}
	}
	return "(?:" + strings.Join(forms, "|") + ")"
}

// splittable returns the expression for a word that may have a space between any two letters.
func splittable(word string) string { return strings.Join(strings.Split(word, ""), " ?") }

// matchesGlob knows * alone. To path.Match, the slashes and brackets of a name mean more.
func matchesGlob(pieces []string, name string) bool {
	if len(pieces) == 1 {
		return pieces[0] == name
	}
	rest, ok := strings.CutPrefix(name, pieces[0])
	if !ok {
		return false
	}
	last := len(pieces) - 1
	for _, piece := range pieces[1:last] {
		_, rest, ok = strings.Cut(rest, piece)
		if !ok {
			return false
		}
	}
	return strings.HasSuffix(rest, pieces[last])
}
