package convert

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolreg/toolreg/internal/credential"
	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/mcp/secrets"
	"github.com/toolreg/toolreg/internal/sanitize/cut"
	"github.com/toolreg/toolreg/internal/sanitize/parts"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// CheckComplete returns an error for a result that is of another type than a finished call's.
func CheckComplete(res *mcp.CallToolResult) error {
	bare := *res // The SDK tells the type only by writing it.
	bare.Meta = nil
	bare.Content = nil
	bare.StructuredContent = nil
	text, _ := bare.MarshalJSON() // It came from JSON.
	return checkResultType(text)
}

func checkResultType(result []byte) error {
	var r struct{ ResultType string }
	_ = json.Unmarshal(result, &r) // The SDK has written it.
	if r.ResultType != "" && r.ResultType != "complete" {
		return fmt.Errorf("the server answered with the unknown resultType %.100q", r.ResultType)
	}
	return nil
}

// These are the library's own keys in the _meta of a result.
const (
	// InDoubtKey is true in a failure after which a write may have taken effect.
	InDoubtKey = "toolreg/in-doubt"
	// forUserKey holds the parts that were kept from the model.
	forUserKey = "toolreg/for-user"
)

// An Output is a result in a registry's terms.
type Output[P parts.Part] struct {
	Content    []P
	Structured json.RawMessage
	Meta       map[string]any
	Complaint  string // the text of a failed result, which is not in Content
	InDoubt    bool   // the server says that the failure may have taken effect
	Redacted   bool   // one of the server's secrets was taken out
	Shortened  bool   // Content is only Structured, as a server that is a registry has cut it
}

// Read returns what a result holds. Its Content ends with the structured result,
// if that says more than the blocks. promised says that the tool has an output
// schema. A failure loses all the server's secrets, since that is where a server quotes the credentials
// that it was given. A success loses the OAuth tokens, which change while a tool's own rules do not.
func Read[P parts.Part](res *mcp.CallToolResult, promised bool, known *secrets.Set) (out Output[P], err error) {
	all, forModel, forUser, err := readBlocks[P](res.Content)
	if err != nil {
		return out, err
	}
	saysMore := out.readStructured(res, all, promised)
	out.Content = forModel
	if len(forModel) == 0 && !saysMore { // The model would have nothing to read.
		out.Content = forUser
		forUser = nil
	}
	out.readMeta(res, forUser)
	if promised && out.Structured == nil && !res.IsError {
		out.Structured = soleJSON(out.Content)
	}
	if res.IsError {
		out = out.redacted(known.InErrors())
		out.complain()
	} else if known.HasTokens() {
		if clean := out.redacted(known.InResults()); clean.Redacted {
			out = clean
		}
	}
	if saysMore && out.Structured != nil {
		out.Content = append(out.Content, P(part{Text: string(out.Structured)}))
	}
	return out, nil
}

// readStructured sets Structured and Shortened, and reports whether Structured says more than the blocks.
func (out *Output[P]) readStructured(res *mcp.CallToolResult, blocks []P, promised bool) (saysMore bool) {
	out.Structured = JSON(res.StructuredContent)
	if out.Structured == nil {
		return false
	}
	structured := string(out.Structured)
	if structured == "null" {
		if res.IsError || !promised && len(blocks) > 0 { // That is how some servers write "none".
			out.Structured = nil
		}
		return false
	}
	out.Shortened = len(blocks) == 1 && !res.IsError && cut.IsShortened(part(blocks[0]).Text, structured)
	return !out.Shortened && parts.Size(blocks) > 0 && !repeats(blocks, structured)
}

// readMeta sets InDoubt and Meta, where it puts the parts that are kept from the model.
func (out *Output[P]) readMeta(res *mcp.CallToolResult, forUser []P) {
	out.InDoubt = res.IsError && res.Meta[InDoubtKey] == true
	meta := map[string]any{}
	maps.Copy(meta, res.Meta)
	for _, key := range []string{mcp.MetaKeyServerInfo, InDoubtKey, forUserKey} {
		delete(meta, key)
	}
	if forUser != nil {
		meta[forUserKey] = forUser
	}
	if len(meta) > 0 {
		out.Meta = meta
	}
}

