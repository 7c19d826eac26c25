package secrets

import (
	"encoding/json"

	"github.com/toolreg/toolreg/internal/credential"
	"github.com/toolreg/toolreg/internal/jsontree"
)

// RemoveUnlisted takes out of the structured result of a failure the credentials that no Set
// knows. One that has none comes back byte for byte, and one that cannot be read is dropped.
func RemoveUnlisted(doc json.RawMessage) json.RawMessage {
	root, err := jsontree.Parse(string(doc))
	if err != nil {
		return nil
	}
	if !removeFromNode("", root) {
		return doc
	}
	return root.Append(nil)
}

// removeFromNode cleans a value that stands under a name, and reports whether that has changed it.
func removeFromNode(name string, n *jsontree.Node) (changed bool) {
	if n.Is(jsontree.String) {
		clean := credential.RemoveFromMember(name, n.Text)
		if clean == n.Text {
			return false
		}
		*n = *jsontree.NewString(clean)
		return true
	}
	for _, item := range n.Elements() {
		changed = removeFromNode("", item) || changed
	}
	for i, m := range n.Fields() {
		key := credential.RemoveFromOutput(m.Name)
		n.Members[i].Name = key
		changed = removeFromNode(key, m.Value) || key != m.Name || changed
	}
	return changed
}
