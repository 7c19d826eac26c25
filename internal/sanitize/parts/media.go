package parts

import "slices"

// WithoutMedia returns parts with each piece of media replaced by a text that says
// what was left out, and how many bytes those pieces had.
func WithoutMedia[P Part](parts []P) (rest []P, size int) {
	rest = slices.Clone(parts)
	for i, given := range parts {
		if p := part(given); p.isMedia() {
			rest[i] = P(p.leftOut())
			size += len(p.Data)
		}
	}
	return rest, size
}

// WithoutLabels returns parts without those names, URIs and MIME types that their Text does
// not hold, and how many bytes those had. Text loses its labels. A link or a piece of
// media with a label too long for its placeholder is replaced by a text.
func WithoutLabels[P Part](parts []P) (rest []P, size int) {
	rest = slices.Clone(parts)
	for i, given := range parts {
		p := part(given)
		switch {
		case p.isText():
			rest[i] = P(part{Text: p.render()})
		case max(len(p.MIME), len(p.URI), len(p.Name)) > maxLabel:
			rest[i] = P(p.leftOut())
		default:
			continue
		}
		size += len(p.MIME) + len(p.URI) + len(p.Name)
	}
	return rest, size
}

func (p part) leftOut() part { return part{Text: p.render() + " was left out, as it is too large"} }
