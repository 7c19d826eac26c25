package pattern

import (
	"errors"
	"slices"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2/syntax"
)

// A program is a pattern compiled for backtracking. Its registers hold what
// groups have captured and how far loops have come.
type program struct {
	code      []instruction
	registers int
	anchored  bool // a match can start only where the text does
}

type opcode uint8

const (
	opMatch   opcode = iota // ends the program, or the body of an opLook or opAtomic
	opChars                 // reads between min and max characters of a class
	opAssert                // goes on if holds does
	opFork                  // goes on, and failing that goes to target
	opJump                  // goes to target
	opSkip                  // no match starts before this place, if the one being tried fails
	opMark                  // stores the place in the register
	opClear                 // empties the register
	opCapture               // ends the group that was marked two registers on
	opRef                   // reads again what the register's group captured
	opLoop                  // chooses between another turn and target
	opTurn                  // ends a turn of the opLoop at target
	opLook                  // runs its body and stays in place; goes to target if it matches, and else to otherwise
	opAtomic                // runs its body and goes to target, keeping none of its choices
)

// nowhere is the target that fails.
const nowhere = -1

type instruction struct {
	op                opcode
	options           syntax.RegexOptions
	lazy, possessive  bool
	min, max          int
	target, otherwise int
	register          int
	class             *charSet
	holds             func(before, after rune) bool
}

func (in *instruction) has(option syntax.RegexOptions) bool { return in.options&option != 0 }

// A charSet is the characters that an opChars reads.
type charSet struct {
	ascii [utf8.RuneSelf]bool
	has   func(rune) bool
	cost  int // the steps that has takes
}

// A compiler turns regexp2's tree of a pattern into a program.
type compiler struct {
	program program
	groups  map[int]int // the first register of each group that is referred to
	letters map[rune]*charSet
	err     error
}

// compileBacktracking compiles what toECMAScript has written.
func compileBacktracking(translated string) (*program, error) {
	tree, err := syntax.Parse(translated, ecmaScript)
	if err != nil {
		return nil, err
	}
	c := compiler{groups: map[int]int{}, letters: map[rune]*charSet{}}
	c.findReferences(tree.Root)
	c.node(tree.Root)
	c.emit(tree.Root, instruction{op: opMatch})
	return &c.program, c.err
}

// findReferences gives three registers to each group whose capture matters: its
// start, its end, and where it was entered.
func (c *compiler) findReferences(n *syntax.RegexNode) {
	if _, known := c.groups[n.M]; !known && n.T == syntax.NtRef {
		c.groups[n.M] = c.reserve(3)
	}
	for _, child := range n.Children {
		c.findReferences(child)
	}
}

func (c *compiler) reserve(n int) (first int) {
	c.program.registers += n
	return c.program.registers - n
}

func (c *compiler) emit(n *syntax.RegexNode, in instruction) (pc int) {
	in.options = n.Options
	c.program.code = append(c.program.code, in)
	return len(c.program.code) - 1
}

// land makes the next instruction the target of the one at pc.
func (c *compiler) land(pc int) { c.program.code[pc].target = len(c.program.code) }

func (c *compiler) node(n *syntax.RegexNode) {
	if one := c.oneCharacter(n); one != nil {
		c.emit(n, instruction{op: opChars, class: one, min: 1, max: 1})
		return
	}
	group, referred := c.groups[n.M]
	switch n.T {
	case syntax.NtOneloop, syntax.NtNotoneloop, syntax.NtSetloop,
		syntax.NtOneloopatomic, syntax.NtNotoneloopatomic, syntax.NtSetloopatomic:
		c.emit(n, instruction{op: opChars, class: c.classOf(n), min: n.M, max: n.N, possessive: n.IsAtomicloopFamily()})
	case syntax.NtOnelazy, syntax.NtNotonelazy, syntax.NtSetlazy:
		c.emit(n, instruction{op: opChars, class: c.classOf(n), min: n.M, max: n.N, lazy: true})
	case syntax.NtMulti:
		start := len(c.program.code)
		for _, r := range n.Str {
			c.emit(n, instruction{op: opChars, class: c.letter(r), min: 1, max: 1})
		}
		if n.Options&syntax.RightToLeft != 0 {
			slices.Reverse(c.program.code[start:])
		}
	case syntax.NtEmpty, syntax.NtConcatenate, syntax.NtGroup:
		for _, child := range n.Children {
			c.node(child)
		}
	case syntax.NtAlternate:
		c.alternatives(n)
	case syntax.NtLoop, syntax.NtLazyloop:
		c.loop(n)
	case syntax.NtCapture:
		c.capture(n)
	case syntax.NtResetCapture:
		if referred {
			c.emit(n, instruction{op: opClear, register: group})
		}
	case syntax.NtRef:
		c.emit(n, instruction{op: opRef, register: group})
	case syntax.NtUpdateBumpalong:
		c.emit(n, instruction{op: opSkip})
	case syntax.NtAtomic:
		c.land(c.body(n, opAtomic))
	case syntax.NtPosLook:
		c.land(c.body(n, opLook))
	case syntax.NtNegLook:
		look := c.body(n, opLook)
		c.program.code[look].otherwise = len(c.program.code)
	default:
		c.emit(n, instruction{op: opAssert, holds: c.assertion(n)})
	}
}

func (c *compiler) capture(n *syntax.RegexNode) {
	group, referred := c.groups[n.M]
	if !referred {
		c.node(n.Children[0])
		return
	}
	c.emit(n, instruction{op: opMark, register: group + 2})
	c.node(n.Children[0])
	c.emit(n, instruction{op: opCapture, register: group})
}

