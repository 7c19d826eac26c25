package args

import "strings"

// Some models write the line ends and tabs between tokens as they would inside a
// string, as a backslash and a letter. Outside a string that can mean nothing else.

const blanks = " \t\r\n"

// spacing is a pattern for any number of blanks, plain or escaped.
const spacing = `(?:[ \t\r\n]|\\[nrt])*`

// readEscapedBlank is what a note calls this repair.
const readEscapedBlank = "read an escaped line end or tab between tokens as white space"

func startsWithEscapedBlank(s string) bool {
	return len(s) > 1 && s[0] == '\\' && strings.IndexByte("nrt", s[1]) >= 0
}

// trimSpacing returns s without the blanks that it starts with, plain or escaped.
func trimSpacing(s string) string {
	s = strings.TrimLeft(s, blanks)
	for startsWithEscapedBlank(s) {
		s = strings.TrimLeft(s[len(`\n`):], blanks)
	}
	return s
}

// skipBlanks reads blanks, plain or escaped, without copying them.
func (t *transcoder) skipBlanks() {
	end := len(t.text) - len(trimSpacing(t.rest()))
	if strings.Contains(t.text[t.at:end], `\`) {
		t.did(readEscapedBlank)
	}
	t.at = end
}
