package pattern

import (
	"math"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2/syntax"
)

// maxFrames bounds the memory of a match at 48 MiB. A repeated group takes one
// frame or a few for each turn.
const maxFrames = 4 << 20

// A machine is one match of a program.
type machine struct {
	program *program
	text    string
	steps   int
	values  []int32 // of the registers; -1 is empty
	stack   []frame
	skip    int // the place after which the next attempt starts
}

// A frame is a choice to come back to or, if pc is negative, the value that
// register ^pc had before it was set.
type frame struct {
	pc, at int32
	// limit, of an opChars, is the last place that it can give back to or, if it is lazy,
	// how many more characters it may read. Any other choice has -1.
	limit int32
}

var machines = sync.Pool{New: func() any { return new(machine) }}

func (p *program) match(s string, steps *int) (ok bool) {
	if len(s) > math.MaxInt32 {
		*steps = -1
		return false
	}
	m := machines.Get().(*machine)
	m.program = p
	m.text = s
	m.steps = *steps - p.registers
	for range p.registers {
		m.values = append(m.values, -1)
	}
	for start := 0; m.steps >= 0; {
		_, ok = m.run(0, start)
		start = max(start, m.skip)
		_, width := after(s, start)
		start += width
		if ok || width == 0 || p.anchored {
			break
		}
	}
	*steps = m.steps
	*m = machine{values: m.values[:0], stack: m.stack[:0]}
	machines.Put(m)
	return ok
}

// run runs the code at pc from the place at, up to its opMatch, and returns where
// that was. If it fails it leaves the stack and the registers as they were. It
// calls itself only as deep as the pattern nests, whatever the text.
func (m *machine) run(pc, at int) (end int, ok bool) {
	for base := len(m.stack); m.steps >= 0; {
		m.steps -= 2
		in := &m.program.code[pc]
		pc++
		switch in.op {
		case opMatch:
			return at, true
		case opChars:
			at, ok = m.chars(pc-1, at)
			if !ok {
				pc = nowhere
			}
		case opAssert:
			left, _ := before(m.text, at)
			right, _ := after(m.text, at)
			if !in.holds(left, right) {
				pc = nowhere
			}
		case opFork:
			m.push(in.target, at, -1)
		case opJump:
			pc = in.target
		case opSkip:
			m.skip = max(m.skip, at)
		case opMark:
			m.set(in.register, at)
		case opClear:
			m.set(in.register, -1)
		case opCapture:
			entered := int(m.values[in.register+2])
			m.set(in.register, min(entered, at))
			m.set(in.register+1, max(entered, at))
		case opRef:
			at, ok = m.reference(in, at)
			if !ok {
				pc = nowhere
			}
		case opLoop:
			pc = m.loop(pc-1, at)
		case opTurn:
			pc = m.turn(in.target, at)
		case opLook, opAtomic:
			pc, at = m.body(pc-1, at)
		}
		if pc == nowhere {
			m.steps--
			pc, at = m.back(base)
			if pc == nowhere {
				break
			}
		}
	}
	return 0, false
}

func (m *machine) push(pc, at, limit int) {
	if len(m.stack) == cap(m.stack) {
		if len(m.stack) >= maxFrames {
			m.steps = -1
			return
		}
		m.stack = append(make([]frame, 0, max(64, 2*len(m.stack))), m.stack...)
	}
	m.steps--
	m.stack = append(m.stack, frame{int32(pc), int32(at), int32(limit)})
}

func (m *machine) set(register, value int) {
	if old := int(m.values[register]); old != value {
		m.push(^register, old, -1)
		m.values[register] = int32(value)
	}
}

// back returns to the latest choice above base, or gives nowhere.
func (m *machine) back(base int) (pc, at int) {
	for len(m.stack) > base {
		f := m.stack[len(m.stack)-1]
		m.stack = m.stack[:len(m.stack)-1]
		pc := int(f.pc)
		at := int(f.at)
		limit := int(f.limit)
		switch {
		case pc < 0:
			m.values[^pc] = f.at
		case limit < 0:
			return pc, at
		case m.program.code[pc].lazy:
			if at, n := m.read(&m.program.code[pc], at, 1); n == 1 {
				if limit > 1 {
					m.push(pc, at, limit-1)
				}
				return pc + 1, at
			}
		default:
			_, at = m.next(at, !m.program.code[pc].has(syntax.RightToLeft))
			if at != limit {
				m.push(pc, at, limit)
			}
			return pc + 1, at
		}
	}
	return nowhere, 0
}

