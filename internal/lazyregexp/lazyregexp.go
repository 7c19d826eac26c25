// Package lazyregexp compiles an expression when it is first used, so that a program
// does not pay at start-up for those that it never needs.
package lazyregexp

import (
	"regexp"
	"sync"
)

// New returns a function that returns the compiled expression.
func New(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
