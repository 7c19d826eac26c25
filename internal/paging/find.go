package paging

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/toolreg/toolreg/internal/outline"
)

// A search is where a text was found in the value at a path.
type search struct {
	path, find string
	found      outline.Offsets // the indexes of entries, or the offsets of lines
}

// size returns about how many bytes of memory s takes.
func (s search) size() int { return len(s.path) + len(s.find) + s.found.Size() }

// found returns the places that scan finds for a query. It keeps those of the last
// query, since each page of the matches needs them all.
func (d *Document) found(q Query, scan func(*finder) outline.Offsets) outline.Offsets {
	d.mu.Lock()
	last := d.lastSearch
	d.mu.Unlock()
	if last.path == q.Path && last.find == q.Find {
		return last.found
	}

	found := scan(newFinder(q.Find))
	d.mu.Lock()
	defer d.mu.Unlock()
	next := search{q.Path, q.Find, found}
	d.keptBytes.Add(int64(next.size() - d.lastSearch.size()))
	d.lastSearch = next
	return found
}

// A finder looks for one text, in any letter case.
type finder struct {
	sought []byte
	folded []byte // the text that was searched last
}

func newFinder(sought string) *finder { return &finder{sought: appendFolded(nil, sought)} }

// appendFolded appends s in one letter case, a character for a character.
func appendFolded(folded []byte, s string) []byte {
	for _, r := range s {
		switch {
		case 'A' <= r && r <= 'Z':
			folded = append(folded, byte(r)+'a'-'A')
		case r < utf8.RuneSelf:
			folded = append(folded, byte(r))
		default:
			folded = utf8.AppendRune(folded, unicode.ToLower(unicode.ToUpper(r)))
		}
	}
	return folded
}

func (f *finder) isIn(s string) bool {
	f.folded = appendFolded(f.folded[:0], s)
	return bytes.Contains(f.folded, f.sought)
}

// offsetIn returns where the text first stands in s, which has it.
func (f *finder) offsetIn(s string) int {
	f.isIn(s)
	before, _, _ := bytes.Cut(f.folded, f.sought)
	characters := utf8.RuneCount(before)
	for offset := range s {
		if characters == 0 {
			return offset
		}
		characters--
	}
	return 0
}

// isInJSON reports whether JSON has the text, with its strings decoded. A text that has
// a backslash may have been copied from a page, and so is sought as it is written too.
func (f *finder) isInJSON(text string) bool {
	if !strings.Contains(text, `\`) {
		return f.isIn(text)
	}
	return f.isIn(withoutEscapes(text)) || bytes.Contains(f.sought, []byte(`\`)) && f.isIn(text)
}

// inEntries returns the indexes of the entries that have the text.
func (f *finder) inEntries(entries outline.Entries) (indexes outline.Offsets) {
	for i := range entries.Len() {
		if e := entries.At(i); f.isInJSON(e.Lead + e.Value.Text()) {
			indexes.Append(i)
		}
	}
	return indexes
}

// inLines returns the offsets of the lines that have the text.
func (f *finder) inLines(s string) (offsets outline.Offsets) {
	offset := 0
	for line := range strings.Lines(s) {
		if f.isIn(line) {
			offsets.Append(offset)
		}
		offset += len(line)
	}
	return offsets
}
