package parts

import (
	"bytes"
	"mime"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// asUTF8 returns p with its text data decoded from the charset that its MIME type
// declares. The type then declares UTF-8, so that nothing decodes the data again.
func (p part) asUTF8() part {
	if !p.hasTextData() {
		return p
	}
	mediaType, parameters, _ := mime.ParseMediaType(p.MIME) // a malformed type declares nothing
	charset, err := htmlindex.Get(parameters["charset"])
	if err != nil || charset == unicode.UTF8 || charset == encoding.Replacement {
		return p
	}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(charset.NewDecoder()), p.Data)
	if err != nil {
		return p
	}
	parameters["charset"] = "utf-8"
	p.MIME = mime.FormatMediaType(mediaType, parameters)
	p.Data = decoded
	return p
}

// Decoded returns what a reader of text gets for each part before it is scrubbed,
// and whether decoding a charset changed any of it.
func Decoded[P Part](parts []P) (texts []string, recoded bool) {
	for _, given := range parts {
		p := part(given).asUTF8()
		texts = append(texts, p.render())
		recoded = recoded || !bytes.Equal(p.Data, part(given).Data)
	}
	return texts, recoded
}
