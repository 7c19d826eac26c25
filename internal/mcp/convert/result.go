package convert

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/sanitize/parts"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// CheckComplete returns an error for a result that is of another type than a finished call's.
func CheckComplete(res *mcp.CallToolResult) error {
	bare := *res // the SDK tells the type only by writing it
	bare.Meta = nil
	bare.Content = nil
	bare.StructuredContent = nil
	text, _ := bare.MarshalJSON() // it came from JSON
	return checkResultType(text)
}

func checkResultType(result []byte) error {
	var r struct{ ResultType string }
	if _ = json.Unmarshal(result, &r); r.ResultType != "" && r.ResultType != "complete" {
		return fmt.Errorf("the server answered with the unknown resultType %.100q", r.ResultType)
	}
	return nil
}

// An Output is a result in a registry's terms.
type Output[P parts.Part] struct {
	Content    []P
	Structured json.RawMessage
	Meta       map[string]any
	Complaint  string // the text of a failed result, which is not in Content
}

// Read returns what a result holds. Its Content ends with the structured result,
// if that says more than the blocks. promised says that the tool has an output
// schema. The secrets are taken out of a failure, which is where a server quotes
// the credentials that it was given.
func Read[P parts.Part](res *mcp.CallToolResult, promised bool, secrets *scrub.Rules) (out Output[P], err error) {
	out.Content, err = Parts[P](res.Content)
	if err != nil {
		return out, err
	}
	delete(res.Meta, mcp.MetaKeyServerInfo)
	if len(res.Meta) > 0 {
		out.Meta = res.Meta
	}
	out.Structured = JSON(res.StructuredContent)
	isNull := string(out.Structured) == "null"
	if isNull && (res.IsError || !promised && len(out.Content) > 0) { // how some servers write "none"
		out.Structured = nil
	}
	saysMore := !isNull && out.Structured != nil && parts.Size(out.Content) > 0 && !repeats(out.Content, string(out.Structured))
	if res.IsError {
		out.complain(scrub.Filter{Rules: secrets, Raw: true})
	}
	if saysMore && out.Structured != nil {
		out.Content = append(out.Content, P(part{Text: string(out.Structured)}))
	}
	return out, nil
}

func (out *Output[P]) complain(redact scrub.Filter) {
	if len(out.Structured) > 0 {
		out.Structured, _, _ = redact.JSON(out.Structured) // nil if it cannot be redacted
		out.Structured = jsonWithoutCredentials(out.Structured)
	}
	all, _ := parts.Scrub(out.Content, redact)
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
		if root = root.Members[0].Value; shown(root) {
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
