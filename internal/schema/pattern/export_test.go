package pattern

import "regexp/syntax"

const MaxFrames = maxFrames

var ToRE2 = toRE2

// Backtracking compiles any pattern for the backtracking matcher.
func Backtracking(source string) (*Pattern, error) {
	p, err := compileBacktracking(source)
	return &Pattern{counted: p.match}, err
}

// Automaton returns a program of any size as an automaton.
func Automaton(prog *syntax.Prog) *Pattern { return &Pattern{counted: newAutomaton(prog).match} }
