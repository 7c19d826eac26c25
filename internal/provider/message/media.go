package message

import (
	"encoding/base64"
	"net/http"
	"slices"
	"strings"

	"github.com/toolreg/toolreg/internal/sanitize/parts"
)

const pdf = "application/pdf"

var (
	commonMedia = []string{"image/png", "image/jpeg", "image/webp", pdf}
	allMedia    = append([]string{"image/gif"}, commonMedia...)
)

// A block is a run of text, or one piece of media that the API takes.
type block struct {
	text       string
	mime, name string
	data       string // in base64
}

func (b block) dataURL() string { return "data:" + b.mime + ";base64," + b.data }

// blocks returns the parts in order. Media of other types than those given
// becomes its placeholder, and blank text, which Anthropic refuses, is left out.
func blocks(list []Part, takes []string) (all []block, hasMedia bool) {
	from := 0
	flush := func(to int) {
		if s := parts.Text(list[from:to]); strings.TrimSpace(s) != "" {
			all = append(all, block{text: s})
		}
		from = to + 1
	}
	for i, p := range list {
		if mime := mediaType(p); slices.Contains(takes, mime) {
			flush(i)
			all, hasMedia = append(all, block{mime: mime, name: p.Name, data: base64.StdEncoding.EncodeToString(p.Data)}), true
		}
	}
	flush(len(list))
	return all, hasMedia
}

// mediaType returns the plain MIME type of a part that is media. The bytes
// overrule the label, since a JPEG that is called a PNG fails the whole request.
func mediaType(p Part) string {
	if len(p.Data) == 0 || parts.IsTextMIME(p.MIME) {
		return ""
	}
	mime, _, _ := strings.Cut(strings.ToLower(p.MIME), ";")
	if mime = strings.TrimSpace(mime); mime == "image/jpg" {
		mime = "image/jpeg"
	}
	if sniffed := http.DetectContentType(p.Data); slices.Contains(allMedia, mime) && slices.Contains(allMedia, sniffed) {
		return sniffed
	}
	return mime
}
