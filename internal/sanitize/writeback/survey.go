package writeback

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolreg/toolreg/internal/outline"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// A model can read more of a result than the texts of its reading hold: the middle of a
// large one, and the strings of JSON once a page has decoded them. Such a result is
// surveyed. Its altered lines become one more text, the excerpt, as far as they fit.
// The rest becomes a survey, which survey_quote.go applies.

// A survey is what is known of the lines of a result, apart from its excerpt.
type survey struct {
	Clean    digests `json:"clean,omitempty"`    // the lines that were not altered
	Passages digests `json:"passages,omitempty"` // the text around each unseen alteration that the excerpt lacks

	Overflowed bool `json:"overflowed,omitzero"` // there were more passages
	OfJSON     bool `json:"of_json,omitzero"`    // the lines are those of the result's strings
}

// withoutReturn returns a line as a survey knows it, since a model's copy may lack the CR of a CRLF.
func (l line) withoutReturn() string { return strings.TrimSuffix(l.shown, "\r") }

// The bounds of a survey.
const (
	maxCleanLines  = 1 << 20
	maxPassages    = 1 << 21
	maxExcerptLine = 16 << 10
)

const (
	// passageBytes is the length of a passage, unless its whole line is shorter.
	passageBytes = 24
	// pieceBytes is how much of a result is traced at a time.
	pieceBytes = 256 << 10
)

// needsSurvey reports whether the model can read alterations for which the texts of r have no marks.
func (r *Reading) needsSurvey(result Result, sources []string) bool {
	if result.Kept && slices.ContainsFunc(sources, hasEscapedCharacters) {
		return true
	}
	showsMiddle := result.Kept || result.Shown == result.Whole || len(result.Shown) > maxTextBytes
	return r.lacksMiddle() && showsMiddle && (result.Altered || result.Recoded || result.Replayed)
}

func (r *Reading) lacksMiddle() bool {
	return slices.ContainsFunc(r.texts, func(t text) bool { return t.Gap != nil && t.Gap.Unkept > 0 })
}

// addUnkeptRedaction notes a secret in a middle that has no survey. A model may still
// be shown it, as by an MCP client that pages the structured result.
func (r *Reading) addUnkeptRedaction(result Result) {
	rules := result.Filter.Rules
	if r.survey != nil || !r.lacksMiddle() || !hasRedaction(result.Whole, rules) {
		return
	}
	holdsSecret := func(s string) bool { return hasSecret(s, rules) }
	if result.Replayed || result.Redacted || slices.ContainsFunc(result.Texts, holdsSecret) || holdsSecret(string(result.Structured)) {
		r.usages = []usage{redaction}
	}
}

// hasEscapedCharacters reports whether s may be JSON whose escapes hide something from a filter.
func hasEscapedCharacters(s string) bool {
	return outline.MayBeJSON(s) && (strings.Contains(s, `\u`) || strings.Contains(s, `\b`) || strings.Contains(s, `\f`))
}

// addSurvey surveys a result if that is needed, and keeps what it finds if anything was altered.
func (r *Reading) addSurvey(result Result) {
	sources := result.Texts
	if len(sources) == 0 { // A structured result beside a text is not paged.
		sources = []string{string(result.Structured)}
	}
	if !r.needsSurvey(result, sources) {
		return
	}
	s := surveyor{result: result, clean: digestSet{}, passages: digestSet{}, kept: map[string][]mark{}, meanings: map[kind]meaning{}}
	s.addSources(sources)
	if !s.foundAlteration {
		return
	}
	if excerpt := s.excerpt(); len(excerpt.Marks) > 0 {
		r.texts = append(r.texts, excerpt)
	}
	r.survey = &survey{Clean: s.clean.sorted(), Passages: s.passages.sorted(), Overflowed: s.overflowed, OfJSON: s.ofJSON}
	r.usages = usagesOf(s.meanings)
}

// A surveyor is the state of one survey.
type surveyor struct {
	result          Result
	foundAlteration bool
	overflowed      bool
	ofJSON          bool

	clean, passages digestSet
	meanings        map[kind]meaning

	lines     []line            // of the excerpt
	kept      map[string][]mark // their marks, by their text
	keptBytes int
	keptMarks int
}

