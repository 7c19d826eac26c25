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

// partOf returns the part for a block of a result, and the block's annotations.
func partOf(block mcp.Content) (part, *mcp.Annotations, error) {
	switch b := block.(type) {
	case *mcp.TextContent:
		return part{Text: b.Text}, b.Annotations, nil
	case *mcp.ImageContent:
		return part{Data: b.Data, MIME: b.MIMEType}, b.Annotations, nil
	case *mcp.AudioContent:
		return part{Data: b.Data, MIME: b.MIMEType}, b.Annotations, nil
	case *mcp.ResourceLink:
		return part{URI: b.URI, Name: b.Name, MIME: b.MIMEType}, b.Annotations, nil
	case *mcp.EmbeddedResource:
		if b.Resource == nil {
			return part{}, nil, errors.New("is a resource block that has no resource")
		}
		return part{Text: b.Resource.Text, Data: b.Resource.Blob, MIME: b.Resource.MIMEType, URI: b.Resource.URI}, b.Annotations, nil
	default:
		return part{}, nil, errors.New("is not text, an image, audio, a resource or a link")
	}
}

// readBlocks returns a part for each block of a result. It also divides them into
// those that the model may read, and those whose audience is the user alone.
func readBlocks[P parts.Part](blocks []mcp.Content) (all, forModel, forUser []P, err error) {
	for i, block := range blocks {
		p, notes, err := partOf(block)
		if err != nil {
			return nil, nil, nil, fmt.Errorf("block %d %w", i, err)
		}
		if len(p.Data) > 0 {
			p.MIME = cmp.Or(p.MIME, unknownMIME)
		}
		all = append(all, P(p))
		if notes != nil && slices.Contains(notes.Audience, "user") && !slices.Contains(notes.Audience, "assistant") {
			forUser = append(forUser, P(p))
		} else {
			forModel = append(forModel, P(p))
		}
	}
	return all, forModel, forUser, nil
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
