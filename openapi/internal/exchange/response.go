package exchange

import (
	"encoding/json"
	"mime"
	"net/http"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/openapi/internal/media"
)

// read turns a response into an output or a failure.
func (c *Client) read(resp *http.Response, writes bool) (toolreg.Output, error) {
	body, err := readBody(resp)
	if resp.StatusCode/100 != 2 && (writes || resp.StatusCode != http.StatusNotModified) {
		return toolreg.Output{}, c.refused(resp, body, writes)
	}
	if err != nil {
		failure := c.broken("the server answered "+describe(resp)+", but the body could not be read: ", err)
		failure.InDoubt = writes
		return toolreg.Output{}, failure
	}
	if len(body) == 0 {
		headers := []string{"Location", "Allow"}
		if resp.Request.Method == http.MethodHead {
			headers = append(headers, "Content-Type", "Content-Length", "ETag", "Last-Modified")
		}
		return toolreg.Text(c.inResults.clean(describe(resp, headers...))), nil
	}

	mediaType := mediaTypeOf(resp, body)
	text, ok := asText(resp, body)
	if !ok && c.inResults.finds(string(body)) {
		return toolreg.Text(describe(resp) + "\nThe body is withheld, since it is a file that holds a credential."), nil
	}
	if !ok {
		return toolreg.Output{Content: []toolreg.Part{{Data: body, MIME: media.Essence(mediaType)}}}, nil
	}
	text = c.inResults.clean(text)
	mayBeJSON := media.Classify(mediaType) == media.JSON || resp.Header.Get("Content-Type") == ""
	if mayBeJSON && jsontext.Value(text).IsValid() {
		return toolreg.Output{Structured: json.RawMessage(strings.TrimSpace(text))}, nil
	}
	return toolreg.Text(text), nil
}

// describe returns the status of a response, and those of the headers that it has.
func describe(resp *http.Response, headers ...string) string {
	text := strings.TrimSpace(strconv.Itoa(resp.StatusCode) + " " + http.StatusText(resp.StatusCode))
	for _, name := range headers {
		if value := resp.Header.Get(name); value != "" {
			text += "\n" + name + ": " + value
		}
	}
	return text
}

func mediaTypeOf(resp *http.Response, body []byte) string {
	if declared := resp.Header.Get("Content-Type"); declared != "" {
		return declared
	}
	return http.DetectContentType(body)
}

// asText decodes a body, unless it is media.
func asText(resp *http.Response, body []byte) (string, bool) {
	mediaType := mediaTypeOf(resp, body)
	class := media.Classify(mediaType)
	looksLikeText := strings.HasPrefix(http.DetectContentType(body), "text/")
	isSuccess := resp.StatusCode/100 == 2
	switch {
	case class == media.JSON, class == media.Text, class == media.XML, strings.HasSuffix(media.Essence(mediaType), "+xml"):
	case !looksLikeText, class == media.Binary && isSuccess:
		return "", false
	}

	_, parameters, _ := mime.ParseMediaType(mediaType) // A type that cannot be parsed names no charset.
	text, _, err := transform.Bytes(unicode.BOMOverride(decoderOf(parameters["charset"])), body)
	return string(text), err == nil
}

// decoderOf returns the decoder of a charset. It leaves UTF-8 as it is, since a registry
// must see the bytes that are not valid, to refuse a write that would put U+FFFD in their place.
func decoderOf(charset string) transform.Transformer {
	encoding, err := htmlindex.Get(charset)
	if err != nil || encoding == unicode.UTF8 {
		return transform.Nop
	}
	return encoding.NewDecoder()
}
