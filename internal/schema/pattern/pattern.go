// Package pattern matches the ECMAScript regular expressions of JSON Schema.
//
// A pattern runs on RE2, in linear time, wherever it can be said in RE2's
// syntax. Only the rest (lookarounds, backreferences, counts over 1000) runs on
// a backtracking engine. That has a timeout, and so has a large RE2 program,
// whose time for each byte grows with its size.
package pattern

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"
)

// Timeout bounds one match of a Timed pattern. The backtracking engine's coarse
// clock adds up to 200 ms, and the other gets PerByte on top.
const (
	Timeout = 150 * time.Millisecond
	PerByte = 200 * time.Nanosecond
)

const (
	smallProgram = 64 // instructions
	maxLength    = 64 << 10
	maxStack     = 4 << 20 // slots, of which a repeated group takes a few per turn
)

// ErrTooCostly is the error of a match that was given up.
var ErrTooCostly = errors.New("matching a pattern takes too long")

// A Pattern is a compiled pattern. It is safe for concurrent use.
type Pattern struct {
	source       string
	linear       *regexp.Regexp
	size         int // of its program
	backtracking *regexp2.Regexp
}

// Compile compiles a pattern. What ECMAScript rejects, but Go or .NET accepts,
// is read as they read it: published schemas come from many languages.
func Compile(source string) (*Pattern, error) {
	if len(source) > maxLength {
		return nil, fmt.Errorf("the pattern is longer than %d bytes", maxLength)
	}
	if re, err := regexp.Compile(toRE2(source)); err == nil {
		parsed, _ := syntax.Parse(re.String(), syntax.Perl) // as Compile has just done
		program, _ := syntax.Compile(parsed.Simplify())
		return &Pattern{source: source, linear: re, size: len(program.Inst)}, nil
	}
	var first error
	for _, dialect := range []regexp2.RegexOptions{regexp2.ECMAScript | regexp2.Unicode, regexp2.RE2, regexp2.ECMAScript} {
		re, err := regexp2.Compile(source, dialect, regexp2.OptionMaxBacktrackingStackSize(maxStack))
		if err == nil {
			re.MatchTimeout = Timeout
			return &Pattern{source: source, backtracking: re}, nil
		}
		if first == nil {
			first = err
		}
	}
	return nil, first
}

// String returns the pattern as it was given.
func (p *Pattern) String() string { return p.source }

// Backtracks reports whether a match can take more than linear time.
func (p *Pattern) Backtracks() bool { return p.linear == nil }

// Timed reports whether a match can be slow enough to be given up.
func (p *Pattern) Timed() bool { return p.Backtracks() || p.size > smallProgram }

// Cost returns the most that a match which does not backtrack can take on n
// bytes, in bytes of a small pattern's.
func (p *Pattern) Cost(n int) int { return n * p.size / smallProgram }

// Match reports whether s holds a match.
func (p *Pattern) Match(s string) (bool, error) {
	switch {
	case p.Backtracks():
		return p.backtrack(s)
	case !p.Timed() || p.Cost(len(s)) < 1<<10:
		return p.linear.MatchString(s), nil
	}
	r := &hurriedReader{strings.NewReader(s), time.Now().Add(Timeout + time.Duration(len(s))*PerByte), 0, false}
	if ok := p.linear.MatchReader(r); !r.late {
		return ok, nil
	}
	return false, ErrTooCostly
}

// A hurriedReader ends early at a deadline, which is the one way to stop RE2.
type hurriedReader struct {
	text     *strings.Reader
	deadline time.Time
	count    uint8
	late     bool
}

func (r *hurriedReader) ReadRune() (rune, int, error) {
	if r.count++; r.late || r.count == 0 && time.Now().After(r.deadline) {
		r.late = true
		return 0, 0, ErrTooCostly
	}
	return r.text.ReadRune()
}

func (p *Pattern) backtrack(s string) (bool, error) {
	ok, err := p.backtracking.MatchString(s)
	if err != nil {
		return false, ErrTooCostly // the engine's own error quotes the whole input
	}
	return ok, nil
}

// MatchString is Match for a validator that takes no error. It panics with
// ErrTooCostly, because under "not" a false answer would let the value through.
func (p *Pattern) MatchString(s string) bool {
	ok, err := p.Match(s)
	if err != nil {
		panic(err)
	}
	return ok
}
