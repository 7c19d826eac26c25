// Package suggest finds the names that a wrong one may have been meant as.
package suggest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// maxCompared bounds the work per name; a model's text may be of any length.
const maxCompared = 128

// Names returns up to n of the names, the nearest to wrong first.
func Names(wrong string, names []string, n int) []string {
	wrong = strings.ToLower(scrub.Head(wrong, maxCompared))
	distance := make(map[string]int, len(names))
	for _, name := range names {
		lower := strings.ToLower(scrub.Head(name, maxCompared))
		distance[name] = levenshtein.ComputeDistance(wrong, lower)
		// A prefix such as a server's name is often dropped or added whole.
		if min(len(wrong), len(lower)) > 3 && (strings.Contains(lower, wrong) || strings.Contains(wrong, lower)) {
			distance[name] = min(distance[name], 2)
		}
	}
	names = slices.Clone(names)
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(distance[a]-distance[b], strings.Compare(a, b)) })
	return names[:min(n, len(names))]
}

// IsWithin reports whether a few slips make one text of the other. A slip is a byte
// that is added, left out, changed, or swapped with the next. It allocates nothing,
// and is for one or two slips, since each more takes four times as long.
func IsWithin(a, b string, slips int) bool {
	if len(a)-len(b) > slips || len(b)-len(a) > slips {
		return false
	}
	same := 0
	for same < len(a) && same < len(b) && a[same] == b[same] {
		same++
	}
	a = a[same:]
	b = b[same:]
	if a == "" || b == "" {
		return true
	}
	if slips == 0 {
		return false
	}
	left := slips - 1
	swapped := len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0]
	return swapped && IsWithin(a[2:], b[2:], left) ||
		IsWithin(a[1:], b[1:], left) || IsWithin(a[1:], b, left) || IsWithin(a, b[1:], left)
}
