package validate

import (
	"cmp"
	"math"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A Path leads to a value, and the zero Path to the root. The values in one array
// or object share the path to it, so a deep fault takes no more memory than another.
type Path struct {
	parent *Path
	last   string
}

// NewPath returns the path of the given keys and indexes.
func NewPath(tokens []string) (p Path) {
	for _, token := range tokens {
		p = p.child(token)
	}
	return p
}

func (p Path) child(token string) Path { return Path{&p, token} }

// Parent returns the path to the array or object that holds the value. The root has none.
func (p Path) Parent() (Path, bool) {
	if p.parent == nil {
		return Path{}, false
	}
	return *p.parent, true
}

func (p Path) depth() (n int) {
	for ; p.parent != nil; p = *p.parent {
		n++
	}
	return n
}

func (p Path) pointer(spell func(token string) string) jsontext.Pointer {
	if p.parent == nil {
		return ""
	}
	return p.parent.pointer(spell).AppendToken(spell(p.last))
}

// Compare orders paths by their tokens, with indexes in numeric order.
func (p Path) Compare(q Path) int { return p.compare(q, p.depth()-q.depth()) }

func (p Path) compare(q Path, deeper int) int {
	switch {
	case deeper > 0:
		return cmp.Or(p.parent.compare(q, deeper-1), 1)
	case deeper < 0:
		return cmp.Or(p.compare(*q.parent, deeper+1), -1)
	case p.parent != q.parent:
		if order := p.parent.compare(*q.parent, 0); order != 0 {
			return order
		}
	}
	return compareTokens(p.last, q.last)
}

func compareTokens(a, b string) int {
	if a == b {
		return 0
	}
	return cmp.Or(cmp.Compare(width(a), width(b)), strings.Compare(a, b))
}

// width returns the length of an index, which orders it before any name.
func width(token string) int {
	for i := range len(token) {
		if token[i] < '0' || token[i] > '9' {
			return math.MaxInt
		}
	}
	return len(token)
}
