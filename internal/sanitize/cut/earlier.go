package cut

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolreg/toolreg/internal/lazyregexp"
)

// A second cut usually takes the notice of the first with it. This file reads the
// directions of that notice, so that the new one can give them again.

// directions matches a notice from its directions on, in a JSON string or by itself.
var directions = lazyregexp.New(`^ cut(?:; the whole output is at ((?s).+?))?` +
	`(?:; to read on, call read_result \{\\?"ref\\?":\\?"(res_[0-9a-z]{1,64})\\?".*?\}(; ` + NotKept + `)?)? …\)`)

// An earlierCut is a notice with directions that a text holds.
type earlierCut struct {
	whole    Whole
	inJSON   bool // it is in a string, on a line that begins as JSON does
	distance int  // from the middle of the text, which is where a cut puts it in any text but JSON
}

// maxEarlierCuts bounds how many notices of a text are read.
const maxEarlierCuts = 64

// earlierCuts returns the notices of a text that have directions.
func earlierCuts(text string) (cuts []earlierCut) {
	const lead = " cut; "
	at := 0
	for range maxEarlierCuts {
		i := strings.Index(text[at:], lead)
		if i < 0 {
			break
		}
		at += i
		if c, ok := earlierCutAt(text, at); ok {
			cuts = append(cuts, c)
		}
		at += len(lead)
	}
	return cuts
}

// earlierCutAt reads the notice whose count ends at an offset of text, if there is one.
func earlierCutAt(text string, at int) (_ earlierCut, ok bool) {
	match := directions().FindStringSubmatch(text[at:min(at+2*maxNoticeLen, len(text))])
	if match == nil {
		return earlierCut{}, false
	}
	line := text[strings.LastIndexByte(text[:at], '\n')+1 : at]
	c := earlierCut{
		whole:    Whole{Spill: match[1], Ref: match[2], Partial: match[3] != "", isOfEarlierCut: true},
		inJSON:   hasJSONString(line),
		distance: max(at-len(text)/2, len(text)/2-at),
	}
	if spill, err := jsontext.AppendUnquote(nil, `"`+c.whole.Spill+`"`); c.inJSON && err == nil {
		c.whole.Spill = string(spill)
	}
	return c, true
}

// hasJSONString reports whether a line begins as JSON does, and has a string.
// In any other text a notice begins its line.
func hasJSONString(line string) bool {
	line = strings.TrimSpace(line)
	return strings.Contains(line, `"`) && strings.ContainsAny(line[:1], `[{"`)
}

// WholeOf returns the Whole that a text leads to, if it has been cut before.
func WholeOf(text string) Whole {
	cuts := earlierCuts(text)
	if len(cuts) == 0 {
		return Whole{}
	}
	return slices.MinFunc(cuts, func(a, b earlierCut) int { return a.distance - b.distance }).whole
}

// WholeOfOutput is WholeOf for the output of a tool, which may only quote the notices of other
// texts, as a transcript does. It heeds them if they agree, and one stands where a cut puts it.
// A notice stays under any cap, so it leaves out a spill that would take over half of limit.
func WholeOfOutput(text string, limit int) Whole {
	cuts := earlierCuts(text)
	isInPlace := func(c earlierCut) bool { return c.inJSON || c.distance <= maxNoticeLen }
	disagrees := func(c earlierCut) bool { return c.whole != cuts[0].whole }
	if !slices.ContainsFunc(cuts, isInPlace) || slices.ContainsFunc(cuts, disagrees) {
		return Whole{}
	}
	whole := cuts[0].whole
	if QuotedLen(whole.Spill) > limit/2 {
		whole.Spill = ""
	}
	return whole
}
