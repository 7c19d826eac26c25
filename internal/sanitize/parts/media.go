package parts

import "slices"

// WithoutMedia returns parts with each piece of media replaced by a text that says
// what was left out, and how many bytes those pieces had.
func WithoutMedia[P Part](parts []P) (rest []P, size int) {
	rest = slices.Clone(parts)
	for i, given := range parts {
		if p := part(given); p.isMedia() {
			rest[i], size = P(part{Text: p.render() + " was left out, as it is too large"}), size+len(p.Data)
		}
	}
	return rest, size
}
