// Package paging keeps the whole of a result that was cut, and reads it in pages.
//
// A [Text] is a result as it is kept. A [Shelf] puts that in a journal, and opens it
// again as a [Document], which answers each [Query] with a page.
package paging

import (
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolreg/toolreg/internal/outline"
	"github.com/toolreg/toolreg/internal/sanitize/cut"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// MaxBytes is how much of a result is kept.
const MaxBytes = 64 << 20

// A Text is the text of a result, fit to be read in pieces. It is valid UTF-8. If it is
// JSON it is compact, and its strings are clean once they are decoded.
type Text struct {
	Body    string
	IsJSON  bool
	Partial bool // the result was larger than MaxBytes
}

// NewText returns the Text of a result that has been scrubbed with f.
func NewText(scrubbed string, f scrub.Filter) Text {
	t := Text{Body: strings.ToValidUTF8(scrubbed, "\uFFFD")}
	if outline.MayBeJSON(t.Body) {
		// JSON with a repeated key fails here. It is read as one string, since no pointer could reach all of it.
		compact, err := jsontext.AppendFormat(nil, []byte(t.Body), jsontext.AllowInvalidUTF8(true))
		if err == nil {
			t = Text{Body: string(compact), IsJSON: true}.scrubbed(f)
		}
	}
	if len(t.Body) > MaxBytes {
		t = t.bounded()
	}
	return t
}

// scrubbed returns t passed through f. JSON becomes one string if its keys would then collide.
func (t Text) scrubbed(f scrub.Filter) Text {
	if t.IsJSON {
		if f.Spares(t.Body) {
			return t
		}
		clean, _, err := f.JSON([]byte(t.Body))
		t.IsJSON = err == nil
		if t.IsJSON {
			t.Body = string(clean)
		}
	}
	t.Body = f.Clean(t.Body)
	return t
}

// bounded returns what is kept of a text that is larger than MaxBytes.
func (t Text) bounded() Text {
	if t.IsJSON {
		if root, ok := outline.Parse(t.Body); ok {
			body := cut.Shortener{Decode: outline.Value.Decode}.Shorten(root, MaxBytes)
			return Text{Body: body, IsJSON: true, Partial: true}
		}
	}
	return Text{Body: scrub.Head(t.Body, MaxBytes), Partial: true}
}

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
}

// Open returns the document of a text that is clean under f.
func Open(t Text, f scrub.Filter) *Document {
	d := &Document{text: t, filter: f, strings: map[outline.Value]string{}, largeMembers: map[outline.Value]map[string]outline.Value{}}
	if t.IsJSON {
		d.root, d.text.IsJSON = outline.Parse(t.Body)
	}
	return d
}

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
	}
	return s
}
