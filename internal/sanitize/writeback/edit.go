package writeback

import (
	"slices"
	"strings"
)

// keyHas reports whether a property's name begins with one of words, or ends with it after a separator.
func keyHas(property string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool {
		n := len(property) - len(word)
		return n >= 0 && strings.EqualFold(property[:len(word)], word) ||
			n > 0 && property[n-1] == '_' && strings.EqualFold(property[n:], word)
	})
}

// namesPlace reports whether a property holds a place and not a text, as old_path does.
func namesPlace(property string) bool {
	lower := strings.ToLower(property)
	return slices.ContainsFunc([]string{"path", "name", "file", "dir", "url", "uri", "id"}, func(word string) bool {
		return strings.HasSuffix(lower, word)
	})
}

// isOldKey reports whether edit tools give a property like this the text to look for, as old_string.
func isOldKey(property string) bool {
	return keyHas(property, "old", "original", "search", "find", "before") && !namesPlace(property)
}

// isNewKey reports whether edit tools give a property like this the text to put in, as newText.
func isNewKey(property string) bool {
	return keyHas(property, "new", "replace", "updated", "after") && !namesPlace(property)
}

// editIn returns the old and the new text among the contents of one object, if they are an edit.
// Their keys tell. Failing that, two strings beside a name are an edit if one stands in the
// source and the other is either much like it or too short to be a file of its own.
func (r *restorer) editIn(contents []*content, hasName bool) (old, replacement *content) {
	for _, c := range contents {
		switch {
		case old == nil && isOldKey(c.property):
			old = c
		case replacement == nil && isNewKey(c.property):
			replacement = c
		}
	}
	if old != nil && replacement != nil {
		return old, replacement
	}
	if len(contents) != 2 || !hasName {
		return nil, nil
	}

	old = contents[0]
	replacement = contents[1]
	if !r.isInSource(old.Shown) || r.isInSource(replacement.Shown) && len(replacement.Shown) > len(old.Shown) {
		old, replacement = replacement, old
	}
	shared := commonPrefix(old.Shown, replacement.Shown) + commonSuffix(old.Shown, replacement.Shown)
	isAlike := 2*shared >= len(old.Shown) && len(old.Shown) >= telling
	areOneLine := !hasLineFeed(old.Shown) && !hasLineFeed(replacement.Shown)
	if r.isInSource(old.Shown) && (isAlike || areOneLine) {
		return old, replacement
	}
	return nil, nil
}

func (r *restorer) isInSource(s string) bool {
	return s != "" && slices.ContainsFunc(r.views, func(v *view) bool { return len(v.occurrences(s)) > 0 })
}
