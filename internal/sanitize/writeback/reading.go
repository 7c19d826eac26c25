package writeback

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// maxNoticeBytes bounds what is kept as the notice of a cut.
const maxNoticeBytes = 2 << 10

// A Reading is what a model was shown of a source in one call. It is immutable.
type Reading struct {
	key    string // random
	call   string // a digest of the tool's name and the arguments
	names  []name
	texts  []text // none if the source has turned out clean
	notice string // that stood for a cut

	survey *survey // of what the model can read beyond the texts; may be nil
	usages []usage // of the visible marks there

	tokens []string // that the reader had added, and a writer may not know
}

// A Result is what a call gave, before it was sanitized.
type Result struct {
	Texts      []string // of its parts, unless they only repeat Structured
	Recoded    bool     // the texts were decoded from another charset
	Structured []byte

	// Whole and Shown are the sanitized text before and after the cap. They are equal if nothing was cut.
	Whole, Shown string
	Kept         bool // the model can read on in Whole
	Altered      bool // scrubbing changed something
	Replayed     bool // it comes from a journal, which has redacted it already
	Redacted     bool // it has lost credentials that Filter does not know
	Failed       bool // the call ended in an error
	Filter       scrub.Filter
}

// Read returns what is to be remembered of a call, or nil if nothing is. known are
// the readings of the source that it names, and written is what Restore made of it.
func Read(tool, args string, result Result, known []*Reading, written *Repair) *Reading {
	altered := result.Altered || result.Recoded || result.Shown != result.Whole
	// A source that really holds the marks is remembered, so that it is not taken for another.
	if !altered && len(known) == 0 && !result.Filter.HasLookalike(result.Shown) {
		return nil
	}
	r := &Reading{key: rand.Text(), call: CallOf(tool, args, result.Filter.Rules), names: namesIn(args, result.Filter.Rules)}
	if result.Failed { // An error must not take the place of what the same call showed when it worked.
		r.call = failedCall(r.call)
	}
	replaces := slices.ContainsFunc(known, func(old *Reading) bool { return old.call == r.call })
	if len(r.names) == 0 || replaces && result.Replayed {
		return nil
	}

	r.tokens = result.Filter.Tokens()
	r.addTexts(result)
	if !altered && !slices.ContainsFunc(r.texts, func(t text) bool { return hasAlteration(t.Marks) }) {
		r.keepIfNews(known, result.Filter.Rules)
	}
	if altered {
		r.addSurvey(result)
		r.addUnkeptRedaction(result)
	}
	if written != nil {
		r.addWritten(written.texts, result.Filter.Rules)
	}
	if len(r.texts) == 0 && !replaces {
		return nil
	}
	return r
}

func failedCall(call string) string { return digest(call, "failed") }

func digest(texts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(texts, "\x00")))
	return hex.EncodeToString(sum[:16])
}

// addTexts adds the text that the model was shown, and then any structured result beside it.
func (r *Reading) addTexts(result Result) {
	if len(result.Texts) > 0 {
		t := traceParts(result.Texts, result.Filter)
		if result.Recoded {
			t.Marks = withMore(t.Marks, beyondASCII(t.Shown))
		}
		r.texts = append(r.texts, t)
	}
	if len(result.Structured) > 0 {
		r.texts = append(r.texts, traceStructured(result.Structured, result.Filter))
	}
	for i, t := range r.texts {
		if result.Replayed || result.Redacted {
			t.loseRedactions(result.Filter.Rules)
		}
		r.texts[i] = t.bounded()
	}
	if len(r.texts) > 0 && result.Shown != result.Whole {
		r.addCut(result.Whole, result.Shown)
	}
}

// addCut notes what the cap took from the first text.
func (r *Reading) addCut(whole, shown string) {
	head := len(scrub.Head(shown, commonPrefix(whole, shown)))
	tail := len(scrub.Tail(shown, commonSuffix(whole[head:], shown[head:])))
	if notice := strings.TrimSpace(shown[head : len(shown)-tail]); len(notice) <= maxNoticeBytes {
		r.notice = strings.Clone(notice)
	}

	t := &r.texts[0]
	g := gap{From: min(head, len(t.Shown))}
	g.To = max(len(t.Shown)-tail, g.From)
	if t.Gap != nil {
		g = gap{From: min(g.From, t.Gap.From), To: max(g.To, t.Gap.To), Unkept: t.Gap.Unkept}
	}
	t.Gap = &g
}

// addWritten adds the strings that a write has put in the source, since the model may quote them next.
func (r *Reading) addWritten(written []text, rules *scrub.Rules) {
	var all text
	var shown strings.Builder
	for _, t := range written {
		if !hasSecret(t.original(), rules) {
			all.Marks = appendMoved(all.Marks, t.Marks, shown.Len())
			shown.WriteString(t.Shown + "\n")
		}
	}
	if shown.Len() > 0 {
		all.Shown = strings.TrimSuffix(shown.String(), "\n")
		r.texts = append(r.texts, all.bounded())
	}
}

// keepIfNews drops the texts of a reading in which nothing was altered, unless they are news.
func (r *Reading) keepIfNews(known []*Reading, rules *scrub.Rules) {
	for i := range r.texts {
		r.texts[i].Gap = nil // The model has all of a long text, and none of it needs putting back.
	}
	if !r.isNews(known, rules) {
		r.texts = nil
	}
}

// isNews reports whether a reading in which nothing was altered corrects what is
// remembered. It does if it holds marks of its own, or shows plainly a line of which
// an earlier reading has an altered or a cut version, as after a grep in colour.
func (r *Reading) isNews(known []*Reading, rules *scrub.Rules) bool {
	own := viewsOf([]*Reading{r}, rules, false)
	if slices.ContainsFunc(own, func(v *view) bool { return len(v.Marks) > 0 }) {
		return true
	}
	altered := slices.DeleteFunc(slices.Clone(known), func(old *Reading) bool { return !old.isAltered() })
	for _, earlier := range viewsOf(altered[:min(len(altered), maxCorrected)], rules, false) {
		if slices.ContainsFunc(own, earlier.isCorrectedBy) {
			return true
		}
	}
	return false
}

// maxCorrected is how many of the most likely readings a clean result is compared with.
const maxCorrected = 2

// isCorrectedBy reports whether clean shows a line that v has altered, or much of what v has beside a cut.
func (v *view) isCorrectedBy(clean *view) bool {
	for _, l := range clean.lines() {
		if same := v.linesLike(l.shown); same != nil && same.altered && weight(l.shown) > 0 {
			return true
		}
	}
	return v.Gap != nil && v.isLostBy(clean.Shown)
}

func (r *Reading) isAltered() bool {
	return r.usages != nil || slices.ContainsFunc(r.texts, text.isAltered)
}

// size returns about how many bytes r takes.
func (r *Reading) size() int {
	const overhead = 64 // of a name or a mark
	size := overhead*(1+len(r.usages)) + len(r.notice)
	if r.survey != nil {
		size += len(r.survey.Clean) + len(r.survey.Passages)
	}
	for _, token := range r.tokens {
		size += len(token)
	}
	for _, n := range r.names {
		size += overhead + len(n.Property) + len(n.Value)
	}
	for _, t := range r.texts {
		size += len(t.Shown)
		for _, m := range t.Marks {
			size += overhead + len(m.Original)
		}
	}
	return size
}
