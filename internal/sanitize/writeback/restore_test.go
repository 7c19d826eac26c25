package writeback_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg/internal/sanitize/writeback"
)

const (
	red   = "\x1b[31m"
	green = "\x1b[32m"
	reset = "\x1b[0m"
)

func TestChangesThatLeaveNoDoubt(t *testing.T) {
	const file = "import os\nred = '" + red + "' + text + '" + reset + "'\ngreen = '" + green + "' + text + '" + reset + "'\n" +
		"hello = Hello \u2068{name}\u2069\n" + red + "FAIL" + reset + "\nstop = ['</think>']\nids = 10\x1f20\nprint(red)\n"
	lines := strings.SplitAfter(file, "\n")
	change := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(file) }
	for name, want := range map[string]string{
		"none":                       file,
		"a word between two marks":   change("FAIL", "PASS"),
		"a word on every line":       change("text", "body", "name", "user", "stop", "end"),
		"a word before a mark":       change("Hello ", "Hello dear "),
		"words after a line's end":   change("\u2069\n", "\u2069 and welcome\n"),
		"indentation":                change("red =", "    red =", "green =", "    green ="),
		"two lines swapped":          lines[0] + lines[2] + lines[1] + strings.Join(lines[3:], ""),
		"a line moved and changed":   lines[0] + strings.Join(lines[2:], "") + strings.Replace(lines[1], "text", "body", 1),
		"a line copied":              file + lines[3],
		"a line deleted":             change(lines[1], ""),
		"a line rewritten":           change(lines[1], "raise SystemExit\n"),
		"the end deleted":            strings.Join(lines[:5], ""),
		"a token in a new line":      file + "head, _ = reply.split('</think>')\n",
		"a separator in a new line":  file + "more = 30\x1f40\n",
		"everything replaced":        "def main():\n\n    return ''\n",
		"a line with an empty quote": file + "nothing = ''\n",
	} {
		t.Run(name, func(t *testing.T) {
			s := newSession(t)
			s.read(file)
			assert.Equal(t, want, s.write(filter.Clean(want)))
		})
	}
}

func TestLinesThatReadAlikeAreToldApartByTheirPlace(t *testing.T) {
	file := "if failed:\n    show('" + red + "')\nelif passed:\n    show('" + green + "')\nelse:\n    show('')\n"
	s := newSession(t)
	s.read(file)
	want := strings.ReplaceAll(file, "show", "print")
	assert.Equal(t, want, s.write(filter.Clean(want)))

	s = newSession(t)
	s.read(file)
	assert.Equal(t, strings.Replace(file, "passed:\n    show", "passed:\n    say", 1), s.edit(file, "passed:\n    show('')", "passed:\n    say('')"))
}

func TestDoubtAboutThePlaceIsARefusal(t *testing.T) {
	for name, c := range map[string]struct{ file, sent string }{
		"one of two alike is deleted": {"a\nshow('" + red + "')\nshow('" + green + "')\nz\n", "a\nshow('')\nz\n"},
		"text goes just there":        {"a\ncolour = '" + red + "'\nz\n", "a\ncolour = 'bold'\nz\n"},
		"both neighbours change":      {"a\ncolour = tint('" + red + "')\nz\n", "a\ncolour = tint(\"\")\nz\n"},
		"the line is split":           {"import os\nshow(first_argument, second_argument, '" + red + "', 1)\n", "import os\nshow(first_argument, second_argument,\n     '', 1)\n"},
		"the source has both forms":   {"<think> becomes <·think>\n", "<·think> becomes <·think>\nand more: [·INST]\n"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSession(t)
			s.read(c.file)
			assert.Contains(t, s.refusal(c.sent), "not clear where")
		})
	}

	s := newSession(t)
	s.read("show('" + red + "')\nshow('')\n")
	_, refusal := s.call(object{"path": "a.txt", "old_string": "show('')", "new_string": "say('')"})
	require.NotNil(t, refusal)
	assert.Equal(t, "old_string", refusal.Property)
}

func TestWhatCannotBePutBackIsARefusal(t *testing.T) {
	for line, want := range map[string]string{
		"KEY=" + password: "redaction on its line 2",
		"see \x1b]8;;https://example.com/" + password + "\athis": "redaction on its line 2",
		"dessert = cr\xe8me": "not UTF-8 on its line 2",
		"a \x1b]0;" + strings.Repeat("x", writeback.MaxOriginalBytes) + "\ab": "more hidden characters",
	} {
		file := "version = one\n" + line + "\nlast = 1\n"
		s := newSession(t)
		shown := s.read(file)
		assert.Contains(t, s.refusal(strings.Replace(shown, "one", "two", 1)), want)
		assert.Equal(t, strings.Replace(file, "one", "two", 1), s.edit(file, "version = one", "version = two"))
		assert.Equal(t, "version = one\nlast = 1\n", s.write("version = one\nlast = 1\n"), "the model may delete the line")
	}

	s := newSession(t)
	s.read("KEY=" + password + "\n")
	assert.Contains(t, s.refusal("export TOKEN='[REDACTED]'"), "redaction")

	s = newSession(t)
	shown := s.answer(object{"path": "a.txt"}, writeback.Result{Texts: []string{"drink\ncafé\n"}, Recoded: true})
	assert.Contains(t, s.refusal(shown+"tea\n"), "not UTF-8")
}

