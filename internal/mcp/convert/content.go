package convert

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolreg/toolreg/internal/sanitize/parts"
)

type part struct {
	Text            string
	Data            []byte
	MIME, URI, Name string
}

const unknownMIME = "application/octet-stream"

// Parts returns a part for each block of a result.
func Parts[P parts.Part](blocks []mcp.Content) ([]P, error) {
	parts := make([]P, len(blocks))
	for i, block := range blocks {
		var p part
		switch b := block.(type) {
		case *mcp.TextContent:
			p.Text = b.Text
		case *mcp.ImageContent:
			p = part{Data: b.Data, MIME: b.MIMEType}
		case *mcp.AudioContent:
			p = part{Data: b.Data, MIME: b.MIMEType}
		case *mcp.ResourceLink:
			p = part{URI: b.URI, Name: b.Name, MIME: b.MIMEType}
		case *mcp.EmbeddedResource:
			if b.Resource == nil {
				return nil, errors.New("a resource block has no resource")
			}
			p = part{Text: b.Resource.Text, Data: b.Resource.Blob, MIME: b.Resource.MIMEType, URI: b.Resource.URI}
		default:
			return nil, fmt.Errorf("block %d is not text, an image, audio, a resource or a link", i)
		}
		if len(p.Data) > 0 {
			p.MIME = cmp.Or(p.MIME, unknownMIME)
		}
		parts[i] = P(p)
	}
	return parts, nil
}

// isForUserAlone reports whether the audience of a block leaves out the model.
func isForUserAlone(block mcp.Content) bool {
	var notes *mcp.Annotations
	switch b := block.(type) {
	case *mcp.TextContent:
		notes = b.Annotations
	case *mcp.ImageContent:
		notes = b.Annotations
	case *mcp.AudioContent:
		notes = b.Annotations
	case *mcp.ResourceLink:
		notes = b.Annotations
	case *mcp.EmbeddedResource:
		notes = b.Annotations
	}
	return notes != nil && slices.Contains(notes.Audience, "user") && !slices.Contains(notes.Audience, "assistant")
}

// Blocks returns a block for each part of a result that has been scrubbed, so
// that no part has both Text and Data.
func Blocks[P parts.Part](list []P) []mcp.Content {
	blocks := make([]mcp.Content, len(list))
	for i, given := range list {
		p := part(given)
		if len(p.Data) > 0 && parts.IsTextMIME(p.MIME) && utf8.Valid(p.Data) {
			p.Text = string(p.Data)
			p.Data = nil
		}
		switch {
		case len(p.Data) > 0:
			blocks[i] = p.media()
		case p.URI == "":
			blocks[i] = &mcp.TextContent{Text: parts.Text(list[i : i+1])}
		case p.Text == "":
			blocks[i] = &mcp.ResourceLink{URI: p.URI, Name: cmp.Or(p.Name, p.URI), MIMEType: p.MIME} // The name is required.
		default:
			blocks[i] = &mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: p.URI, MIMEType: p.MIME, Text: p.Text}}
		}
	}
	return blocks
}

func (p part) media() mcp.Content {
	if p.URI == "" {
		switch group, _, _ := strings.Cut(strings.ToLower(p.MIME), "/"); group {
		case "image":
			return &mcp.ImageContent{Data: p.Data, MIMEType: p.MIME}
		case "audio":
			return &mcp.AudioContent{Data: p.Data, MIMEType: p.MIME}
		}
		// Other data can only travel as a resource, which must have a URI.
		p.URI = "attachment:///" + url.PathEscape(p.Name)
	}
	return &mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: p.URI, MIMEType: p.MIME, Blob: p.Data}}
}
