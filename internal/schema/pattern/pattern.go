package pattern

import (
	"errors"
	"fmt"
	"math"
	"regexp/syntax"
	"sync"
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

// A Pattern is a checked pattern. It is safe for concurrent use.
type Pattern struct {
	source string
	groups captures

	once    sync.Once // sets matcher
	matcher matcher
}

// A matcher is a pattern that is ready to run. One of its fields is set.
type matcher struct {
	small *small
	// counted stops once steps is negative, and its answer is then void.
	counted func(s string, steps *int) bool
	// err is a library's refusal of a translated pattern, which would be a fault
	// of this package. Each match then fails with it.
	err error
}

// Compile checks a pattern. Published schemas come from many languages, so it also
// takes Go's syntax, atomic groups, possessive quantifiers and comments.
//
// The validator calls it for each value of the format "regex" too, and never
// matches those. So the costly work waits for the first use of the Pattern.
func Compile(source string) (*Pattern, error) {
	if len(source) > maxLength {
		return nil, fmt.Errorf("the pattern is longer than %d bytes", maxLength)
	}
	groups, err := check(source)
	if err != nil {
		return nil, err
	}
	return &Pattern{source: source, groups: groups}, nil
}

// ready returns the pattern's matcher, which the first call builds.
func (p *Pattern) ready() *matcher {
	p.once.Do(func() { p.matcher = p.newMatcher() })
	return &p.matcher
}

func (p *Pattern) newMatcher() matcher {
	prog, err := p.compileRE2()
	switch {
	case err != nil:
		return p.newBacktracker()
	case len(prog.Inst) > smallProgram:
		return matcher{counted: newAutomaton(prog).match}
	default:
		return matcher{small: newSmall(prog)}
	}
}

// compileRE2 fails for a pattern that RE2's syntax cannot say.
func (p *Pattern) compileRE2() (*syntax.Prog, error) {
	translated, err := toRE2(p.source, p.groups)
	if err != nil {
		return nil, err
	}
	parsed, err := syntax.Parse(translated, syntax.Perl)
	if err != nil {
		return nil, err
	}
	return syntax.Compile(parsed.Simplify())
}

func (p *Pattern) newBacktracker() matcher {
	translated, err := toECMAScript(p.source, p.groups)
	if err != nil {
		return matcher{err: err}
	}
	prog, err := compileBacktracking(translated)
	if err != nil {
		return matcher{err: err}
	}
	return matcher{counted: prog.match}
}

// String returns the pattern as it was given.
func (p *Pattern) String() string { return p.source }

// CanBeSlow reports whether a match can take more than a few steps for each byte.
func (p *Pattern) CanBeSlow() bool { return p.ready().small == nil }

// Match reports whether s holds a match, and takes its work from steps. It
// returns ErrTooCostly if they run out.
func (p *Pattern) Match(s string, steps *int) (ok bool, err error) {
	m := p.ready()
	switch {
	case m.err != nil:
		return false, m.err
	case m.small != nil:
		*steps -= len(s) * len(m.small.Inst) / 16
		ok = *steps >= 0 && m.small.match(s)
	default:
		ok = m.counted(s, steps)
	}
	if *steps < 0 {
		return false, ErrTooCostly
	}
	return ok, nil
}

// MatchString is Match for a validator that takes no error. It panics with
// the error, because under "not" a false answer would let the value through.
func (p *Pattern) MatchString(s string) bool {
	if m := p.ready(); m.small != nil {
		return m.small.match(s)
	}
	ok, err := p.Match(s, new(Steps(math.MaxInt)))
	if err != nil {
		panic(err)
	}
	return ok
}
