package toolreg

import (
	"fmt"
	"strings"

	"github.com/toolreg/toolreg/internal/sanitize/parts"
)

// limitData drops what a result holds besides its text, where that passes the limit of
// WithMaxDataBytes. Each kind of data stays if it fits beside those before it.
func (x exit) limitData(res *Result) {
	if x.maxData <= 0 {
		return
	}
	room := x.maxData
	fits := func(what string, size int) bool {
		if size > room {
			res.Notes = append(res.Notes, fmt.Sprintf("dropped %s: %d bytes, and the limit is %d", what, x.maxData-room+size, x.maxData))
			return false
		}
		room -= size
		return true
	}

	rest, size := parts.WithoutMedia(res.Content)
	if !fits("the structured result and media", size+len(res.Structured)) {
		res.Content, _ = parts.Scrub(rest, x.filter)
		res.Structured = nil
	}
	rest, size = parts.WithoutLabels(res.Content)
	if !fits("the names and URIs of parts", size) {
		res.Content, _ = parts.Scrub(rest, x.filter)
	}
	if failure, ok := res.Err.(*Error); ok && !fits("the error's fields", sizeOfFields(failure.Fields)) { //nolint:errorlint // The exit has just made it.
		failure.Fields = nil
	}
	meta, notes := storableMeta(res.Meta) // A note is stored in place of each value that cannot be.
	if !fits("Meta", meta.size()+len(strings.Join(notes, `","`))) {
		res.Meta = nil
	}
}

// sizeOfFields returns about how many bytes an error's fields take as JSON.
func sizeOfFields(fields []FieldError) (size int) {
	for _, field := range fields {
		size += len(`{"path":"","message":""},`) + len(field.Path) + len(field.Message)
	}
	return size
}