func TestACutIsNotWrittenBack(t *testing.T) {
	for _, file := range []string{rows(0, 500), strings.Repeat("the same line\n", 500), strings.ReplaceAll(rows(0, 500), "\n", ";")} {
		s := newSession(t)
		s.limit = 2000
		shown := s.read(file)
		head, rest, _ := strings.Cut(shown, "\n(…")
		_, tail, _ := strings.Cut(rest, "…)\n")
		for _, sent := range []string{shown, head + tail, head + "\n# the rest is unchanged\n" + tail, head} {
			assert.Contains(t, s.refusal(sent), "was cut")
		}
		assert.Equal(t, "a new file\n", s.write("a new file\n"))
		assert.Equal(t, "# all of it\n"+file, s.write("# all of it\n"+file), "the model has read the middle elsewhere")
	}
}

func TestAWholeReadingLiftsAnEarlierCut(t *testing.T) {
	s := newSession(t)
	s.limit = 2000
	s.answer(object{"paths": []string{"a.txt", "b.txt"}}, writeback.Result{Texts: []string{rows(0, 50), rows(100, 500)}})
	s.refusal(rows(0, 49))
	s.read(rows(0, 50))
	assert.Equal(t, rows(0, 49), s.write(rows(0, 49)))
}

func TestATextPastTheBoundsKeepsItsEnds(t *testing.T) {
	const first = "colour = '" + red + "'\n"
	for _, file := range []string{first + rows(0, writeback.MaxTextBytes/10), first + strings.Repeat("a\u202eb\n", 2*writeback.MaxMarks)} {
		s := newSession(t)
		shown := s.read(file)
		size, _ := s.memory.Size()
		assert.Less(t, size, 4*writeback.MaxTextBytes)
		assert.Contains(t, s.refusal(shown), "too large")
		assert.Equal(t, "tint"+file[len("colour"):], s.edit(file, "colour = ''", "tint = ''"))
	}

	s := newSession(t)
	clean := s.read("\uFFFD\n" + rows(0, writeback.MaxTextBytes/10))
	assert.Equal(t, clean, s.write(clean))
}

func TestEditsFollowEachOther(t *testing.T) {
	file := "draft = '" + red + "' + text\nbold = '\x1b[1m'\n"
	s := newSession(t)
	s.read(file)
	for i := range 2 * writeback.MaxFound {
		old := "draft"
		if i > 0 {
			old = fmt.Sprint("v", i-1)
		}
		file = s.edit(file, old+" = ''", fmt.Sprint("v", i, " = ''"))
	}
	file = s.edit(file, "bold = ''", "strong = ''")
	assert.Equal(t, "v63 = '"+red+"' + text\nstrong = '\x1b[1m'\n", file)
}

func TestAnEditTakesTheMarksOfAWholeLineOnly(t *testing.T) {
	const file = "a\n" + red + "FAIL" + reset + "\nz\n"
	for _, c := range []struct{ old, replacement, want string }{
		{"FAIL", "PASS", "a\n" + red + "PASS" + reset + "\nz\n"},
		{"FAIL\n", "PASS\n", "a\n" + red + "PASS" + reset + "\nz\n"},
		{"FAIL\n", "", "a\nz\n"},
		{"z\n", "FAIL", "a\n" + red + "FAIL" + reset + "\nFAIL"},
	} {
		s := newSession(t)
		s.read(file)
		assert.Equal(t, c.want, s.edit(file, c.old, c.replacement))
	}
}

