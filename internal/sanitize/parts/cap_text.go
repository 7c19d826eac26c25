package parts

import (
	"fmt"

	"github.com/toolreg/toolreg/internal/sanitize/cut"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// capText is Cap for parts that are not JSON. Media stays wherever it stands if all its
// placeholders fit beside the notice, and is otherwise cut like the rest, a part at a time.
func capText[P Part](parts []P, limit int, whole cut.Whole, f scrub.Filter) (capped []P, note string) {
	// The edges of the cut may complete a token, whose escape then needs room.
	for room := limit; ; room -= 8 {
		capped, lost := cutMiddle(parts, room, whole)
		if lost == 0 {
			return capped, ""
		}
		clean, changes := Scrub(capped, f)
		if changes == 0 || Size(clean) <= limit || room <= limit-64 {
			return clean, fmt.Sprintf("cut %d bytes from its middle", lost)
		}
	}
}

// cutMiddle returns the parts within limit, and how many bytes they have lost.
func cutMiddle[P Part](parts []P, limit int, whole cut.Whole) (capped []P, lost int) {
	notice := func(n, offset int) string {
		return cut.Notice(n, cut.Bytes, whole.Directions(cut.Place{Offset: offset}))
	}
	texts := make([]string, len(parts))
	total := 0 // the length of what can be cut
	media := 0
	for i, given := range parts {
		texts[i] = part(given).render()
		total += len(texts[i]) + 1
		if part(given).isMedia() {
			media += len(texts[i]) + 1
		}
	}
	room := limit
	keepMedia := media+len(notice(total, limit)) <= limit
	if keepMedia {
		room -= media
		total -= media
	}
	if total <= max(room+1, 1) {
		return parts, 0
	}
	room = max(room-len(notice(total, limit))-2, 0)
	headEnd := room - room/2
	tailStart := total - 1 - room/2

	// The first part to lose anything takes the notice, between its head and its tail.
	var first part
	var head, tail string
	noticeAt := -1
	offset := 0
	for i, given := range parts {
		p := part(given)
		text := texts[i]
		if keepMedia && p.isMedia() {
			capped = append(capped, given)
			continue
		}
		start := offset
		end := offset + len(text)
		offset = end + 1
		if end < headEnd || start > tailStart {
			capped = append(capped, given)
			continue
		}

		var h, t string
		if p.isText() {
			h = scrub.Head(text, headEnd-start)
			t = scrub.Tail(text[len(h):], end-tailStart)
		}
		lost += len(text) - len(h) - len(t)
		switch {
		case noticeAt < 0:
			if p.isText() {
				first = p
			}
			noticeAt = len(capped)
			head = h
			tail = t
			capped = append(capped, given)
		case t != "":
			capped = append(capped, P(p.withText(t)))
		default:
			lost++ // The line end before it is gone too.
		}
	}
	shownBefore := Size(capped[:noticeAt+1]) - len(texts[noticeAt]) + len(head)
	capped[noticeAt] = P(first.withText(join(head, notice(lost, shownBefore), tail)))
	return capped, lost
}

func join(head, middle, tail string) string {
	if head != "" {
		head += "\n"
	}
	if tail != "" {
		middle += "\n"
	}
	return head + middle + tail
}
