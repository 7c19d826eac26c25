package cut

import (
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/outline"
)

// MinRoom is the room in which any value can be written, if only as a notice.
const MinRoom = 48

// A Shortener writes JSON in less room than it needs. It keeps the first items of an
// array, both ends of a string, and if it can, something of each member of an object.
// What it keeps whole is copied as it is written.
type Shortener struct {
	// Decode returns the contents of a string, fit to be cut anywhere: no part of them is a secret.
	Decode func(outline.Value) string
	Whole  Whole
}

// Shorten returns v in at most room bytes, which is no less than MinRoom. The directions
// to the whole come on top, in the first notice.
func (s Shortener) Shorten(v outline.Value, room int) string {
	w := writer{Shortener: s}
	w.value(v, max(room, MinRoom))
	return string(w.text)
}

// AllCut returns a JSON string that is nothing but the notice for all of v.
func (s Shortener) AllCut(v outline.Value) string {
	notice := Notice(len(v.Text()), Bytes, s.Whole.Directions(Place{InJSON: true}))
	return string(jsontree.AppendQuote(nil, notice))
}

// A writer is the state of one call of Shorten.
type writer struct {
	Shortener
	text []byte
	path []string // to the value that is being written

	hasCut          bool
	directionsBytes int
}

// used returns how many bytes have been written that count towards the room.
func (w *writer) used() int { return len(w.text) - w.directionsBytes }

// notice returns the notice for n units of the current value, which begin at offset.
func (w *writer) notice(n int, unit Unit, offset int) string {
	if w.hasCut {
		return Notice(n, unit, "")
	}
	w.hasCut = true
	var pointer jsontext.Pointer
	for _, token := range w.path[:min(len(w.path), maxPointerBytes+1)] { // A longer one is not given.
		pointer = pointer.AppendToken(token)
	}
	directions := w.Whole.Directions(Place{InJSON: true, Pointer: string(pointer), Offset: offset})
	w.directionsBytes = QuotedLen(directions)
	return Notice(n, unit, directions)
}

func (w *writer) value(v outline.Value, room int) {
	switch {
	case len(v.Text()) <= room:
		w.text = append(w.text, v.Text()...)
	case v.Kind() == outline.String:
		w.ends(w.Decode(v), room)
	case v.Kind() == outline.Scalar: // A part of a number would be another number.
		w.text = jsontree.AppendQuote(w.text, w.notice(len(v.Text()), Bytes, 0))
	default:
		w.container(v, room)
	}
}

// ends writes a string without its middle.
func (w *writer) ends(s string, room int) {
	room -= len(`""`)
	if len(HeadWithin(s, room)) == len(s) { // It was written with more escapes than it needs.
		w.text = jsontree.AppendQuote(w.text, s)
		return
	}
	room -= len(Notice(len(s), Bytes, ""))
	head := HeadWithin(s, room-room/2)
	tail := TailWithin(s[len(head):], room/2)
	notice := w.notice(len(s)-len(head)-len(tail), Bytes, len(head))
	w.text = jsontree.AppendQuote(w.text, head+notice+tail)
}

// container writes an array or an object that is larger than room.
func (w *writer) container(v outline.Value, room int) {
	text := v.Text()
	entries := v.Entries()
	closing := closingOf(text, room)
	room -= len("[") + len(closing)

	w.text = append(w.text, text[0])
	if share, ok := shareOfEach(v, room); ok {
		for i := range entries.Len() {
			w.entry(v, i, entries.At(i), share)
		}
	} else {
		w.firstEntries(v, room)
	}
	w.text = append(w.text, closing...)
}

// closingOf returns the bracket that ends a text, with the line end and the indent before it if there is ample room.
func closingOf(text string, room int) string {
	last := len(text) - 1
	closing := text[len(strings.TrimRight(text[:last], " \t\r\n")):]
	if len(closing) > (room-MinRoom)/8 {
		return text[last:]
	}
	return closing
}

// mostShortened is how many members of one object are shortened at most. Where more
// are large, a few whole ones tell a reader more than a scrap of each.
const mostShortened = 32

// shareOfEach returns the room that each value gets if all the members of an object are
// written, the small ones whole. It reports false if that is too little, and for an array.
func shareOfEach(v outline.Value, room int) (share int, ok bool) {
	entries := v.Entries()
	if v.Kind() != outline.Object || entries.Len() > room {
		return 0, false
	}
	least := max(room/mostShortened, MinRoom)
	sizes := make([]int, entries.Len())
	for i := range sizes {
		e := entries.At(i)
		sizes[i] = len(e.Value.Text())
		room -= e.Size() - sizes[i]
	}
	share = Share(sizes, room)
	return share, share >= least
}

// Share returns the largest size such that things of the given sizes fit in room, once each
// that is larger has been cut to it. If all fit as they are, that is room.
func Share(sizes []int, room int) int {
	left := room
	for i, size := range slices.Sorted(slices.Values(sizes)) {
		share := left / (len(sizes) - i)
		if size > share {
			return share
		}
		left -= size
	}
	return room
}

// firstEntries writes as many entries as fit, and a notice for the others. It shortens
// the last of them if that would otherwise leave half of the room unused.
func (w *writer) firstEntries(v outline.Value, room int) {
	entries := v.Entries()
	unit := items
	afterNotice := ""
	if v.Kind() == outline.Object {
		unit = members
		afterNotice = ":null" // The notice is the key, since any other key might be taken.
	}
	end := w.used() + room
	noticeBytes := len(`,""`) + len(Notice(entries.Len(), unit, "")) + len(afterNotice)

	written := 0
	for written < entries.Len() {
		e := entries.At(written)
		left := end - w.used() - len(",") - len(e.Lead)
		if written < entries.Len()-1 {
			left -= noticeBytes
		}
		if len(e.Value.Text()) > left && left < max(room/2, MinRoom) {
			break
		}
		w.entry(v, written, e, left)
		written++
	}
	if written == entries.Len() {
		return
	}
	if written > 0 {
		w.text = append(w.text, ',')
	}
	w.text = jsontree.AppendQuote(w.text, w.notice(entries.Len()-written, unit, written))
	w.text = append(w.text, afterNotice...)
}

// entry writes e, the i'th entry of a container, with its value in room bytes.
func (w *writer) entry(container outline.Value, i int, e outline.Entry, room int) {
	if i > 0 {
		w.text = append(w.text, ',')
	}
	w.text = append(w.text, e.Lead...)
	w.path = append(w.path, Token(container, i, e))
	w.value(e.Value, room)
	w.path = w.path[:len(w.path)-1]
}

// Token returns what stands in a JSON Pointer for e, the i'th entry of a container, before it is escaped.
func Token(container outline.Value, i int, e outline.Entry) string {
	if container.Kind() == outline.Object {
		return e.Key()
	}
	return strconv.Itoa(i)
}
