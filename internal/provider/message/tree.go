package message

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolreg/toolreg/internal/jsontree"
)

// A model's turn is kept as a tree, so that fields which we do not know survive.

// treeOf returns the tree of a piece that has been decoded once, and so is JSON.
// Arguments that are objects stay verbatim, since they may break any rule.
func treeOf(data []byte) *node {
	return readNode(jsontext.NewDecoder(bytes.NewBuffer(data), lenient), "")
}

func readNode(decoder *jsontext.Decoder, key string) *node {
	kind := decoder.PeekKind()
	holdsArguments := key == "arguments" || key == "args" || key == "input"
	if kind == '[' || kind == '{' && !holdsArguments {
		return readChildren(decoder, kind)
	}
	value, _ := decoder.ReadValue()
	switch kind {
	case '"':
		return jsontree.NewString(stringIn(value))
	case 'n':
		return jsontree.NewNull()
	default:
		return &node{Text: strings.ToValidUTF8(string(value), "\uFFFD")}
	}
}

func readChildren(decoder *jsontext.Decoder, kind jsontext.Kind) *node {
	n := jsontree.NewArray()
	if kind == '{' {
		n = jsontree.NewObject()
	}
	_, _ = decoder.ReadToken()
	for next := decoder.PeekKind(); next != ']' && next != '}' && next != 0; next = decoder.PeekKind() {
		if kind == '[' {
			n.Items = append(n.Items, readNode(decoder, ""))
			continue
		}
		quoted, _ := decoder.ReadValue()
		key := stringIn(quoted)
		n.Members = append(n.Members, member(key, readNode(decoder, key)))
	}
	_, _ = decoder.ReadToken()
	return n
}

// sameKey matches keys as lenient does, in camelCase and snake_case alike.
func sameKey(a, b string) bool {
	const lowerCase = 0x20
	for {
		a = strings.TrimPrefix(a, "_")
		b = strings.TrimPrefix(b, "_")
		if a == "" || b == "" || a[0]|lowerCase != b[0]|lowerCase {
			return a == b
		}
		a = a[1:]
		b = b[1:]
	}
}

// get returns the value at a path of keys, or nil if it is absent or null.
func get(n *node, path ...string) *node {
	for _, key := range path {
		var found *node
		for _, m := range n.Fields() {
			if sameKey(m.Name, key) && !m.Value.Is(jsontree.Null) {
				found = m.Value
			}
		}
		n = found
	}
	return n
}

// word returns the string or the number at a path, or "".
func word(n *node, path ...string) scalar {
	if v := get(n, path...); v != nil {
		return scalar(v.Text)
	}
	return ""
}

// set gives a key of an object a value, in place of any that it has in another spelling.
func set(n *node, key string, value *node) {
	n.Members = slices.DeleteFunc(n.Members, func(m jsontree.Member) bool { return m.Name != key && sameKey(m.Name, key) })
	n.Set(key, value)
}

func setText(n *node, key, s string) { set(n, key, jsontree.NewString(s)) }

func remove(n *node, key string) {
	n.Members = slices.DeleteFunc(n.Members, func(m jsontree.Member) bool { return sameKey(m.Name, key) })
}

// child returns the object under a key, which it adds if there is none.
func child(n *node, key string) *node {
	if !get(n, key).Is(jsontree.Object) {
		set(n, key, object())
	}
	return get(n, key)
}

// push appends to the list under a key, which it adds if there is none.
func push(n *node, key string, items ...*node) {
	if !get(n, key).Is(jsontree.Array) {
		set(n, key, jsontree.NewArray())
	}
	target := get(n, key)
	for _, item := range items {
		if item != nil {
			target.Items = append(target.Items, item)
		}
	}
}

// objects returns the objects in the list at a path.
func objects(n *node, path ...string) (found []*node) {
	for _, item := range get(n, path...).Elements() {
		if item.Is(jsontree.Object) {
			found = append(found, item)
		}
	}
	return found
}

// at returns the item of a list, or nil.
func at(list *node, i int) *node {
	if items := list.Elements(); i < len(items) {
		return items[i]
	}
	return nil
}

// A joiner appends the deltas of a stream to a tree, in linear time.
type joiner map[*node]*strings.Builder

// extend appends to the string under a key, which it adds if there is none.
func (j joiner) extend(n *node, key, more string) {
	target := get(n, key)
	if !target.Is(jsontree.String) {
		setText(n, key, more)
		return
	}
	if j[target] == nil {
		j[target] = new(strings.Builder)
		j[target].WriteString(target.Text)
	}
	j[target].WriteString(more)
	target.Text = j[target].String()
}

// labels are the keys whose strings a stream repeats, where it continues all others.
var labels = []string{"role", "type", "id", "name", "format", "channel"}

// maxMergedKeys is far past the fields of any message. It keeps merging linear.
const maxMergedKeys = 256

// merge adds a delta to an object. Strings and lists grow, and other values are replaced.
func (j joiner) merge(n, delta *node) {
	for _, m := range delta.Fields() {
		old := get(n, m.Name)
		switch {
		case m.Value.Is(jsontree.Null):
		case old == nil && len(n.Members) >= maxMergedKeys:
			return
		case old == nil || old.Kind != m.Value.Kind:
			set(n, m.Name, m.Value)
		case m.Value.Is(jsontree.Object):
			j.merge(old, m.Value)
		case m.Value.Is(jsontree.Array):
			j.mergeItems(old, m.Value.Items)
		case m.Value.Is(jsontree.String) && slices.Contains(labels, m.Name):
			if old.Text == "" {
				old.Text = m.Value.Text
			}
		case m.Value.Is(jsontree.String) && strings.Contains(m.Name, "signature") && old.Text == m.Value.Text:
		case m.Value.Is(jsontree.String):
			j.extend(n, m.Name, m.Value.Text)
		default:
			set(n, m.Name, m.Value)
		}
	}
}

// mergeItems appends items to a list. One that has the index, type and id of the last continues it.
func (j joiner) mergeItems(list *node, items []*node) {
	for _, item := range items {
		last := at(list, max(len(list.Items)-1, 0))
		same := func(key string) bool { return word(item, key) == word(last, key) }
		if word(item, "index") != "" && same("index") && same("type") && (word(item, "id") == "" || same("id")) {
			j.merge(last, item)
		} else {
			list.Items = append(list.Items, item)
		}
	}
}