// soleJSON returns the text of the one part that is a JSON object or array, or nil if there
// is none or there are several. A bare number may as well be prose.
func soleJSON[P parts.Part](content []P) (found json.RawMessage) {
	for _, p := range content {
		text := []byte(strings.TrimSpace(part(p).Text))
		if len(text) == 0 || text[0] != '{' && text[0] != '[' || !json.Valid(text) {
			continue
		}
		if found != nil {
			return nil
		}
		found = text
	}
	return found
}

// redacted returns a copy without the secrets of a filter. All other sanitizing is left to the registry.
func (out *Output[P]) redacted(filter scrub.Filter) Output[P] {
	filter.Raw = true
	clean := *out
	var changes scrub.Changes
	clean.Content, changes = parts.Scrub(out.Content, filter)
	if len(out.Structured) > 0 {
		clean.Structured, _, _ = filter.JSON(out.Structured) // What cannot be redacted is dropped.
	}
	clean.Redacted = changes&scrub.Redacted != 0 || !bytes.Equal(clean.Structured, out.Structured)
	return clean
}

// complain makes Complaint of the text of a failure, and takes the credentials that no one has listed out of the rest.
func (out *Output[P]) complain() {
	if len(out.Structured) > 0 {
		out.Structured = secrets.RemoveUnlisted(out.Structured)
	}
	all := out.Content
	var said []string
	out.Content = nil
	for _, given := range all {
		if p := part(given); len(p.Data) > 0 || p.URI != "" || p.Name != "" {
			out.Content = append(out.Content, P(partWithoutCredentials(p)))
		} else if p.Text != "" {
			said = append(said, p.Text)
		}
	}
	out.Complaint = strings.Join(said, "\n")
}

// partWithoutCredentials cleans a link or an attachment of a failure.
func partWithoutCredentials(p part) part {
	p.Text = credential.RemoveFromOutput(p.Text)
	p.URI = credential.RemoveFromOutput(p.URI)
	p.Name = credential.RemoveFromOutput(p.Name)
	if len(p.Data) > 0 && parts.IsTextMIME(p.MIME) {
		p.Data = []byte(credential.RemoveFromOutput(string(p.Data)))
	}
	return p
}

// repeats reports whether a structured result holds only what the parts do: it
// is their JSON in any layout, or an object with that under its one key, which
// is how servers make an object of a text, a list or an image.
func repeats[P parts.Part](content []P, structured string) bool {
	if slices.ContainsFunc(content, func(p P) bool { return part(p).Text == structured }) {
		return true
	}
	root, err := jsontree.Parse(structured)
	if err != nil {
		return false
	}
	texts, values := map[string]bool{}, map[string]bool{}
	for _, given := range content {
		p := part(given)
		if len(p.Data) > 0 {
			texts[base64.StdEncoding.EncodeToString(p.Data)] = true
		}
		if p.Text != "" {
			texts[p.Text] = true
		}
		if value := jsonIn(p.Text); value != nil {
			values[jsontree.Canonical(value.Value())] = true
		}
	}
	shown := func(n *jsontree.Node) bool {
		isMedia := n.Get("mimeType") != nil && texts[n.Get("data").Str()] || texts[n.Get("resource").Get("blob").Str()]
		return texts[n.Str()] || isMedia || len(values) > 0 && values[jsontree.Canonical(n.Value())]
	}
	if shown(root) {
		return true
	}
	if len(root.Members) == 1 {
		root = root.Members[0].Value
		if shown(root) {
			return true
		}
	}
	return len(root.Items) > 0 && !slices.ContainsFunc(root.Items, func(item *jsontree.Node) bool { return !shown(item) })
}

// jsonIn returns the JSON that a text is, or that it holds within words or a code fence.
func jsonIn(text string) *jsontree.Node {
	if value, err := jsontree.Parse(text); err == nil {
		return value
	}
	if start, end := strings.IndexAny(text, "{["), strings.LastIndexAny(text, "}]"); 0 <= start && start < end {
		if value, err := jsontree.Parse(text[start : end+1]); err == nil {
			return value
		}
	}
	return nil
}
