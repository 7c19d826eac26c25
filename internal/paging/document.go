// Package paging keeps the whole of a result that was cut, and reads it in pages.
//
// A [Text] is a result as it is kept. A [Shelf] holds that or puts it in a journal, and
// opens it again as a [Document], which answers each [Query] with a page.
package paging

import (
	"strings"
	"sync"
	"sync/atomic"

	"github.com/toolreg/toolreg/internal/outline"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// A Document is a Text that has been opened. It is safe for concurrent use.
type Document struct {
	text   Text
	root   outline.Value // if the text is JSON
	filter scrub.Filter

	// These keep the work that each page would otherwise repeat.
	mu           sync.Mutex // guards the fields below
	strings      map[outline.Value]string
	largeMembers map[outline.Value]map[string]outline.Value
	lastSearch   search

	keptBytes atomic.Int64 // about what those fields and the outline take
}

// mapEntryBytes is about what an entry of a Document's maps takes, besides what it points to.
const mapEntryBytes = 96

// Open returns the document of a text that is clean under f.
func Open(t Text, f scrub.Filter) *Document {
	d := &Document{text: t, filter: f, strings: map[outline.Value]string{}, largeMembers: map[outline.Value]map[string]outline.Value{}}
	if t.IsJSON {
		d.root, d.text.IsJSON = outline.Parse(t.Body)
	}
	if d.text.IsJSON {
		d.keptBytes.Store(int64(d.root.IndexBytes()))
	}
	return d
}

// Changes returns what the filter of its reader has changed in a result that a shelf has opened.
func (d *Document) Changes() scrub.Changes { return d.text.changes }

// largeBytes is the size from which a value may take several pages.
const largeBytes = 128

// decode returns the contents of a string, and decodes a large one only once.
func (d *Document) decode(v outline.Value) string {
	if len(v.Text()) < largeBytes {
		return v.Decode()
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	s, known := d.strings[v]
	if !known {
		s = v.Decode()
		d.strings[v] = s
		d.keptBytes.Add(mapEntryBytes)
		if strings.Contains(v.Text(), `\`) { // Any other string is a part of the text.
			d.keptBytes.Add(int64(len(s)))
		}
	}
	return s
}
