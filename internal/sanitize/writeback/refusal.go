package writeback

import (
	"fmt"
	"strings"
)

// A Refusal says why a string cannot be written as the source had it.
type Refusal struct {
	Property string
	Reason   string // for the model; it follows the property's name
}

// Advice is what a model can do about text that cannot be put back.
const Advice = "leave that text as it is, and change the rest with edits that do not include it"

func refusalOf(c *content, m mark) *Refusal {
	where := ""
	if hasLineFeed(c.Shown) {
		where = fmt.Sprintf(" on its line %d", strings.Count(c.Shown[:m.From], "\n")+1)
	}
	var reason string
	switch m.Cause {
	case secret:
		reason = "has a redaction" + where + ", and writing it would destroy the secret that the source has there; " + Advice
	case notUTF8:
		reason = "quotes bytes that are not UTF-8" + where + ", and writing it would change them; " + Advice
	case cut:
		reason = "comes from a result that was cut or too large to keep, and writing it would lose or damage its middle; " +
			"make small edits instead, each of text that you were shown in one piece"
	case unkept:
		reason = "quotes text" + where + " that had hidden characters, from a result too large for them to be put back; " +
			"read just that part of the source again with its own tool, or " + Advice
	case runnable:
		reason = "quotes text" + where + " that had hidden characters which a shell could run; " + Advice
	case tooLong:
		reason = "quotes text" + where + " that had more hidden characters than can be put back; " + Advice
	default:
		reason = "quotes text" + where + " in which characters were hidden or tokens broken, and it is not clear where they now belong; " +
			"quote enough of the source to name one place, and make one small change at a time, or delete the whole line before you write it anew"
	}
	return &Refusal{Property: c.property, Reason: reason}
}
