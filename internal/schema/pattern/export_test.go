package pattern

import "regexp/syntax"

const MaxFrames = maxFrames

// ToRE2 translates a pattern for package regexp. One that is refused comes out as one that regexp refuses.
func ToRE2(source string) string {
	groups, err := check(source)
	if err != nil {
		return "("
	}
	translated, _ := toRE2(source, groups) // It has been checked.
	return translated
}

// Backtracking compiles any pattern for the backtracking matcher.
func Backtracking(source string) (*Pattern, error) {
	p, err := Compile(source)
	if err != nil {
		return nil, err
	}
	return running(p.newBacktracker()), nil
}

// Automaton returns a program of any size as an automaton.
func Automaton(prog *syntax.Prog) *Pattern {
	return running(matcher{counted: newAutomaton(prog).match})
}

func running(m matcher) *Pattern {
	p := new(Pattern)
	p.once.Do(func() { p.matcher = m })
	return p
}
