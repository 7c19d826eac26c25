package export

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// llama.cpp copies a pattern into a grammar for the text between a string's quotes. So
// the pattern must be anchored, must use only the escapes that grammars have, and must
// not match a character that JSON escapes.

// patternTerm matches the next term of a portable pattern.
var patternTerm = regexp.MustCompile(`(?s)^(?:\[\^?(?:\\.|[^\]\\])*\]|\\x..|\\u....|\\.|\(\?:|(?:[*+?]|\{\d+,?\d*\})\??|.)`)

var (
	classMember   = regexp.MustCompile(`(?s)\\x..|\\u....|\\.|.`)
	unicodeEscape = regexp.MustCompile(`\\\\|\\u[[:xdigit:]]{4}`)
)

// forGrammar returns a pattern that is equal to a portable one and compiles
// to the right grammar, if there is one.
func forGrammar(source string) (written string, ok bool) {
	branches, ok := anchoredBranches(source)
	if !ok {
		return "", false
	}
	var texts []string
	for _, terms := range branches {
		var text strings.Builder
		for i, term := range terms {
			quantified := i+1 < len(terms) && isQuantifier(terms[i+1])
			plain, ok := grammarTerm(term, quantified)
			if !ok {
				return "", false
			}
			text.WriteString(plain)
		}
		texts = append(texts, text.String())
	}
	written = strings.Join(texts, "|")
	tree, err := syntax.Parse(inGoSyntax(written), syntax.Perl)
	if err != nil || !staysInString(tree) || repeats(tree) > maxRepeats {
		return "", false
	}
	if len(branches) > 1 {
		written = "(" + written + ")"
	}
	return "^" + written + "$", true
}

// anchoredBranches returns the terms of each alternative at the top of a pattern,
// without their anchors. It reports false if one lacks an anchor.
func anchoredBranches(source string) (branches [][]string, ok bool) {
	var terms []string
	depth := 0
	for rest := source + "|"; rest != ""; {
		term := patternTerm.FindString(rest)
		rest = rest[len(term):]
		switch {
		case term[0] == '(':
			depth++
		case term == ")":
			depth--
		case term == "|" && depth == 0:
			if len(terms) < 2 || terms[0] != "^" || terms[len(terms)-1] != "$" {
				return nil, false
			}
			branches = append(branches, terms[1:len(terms)-1])
			terms = nil
			continue
		}
		terms = append(terms, term)
	}
	return branches, terms == nil
}

func isQuantifier(term string) bool { return strings.ContainsAny(term[:1], "*+?{") }

// escapes reports whether a term is a backslash and one of the characters.
func escapes(term, characters string) bool {
	return len(term) == 2 && term[0] == '\\' && strings.ContainsAny(term[1:], characters)
}

// shorthands are the members of the classes that have an equal form.
var shorthands = map[string]string{`\d`: "0-9", `\w`: "A-Za-z0-9_"}

// grammarTerm returns a term in the form that is read rightly.
func grammarTerm(term string, quantified bool) (written string, ok bool) {
	switch {
	case term == "^" || term == "$":
		return "", false
	case isQuantifier(term) && len(term) > 1:
		return strings.TrimSuffix(term, "?"), true // Between anchors, a lazy quantifier matches the same strings.
	case term[0] == '[':
		return grammarClass(term)
	case term == "]" || term == "}":
		return grammarTerm(`\`+term, quantified)
	case escapes(term, ".[]()|{}*+?") && !quantified:
		return term, true
	case escapes(term, "/-:@#%&=!,;~_' "):
		return term[1:], true
	case term[0] == '\\', term[0] >= utf8.RuneSelf && quantified:
		// A quantifier would take in all the literal text before an escape, or one byte of a character.
		return grammarClass("[" + term + "]")
	default:
		return term, true
	}
}

// grammarClass returns a class with only the escapes that grammars have.
func grammarClass(class string) (written string, ok bool) {
	ok = true
	written = classMember.ReplaceAllStringFunc(class, func(member string) string {
		switch {
		case len(member) == utf8.UTFMax && member[0] != '\\': // Without the u flag it is two characters.
			ok = false
		case len(member) != 2 || member[0] != '\\', escapes(member, `\[]nrt`):
		case shorthands[member] != "":
			return shorthands[member]
		case member == `\-`:
			return `\x2d`
		case member == `\^`:
			return `\x5e`
		case escapes(member, "DWsSbBfv"):
			ok = false
		default:
			return member[1:]
		}
		return member
	})
	return written, ok
}

func inGoSyntax(pattern string) string {
	return unicodeEscape.ReplaceAllStringFunc(pattern, func(escape string) string {
		if escape == `\\` {
			return escape
		}
		return `\x{` + escape[2:] + `}`
	})
}

// staysInString reports whether a pattern matches only characters that JSON writes as
// they are, and repeats nothing that may be empty, which a grammar takes for left recursion.
func staysInString(re *syntax.Regexp) bool {
	holdsEscaped := func(from, to rune) bool {
		return from < ' ' || from <= '"' && '"' <= to || from <= '\\' && '\\' <= to
	}
	switch re.Op {
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL, syntax.OpNoMatch:
		return false
	case syntax.OpLiteral:
		return !slices.ContainsFunc(re.Rune, func(r rune) bool { return holdsEscaped(r, r) })
	case syntax.OpCharClass:
		for bounds := range slices.Chunk(re.Rune, 2) {
			if holdsEscaped(bounds[0], bounds[1]) {
				return false
			}
		}
		return len(re.Rune) > 0
	case syntax.OpStar, syntax.OpPlus, syntax.OpRepeat:
		if mayBeEmpty(re.Sub[0]) {
			return false
		}
	}
	return !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !staysInString(sub) })
}

func mayBeEmpty(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpEmptyMatch, syntax.OpStar, syntax.OpQuest:
		return true
	case syntax.OpRepeat:
		return re.Min == 0 || mayBeEmpty(re.Sub[0])
	case syntax.OpCapture, syntax.OpPlus, syntax.OpAlternate:
		return slices.ContainsFunc(re.Sub, mayBeEmpty)
	case syntax.OpConcat:
		return !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !mayBeEmpty(sub) })
	default:
		return false
	}
}

// repeats returns about how many rules the counts in a pattern come to.
func repeats(re *syntax.Regexp) (n int) {
	for _, sub := range re.Sub {
		n += repeats(sub)
	}
	if re.Op == syntax.OpRepeat {
		return max(n, 1) * max(re.Min, re.Max, 1)
	}
	return n
}
