// Package pattern matches the ECMAScript regular expressions of JSON Schema.
//
// A pattern runs in linear time wherever it can be said in RE2's syntax. Only
// the rest (lookarounds, backreferences, counts over 1000) is backtracked. A
// match that can be slow counts its steps and never reads a clock, so its
// verdict is the same on any machine and under any load. No library's matcher
// counts, so regexp and regexp2 only parse such a pattern.
package pattern

import (
	"errors"
	"fmt"
	"math"
	"regexp/syntax"
)

// A step is one instruction tried at one place in the text, and takes a few
// nanoseconds. An input gets a fixed number, more for each byte, and never more
// than maxSteps.
const (
	baseSteps    = 10_000_000
	stepsPerByte = 32
	maxSteps     = 50_000_000
)

const maxLength = 64 << 10

// Steps returns the steps that all the matches in an input of size bytes may take.
func Steps(size int) int {
	return baseSteps + stepsPerByte*min(size, (maxSteps-baseSteps)/stepsPerByte)
}

// ErrTooCostly is the error of a match that was given up.
var ErrTooCostly = errors.New("matching a pattern takes too long")

// A Pattern is a compiled pattern. It is safe for concurrent use.
type Pattern struct {
	source string
	small  *small // nil if a match can be slow
	// counted matches any other. It stops once steps is negative, and its answer is then void.
	counted func(s string, steps *int) bool
}

// Compile compiles a pattern. What ECMAScript rejects, but Go or .NET accepts,
// is read as they read it: published schemas come from many languages.
func Compile(source string) (*Pattern, error) {
	if len(source) > maxLength {
		return nil, fmt.Errorf("the pattern is longer than %d bytes", maxLength)
	}
	translated := toRE2(source)
	parsed, err := syntax.Parse(translated, syntax.Perl)
	if err != nil {
		// A needless escape must not make another dialect of a pattern, with its own \s and \b.
		plain, ok := Portable(source)
		if !ok {
			plain = source
		}
		p, err := compileBacktracking(plain)
		if err != nil {
			return nil, err
		}
		return &Pattern{source: source, counted: p.match}, nil
	}
	prog, err := syntax.Compile(parsed.Simplify())
	if err != nil {
		return nil, err
	}
	if len(prog.Inst) > smallProgram {
		return &Pattern{source: source, counted: newAutomaton(prog).match}, nil
	}
	return &Pattern{source: source, small: newSmall(prog)}, nil
}

// String returns the pattern as it was given.
func (p *Pattern) String() string { return p.source }

// CanBeSlow reports whether a match can take more than a few steps for each byte.
func (p *Pattern) CanBeSlow() bool { return p.small == nil }

// Match reports whether s holds a match, and takes its work from steps. It
// returns ErrTooCostly if they run out.
func (p *Pattern) Match(s string, steps *int) (ok bool, err error) {
	if p.CanBeSlow() {
		ok = p.counted(s, steps)
	} else if *steps -= len(s) * len(p.small.Inst) / 16; *steps >= 0 {
		ok = p.small.match(s)
	}
	if *steps < 0 {
		return false, ErrTooCostly
	}
	return ok, nil
}

// MatchString is Match for a validator that takes no error. It panics with
// ErrTooCostly, because under "not" a false answer would let the value through.
func (p *Pattern) MatchString(s string) bool {
	if !p.CanBeSlow() {
		return p.small.match(s)
	}
	ok, err := p.Match(s, new(Steps(math.MaxInt)))
	if err != nil {
		panic(err)
	}
	return ok
}