// next returns the character beside a place, or -1, and the place beyond it.
func (m *machine) next(at int, backward bool) (r rune, beyond int) {
	if backward {
		r, width := before(m.text, at)
		return r, at - width
	}
	r, width := after(m.text, at)
	return r, at + width
}

// read reads up to most characters of the instruction's class, and returns how many.
func (m *machine) read(in *instruction, at, most int) (end, n int) {
	backward := in.has(syntax.RightToLeft)
	if !backward {
		rest := m.text[at:]
		rest = rest[:min(len(rest), most)]
		for n < len(rest) && rest[n] < utf8.RuneSelf && in.class.ascii[rest[n]] {
			n++
		}
		at += n
		m.steps -= n
	}
	for ; n < most && m.steps >= 0; n++ {
		r, beyond := m.next(at, backward)
		if r >= utf8.RuneSelf {
			m.steps -= in.class.cost
			if !in.class.has(r) {
				break
			}
		} else if r < 0 || !in.class.ascii[r] {
			break
		}
		m.steps -= 2
		at = beyond
	}
	return at, n
}

// chars runs the opChars at pc, and leaves a choice if it could read more or less.
func (m *machine) chars(pc, at int) (end int, ok bool) {
	in := &m.program.code[pc]
	least, n := m.read(in, at, in.min)
	if n < in.min || in.min == in.max {
		return least, n == in.min
	}
	if in.lazy {
		m.push(pc, least, in.max-in.min)
		return least, true
	}
	end, n = m.read(in, least, in.max-in.min)
	if n > 0 && !in.possessive {
		m.push(pc, end, least)
	}
	return end, true
}

// reference runs an opRef.
func (m *machine) reference(in *instruction, at int) (end int, ok bool) {
	from := int(m.values[in.register])
	to := int(m.values[in.register+1])
	if from < 0 {
		return at, true // ECMAScript reads a group that has not captured as empty.
	}
	backward := in.has(syntax.RightToLeft)
	if backward {
		from, to = to, from
	}
	for from != to {
		var want, got rune
		want, from = m.next(from, backward)
		got, at = m.next(at, backward)
		m.steps -= 3
		if got == want {
			continue
		}
		if got < 0 || !in.has(syntax.IgnoreCase) {
			return at, false
		}
		m.steps -= 8
		if !syntax.IsCaseEquivalent(want, got, in.options) {
			return at, false
		}
	}
	return at, true
}

// loop runs the opLoop at pc, and returns the next instruction.
func (m *machine) loop(pc, at int) (next int) {
	in := &m.program.code[pc]
	switch turns := int(m.values[in.register]) + 1; {
	case turns < in.min:
		return pc + 1
	case turns == in.max:
		return in.target
	case in.lazy:
		m.push(pc+1, at, -1)
		return in.target
	default:
		m.push(in.target, at, -1)
		return pc + 1
	}
}

// turn counts a turn of the opLoop at loop, and returns the next instruction.
func (m *machine) turn(loop, at int) (next int) {
	in := &m.program.code[loop]
	turns := int(m.values[in.register]) + 1
	if turns >= in.min && int(m.values[in.register+1]) == at {
		return nowhere // A turn that reads nothing fails.
	}
	if turns < in.min || in.max < math.MaxInt32 {
		m.set(in.register, turns)
	}
	return loop
}

// body runs the opLook or opAtomic at pc, and returns the next instruction and place.
func (m *machine) body(pc, at int) (next, end int) {
	in := &m.program.code[pc]
	base := len(m.stack)
	end, ok := m.run(pc+1, at)
	if !ok {
		return in.otherwise, at
	}
	m.steps -= len(m.stack) - base
	// The body's choices are dropped. The old values of registers stay, to be put back on failure.
	oldValues := slices.DeleteFunc(m.stack[base:], func(f frame) bool { return f.pc >= 0 })
	m.stack = m.stack[:base+len(oldValues)]
	if in.op == opLook {
		end = at
	}
	return in.target, end
}
