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

// IsSlip reports whether wrong is name but for its case and a letter or two.
func IsSlip(wrong, name string) bool {
	return len(wrong) <= maxCompared && levenshtein.ComputeDistance(strings.ToLower(wrong), strings.ToLower(name)) <= 2
}
