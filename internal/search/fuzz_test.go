package search

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// FuzzNames holds any name to this: a query that lists it finds it, and it is
// suggested for itself with a prefix.
func FuzzNames(f *testing.F) {
	f.Add("fs:read.File", "select:")
	f.Add("天気_get", "the")
	f.Add("_", "\xff")
	f.Fuzz(func(t *testing.T, name, lead string) {
		names := []string{"list_events", "send_mail", name}
		if name == "" || len(name) > 256 || len(lead) > 256 || name != strings.TrimSpace(name) || slices.Contains(names[:2], name) {
			return
		}
		index := NewIndex([]*Memo{{}, {}, {}}, func(i int) Tool { return Tool{Name: names[i]} })
		if !strings.ContainsFunc(name, separatesItems) {
			require.Subset(t, index.Listed(lead+", "+name+", send_mail").Named, []int{1, 2})
		}

		all := func(string) bool { return true }
		require.Subset(t, names, NewNames(names).Nearest(lead, all))
		if words := len(appendWords(nil, name)); 0 < words && words < maxWrongWords {
			require.Contains(t, NewNames(names).Nearest("functions."+name, all), name)
		}
	})
}