// body compiles the first child of n as a program of its own.
func (c *compiler) body(n *syntax.RegexNode, op opcode) (pc int) {
	pc = c.emit(n, instruction{op: op, target: nowhere, otherwise: nowhere})
	c.node(n.Children[0])
	c.emit(n, instruction{op: opMatch})
	return pc
}

func (c *compiler) alternatives(n *syntax.RegexNode) {
	var jumps []int
	last := len(n.Children) - 1
	for _, child := range n.Children[:last] {
		fork := c.emit(n, instruction{op: opFork})
		c.node(child)
		jumps = append(jumps, c.emit(n, instruction{op: opJump}))
		c.land(fork)
	}
	c.node(n.Children[last])
	for _, jump := range jumps {
		c.land(jump)
	}
}

// loop gives a loop two registers: its count of turns, and where the turn began.
func (c *compiler) loop(n *syntax.RegexNode) {
	child := n.Children[0]
	in := instruction{op: opChars, min: n.M, max: n.N, lazy: n.T == syntax.NtLazyloop}
	in.class = c.oneCharacter(child)
	if in.class != nil {
		c.emit(n, in) // One choice stands for all its turns, so (.|\n)* needs no memory.
		return
	}
	in.op = opLoop
	in.register = c.reserve(2)
	c.emit(n, instruction{op: opClear, register: in.register})
	loop := c.emit(n, in)
	if child.ComputeMinLength() == 0 {
		c.emit(n, instruction{op: opMark, register: in.register + 1})
	}
	c.node(child)
	c.emit(n, instruction{op: opTurn, target: loop})
	c.land(loop)
}

// oneCharacter returns the class of n, if all that n does is read one character.
func (c *compiler) oneCharacter(n *syntax.RegexNode) *charSet {
	leaves, ok := c.leaves(nil, n, 0)
	if !ok {
		return nil
	}
	if len(leaves) == 1 {
		return c.classOf(leaves[0])
	}
	var members []*charSet
	cost := 0
	for _, leaf := range leaves {
		members = append(members, c.classOf(leaf))
		cost += members[len(members)-1].cost
	}
	return newCharSet(cost, func(r rune) bool { return slices.ContainsFunc(members, func(m *charSet) bool { return m.has(r) }) })
}

// leaves adds the characters and sets that n chooses between, and reports whether that is all it does.
func (c *compiler) leaves(found []*syntax.RegexNode, n *syntax.RegexNode, depth int) (_ []*syntax.RegexNode, ok bool) {
	_, referred := c.groups[n.M]
	switch n.T {
	case syntax.NtOne, syntax.NtNotone, syntax.NtSet:
		return append(found, n), true
	case syntax.NtResetCapture:
		return found, !referred && depth > 0
	case syntax.NtCapture:
		ok = !referred
	case syntax.NtAlternate, syntax.NtAtomic:
		ok = true
	case syntax.NtConcatenate: // In a loop, regexp2 resets each group and then runs the body.
		ok = !slices.ContainsFunc(n.Children[:len(n.Children)-1], func(n *syntax.RegexNode) bool { return n.T != syntax.NtResetCapture })
	}
	for _, child := range n.Children {
		if !ok || depth >= 8 { // Looking deeper, from every node, would take quadratic time.
			return found, false
		}
		found, ok = c.leaves(found, child, depth+1)
	}
	return found, ok && len(found) > 0
}

func (c *compiler) classOf(n *syntax.RegexNode) *charSet {
	switch {
	case n.IsSetFamily():
		return newCharSet(12, n.Set.Contains)
	case n.IsNotoneFamily():
		excluded := n.Ch
		return newCharSet(1, func(r rune) bool { return r != excluded })
	default:
		return c.letter(n.Ch)
	}
}

func (c *compiler) letter(letter rune) *charSet {
	if c.letters[letter] == nil {
		c.letters[letter] = newCharSet(1, func(r rune) bool { return r == letter })
	}
	return c.letters[letter]
}

func newCharSet(cost int, has func(rune) bool) *charSet {
	c := &charSet{has: has, cost: cost}
	for r := range c.ascii {
		c.ascii[r] = has(rune(r))
	}
	return c
}

// assertion returns the test of a place by the characters around it, which are -1 past an end.
func (c *compiler) assertion(n *syntax.RegexNode) func(before, after rune) bool {
	kind := n.T
	options := n.Options
	switch kind {
	case syntax.NtNothing:
		return func(_, _ rune) bool { return false }
	case syntax.NtBeginning, syntax.NtStart:
		c.program.anchored = c.program.anchored || len(c.program.code) == 0
		return func(before, _ rune) bool { return before < 0 }
	case syntax.NtEnd, syntax.NtEndZ:
		return func(_, after rune) bool { return after < 0 }
	case syntax.NtBol:
		return func(before, _ rune) bool { return before < 0 || syntax.IsLineBreak(options, before) }
	case syntax.NtEol:
		return func(_, after rune) bool { return after < 0 || syntax.IsLineBreak(options, after) }
	case syntax.NtECMABoundary:
		return func(before, after rune) bool { return isWordChar(before) != isWordChar(after) }
	case syntax.NtNonECMABoundary:
		return func(before, after rune) bool { return isWordChar(before) == isWordChar(after) }
	default:
		c.err = errors.New("the pattern has a construct that is not supported")
		return nil
	}
}

func isWordChar(r rune) bool { return syntax.IsECMAWordCharWithOptions(ecmaScript.RegexOptions, r) }
