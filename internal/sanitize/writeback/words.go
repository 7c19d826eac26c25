package writeback

import (
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"
)

// split divides s into pieces: words, and the single characters between them.
func split(s string) (pieces []string) {
	for s != "" {
		n := len(s) - len(strings.TrimLeftFunc(s, joinsWord))
		if n == 0 {
			_, n = utf8.DecodeRuneInString(s)
		}
		pieces = append(pieces, s[:n])
		s = s[n:]
	}
	return pieces
}

// joinsWord reports whether r is one word with its neighbours. The letters of scripts
// that have no spaces are each a word.
func joinsWord(r rune) bool {
	if r >= utf8.RuneSelf && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai) {
		return false
	}
	return isLetterOrDigit(r) || r == '_'
}

func isLetterOrDigit(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
func isWord(piece string) bool    { return strings.ContainsFunc(piece, isLetterOrDigit) }
func isSpace(c byte) bool         { return c == ' ' || c == '\t' || c == '\r' || c == '\n' }
func hasLineFeed(s string) bool   { return strings.Contains(s, "\n") }

// weight returns how many bytes of s are not white space.
func weight(s string) int {
	n := 0
	for i := range len(s) {
		if !isSpace(s[i]) {
			n++
		}
	}
	return n
}

// A revision is a line as it was shown and as the model has written it, with what the two share.
type revision struct {
	before, after string
	runs          []run // in order

	sharedBytes, sharedPieces int // without white space
	pieces                    int // of the longer line, without white space
	sharesWord                bool

	lastChange change // which is measured once for all the marks in it
}

// A run is bytes that both lines have.
type run struct {
	pair
	length int
}

func revise(before, after string, fromEnd bool) *revision {
	r := &revision{before: before, after: after}
	beforePieces := split(before)
	afterPieces := split(after)
	r.pieces = max(len(withoutSpaces(beforePieces)), len(withoutSpaces(afterPieces)))

	starts := make([]int, len(beforePieces)+1)
	for i, piece := range beforePieces {
		starts[i+1] = starts[i] + len(piece)
	}
	at := 0
	for i, partner := range match(beforePieces, afterPieces, fromEnd) {
		if partner != none {
			r.share(pair{starts[partner], at}, afterPieces[i])
		}
		at += len(afterPieces[i])
	}
	return r
}

func withoutSpaces(pieces []string) (rest []string) {
	for _, piece := range pieces {
		if !isSpace(piece[0]) {
			rest = append(rest, piece)
		}
	}
	return rest
}

func (r *revision) share(at pair, piece string) {
	if last := len(r.runs) - 1; last >= 0 && r.runs[last].end() == at {
		r.runs[last].length += len(piece)
	} else {
		r.runs = append(r.runs, run{at, len(piece)})
	}
	if !isSpace(piece[0]) {
		r.sharedBytes += len(piece)
		r.sharedPieces++
		r.sharesWord = r.sharesWord || isWord(piece)
	}
}

func (r run) end() pair { return pair{r.before + r.length, r.after + r.length} }

// isQuote reports whether the model's line is the shown one, changed, and not a line of its own.
// Less will do in a string that is known to be a copy of the text.
func (r *revision) isQuote(isCopy bool) bool {
	if r.sharedPieces >= 2 && 2*r.sharedPieces >= r.pieces && (isCopy || r.sharesWord) {
		return true
	}
	least := telling
	if isCopy {
		least = telling / 2
	}
	return r.sharedBytes >= least && 2*r.sharedBytes >= min(weight(r.before), weight(r.after))
}

// marks returns the marks of the shown line where they stand in the model's. It leaves
// out those that went with the text around them, and lists them as dropped.
func (r *revision) marks(shown []mark) (placed, dropped []mark) {
	if len(shown) == 0 {
		return nil, nil
	}
	other := revise(r.before, r.after, true)
	for _, m := range shown {
		at, sure := r.place(m)
		otherAt, otherSure := other.place(m)
		if !sure {
			at = otherAt
		}
		switch agree := !sure || !otherSure || at == otherAt; {
		case !agree && !m.isRemoval(): // A visible mark is judged alone.
		case !agree || !sure && !otherSure:
			placed = append(placed, doubt)
		case at == none:
			dropped = append(dropped, m)
		default:
			placed = append(placed, m.moved(at-m.From))
		}
	}
	sortMarks(placed)
	return withMore(nil, placed), dropped
}

// place returns where a mark of the shown line stands in the model's, or none if it is gone.
func (r *revision) place(m mark) (at int, sure bool) {
	i := sort.Search(len(r.runs), func(i int) bool { return r.runs[i].end().before > m.From })
	if i < len(r.runs) {
		next := r.runs[i]
		if next.before < m.To && next.before <= m.From && m.To <= next.end().before {
			return next.after + m.From - next.before, true
		}
	}
	if !m.isRemoval() {
		return none, true
	}

	// The removal stands in, or at an edge of, what was changed between two runs.
	from := pair{0, 0}
	if i > 0 {
		from = r.runs[i-1].end()
	}
	to := pair{len(r.before), len(r.after)}
	if i < len(r.runs) {
		to = r.runs[i].pair
	}
	return r.placeInChange(m.From, from, to)
}

// A change is what differs between two runs.
type change struct {
	from, to       pair
	prefix, suffix int  // how many bytes its two sides share all the same
	isRewording    bool // they have as many pieces
}

func (r *revision) change(from, to pair) change {
	if r.lastChange.from != from || r.lastChange.to != to {
		deleted := r.before[from.before:to.before]
		inserted := r.after[from.after:to.after]
		r.lastChange = change{
			from:        from,
			to:          to,
			prefix:      commonPrefix(deleted, inserted),
			suffix:      commonSuffix(deleted, inserted),
			isRewording: len(split(deleted)) == len(split(inserted)),
		}
	}
	return r.lastChange
}

// placeInChange is place for a removal at an offset in the change from..to.
func (r *revision) placeInChange(offset int, from, to pair) (at int, sure bool) {
	c := r.change(from, to)
	switch {
	case from.before == to.before && from.after < to.after:
		return r.placeBesideInsertion(from.after, to.after)
	case offset == from.before:
		return from.after, true
	case offset == to.before:
		return to.after, true
	case offset-from.before <= c.prefix:
		return from.after + offset - from.before, true
	case to.before-offset <= c.suffix:
		return to.after - (to.before - offset), true
	default:
		// Text that was reworded piece for piece, as '' to "", still has a place for the mark.
		return none, !c.isRewording
	}
}

// placeBesideInsertion is place for a removal just where the model has inserted the bytes from..to.
// If a space sets the insertion apart from one neighbour only, the removal stays with that neighbour.
func (r *revision) placeBesideInsertion(from, to int) (at int, sure bool) {
	staysLeft := isSpace(r.after[from]) && from > 0 && !isSpace(r.after[from-1])
	staysRight := isSpace(r.after[to-1]) && to < len(r.after) && !isSpace(r.after[to])
	if staysLeft {
		return from, !staysRight
	}
	return to, staysRight
}

// inserted returns what the model's line has and the shown one lacks.
func (r *revision) inserted() string {
	var b strings.Builder
	done := 0
	for _, shared := range r.runs {
		b.WriteString(r.after[done:shared.after] + " ")
		done = shared.end().after
	}
	return b.String() + r.after[done:]
}
