package testkit

import (
	"encoding/json"
	"fmt"
	"strings"

	"pgregory.net/rapid"
)

// Shapes generates JSON arrays, objects and strings of a few kilobytes: wide, deep and
// long, with any whitespace and escapes, and with digits that a float64 would lose.
func Shapes() *rapid.Generator[string] {
	return rapid.Custom(func(t *rapid.T) string {
		s := shaper{t, 400, rapid.SampledFrom([]string{"", "", " ", "\r\n\t"}).Draw(t, "space")}
		return s.value(rapid.IntRange(0, 2).Draw(t, "root"), 0)
	})
}

type shaper struct {
	t     *rapid.T
	left  int // how many more values it may make
	space string
}

var pieces = []string{"a", "word ", "é", "日本語", "😀", `"`, `\`, "\n", "\t", "<b>", "/", "~", ",", "]", "}", ":"}

func (s *shaper) text(mostRepeats int) string {
	unit := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 3).Draw(s.t, "pieces"), "")
	return strings.Repeat(unit, rapid.IntRange(1, mostRepeats).Draw(s.t, "repeats"))
}

func (s *shaper) value(kind, depth int) string {
	s.left--
	switch {
	case kind == 0:
		return string(Must(json.Marshal(s.text(300))))
	case kind > 2 || s.left <= 0 || depth > 5:
		return rapid.SampledFrom([]string{"0", "-1.50", "9007199254740993", "1E+400", "true", "null", `""`, "[]", "{ }"}).Draw(s.t, "scalar")
	}
	entries := make([]string, rapid.IntRange(0, 40).Draw(s.t, "entries"))
	for i := range entries {
		entries[i] = s.space + s.value(rapid.IntRange(0, 5).Draw(s.t, "kind"), depth+1) + s.space
		if kind == 2 {
			key := Must(json.Marshal(fmt.Sprint(s.text(1), i)))
			entries[i] = s.space + string(key) + s.space + ":" + entries[i]
		}
	}
	if kind == 2 {
		return "{" + strings.Join(entries, ",") + s.space + "}"
	}
	return "[" + strings.Join(entries, ",") + s.space + "]"
}
