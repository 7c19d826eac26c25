package paging

import (
	"strconv"
	"strings"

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

	changes scrub.Changes // that the last filter has made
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
	t.changes = 0
	if t.IsJSON {
		if isClean(t.Body, f) {
			return t
		}
		clean, changes, err := f.JSON([]byte(t.Body))
		t.changes = changes
		t.IsJSON = err == nil
		if t.IsJSON {
			t.Body = string(clean)
		}
	}
	body, changes := f.Text(t.Body)
	t.Body = body
	t.changes |= changes
	return t
}

// isClean reports whether f would leave the JSON of a Text as it is. Without its escapes
// the text holds each string as it is decoded, so two scans spare most results a parse.
func isClean(body string, f scrub.Filter) bool {
	if f.Clean(body) != body {
		return false
	}
	if !strings.Contains(body, `\`) {
		return true
	}
	decoded := withoutEscapes(body)
	return f.Clean(decoded) == decoded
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

// withoutEscapes returns the JSON of a Text with each escape replaced by its character.
// A Text has escapes only for ASCII, and Go writes those alike.
func withoutEscapes(text string) string {
	var plain strings.Builder
	plain.Grow(len(text))
	for {
		i := strings.IndexByte(text, '\\')
		if i < 0 {
			plain.WriteString(text)
			return plain.String()
		}
		plain.WriteString(text[:i])
		character, _, rest, _ := strconv.UnquoteChar(text[i:], '"') // It fails only for a damaged record, and then leaves no rest.
		plain.WriteRune(character)
		text = rest
	}
}
