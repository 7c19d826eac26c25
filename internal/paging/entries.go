package paging

import (
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolreg/toolreg/internal/outline"
	"github.com/toolreg/toolreg/internal/sanitize/cut"
)

// readEntries fills a page with the items of an array or the members of an object.
func (d *Document) readEntries(p *page, v outline.Value) error {
	entries := v.Entries()
	total := entries.Len()
	indexAt := func(offset int) int { return offset }
	if p.query.Find != "" {
		found := d.found(p.query, func(f *finder) outline.Offsets { return f.inEntries(entries) })
		total = found.Len()
		indexAt = found.At
	}
	unit := "items"
	if v.Kind() == outline.Object {
		unit = "members"
	}
	if err := p.begin(total, unit); err != nil {
		return err
	}

	r := entryReader{document: d, page: p, container: v, wholePage: p.room}
	for p.end < total && r.add(indexAt(p.end), entries.At(indexAt(p.end))) {
		p.end++
	}
	text := v.Text()
	return p.finish(text[:1] + strings.Join(r.written, ",") + text[len(text)-1:])
}

// An entryReader puts the entries of one array or object on a page.
type entryReader struct {
	document  *Document
	page      *page
	container outline.Value
	wholePage int // the room of the page while it was empty
	written   []string
}

// add puts e, the i'th entry, on the page. It reports false if e has to wait for the next.
func (r *entryReader) add(i int, e outline.Entry) bool {
	p := r.page
	value := withOnly(p.query.Fields, e.Value)
	place := r.placeOf(i, e)
	overhead := len(e.Lead) + len(place) + len(",")
	if place != "" {
		overhead += len(",")
	}
	if size := overhead + len(value); size <= r.wholePage {
		return r.put(e.Lead+value, place, size)
	}

	pointer := jsontext.Pointer(p.query.Path).AppendToken(cut.Token(r.container, i, e))
	omitted := quoted(string(pointer))
	listingBytes := len(omitted) + len(",")
	if p.omitted == nil {
		listingBytes += omittedBytes
	}
	room := p.room - overhead
	switch {
	case room-listingBytes >= cut.MinRoom:
		p.omitted = append(p.omitted, omitted)
		overhead += listingBytes
	case len(r.written) > 0:
		return false
	case room-noteBytes(notListed) >= cut.MinRoom:
		p.notes = append(p.notes, notListed)
		overhead += noteBytes(notListed)
	case r.container.Kind() == outline.Object && len(e.Lead) > p.room/4:
		return r.skip(e, place)
	default:
		return false
	}
	preview := r.shorten(e.Value, value, min(p.room-overhead, previewBytes))
	return r.put(e.Lead+preview, place, overhead+len(preview))
}

// notListed is the note of a page that has no room for the pointer of its first entry.
const notListed = "the first value is shortened; its path is too long to list, so add its key or index to yours"

// put adds the text of an entry, and reports false if there is no room for its size.
func (r *entryReader) put(text, place string, size int) bool {
	if size > r.page.room {
		return false
	}
	r.page.room -= size
	r.written = append(r.written, text)
	if place != "" {
		r.page.foundAt = append(r.page.foundAt, place)
	}
	return true
}

// skip puts a notice in the place of a member whose key is too long for a page, so that those after it can be read.
func (r *entryReader) skip(e outline.Entry, place string) bool {
	notice := cut.Notice(e.Size()-len(","), cut.Bytes, "; this member's key is too long for a page")
	text := quoted(notice) + ":null"
	if place != "" {
		place = "null"
	}
	return r.put(text, place, len(text)+len(",null,"))
}

// placeOf returns what found_at lists for an entry, or "" if the query finds nothing.
func (r *entryReader) placeOf(i int, e outline.Entry) string {
	switch {
	case r.page.query.Find == "":
		return ""
	case r.container.Kind() == outline.Object:
		return strings.TrimSuffix(e.Lead, ":")
	default:
		return strconv.Itoa(i)
	}
}

// shorten returns text, which is v or some of its members, in room bytes.
func (r *entryReader) shorten(v outline.Value, text string, room int) string {
	if len(text) == len(v.Text()) {
		return cut.Shortener{Decode: r.document.decode}.Shorten(v, room)
	}
	some, _ := outline.Parse(text) // It is an object that was made of valid members.
	return cut.Shortener{Decode: outline.Value.Decode}.Shorten(some, room)
}

// withOnly returns the text of an object with only the given keys. Any other value stays
// as it is, and so does an object if no key is given.
func withOnly(keys map[string]bool, v outline.Value) string {
	if len(keys) == 0 || v.Kind() != outline.Object {
		return v.Text()
	}
	var kept []string
	members := v.Entries()
	for i := range members.Len() {
		if m := members.At(i); keys[m.Key()] {
			kept = append(kept, m.Lead+m.Value.Text())
		}
	}
	return "{" + strings.Join(kept, ",") + "}"
}