func (s *surveyor) addSources(sources []string) {
	// A secret may span two sources or two pieces, so it goes first. It is sought before
	// decoding, which takes apart one that is JSON, and after, which may put one together.
	f := s.result.Filter
	redactor := scrub.Filter{Rules: f.Rules, Raw: true}
	sources = slices.Clone(sources)
	changes := redactor.Texts(sources)
	for i, source := range sources {
		if decoded, ok := stringsOf(source); ok {
			sources[i] = decoded
			s.ofJSON = true
		}
	}
	if s.ofJSON {
		changes |= redactor.Texts(sources)
	}
	hadSecret := changes != 0
	for _, source := range sources {
		for source != "" {
			piece := firstPiece(source)
			source = source[len(piece):]
			t := trace(piece, f)
			if s.result.Recoded {
				t.Marks = withMore(t.Marks, beyondASCII(t.Shown))
			}
			if hadSecret || s.result.Replayed || s.result.Redacted {
				t.loseRedactions(f.Rules)
			}
			s.addPiece(t)
		}
	}
}

// stringsOf returns the keys, strings and numbers of a JSON text, decoded and on lines of their own.
func stringsOf(source string) (_ string, isJSON bool) {
	if !outline.MayBeJSON(source) {
		return "", false
	}
	var lines strings.Builder
	dec := jsontext.NewDecoder(strings.NewReader(source), jsontext.AllowInvalidUTF8(true))
	for {
		token, err := dec.ReadToken()
		if err != nil {
			return "", false
		}
		if token.Kind() == '"' || token.Kind() == '0' {
			lines.WriteString(token.String())
			lines.WriteByte('\n')
		}
		if dec.StackDepth() == 0 {
			return lines.String(), strings.TrimSpace(source[dec.InputOffset():]) == ""
		}
	}
}

// firstPiece returns the start of s. If it can, that ends with a line or else with a word.
func firstPiece(s string) string {
	if len(s) <= pieceBytes {
		return s
	}
	piece := scrub.Head(s, pieceBytes)
	for _, end := range []byte{'\n', ' '} {
		if i := strings.LastIndexByte(piece, end); i >= 0 {
			return piece[:i+1]
		}
	}
	return piece
}

func (s *surveyor) addPiece(t text) {
	for _, layout := range layouts(t, true) {
		layout.Marks = withMore(layout.Marks, genuineMarks(layout.Shown, s.result.Filter.Rules))
		addMeanings(s.meanings, layout, s.result.Filter.Rules)
		for _, l := range linesOf(layout) {
			if !hasAlteration(l.marks) {
				s.clean.add(l.withoutReturn(), maxCleanLines) // A line that is left out is judged as one of the model's own.
				continue
			}
			s.foundAlteration = true
			if !s.keep(l) {
				s.addPassages(l)
			}
		}
	}
}

// keep puts an altered line in the excerpt, and reports false if there is no room for it.
func (s *surveyor) keep(l line) bool {
	if marks, known := s.kept[l.shown]; known && slices.Equal(marks, l.marks) {
		return true
	}
	keptBytes := s.keptBytes + len(l.shown) + len("\n")
	keptMarks := s.keptMarks + len(l.marks)
	if len(l.shown) > maxExcerptLine || keptBytes > maxTextBytes || keptMarks > maxMarks {
		return false
	}
	s.lines = append(s.lines, l)
	s.kept[l.shown] = l.marks
	s.keptBytes = keptBytes
	s.keptMarks = keptMarks
	return true
}

// addPassages adds the text around each alteration of l that has no sign to know it by.
func (s *surveyor) addPassages(l line) {
	shown := l.withoutReturn()
	for _, m := range l.marks {
		if m.isRemoval() || s.result.Recoded {
			to := min(max(m.From+passageBytes/2, passageBytes), len(shown))
			if !s.passages.add(shown[max(to-passageBytes, 0):to], maxPassages) {
				s.overflowed = true
			}
		}
	}
}

// excerpt returns the lines that were kept. One that the source also has unaltered is in doubt,
// unless it is so short that any text may have it.
func (s *surveyor) excerpt() text {
	excerpt := text{Excerpt: true}
	var shown strings.Builder
	for _, l := range s.lines {
		if _, alsoClean := s.clean[digestOf(l.withoutReturn())]; alsoClean {
			if weight(l.shown) < telling {
				continue
			}
			l.marks = []mark{{To: len(l.shown), Cause: doubtful}}
		}
		excerpt.Marks = appendMoved(excerpt.Marks, l.marks, shown.Len())
		shown.WriteString(l.shown + "\n")
	}
	excerpt.Shown = shown.String()
	return excerpt.bounded()
}
