package writeback_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/toolreg/toolreg/internal/sanitize/writeback"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// The pieces of generated files.
var (
	plainPieces   = []string{"x", " = ", "print(", ")", "'", `"`, ", ", " ", "\t", "# ", "{", "}", "é", "名前", `\n`, "\f", "a · b"}
	alteredPieces = []string{
		"<|im_end|>", "</think>", "[INST]", "\x1b[31m", "\x1b[0m", "\x1b]0;title\a", "\u2068", "\u2069", "\u202e", "\x1f", "\x00", "\v", "\x7f",
	}
	markPieces = []string{"<·|im_end|>", "[·INST]", "[REDACTED]", "\uFFFD", "␟", "(… 12 bytes cut …)"}
)

// A file is lines, of which some have a word that no other has.
type file struct {
	lines []string
	named []int // the lines that have such a word
	end   string
}

func nameOf(line int) string { return fmt.Sprintf("name%dz", line) }

func (f file) String() string {
	return strings.Join(f.lines, f.end) + f.end + "# the last line of all" + f.end
}

func drawFile(t *rapid.T, pieces ...[]string) file {
	fragment := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(slices.Concat(pieces...)), 0, 4), func(p []string) string { return strings.Join(p, "") })
	f := file{end: rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "line end")}
	for i := range rapid.IntRange(1, 12).Draw(t, "lines") {
		l := fragment.Draw(t, "start")
		if i == 0 || rapid.Bool().Draw(t, "named") {
			l += nameOf(i) + fragment.Draw(t, "rest")
			f.named = append(f.named, i)
		}
		f.lines = append(f.lines, l)
	}
	return f
}

// readSomehow has a tool show a file in one of the forms that tools use.
func readSomehow(t *rapid.T, s *session, content string) {
	if format := rapid.SampledFrom([]string{"", "", "%6d\t", "%d: ", "%4d→", "%d | "}).Draw(t, "numbers"); format != "" {
		content = numbered(format, content)
	}
	doc := asJSON(object{"content": content, "size": 7})
	s.answer(object{"path": "a.txt"}, rapid.SampledFrom([]writeback.Result{
		{Texts: []string{content}},
		{Texts: []string{"The file:", content}},
		{Structured: []byte(doc)},
		{Texts: []string{content}, Structured: []byte(doc)},
	}).Draw(t, "result"))
}

func TestAWholeFileComesBackWithOnlyItsChanges(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		f := drawFile(t, plainPieces, alteredPieces, markPieces)
		s := newSession(t)
		readSomehow(t, s, f.String())

		want := f.String()
		for _, i := range rapid.SliceOfNDistinct(rapid.SampledFrom(f.named), 0, 3, rapid.ID).Draw(t, "changed") {
			want = strings.Replace(want, nameOf(i), fmt.Sprintf("other%dq", i), 1)
		}
		require.Equal(t, want, s.write(filter.Clean(want)))
	})
}

func TestLinesMayBeAddedAndDeleted(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		f := drawFile(t, plainPieces, alteredPieces)
		s := newSession(t)
		readSomehow(t, s, f.String())

		at := rapid.SampledFrom(f.named).Draw(t, "at")
		if rapid.Bool().Draw(t, "adds") {
			f.lines = slices.Insert(f.lines, at, "stop = <|im_end|>")
		} else {
			f.lines = slices.Delete(f.lines, at, at+1)
		}
		want := f.String()
		sent := filter.Clean(want)
		got, refusal := s.call(object{"path": "a.txt", "content": sent})
		if refusal != nil { // Only lines that read alike leave room for doubt.
			shown := strings.Split(sent, "\n")
			require.Less(t, len(slices.Compact(slices.Sorted(slices.Values(shown)))), len(shown), refusal.Reason)
			return
		}
		// A mark in a line of the model's own is the model's, unless the source had a broken token.
		require.Equal(t, want, strings.Replace(got["content"].(string), "stop = <·", "stop = <", 1))
	})
}

func TestAnExactEditChangesOnlyWhatItMeans(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		f := drawFile(t, plainPieces, alteredPieces, markPieces)
		s := newSession(t)
		readSomehow(t, s, f.String())

		word := nameOf(rapid.SampledFrom(f.named).Draw(t, "changed"))
		before, after, _ := strings.Cut(filter.Clean(f.String()), word)
		left := []rune(before)
		right := []rune(after)
		left = left[rapid.IntRange(0, len(left)).Draw(t, "from"):]
		right = right[:rapid.IntRange(0, len(right)).Draw(t, "to")]
		got := s.edit(f.String(), string(left)+word+string(right), string(left)+"other"+string(right))
		require.Equal(t, strings.Replace(f.String(), word, "other", 1), got)
	})
}

func TestACutFileCanBeEditedButNotWrittenWhole(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		f := drawFile(t, plainPieces, alteredPieces)
		whole := f.String() + rows(0, 600)
		s := newSession(t)
		s.limit = rapid.IntRange(4000, 8000).Draw(t, "limit")
		readSomehow(t, s, whole)

		shown := filter.Clean(f.String())
		s.refusal(shown + rows(0, 40) + rows(560, 600))
		got := s.edit(whole, shown+rows(0, 1), strings.Replace(shown, nameOf(0), "other", 1)+rows(0, 1))
		require.Equal(t, strings.Replace(whole, nameOf(0), "other", 1), got)
	})
}

func TestACallThatNamesAnotherSourceIsUntouched(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		f := drawFile(t, plainPieces, alteredPieces, []string{password, "\xff"})
		s := newSession(t)
		shown := s.read(f.String())
		path := rapid.SampledFrom([]string{"b.txt", "a.txt.bak", "aa.txt", "txt"}).Draw(t, "path")
		require.Empty(t, s.find(asJSON(object{"path": path, "content": shown})))
	})
}

func TestASourceThatReallyHoldsTheMarksIsUntouched(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		s := newSession(t)
		s.read(drawFile(t, plainPieces, alteredPieces, []string{password}).String()) // as the file was before
		f := drawFile(t, plainPieces, markPieces)
		want := s.read(f.String()) + drawFile(t, plainPieces, markPieces).String()
		require.Equal(t, want, s.write(want))
	})
}

func TestARestoredCallIsNotRestoredAgain(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		f := drawFile(t, plainPieces, alteredPieces)
		s := newSession(t)
		readSomehow(t, s, f.String())
		want := strings.Replace(f.String(), nameOf(0), "other", 1)
		require.Equal(t, want, s.write(want))
	})
}

func TestAnyWriteEndsInTextOrARefusal(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		all := [][]string{plainPieces, alteredPieces, markPieces, {password, "\xff", "\n", "12\t", `\u001b`, "@@"}}
		s := newSession(t)
		s.limit = rapid.IntRange(0, 200).Draw(t, "limit")
		readSomehow(t, s, drawFile(t, all...).String())
		args := object{"path": "a.txt"}
		for _, key := range rapid.SampledFrom([][]string{{"content"}, {"old", "new"}, {"a", "b"}}).Draw(t, "keys") {
			args[key] = filter.Clean(drawFile(t, all...).String())
		}
		if got, refusal := s.call(args); refusal == nil {
			for key, sent := range args {
				require.Equal(t, visible(sent.(string)), visible(got[key].(string)), "only hidden characters and marks may change")
			}
		}
	})
}

// visible returns what is left of s without anything that sanitizing removes or adds.
func visible(s string) string {
	return strings.NewReplacer("·", "", "␟", "", "␀", "").Replace(filter.Clean(s))
}
