package message

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/toolreg/toolreg/internal/sanitize/parts"
)

// A media is what an API takes in results besides text. A limit of 0 is none.
// Sizes are those of base64.
type media struct {
	types       []string
	notInErrors bool
	still       string // the type that may not be animated
	unlocked    bool   // a PDF may not be encrypted

	each, side, patches int // of an image: bytes, pixels on a side, and squares of 32 pixels
	document            int // bytes of a PDF
	pages               int // of all the PDFs in a request
	count, total        int // of a request: images, and bytes of all media
	crowd, crowdedSide  int // past so many images, side is lower
}

// admit turns the media that the API would refuse into text, since one such part
// fails the request and each later one. What is left has its true type.
// The limits of a request are held to these results, which are all that it sees.
func (m media) admit(results []Result) {
	if m.crowd > 0 && images(results) > m.crowd {
		m.side = m.crowdedSide
	}
	var used usage
	for _, r := range results {
		for i, p := range r.Parts {
			if !isMedia(p) {
				continue
			}
			var note string
			if f, ok := m.kind(p, r.Failed); ok {
				objection := m.object(f, len(p.Data), &used)
				if objection == "" {
					r.Parts[i].MIME = f.mime
					continue
				}
				note = " (not shown: " + objection + ")"
			}
			r.Parts[i] = Part{Text: parts.Text(r.Parts[i:i+1]) + note}
		}
	}
}

// kind returns what a part is, and whether the API takes that type at all. The
// bytes of an image overrule its label, as with a JPEG that is called a PNG.
func (m media) kind(p Part, inError bool) (f file, taken bool) {
	claimed := plainMIME(p.MIME)
	if m.types == nil || inError && m.notInErrors || !slices.Contains(knownTypes, claimed) {
		return f, false
	}
	if f = inspect(p.Data); f.mime == pdf && claimed != pdf {
		f = file{}
	}
	return f, slices.Contains(m.types, cmp.Or(f.mime, claimed))
}

type usage struct{ images, bytes, pages int }

// object says why a file cannot be sent, or else adds it to what is used.
func (m media) object(f file, bytes int, used *usage) string {
	size := base64.StdEncoding.EncodedLen(bytes)
	count := 1
	if f.mime == pdf {
		m.each = m.document
		count = 0
	}
	over := func(n, limit int) bool { return 0 < limit && limit < n }
	switch {
	case f.mime == "":
		return "its bytes are not of that type"
	case f.cut:
		return "its bytes are cut short"
	case over(size, m.each), over(size, m.total):
		return fmt.Sprintf("it is too large; the limit is %d bytes", base64.StdEncoding.DecodedLen(cmp.Or(m.each, m.total)))
	case over(max(f.width, f.height), m.side):
		return fmt.Sprintf("it is too large at %dx%d pixels; the limit is %d on a side", f.width, f.height, m.side)
	case m.patches > 0 && int64((f.width-1)/32+1)*int64((f.height-1)/32+1) > int64(m.patches):
		return fmt.Sprintf("it is too large at %dx%d pixels", f.width, f.height)
	case f.animated && f.mime == m.still:
		return "it is animated"
	case f.encrypted && m.unlocked:
		return "it is encrypted"
	case over(f.pages, m.pages):
		return fmt.Sprintf("it has %d pages; the limit is %d", f.pages, m.pages)
	case over(used.images+count, m.count), over(used.bytes+size, m.total), over(used.pages+f.pages, m.pages):
		return "this turn has as much media as it may"
	}
	used.images += count
	used.bytes += size
	used.pages += f.pages
	return ""
}

func images(results []Result) (n int) {
	for _, r := range results {
		for _, p := range r.Parts {
			if isMedia(p) && strings.HasPrefix(plainMIME(p.MIME), "image/") {
				n++
			}
		}
	}
	return n
}

func plainMIME(mime string) string {
	mime, _, _ = strings.Cut(strings.ToLower(mime), ";")
	if mime = strings.TrimSpace(mime); mime == "image/jpg" {
		return jpeg
	}
	return mime
}

func isMedia(p Part) bool          { return len(p.Data) > 0 && !parts.IsTextMIME(p.MIME) }
func hasMedia(content []Part) bool { return slices.ContainsFunc(content, isMedia) }

// A block is a run of text, or one piece of media.
type block struct {
	text       string
	mime, name string
	data       string // in base64
}

func (b block) dataURL() string { return "data:" + b.mime + ";base64," + b.data }

// blocks returns the parts in order. Blank text, which some APIs refuse, is left out.
func blocks(content []Part) (list []block) {
	from := 0
	flush := func(to int) {
		if s := parts.Text(content[from:to]); strings.TrimSpace(s) != "" {
			list = append(list, block{text: s})
		}
		from = to + 1
	}
	for i, p := range content {
		if isMedia(p) {
			flush(i)
			list = append(list, block{mime: p.MIME, name: p.Name, data: base64.StdEncoding.EncodeToString(p.Data)})
		}
	}
	flush(len(content))
	return list
}

// attachments returns the blocks of media, for an API that keeps them apart from the text.
func attachments(content []Part) []block {
	return slices.DeleteFunc(blocks(content), func(b block) bool { return b.mime == "" })
}
