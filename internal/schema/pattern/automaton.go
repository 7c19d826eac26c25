package pattern

import (
	"regexp/syntax"
	"sync"
	"unicode/utf8"
)

// An automaton runs a large RE2 program as regexp does, by following all its
// threads at once. That is linear in the text, but each character can cost a
// step for every instruction.
type automaton struct {
	*syntax.Prog
	anchored bool
	spare    sync.Pool // of *threads
}

func newAutomaton(prog *syntax.Prog) *automaton {
	a := &automaton{Prog: prog, anchored: prog.StartCond()&syntax.EmptyBeginText != 0}
	a.spare.New = func() any { return &threads{visited: make([]uint64, len(prog.Inst))} }
	return a
}

// threads is the memory of one match.
type threads struct {
	now, next []uint32 // the instructions to try at this character, and at the one after
	visited   []uint64 // the turn in which each instruction was last tried
	turn      uint64
}

func (a *automaton) match(s string, steps *int) bool {
	t := a.spare.Get().(*threads)
	defer a.spare.Put(t)
	t.next = t.next[:0]
	for i, last := 0, rune(-1); *steps >= 0; {
		t.now, t.next = t.next, t.now[:0]
		if i == 0 || !a.anchored {
			t.now = append(t.now, uint32(a.Start))
		}
		r, width := after(s, i)
		if a.advance(t, last, r, steps) {
			return true
		}
		if width == 0 || a.anchored && len(t.next) == 0 {
			break
		}
		i += width
		last = r
	}
	return false
}

// advance takes each thread past r, and reports whether one has matched before it.
func (a *automaton) advance(t *threads, last, r rune, steps *int) bool {
	t.turn++
	for n := len(t.now); n > 0; n = len(t.now) {
		pc := t.now[n-1]
		t.now = t.now[:n-1]
		if t.visited[pc] == t.turn {
			continue
		}
		t.visited[pc] = t.turn
		*steps--
		switch in := &a.Inst[pc]; in.Op {
		case syntax.InstMatch:
			return true
		case syntax.InstFail:
		case syntax.InstAlt, syntax.InstAltMatch:
			t.now = append(t.now, in.Out, in.Arg)
		case syntax.InstCapture, syntax.InstNop:
			t.now = append(t.now, in.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(in.Arg)&^syntax.EmptyOpContext(last, r) == 0 {
				t.now = append(t.now, in.Out)
			}
		default:
			*steps -= min(len(in.Rune)/8, 3) // A long class is searched.
			if in.MatchRune(r) {
				t.next = append(t.next, in.Out)
				*steps--
			}
		}
	}
	return false
}

// after returns the character at i and its width, or -1 and 0 at the end.
func after(s string, i int) (r rune, width int) {
	if i == len(s) {
		return -1, 0
	}
	return utf8.DecodeRuneInString(s[i:])
}

// before returns the character that ends at i and its width, or -1 and 0 at the start.
func before(s string, i int) (r rune, width int) {
	if i == 0 {
		return -1, 0
	}
	return utf8.DecodeLastRuneInString(s[:i])
}
