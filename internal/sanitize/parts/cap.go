package parts

import (
	"slices"

	"github.com/toolreg/toolreg/internal/outline"
	"github.com/toolreg/toolreg/internal/sanitize/cut"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// Size returns the length of the parts' Text.
func Size[P Part](parts []P) int {
	size := max(len(parts)-1, 0)
	for _, p := range parts {
		size += len(part(p).render())
	}
	return size
}

// Cap cuts scrubbed parts whose Text is longer than limit, so that it no longer is. JSON
// stays JSON, and any other text loses its middle. A notice stands for each cut, and the
// first leads to the whole. That one stays even where it alone is over the limit.
//
// Cap returns a sentence that tells a person what it did, or "" if it did nothing.
func Cap[P Part](parts []P, limit int, whole cut.Whole, f scrub.Filter) (capped []P, note string) {
	if capped, ok := capJSON(parts, limit, whole, f); ok {
		return capped, "shortened its JSON"
	}
	return capText(parts, limit, whole, f)
}

// Short returns s scrubbed and capped. A limit of zero or less is no limit.
func Short(s string, limit int, f scrub.Filter) string {
	s = f.Clean(s)
	if limit <= 0 || len(s) <= limit {
		return s
	}
	capped, _ := Cap([]part{{Text: s}}, limit, cut.Whole{}, f)
	return capped[0].Text
}

// IsAllCut reports whether parts are nothing but the notice of Cap, which would
// only lose what it says by being cut again.
func IsAllCut[P Part](parts []P) bool {
	return len(parts) == 1 && cut.IsNotice(part(parts[0]).render())
}

// capJSON shortens the largest part, if that is JSON and the others take less than half of the limit.
func capJSON[P Part](parts []P, limit int, whole cut.Whole, f scrub.Filter) (capped []P, ok bool) {
	largest := 0
	text := ""
	for i, p := range parts {
		if rendered := part(p).render(); len(rendered) > len(text) && part(p).isText() {
			largest = i
			text = rendered
		}
	}
	others := Size(parts) - len(text)
	if others > limit/2 {
		return nil, false
	}
	root, ok := outline.Parse(text)
	if !ok {
		return nil, false
	}

	with := func(shorter string) []P {
		replaced := slices.Clone(parts)
		replaced[largest] = P(part(parts[largest]).withText(shorter))
		clean, _ := Scrub(replaced, f) // The edges of a cut may complete a token.
		return clean
	}
	s := cut.Shortener{Decode: cleanContents(f), Whole: whole}
	for room := limit - others; room >= cut.MinRoom; {
		capped = with(s.Shorten(root, room))
		excess := Size(capped) - limit
		if excess <= 0 {
			return capped, true
		}
		room -= max(excess, (limit-others-room)/2) // The steps grow, so that there are few.
	}
	capped = with(s.AllCut(root))
	return capped, len(parts) == 1 || Size(capped) <= limit
}

// cleanContents returns a function that decodes and scrubs a string, once. Escapes
// may have hidden a secret, of which half would no longer be found.
func cleanContents(f scrub.Filter) func(outline.Value) string {
	known := map[outline.Value]string{}
	return func(v outline.Value) string {
		contents, ok := known[v]
		if !ok {
			contents = f.Clean(v.Decode())
			known[v] = contents
		}
		return contents
	}
}
