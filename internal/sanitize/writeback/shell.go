package writeback

import (
	"path"
	"regexp"
	"slices"
	"sort"
	"strings"
	"unicode"
)

// A model with a shell reads by "cat a.txt" and writes by "cat > a.txt <<EOF". Neither
// command holds the other, so this file finds the files that the two have in common.

// maxFiles bounds the files of one command, and the folders of one file, that are compared.
const maxFiles = 8

var (
	// fileName matches a word that has a folder or an extension.
	fileName = regexp.MustCompile(`/.*\pL|\.\pL`)

	// printers are the commands whose operands are files, even those named as Makefile is.
	printers = []string{"cat", "head", "tail", "nl", "less", "more", "bat", "sed", "type", "Get-Content"}
)

// filesIn returns the files that a command names. A name of one word is no command.
func filesIn(command string) (files []string) {
	if !strings.Contains(command, " ") {
		return nil
	}
	for simple := range strings.FieldsFuncSeq(command, func(r rune) bool { return strings.ContainsRune("|&;", r) }) {
		words := strings.FieldsFunc(simple, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`<>()"'`, r) })
		for i, word := range words {
			isPrinted := i > 0 && slices.Contains(printers, words[0]) && unicode.IsLetter([]rune(word)[0])
			isFile := isPrinted || word[0] != '-' && fileName.MatchString(word)
			if isFile && word != "/dev/null" && len(files) < maxFiles {
				files = append(files, path.Clean(word))
			}
		}
	}
	return files
}

// sharesFile reports whether a command or a path among holders has a file that n, a command, has too.
func (n name) sharesFile(holders map[string][]argument) bool {
	for _, file := range filesIn(n.Value) {
		for _, a := range holders[path.Base(file)] {
			isLikeName := a.property == n.Property || isScriptKey(a.property) || a.canName()
			if isLikeName && holdsFile(a.node.Text, file) {
				return true
			}
		}
	}
	return false
}

// holdsFile reports whether s has the path of a file, or the end of that path in no other folder.
func holdsFile(s, file string) bool {
	if holds(s, file) {
		return true
	}
	for range maxFiles {
		_, rest, found := strings.Cut(file, "/")
		if !found {
			break
		}
		file = rest
		if holds(s, "./"+file) || holds(s, file) && !strings.Contains(s, "/"+file) {
			return true
		}
	}
	return false
}

// isScriptKey reports whether tools give a property like this something to run.
func isScriptKey(property string) bool { return keyHas(property, "command", "cmd", "script") }

// hereDocument matches what opens one in a line of a script. Its group is the word that closes it.
var hereDocument = regexp.MustCompile(`(?:^|[^<])<<-? *['"\\]?([A-Za-z_]\w*)['"]? *(?:\n|[>|&]|\d>)`)

// A body is the bytes from..to of a script, which are the text of a here-document.
type body struct{ from, to int }

// bodiesIn returns the here-documents of a script, in order.
func bodiesIn(script string) (bodies []body) {
	closing := ""
	end := 0
	for l := range strings.Lines(script) {
		end += len(l)
		switch {
		case closing == "":
			if opening := hereDocument.FindStringSubmatch(l); opening != nil {
				closing = opening[1]
				bodies = append(bodies, body{end, end})
			}
		case strings.TrimSpace(l) == closing:
			closing = ""
		default:
			bodies[len(bodies)-1].to = end
		}
	}
	return bodies
}

func isInBody(bodies []body, at int) bool {
	i := sort.Search(len(bodies), func(i int) bool { return bodies[i].to > at })
	return i < len(bodies) && bodies[i].from <= at
}

// inert matches hidden text that a shell takes for data: colours, the moves of a cursor,
// and characters that are neither printable ASCII nor a line feed.
var inert = regexp.MustCompile(`\A(?:\x1b\[[0-9;:?]*[A-Za-z]|\x1b\(B|[^ -~\n])*\z`)

// isScript reports whether c is something to run, and not the text of a file.
func (c *content) isScript() bool {
	firstLine := c.Shown[:strings.IndexByte(c.Shown, '\n')+1]
	return isScriptKey(c.property) || c.mayNameSource && hereDocument.MatchString(firstLine)
}

// guardScript keeps what was removed from a source out of the commands of a script. The lines
// around a here-document are the model's own, and get none of it. A removal that could become a
// command is marked as lost: a terminal's title sequence, for one, may hold any text.
func (c *content) guardScript() {
	if len(c.Marks) == 0 || !c.isScript() {
		return
	}
	bodies := bodiesIn(c.Shown)
	var kept []mark
	for _, m := range c.Marks {
		_, isOwn := slices.BinarySearchFunc(c.own, m.From, func(own mark, from int) int { return own.From - from })
		switch {
		case !m.isRemoval() || m.isLost() || isOwn:
			kept = append(kept, m)
		case bodies != nil && !isInBody(bodies, m.From):
		case inert.MatchString(m.Original):
			kept = append(kept, m)
		default:
			kept = append(kept, mark{From: m.From, To: m.To, Cause: runnable})
		}
	}
	c.Marks = kept
}
