package parts

import (
	"slices"

	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// An Envelope is the pair of lines around quarantined text.
type Envelope struct{ Open, Close string }

// NewEnvelope returns the envelope with the given tag. The notice, if any,
// follows the opening tag.
func NewEnvelope(tag, notice string) Envelope {
	e := Envelope{"<" + tag + ">", "</" + tag + ">"}
	if notice != "" {
		e.Open += "\n" + notice
	}
	return e
}

// Around returns text inside e.
func (e Envelope) Around(text string) string { return e.Open + "\n" + text + "\n" + e.Close }

// Wrap returns scrubbed parts inside e.
func Wrap[P Part](parts []P, e Envelope, f scrub.Filter) []P {
	if f.Rules != scrub.Builtin {
		// An added token, such as "\n\nHuman:", may begin or end with the envelope's line ends.
		edge := []P{P(part{})}
		edged, _ := Scrub(slices.Concat(edge, parts, edge), f)
		parts = edged[1 : len(edged)-1]
	}
	if len(parts) == 0 || len(parts) == 1 && part(parts[0]).isPlain() {
		return []P{P(part{Text: e.Around(Text(parts))})}
	}
	return slices.Concat([]P{P(part{Text: e.Open})}, parts, []P{P(part{Text: e.Close})})
}
