package parts

import (
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// Size returns the length of the parts' Text.
func Size[P Part](parts []P) int {
	size := max(len(parts)-1, 0)
	for _, p := range parts {
		size += len(part(p).render())
	}
	return size
}

// Cap cuts the middle out of scrubbed parts whose Text is longer than limit, so
// that it no longer is, and returns how many bytes it cut. A notice takes their
// place and gives ref, if any, as the place of the whole. It stays even where it
// alone is over the limit. Media stays wherever it stands if all its placeholders
// fit beside the notice, and is otherwise cut like the rest, a part at a time.
func Cap[P Part](parts []P, limit int, ref string, f scrub.Filter) (capped []P, cut int) {
	// The edges of the cut may complete a token, whose escape then needs room.
	for room := limit; ; room -= 8 {
		if capped, cut = cutMiddle(parts, room, ref); cut == 0 {
			return capped, 0
		}
		clean, changes := Scrub(capped, f)
		if changes == 0 || Size(clean) <= limit || room <= limit-64 {
			return clean, cut
		}
	}
}

func cutMiddle[P Part](parts []P, limit int, ref string) (capped []P, cut int) {
	texts := make([]string, len(parts))
	total, media := 0, 0 // total is the length of what can be cut
	for i, given := range parts {
		texts[i] = part(given).render()
		if total += len(texts[i]) + 1; part(given).isMedia() {
			media += len(texts[i]) + 1
		}
	}
	room, keepMedia := limit, media+len(notice(total, ref)) <= limit
	if keepMedia {
		room, total = room-media, total-media
	}
	if total <= max(room+1, 1) {
		return parts, 0
	}
	room = max(room-len(notice(total, ref))-2, 0)
	headEnd, tailStart := room-room/2, total-1-room/2

	// The first part to lose anything takes the notice, between its head and its tail.
	var first part
	var head, tail string
	noticeAt, offset := -1, 0
	for i, given := range parts {
		p, text := part(given), texts[i]
		if keepMedia && p.isMedia() {
			capped = append(capped, given)
			continue
		}
		start, end := offset, offset+len(text)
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
		cut += len(text) - len(h) - len(t)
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
			cut++ // the line end before it
		}
	}
	capped[noticeAt] = P(first.withText(join(head, notice(cut, ref), tail)))
	return capped, cut
}

// Short returns s scrubbed and capped. A limit of zero or less is no limit.
func Short(s string, limit int, f scrub.Filter) string {
	if s = f.Clean(s); limit <= 0 || len(s) <= limit {
		return s
	}
	capped, _ := Cap([]part{{Text: s}}, limit, "", f)
	return capped[0].Text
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