func TestTheShapesOfCallsThatWrite(t *testing.T) {
	const line = "colour = '" + red + "' + text"
	changed := strings.Replace(line, "text", "body", 1)
	for name, want := range map[string]object{
		"a list of edits":  {"path": "a.txt", "edits": []any{object{"oldText": line, "newText": changed}}},
		"an editor":        {"command": "str_replace", "path": "a.txt", "old_str": line, "new_str": changed},
		"unknown keys":     {"path": "a.txt", "this": line, "that": changed},
		"a line by number": {"path": "./a.txt", "line": 2.0, "text": changed},
		"a commit":         {"path": "/work/a.txt", "content": "import os\n" + changed + "\n", "message": "os"},
		"a here-document":  {"command": "cat > a.txt <<'EOF'\nimport os\n" + changed + "\nEOF"},
		"a diff":           {"patch": "--- a.txt\n+++ a.txt\n@@ -1,2 +1,2 @@\n import os\n-" + line + "\n+" + changed + "\n"},
		"search blocks":    {"path": "a.txt", "diff": "<<<<<<< SEARCH\n" + line + "\n=======\n" + changed + "\n>>>>>>> REPLACE"},
		"a JSON value":     {"path": "a.txt", "value": object{"</think>": 7.0, "stop": []any{"</think>"}}},
		"a command":        {"command": "grep -c '</think>' a.txt"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSession(t)
			s.read("import os\n" + line + "\n# </think>\n")
			sent, _, err := filter.JSON([]byte(asJSON(want)))
			require.NoError(t, err)
			repair := writeback.Restore(string(sent), s.find(string(sent)), filter.Rules)
			require.NotNil(t, repair)
			require.Nil(t, repair.Refusal)
			assert.JSONEq(t, asJSON(want), repair.Args)
		})
	}
}

func TestWhatNamesTheSourceGetsNoHiddenCharacters(t *testing.T) {
	s := newSession(t)
	s.read("a" + red + ".txt\n" + red + "rm a.txt" + reset + "\n")
	for _, args := range []object{{"path": "a.txt"}, {"command": "rm a.txt"}, {"command": "rm -f a.txt"}} {
		got, _ := s.call(args)
		assert.Equal(t, args, got)
	}
}

func TestAJSONFileIsWrittenAsJSON(t *testing.T) {
	const file = "{\n  \"eos\": \"<|im_end|>\",\n  \"template\": \"a\\n\u2068b\u2069 \\u001b[0m\",\n  \"size\": 1\n}"
	s := newSession(t)
	want := strings.Replace(file, `"size": 1`, `"size": 2`, 1)
	assert.Equal(t, want, s.write(strings.Replace(s.read(file), `"size": 1`, `"size": 2`, 1)))

	s = newSession(t)
	shown := s.answer(object{"path": "a.txt"}, writeback.Result{Structured: []byte(file)})
	assert.Equal(t, want, s.write(strings.Replace(shown, `"size": 1`, `"size": 2`, 1)))
}

func TestTextThatIsJSONIsUnwrappedToo(t *testing.T) {
	const file = "hello = Hello \u2068{name}\u2069 \"😀\"\nbye = Bye\n"
	s := newSession(t)
	s.read(strings.Replace(asJSON(object{"content": file}), "😀", `\ud83d\ude00`, 1))
	assert.Equal(t, file+"more\n", s.write(filter.Clean(file)+"more\n"))
}

func TestAModelMayDropCarriageReturns(t *testing.T) {
	s := newSession(t)
	s.read("one = '" + red + "'\r\ntwo\r" + reset + "\nthree\r\n")
	assert.Equal(t, "one = '"+red+"'\ntwo"+reset+"\n3\n", s.write("one = ''\ntwo\n3\n"))
}

func TestAFileThatWasReadInPiecesIsWrittenWhole(t *testing.T) {
	first := "one = '" + red + "'\n" + rows(0, 9)
	second := rows(9, 20) + "two = '" + green + "'\n"
	s := newSession(t)
	shown := s.answer(object{"path": "a.txt", "offset": 0}, writeback.Result{Texts: []string{first}})
	shown += s.answer(object{"path": "a.txt", "offset": 10}, writeback.Result{Texts: []string{second}})
	assert.Equal(t, first+second, s.write(shown))
}

func TestAPlainReadingCorrectsAColouredOne(t *testing.T) {
	const file = "the quick fox\njumps\n"
	s := newSession(t)
	s.answer(object{"command": "grep --color=always quick a.txt"}, writeback.Result{Texts: []string{"the " + red + "quick" + reset + " fox\n"}})
	s.read(file)
	assert.Equal(t, "the slow fox\njumps\n", s.edit(file, "the quick fox", "the slow fox"))
	assert.Equal(t, file+"high\n", s.write(file+"high\n"))
}

func TestASharedArgumentDoesNotConfuseTwoFiles(t *testing.T) {
	s := newSession(t)
	doc := s.answer(object{"repo": "r", "path": "doc.md"}, writeback.Result{Texts: []string{"A token becomes <·|im_end|>.\n"}})
	s.answer(object{"repo": "r", "path": "config"}, writeback.Result{Texts: []string{"eos = <|im_end|>\n"}})
	args := object{"repo": "r", "path": "doc.md", "content": doc + "eos = <·|im_end|>\n"}
	got, _ := s.call(args)
	assert.Equal(t, args, got)
}
