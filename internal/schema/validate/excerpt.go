package validate

import (
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/toolreg/toolreg/internal/jsontree"
)

// The validator reports every fault, at hundreds of bytes each, and cannot be
// stopped. So a long text is first checked by excerpts: its beginning, with the
// open arrays and objects closed. An excerpt has only the faults that the whole
// is sure to have. If they fill an error, the rest need never be read.

// firstExcerpt is the number of tokens in the shortest excerpt.
const firstExcerpt = 4096

// cutMark is the Text of the innermost value that an excerpt cuts short.
const cutMark = "…"

// Excerpts yields ever longer excerpts of text, each with its size, as far as
// the middle. A short text has none.
func Excerpts(text string) iter.Seq2[*jsontree.Node, int] {
	return func(yield func(*jsontree.Node, int) bool) {
		if len(text) < 2*firstExcerpt {
			return
		}
		dec := jsontext.NewDecoder(strings.NewReader(text[:len(text)/2]), jsontext.AllowDuplicateNames(true))
		for tokens, next := 0, firstExcerpt; ; tokens++ {
			if _, err := dec.ReadToken(); err != nil || dec.StackDepth() == 0 {
				return
			}
			if open, read := dec.StackIndex(dec.StackDepth()); tokens < next || open == '{' && read%2 == 1 {
				continue
			}
			size := int(dec.InputOffset())
			doc := closeOff(text[:size], dec)
			if doc == nil || size == len(text)/2 || !yield(doc, size) { // the middle may split a number
				return
			}
			next *= 4
		}
	}
}

// closeOff returns the excerpt of a beginning that dec has read, or nil if it does not parse.
func closeOff(beginning string, dec *jsontext.Decoder) *jsontree.Node {
	var closers []byte
	for depth := dec.StackDepth(); depth > 0; depth-- {
		open, _ := dec.StackIndex(depth)
		closers = append(closers, map[jsontext.Kind]byte{'{': '}', '[': ']'}[open])
	}
	doc, err := jsontree.Parse(beginning + string(closers))
	if err != nil {
		return nil
	}
	innermost := doc
	for range closers[1:] {
		innermost = lastChild(innermost)
	}
	innermost.Text = cutMark
	return doc
}

func lastChild(n *jsontree.Node) *jsontree.Node {
	switch {
	case len(n.Items) > 0:
		return n.Items[len(n.Items)-1]
	case len(n.Members) > 0:
		return n.Members[len(n.Members)-1].Value
	default:
		return nil
	}
}

// isCut reports whether n is an array or object of which an excerpt holds only the beginning.
func isCut(n *jsontree.Node) bool {
	for ; n.Is(jsontree.Array) || n.Is(jsontree.Object); n = lastChild(n) {
		if n.Text == cutMark {
			return true
		}
	}
	return false
}

var errUndecided = errors.New("an excerpt ends before the tag of a union")

// doubt notes whether only the rest of the text can tell that sc applies to v.
// If so, the faults that its subschema finds do not count.
func (sv *survey) doubt(sc *scope, v *jsontree.Node) {
	sc.cut = isCut(v)
	if outer := sc.parent; outer != nil && (outer.unsure || outer.cut && slices.Contains([]*jsonschema.Schema{
		outer.schema.Then, outer.schema.Else, outer.schema.UnevaluatedItems, outer.schema.UnevaluatedProperties,
	}, sc.schema)) {
		sc.unsure, sv.unsure[sc.schema] = true, true
	}
}

// undecided reports whether a value is cut short before its tag, on which it
// depends which of its keys are optional or in the wrong case.
func undecided(applied []*scope) bool {
	tagged := 0
	for _, sc := range applied {
		if f := sc.schema.Format; sc.cut && f != nil && f.Name == tagFormat {
			tagged++
		}
	}
	return tagged > 1
}

// lasts reports whether an error in an excerpt holds whatever follows.
func (c *collector) lasts(e *jsonschema.ValidationError) bool {
	if c.unsure[c.at[e.SchemaURL]] {
		return false
	}
	switch e.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf: // their causes are asked in turn
		return true
	case *kind.Type, *kind.FalseSchema, *kind.Format, *kind.AdditionalProperties, *kind.PropertyNames:
		return true
	case *kind.AnyOf, *kind.OneOf:
		if len(e.Causes) > 0 {
			return true // if each has a fault that lasts
		}
	}
	return !isCut(c.lookup(e.InstanceLocation))
}

// unread is the cause of the fault that stands for all those after an excerpt.
type unread struct{}

// Enough returns the faults of an excerpt as those of its whole text, or nil if
// they are too few to fill an error. Only those count that final keeps of a list.
func Enough(faults []Fault, final func([]Fault) []Fault) []Fault {
	if count(faults, final) <= maxFields {
		return nil
	}
	return append(faults, Fault{cause: unread{}})
}

// count counts a union as its worst alternative, unless one of them may yet match.
func count(faults []Fault, final func([]Fault) []Fault) (n int) {
	for _, f := range final(faults) {
		most := 1
		for _, branch := range f.Branches {
			own := count(branch, final)
			if most = max(most, own); own == 0 {
				most = 0
				break
			}
		}
		n += most
	}
	return n
}
