// Package parts treats the parts of a result as the one text that a model
// reads: it renders, scrubs, caps and wraps them together.
//
// No function changes the parts that it is given.
package parts

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/toolreg/toolreg/internal/sanitize/scrub"
	"github.com/toolreg/toolreg/internal/schema/fastpath"
)

// Part is satisfied by the public Part type, which this package cannot import.
type Part interface {
	~struct {
		Text            string
		Data            []byte
		MIME, URI, Name string
	}
}

type part struct {
	Text            string
	Data            []byte
	MIME, URI, Name string
}

// maxLabel bounds each name that a placeholder shows.
const maxLabel = 256

// IsTextMIME reports whether data of a MIME type is read as text.
func IsTextMIME(mime string) bool {
	mime, parameters, _ := strings.Cut(strings.ToLower(mime), ";")
	group, subtype, _ := strings.Cut(strings.TrimSpace(mime), "/")
	if group == "text" || strings.Contains(parameters, "charset=utf-8") && group == "application" {
		return true
	}
	switch subtype[strings.LastIndexAny(subtype, "+-")+1:] {
	case "json", "ndjson", "jsonl", "xml", "yaml", "toml", "javascript", "ecmascript", "typescript",
		"sql", "graphql", "sh", "csv", "markdown", "urlencoded":
		return true
	}
	return false
}

func (p part) hasTextData() bool { return len(p.Data) > 0 && IsTextMIME(p.MIME) }
func (p part) isMedia() bool     { return len(p.Data) > 0 && !IsTextMIME(p.MIME) }
func (p part) isLink() bool      { return p.Text == "" && len(p.Data) == 0 && (p.URI != "" || p.Name != "") }
func (p part) isText() bool      { return !p.isMedia() && !p.isLink() }
func (p part) isPlain() bool     { return len(p.Data) == 0 && p.MIME == "" && p.URI == "" && p.Name == "" }

// render returns what a reader of text gets for p.
func (p part) render() string {
	if p.Text != "" && len(p.Data) == 0 {
		return p.Text
	}
	var rest string
	switch {
	case p.hasTextData():
		rest = string(p.Data)
	case p.isMedia():
		rest = placeholder("attachment", p.Name, p.URI, p.MIME, fmt.Sprint(len(p.Data), " bytes"))
	case p.isLink():
		return placeholder("link", p.Name, p.URI, p.MIME)
	default:
		return p.Text
	}
	if p.Text != "" {
		return p.Text + "\n" + rest
	}
	return rest
}

// placeholder uses round brackets because no control token ends in one: a
// square bracket would complete the name "[INST".
func placeholder(kind string, labels ...string) string {
	labels = slices.DeleteFunc(labels, func(label string) bool { return label == "" })
	for i, label := range labels {
		labels[i] = scrub.Clip(label, maxLabel)
	}
	return "(" + kind + ": " + strings.Join(labels, ", ") + ")"
}

// withText returns the text part p holding s in place of its own text.
func (p part) withText(s string) part {
	if p.hasTextData() {
		p.Data = []byte(s)
	} else {
		p.Text = s
	}
	return p
}

// Text returns the parts joined by line ends, with a placeholder for each one
// that is not text.
func Text[P Part](parts []P) string {
	if len(parts) == 1 {
		return part(parts[0]).render()
	}
	texts := make([]string, len(parts))
	for i, p := range parts {
		texts[i] = part(p).render()
	}
	return strings.Join(texts, "\n")
}

// Equal reports whether a and b hold the same parts.
func Equal[P Part](a, b []P) bool {
	return slices.EqualFunc(a, b, func(x, y P) bool {
		p, q := part(x), part(y)
		return p.Text == q.Text && p.MIME == q.MIME && p.URI == q.URI && p.Name == q.Name && bytes.Equal(p.Data, q.Data)
	})
}

// IsCleanText reports whether the parts are certainly one plain text that needs no
// scrubbing and does not look as if it had had any. It must have at most limit bytes,
// unless that is zero or less. doc, the structured result, must be empty or be that text.
func IsCleanText[P Part](parts []P, doc []byte, limit int, f scrub.Filter) bool {
	if len(parts) != 1 || !part(parts[0]).isPlain() {
		return false
	}
	text := part(parts[0]).Text
	if limit > 0 && len(text) > limit {
		return false
	}
	if len(doc) > 0 && (string(doc) != text || !fastpath.Valid(text)) {
		return false
	}
	return f.Spares(text) && !f.HasLookalike(text)
}

// Scrub returns the parts with every string in them scrubbed. A part with both
// Text and Data comes back as two, and text in another charset as UTF-8.
func Scrub[P Part](parts []P, f scrub.Filter) ([]P, scrub.Changes) {
	if len(parts) == 0 {
		return nil, 0
	}
	if len(parts) == 1 && part(parts[0]).isPlain() {
		text, changes := f.Text(part(parts[0]).Text)
		return []P{P(part{Text: text})}, changes
	}

	var changes scrub.Changes
	clean := make([]P, 0, len(parts))
	var texts []string
	var places []int
	add := func(p part) {
		if p.isText() {
			texts, places = append(texts, p.render()), append(places, len(clean))
		}
		clean = append(clean, P(p))
	}
	for _, given := range parts {
		p := part(given).asUTF8()
		for _, label := range []*string{&p.MIME, &p.URI, &p.Name} {
			var c scrub.Changes
			*label, c = f.Text(*label)
			changes |= c
		}
		if p.Text != "" && len(p.Data) > 0 {
			add(part{Text: p.Text})
			p.Text = ""
		}
		add(p)
	}
	changes |= f.Texts(texts)
	for i, place := range places {
		clean[place] = P(part(clean[place]).withText(texts[i]))
	}
	return clean, changes
}

// ScrubJSON scrubs the structured result that stands beside parts. The clean JSON
// becomes the text where the text was that JSON, and with standIn where there was none.
func ScrubJSON[P Part](parts []P, doc []byte, standIn bool, f scrub.Filter) (_ []P, clean []byte, changes scrub.Changes, err error) {
	if len(doc) == 0 {
		return parts, doc, 0, nil
	}
	var text string
	mirrored := len(parts) == 1 && part(parts[0]).Text == string(doc)
	if mirrored {
		text = part(parts[0]).Text
	} else {
		text = string(doc)
	}
	if clean = doc; !f.Spares(text) || !fastpath.Valid(text) {
		if clean, changes, err = f.JSON(doc); err != nil {
			return parts, nil, 0, err
		}
	}
	if changes != 0 {
		text = string(clean)
	}
	if standIn && Size(parts) == 0 || mirrored && changes != 0 {
		parts = []P{P(part{Text: text})}
	}
	return parts, clean, changes, nil
}
