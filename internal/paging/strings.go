package paging

import (
	"strconv"
	"strings"

	"github.com/toolreg/toolreg/internal/outline"
	"github.com/toolreg/toolreg/internal/sanitize/cut"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// readString fills a page with a piece of s, or with those of its lines that have a text.
func (d *Document) readString(p *page, s string) error {
	if p.query.Find != "" {
		return d.readLines(p, s)
	}
	if err := p.begin(len(s), "bytes"); err != nil {
		return err
	}
	from := len(scrub.Head(s, p.query.Offset)) // An offset inside a character stands for its start.
	piece := cut.HeadWithin(s[from:], p.room)
	p.end = max(from+len(piece), p.query.Offset)
	return p.finish(quoted(piece))
}

// readLines fills a page with the lines of s that have the query's text.
func (d *Document) readLines(p *page, s string) error {
	found := d.found(p.query, func(f *finder) outline.Offsets { return f.inLines(s) })
	if err := p.begin(found.Len(), "lines"); err != nil {
		return err
	}
	wholePage := p.room
	var lines strings.Builder
	for ; p.end < found.Len(); p.end++ {
		start := found.At(p.end)
		line := lineAt(s, start)
		place := strconv.Itoa(start)
		overhead := len(place) + len(",")

		omitted := p.omitted
		if overhead+cut.QuotedLen(line) > wholePage {
			// The line's notices say enough where the path would crowd it out.
			if omitted == nil && cut.QuotedLen(p.query.Path) < wholePage/2 {
				omitted = []string{quoted(p.query.Path)}
				overhead += omittedBytes + len(omitted[0])
			}
			line = aroundMatch(line, p.query.Find, min(wholePage-overhead, previewBytes))
		}
		size := overhead + cut.QuotedLen(line)
		if size > p.room {
			break
		}
		p.room -= size
		p.omitted = omitted
		p.foundAt = append(p.foundAt, place)
		lines.WriteString(line)
	}
	return p.finish(quoted(lines.String()))
}

// lineAt returns the line that begins at an offset, with its line end.
func lineAt(s string, offset int) string {
	s = s[offset:]
	if i := strings.IndexByte(s, '\n'); i >= 0 {
		return s[:i+1]
	}
	return s
}

// aroundMatch returns the part of a long line in which a text first stands, with a
// notice on each side where something is cut. That takes about room bytes.
func aroundMatch(line, find string, room int) string {
	text := strings.TrimSuffix(line, "\n")
	lineEnd := line[len(text):]
	room -= 2*len(cut.Notice(len(text), cut.Bytes, "")) + cut.QuotedLen(lineEnd)

	match := len(scrub.Head(text, newFinder(find).offsetIn(line)))
	from := match - len(cut.TailWithin(text[:match], room/4))
	shown := cut.HeadWithin(text[from:], room)
	if after := len(text) - from - len(shown); after > 0 {
		shown += cut.Notice(after, cut.Bytes, "")
	}
	if from > 0 {
		shown = cut.Notice(from, cut.Bytes, "") + shown
	}
	return shown + lineEnd
}
