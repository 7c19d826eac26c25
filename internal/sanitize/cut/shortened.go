package cut

import "github.com/toolreg/toolreg/internal/jsontree"

// IsShortened reports whether text is the JSON document whole, with notices in the place of some of it.
// The order of keys does not count.
func IsShortened(text, whole string) bool {
	if len(Marks(text)) == 0 {
		return false
	}
	short, err := jsontree.Parse(text)
	if err != nil {
		return false
	}
	root, err := jsontree.Parse(whole)
	return err == nil && isPartOf(short, root)
}

// isPartOf reports whether whole has all that short has, apart from its notices.
func isPartOf(short, whole *jsontree.Node) bool {
	switch {
	case len(Marks(short.Str())) > 0:
		return true
	case short.Is(jsontree.Object) && whole.Is(jsontree.Object):
		return hasMembers(whole, short.Members)
	case short.Is(jsontree.Array) && whole.Is(jsontree.Array):
		return startsWithItems(whole, short.Items)
	default:
		return jsontree.EqualText(short.String()) == jsontree.EqualText(whole.String())
	}
}

func hasMembers(object *jsontree.Node, members []jsontree.Member) bool {
	values := make(map[string]*jsontree.Node, len(object.Members))
	for _, m := range object.Members {
		values[m.Name] = m.Value
	}
	for _, m := range members {
		if IsNotice(m.Name) {
			continue
		}
		value, found := values[m.Name]
		if !found || !isPartOf(m.Value, value) {
			return false
		}
	}
	return true
}

func startsWithItems(array *jsontree.Node, items []*jsontree.Node) bool {
	for i, item := range items {
		if i == len(array.Items) || !isPartOf(item, array.Items[i]) {
			return false
		}
	}
	return true
}
