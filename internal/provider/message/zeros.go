package message

import (
	"strings"

	"github.com/toolreg/toolreg/internal/jsontree"
)

// dropZeros takes out what a struct of OpenAI's or Anthropic's SDK writes for the
// fields that were absent, and the wrappers of its unions.
func dropZeros(n *node) {
	for _, item := range n.Items {
		dropZeros(item)
	}
	var kept []jsontree.Member
	for _, m := range n.Members {
		if m.Name == "arguments" && strings.HasPrefix(m.Value.Text, `{"OfString":`) && !m.Value.Is(jsontree.String) {
			m.Value = treeOf([]byte(m.Value.Text))
		}
		dropZeros(m.Value)
		if inner := m.Value.Members; len(inner) == 1 && strings.HasPrefix(inner[0].Name, "Of") {
			m.Value = inner[0].Value
		}
		if !isZero(m) {
			kept = append(kept, m)
		}
	}
	n.Members = kept
}

// isZero reports whether a member, whose own zeros have been dropped, stands for an absent one.
func isZero(m jsontree.Member) bool {
	switch v := m.Value; v.Kind {
	case jsontree.Null:
		return true
	case jsontree.String:
		return v.Text == ""
	case jsontree.Object: // A struct writes its constant "type" even when it is zero.
		return len(v.Members) == 0 || len(v.Members) == 1 && v.Members[0].Name == "type" && m.Name != "caller"
	default:
		return v.Text == "false" || v.Text == "0" && !strings.HasSuffix(m.Name, "index")
	}
}
