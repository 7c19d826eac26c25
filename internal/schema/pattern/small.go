package pattern

import (
	"cmp"
	"math/bits"
	"regexp/syntax"
	"slices"
	"sort"
	"sync"
	"unicode"
	"unicode/utf8"
)

// smallProgram is how many instructions a set of threads has room for.
const smallProgram = 64

// A threadSet has a bit for each instruction at which a thread waits.
type threadSet uint64

func (s threadSet) first() int { return bits.TrailingZeros64(uint64(s)) }

// A small is an automaton whose threads fit in one word, so that a character
// moves them all with a few table look-ups. It needs no memory for a match, and
// no count of steps.
type small struct {
	*syntax.Prog
	start, again threadSet // at the first character, and at each later one
	matched      threadSet
	assertions   threadSet   // such as $ and \b
	within       threadSet   // those of them that can hold between two characters
	follow       []threadSet // by instruction: where its thread waits next
	ascii        [utf8.RuneSelf]threadSet
	spans        func() []span // all characters, in order; most patterns never need them
}

// A span is the characters from its first up to that of the next span.
type span struct {
	first  rune
	takers threadSet
}

func newSmall(prog *syntax.Prog) *small {
	m := &small{Prog: prog, follow: make([]threadSet, len(prog.Inst))}
	m.start = m.reach(uint32(prog.Start), new(threadSet))
	if prog.StartCond()&syntax.EmptyBeginText == 0 {
		m.again = m.start
	}
	var classes []threadSet // each of instructions that take the same characters
	for pc, in := range prog.Inst {
		m.follow[pc] = m.reach(in.Out, new(threadSet))
		switch in.Op {
		case syntax.InstMatch:
			m.matched |= 1 << pc
		case syntax.InstEmptyWidth:
			m.assertions |= 1 << pc
			if syntax.EmptyOp(in.Arg)&(syntax.EmptyBeginText|syntax.EmptyEndText) == 0 {
				m.within |= 1 << pc
			}
		case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
			alike := func(class threadSet) bool {
				other := &prog.Inst[class.first()]
				return other.Arg == in.Arg && slices.Equal(other.Rune, in.Rune)
			}
			if i := slices.IndexFunc(classes, alike); i >= 0 {
				classes[i] |= 1 << pc
			} else {
				classes = append(classes, 1<<pc)
			}
		default: // no thread waits there
		}
	}
	for _, class := range classes {
		for r := range m.ascii {
			if m.Inst[class.first()].MatchRune(rune(r)) {
				m.ascii[r] |= class
			}
		}
	}
	m.spans = sync.OnceValue(func() []span { return m.divide(classes) })
	return m
}

// divide cuts the characters into spans, wherever a class starts or stops taking them.
func (m *small) divide(classes []threadSet) []span {
	changes := []span{{}} // each with the instructions that start or stop there
	for _, class := range classes {
		in := &m.Inst[class.first()]
		ranges := in.Rune
		if len(ranges) == 1 { // a letter, and perhaps its other cases
			ranges = []rune{in.Rune[0], in.Rune[0]}
			for r := unicode.SimpleFold(in.Rune[0]); r != in.Rune[0] && in.MatchRune(r); r = unicode.SimpleFold(r) {
				ranges = append(ranges, r, r)
			}
		}
		changes = slices.Grow(changes, len(ranges))
		for ends := range slices.Chunk(ranges, 2) {
			changes = append(changes, span{ends[0], class}, span{ends[1] + 1, class})
		}
	}
	slices.SortFunc(changes, func(a, b span) int { return cmp.Compare(a.first, b.first) })
	spans := changes[:1]
	for _, change := range changes[1:] {
		if last := spans[len(spans)-1]; change.first != last.first {
			spans = append(spans, span{change.first, last.takers})
		}
		spans[len(spans)-1].takers ^= change.takers
	}
	return slices.Clone(spans)
}

// reach returns where a thread at pc comes to wait, by ways that it has not yet seen.
func (m *small) reach(pc uint32, seen *threadSet) threadSet {
	if *seen&(1<<pc) != 0 {
		return 0
	}
	*seen |= 1 << pc
	switch in := &m.Inst[pc]; in.Op {
	case syntax.InstFail:
		return 0
	case syntax.InstAlt, syntax.InstAltMatch:
		return m.reach(in.Out, seen) | m.reach(in.Arg, seen)
	case syntax.InstCapture, syntax.InstNop:
		return m.reach(in.Out, seen)
	default:
		return 1 << pc
	}
}

// takers returns the instructions that take r.
func (m *small) takers(r rune) threadSet {
	spans := m.spans()
	return spans[sort.Search(len(spans), func(i int) bool { return spans[i].first > r })-1].takers
}

// asserting returns the threads, with those that pass their assertions between two characters.
func (m *small) asserting(last, r rune, threads threadSet) threadSet {
	holding := syntax.EmptyOpContext(last, r)
	for tried := threadSet(0); threads&m.assertions != tried; {
		pc := (threads & m.assertions &^ tried).first()
		tried |= 1 << pc
		if syntax.EmptyOp(m.Inst[pc].Arg)&^holding == 0 {
			threads |= m.follow[pc]
		}
	}
	return threads
}

func (m *small) match(s string) bool {
	threads, last := m.start, rune(-1)
	var moved, arrived threadSet // the last move, which a run of like characters repeats
	for i, r := range s {
		if i == 0 || threads&m.within != 0 {
			threads = m.asserting(last, r, threads)
		}
		switch {
		case threads&m.matched != 0 || threads == 0:
			return threads != 0
		case r < utf8.RuneSelf:
			threads &= m.ascii[r]
		default:
			threads &= m.takers(r)
		}
		if threads != moved {
			moved = threads
			arrived = 0
			for ; threads != 0; threads &= threads - 1 {
				arrived |= m.follow[threads.first()]
			}
		}
		threads = arrived | m.again
		last = r
	}
	return m.asserting(last, -1, threads)&m.matched != 0
}
