package toolschema

import (
	"github.com/toolreg/toolreg/openapi/internal/spec"
	"github.com/toolreg/toolreg/openapi/internal/tree"
)

// In some documents every type leads to every other, and one body reaches megabytes
// of schemas. No model could read them, so a tool shows the levels nearest its arguments.
const (
	wholeBytes = 128 << 10 // the most that a tool shows in full, descriptions aside
	cutBytes   = 16 << 10  // what a tool shows if it has more than that

	// smallBytes is the weight of a leaf that is cheaper to repeat than to refer to.
	smallBytes = 200

	// maxExpansion bounds the subschemas that a schema without recursion would have, were each reference written out.
	maxExpansion = 1_000_000
)

// A survey is the set of shapes that one tool shows.
type survey struct {
	uses         map[*shape]int // how often each is used; small leaves are not counted
	descriptions []int          // the length of each
	left         int            // the bytes that are left of the budget
	cut          bool           // the budget has run out
	loosened     bool           // a shape accepts more than its schema in the document does
}

// surveyOf walks the shapes level by level from root, until the budget runs out.
func surveyOf(root *shape, budget int) (*survey, error) {
	v := &survey{uses: map[*shape]int{root: 1}, left: budget}
	for queue := []*shape{root}; len(queue) > 0; queue = queue[1:] {
		for _, child := range queue[0].children() {
			s := child.shape.fill()
			if s.err != nil {
				return nil, s.err
			}
			v.descriptions = append(v.descriptions, len(child.fullDescription())+len(child.defaultValue))
			v.loosened = v.loosened || s.loosened
			switch {
			case s.isSmall():
				v.left -= s.weight
			case v.uses[s] > 0:
				v.uses[s]++
			case s.weight > wholeBytes: // One huge enum is no reason to cut the rest.
				v.loosened = true
			case s.weight > v.left:
				v.cut = true
				v.loosened = true
			default:
				v.left -= s.weight
				v.uses[s] = 1
				queue = append(queue, s)
			}
		}
		if v.cut && budget == wholeBytes {
			return surveyOf(root, cutBytes)
		}
	}
	if size, _ := v.expansion(root, map[*shape]expansion{}); size > maxExpansion {
		return nil, tree.ErrMultiplies
	}
	return v, nil
}

func (s *shape) isSmall() bool { return s.isLeaf() && s.weight <= smallBytes }

func (v *survey) shows(s *shape) bool { return s.isSmall() || v.uses[s] > 0 }

type expansion struct {
	size      int
	recursive bool
}

// expansion returns the size of the largest part of s that has no recursion, with its
// references written out, and whether s itself leads to any recursion.
func (v *survey) expansion(s *shape, known map[*shape]expansion) (size int, recursive bool) {
	if v.uses[s] == 0 {
		return 1, false
	}
	if e, ok := known[s]; ok {
		return e.size, e.recursive
	}
	known[s] = expansion{size: 1, recursive: true} // This is what a way back to s finds.
	sum := 1
	largest := 1
	for _, child := range s.children() {
		childSize, childRecursive := v.expansion(child.shape, known)
		sum = min(sum+childSize, maxExpansion+1)
		largest = max(largest, childSize)
		recursive = recursive || childRecursive
	}
	size = sum
	if recursive {
		size = largest
	}
	known[s] = expansion{size, recursive}
	return size, recursive
}

// descriptionLimit returns the greatest length at which the descriptions together fit the budget.
func (v *survey) descriptionLimit() int {
	const shortest = 32
	budget := wholeBytes
	if v.cut {
		budget = cutBytes
	}
	for limit := 2 * spec.MaxDescription; limit >= shortest; limit /= 2 {
		total := 0
		for _, length := range v.descriptions {
			total += min(length, limit)
		}
		if total <= budget {
			return limit
		}
	}
	return 0
}
