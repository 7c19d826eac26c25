package convert

import (
	"encoding/json"

	"github.com/toolreg/toolreg/internal/credential"
	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/sanitize/parts"
)

// A server's error may stand in any field of a failed result, and not only in its text.
// This file takes the credentials out of the others.

// partWithoutCredentials cleans a link or an attachment.
func partWithoutCredentials(p part) part {
	p.Text = credential.RemoveFromOutput(p.Text)
	p.URI = credential.RemoveFromOutput(p.URI)
	p.Name = credential.RemoveFromOutput(p.Name)
	if len(p.Data) > 0 && parts.IsTextMIME(p.MIME) {
		p.Data = []byte(credential.RemoveFromOutput(string(p.Data)))
	}
	return p
}

// jsonWithoutCredentials cleans a structured result. One that has none comes back
// byte for byte, and one that cannot be read is dropped.
func jsonWithoutCredentials(doc json.RawMessage) json.RawMessage {
	root, err := jsontree.Parse(string(doc))
	if err != nil {
		return nil
	}
	if !removeCredentials("", root) {
		return doc
	}
	return root.Append(nil)
}

// removeCredentials cleans a value that stands under a name, and reports whether that has changed it.
func removeCredentials(name string, n *jsontree.Node) (changed bool) {
	if n.Is(jsontree.String) {
		clean := credential.RemoveFromMember(name, n.Text)
		if clean == n.Text {
			return false
		}
		*n = *jsontree.NewString(clean)
		return true
	}
	for _, item := range n.Elements() {
		changed = removeCredentials("", item) || changed
	}
	for i, m := range n.Fields() {
		key := credential.RemoveFromOutput(m.Name)
		n.Members[i].Name = key
		changed = removeCredentials(key, m.Value) || key != m.Name || changed
	}
	return changed
}
