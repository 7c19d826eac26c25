package writeback

import (
	"index/suffixarray"
	"slices"
	"strings"

	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// A view is one layout of a text, with the tables that find things in it. It builds
// each table when that is first needed, and serves one call.
type view struct {
	text
	reading *Reading
	source  *text // of which it is a layout

	allLines []line
	byText   map[string]*sameLines
	byWord   map[string][]int
	inside   int
	searches int
	suffixes *suffixarray.Index
}

// A line is a line of a text without its line feed. Its marks count from its own start.
type line struct {
	shown string
	start int
	marks []mark
}

// sameLines are the lines of a view that read alike.
type sameLines struct {
	numbers []int
	altered bool // one of them differs from the source
	differ  bool // they are not alike in the source
}

// viewsOf returns every layout of every text of the readings, in their order.
// What looks like an alteration and is none gets a mark that says so.
func viewsOf(readings []*Reading, rules *scrub.Rules, keepReturns bool) (views []*view) {
	for _, r := range readings {
		for i, t := range r.texts {
			for _, layout := range layouts(t, keepReturns) {
				layout.Marks = withMore(layout.Marks, genuineMarks(layout.Shown, rules))
				views = append(views, &view{text: layout, reading: r, source: &r.texts[i]})
			}
		}
	}
	return views
}

func linesOf(t text) []line {
	lines := make([]line, 0, strings.Count(t.Shown, "\n")+1)
	marks := t.Marks
	start := 0
	for shown := range strings.SplitSeq(t.Shown, "\n") {
		l := line{shown: shown, start: start}
		start += len(shown) + len("\n")
		for len(marks) > 0 && marks[0].To < start {
			l.marks = append(l.marks, marks[0].moved(-l.start))
			marks = marks[1:]
		}
		lines = append(lines, l)
	}
	return lines
}

func (v *view) lines() []line {
	if v.allLines == nil {
		v.allLines = linesOf(v.text)
	}
	return v.allLines
}

// linesLike returns the lines that read as shown, or nil.
func (v *view) linesLike(shown string) *sameLines {
	if v.byText != nil {
		return v.byText[shown]
	}
	lines := v.lines()
	v.byText = make(map[string]*sameLines, len(lines))
	for i, l := range lines {
		same := v.byText[l.shown]
		if same == nil {
			same = &sameLines{}
			v.byText[l.shown] = same
		}
		same.numbers = append(same.numbers, i)
		same.altered = same.altered || hasAlteration(l.marks)
		same.differ = same.differ || !slices.Equal(l.marks, lines[same.numbers[0]].marks)
	}
	return v.byText[shown]
}

// linesWith returns the numbers of the lines that have a word.
func (v *view) linesWith(word string) []int {
	if v.byWord != nil {
		return v.byWord[word]
	}
	v.byWord = map[string][]int{}
	for i, l := range v.lines() {
		for _, piece := range split(l.shown) {
			if numbers := v.byWord[piece]; isWord(piece) && (len(numbers) == 0 || numbers[len(numbers)-1] != i) {
				v.byWord[piece] = append(numbers, i)
			}
		}
	}
	return v.byWord[word]
}

const (
	// maxOccurrences bounds how many places of one string are compared.
	maxOccurrences = 64
	// maxScans is how many searches read the whole view, before an index is worth building.
	maxScans = 256
)

// occurrences returns places where s, which is not empty, stands in v.
func (v *view) occurrences(s string) (places []int) {
	if len(s) > len(v.Shown) {
		return nil
	}
	v.searches++
	if v.searches > maxScans {
		if v.suffixes == nil {
			v.suffixes = suffixarray.New([]byte(v.Shown))
		}
		return v.suffixes.Lookup([]byte(s), maxOccurrences)
	}
	for from := 0; len(places) < maxOccurrences; {
		i := strings.Index(v.Shown[from:], s)
		if i < 0 {
			break
		}
		places = append(places, from+i)
		from += i + 1
	}
	return places
}
