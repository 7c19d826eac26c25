// Package cut shortens JSON so that it stays JSON, and words the notice that stands
// for whatever is cut from a result.
package cut

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/lazyregexp"
)

// A Unit is what a notice counts.
type Unit string

// The units.
const (
	Bytes   Unit = "byte"
	items   Unit = "item"
	members Unit = "member"
)

// Notice returns what stands for n units that were cut. directions are those of a Whole, or "".
func Notice(n int, unit Unit, directions string) string {
	if n != 1 {
		unit += "s"
	}
	return "(… " + strconv.Itoa(n) + " " + string(unit) + " cut" + directions + " …)"
}

// noticeStart matches the start of a notice. It needs no escape in a JSON string.
var noticeStart = lazyregexp.New(`\(… \d+ (byte|item|member)s? cut(;| …\))`)

// Marks returns the start of each notice in a text: enough to know it by.
func Marks(text string) []string {
	if !strings.Contains(text, "(… ") {
		return nil
	}
	return noticeStart().FindAllString(text, -1)
}

// maxNoticeLen is the most characters that a notice has, with the longest reference of a spill.
const maxNoticeLen = 1400

// IsNotice reports whether a text is one notice and no more, in a JSON string or by itself.
func IsNotice(text string) bool {
	if utf8.RuneCountInString(text) > maxNoticeLen {
		return false
	}
	if contents, err := jsontext.AppendUnquote(nil, text); err == nil {
		text = string(contents)
	}
	marks := Marks(text)
	return len(marks) == 1 && strings.HasPrefix(text, marks[0]) && strings.HasSuffix(text, " …)") && !strings.Contains(text, "\n")
}

// A Whole says where the whole of a text that is cut can be had. The zero Whole is nowhere.
type Whole struct {
	Spill string // the host's reference

	Ref     string // for read_result
	IsJSON  bool   // read_result reads it as JSON, and not as one string
	Partial bool   // it was too large for all of it to be kept

	isOfEarlierCut bool // places in the text are not those in the whole
}

// IsNowhere reports whether nothing leads to the whole.
func (w Whole) IsNowhere() bool { return w.Spill == "" && w.Ref == "" }

// A Place is where the part that was cut begins.
type Place struct {
	InJSON  bool
	Pointer string
	Offset  int
}

// maxPointerBytes bounds the pointer that directions give.
const maxPointerBytes = 128

// NotKept tells of a Whole that is Partial.
const NotKept = "the result is over 64 MiB, and the rest was not kept"

// Directions returns the words by which the first notice of a text leads to the whole.
func (w Whole) Directions(at Place) string {
	var text []byte
	if w.Spill != "" {
		text = append(text, "; the whole output is at "+w.Spill...)
	}
	if w.Ref == "" {
		return string(text)
	}
	text = append(text, `; to read on, call read_result {"ref":"`+w.Ref+`"`...)
	if !w.isOfEarlierCut && at.InJSON == w.IsJSON && len(at.Pointer) <= maxPointerBytes {
		if at.Pointer != "" {
			text = append(text, `,"path":`...)
			text = jsontree.AppendQuote(text, at.Pointer)
		}
		if at.Offset > 0 {
			text = append(text, `,"offset":`+strconv.Itoa(at.Offset)...)
		}
	}
	text = append(text, '}')
	if w.Partial {
		text = append(text, "; "+NotKept...)
	}
	return string(text)
}
