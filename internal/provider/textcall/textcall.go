package textcall

import (
	"regexp"
	"strings"
)

// A Call is one that was written as markup.
type Call struct {
	Name string
	Args string // JSON, as far as the model wrote that
}

// Found is the calls that end a text.
type Found struct {
	Text  string // what comes before them
	Calls []Call
	// Unfinished says that some markup has no proper end or cannot be read, so no call may run.
	Unfinished bool
}

// A Reader holds what reading markup needs to know of the tools.
type Reader struct {
	// TakesString reports whether a tool's parameter may be a string.
	TakesString func(tool, parameter string) bool
	// Mend returns the JSON object that faulty text stands for, or "{}".
	Mend func(text string) string
}

// landmark matches what opens a call, and what opens or closes a passage that holds none.
var landmark = regexp.MustCompile("(?m)^[ \t]*~~~+|```[^`\n]+```|```+|`[^`\n]+`|</?think(?:ing)?>|\\[/?THINK\\]|" +
	`<tool_call>\s*(?:\{|\[\s*\{|<function=)|<function=|\[TOOL_CALLS\]`)

// Find returns the calls that end text, outside any code fence and any reasoning.
// It takes linear time.
func (r Reader) Find(text string) Found {
	if !strings.Contains(text, "<tool_call>") && !strings.Contains(text, "<function=") && !strings.Contains(text, "[TOOL_CALLS]") {
		return Found{Text: text} // Nearly every answer ends here, which is far quicker than the scan.
	}
	var fence string
	var reasons bool
	var reasoned bool // The reasoning has ended.
	var doubtful bool // Faulty markup has come before, and may be quoting what follows.
	for from := 0; ; {
		match := landmark.FindStringIndex(text[from:])
		if match == nil {
			return Found{Text: text}
		}
		start := from + match[0]
		from += match[1]
		switch mark := strings.TrimSpace(text[start:from]); {
		case fence != "":
			if isFence(mark) && strings.HasPrefix(mark, fence) && endsFence(text[from:]) {
				fence = ""
			}
		case strings.HasPrefix(mark, "</"), mark == "[/THINK]":
			reasons = false
			doubtful = doubtful && reasoned // What came before was reasoning.
			reasoned = true
		case reasons:
		case isFence(mark):
			fence = mark
		case mark[0] == '`': // It is a whole code span.
		case strings.HasPrefix(mark, "<think"), mark == "[THINK]":
			reasons = true
		default:
			found, rest := r.readRun(text[start:])
			if found.Unfinished && rest == "" && !reasoned {
				// Many templates open the reasoning themselves, so only its end shows that the markup was in it.
				if end := strings.Index(text[start:], "</think>"); end >= 0 {
					from = start + end
					continue
				}
			}
			doubtful = doubtful || found.Unfinished
			if rest == "" && found.Calls != nil {
				found.Unfinished = doubtful
				found.Text = strings.TrimRight(text[:start], space)
				return found
			}
			from = max(from, len(text)-len(rest))
		}
	}
}

func isFence(mark string) bool { return strings.Trim(mark, "`") == "" || mark[0] == '~' }

// endsFence reports whether a fence's mark closes it, given the text after the mark.
// One that has more on its line is part of the code, unless that is markup.
func endsFence(after string) bool {
	after = strings.TrimLeft(after, " \t\r")
	return after == "" || strings.ContainsAny(after[:1], "\n<[")
}

const space = " \t\r\n"

func trimLeft(text string) string { return strings.TrimLeft(text, space) }

// readRun reads the calls that text begins with, and returns what follows them.
// Markup without an end takes all the rest, so nothing that it quotes is read as a call.
func (r Reader) readRun(text string) (found Found, rest string) {
	for {
		text = trimLeft(text)
		m, ok := r.readMarkup(text)
		if !ok {
			return found, text
		}
		found.Calls = append(found.Calls, m.calls...)
		found.Unfinished = found.Unfinished || m.faulty
		if !m.finished {
			found.Unfinished = true
			return found, ""
		}
		text = m.rest
	}
}
