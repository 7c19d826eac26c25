package validate

import (
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/toolreg/toolreg/internal/jsontree"
)

// A Fault is one reason why a document is refused.
type Fault struct {
	Path  []string
	Value *jsontree.Node // at Path; nil if it is missing

	// Wanted names the types that would do, if the value's type is the fault.
	Wanted []string
	// NullProperty says that the value is null and its key an optional property.
	NullProperty bool
	// Branches holds the faults under each alternative, if the value matches none.
	Branches [][]Fault

	tag    bool               // it rules out an alternative of a union
	cause  any                // one of the validator's kinds, or of those below
	schema *jsonschema.Schema // that found it; nil if that is not known
}

// The causes that the validator does not have, or has once for several keys.
type (
	wrongCase  struct{ declared string }
	unknownKey struct{}
	missingKey struct{ because string }
	choices    []any
	said       string
)

// NotObject returns the fault of arguments that are not an object.
func NotObject(doc *jsontree.Node) Fault {
	return Fault{Value: doc, Wanted: []string{"object"}, cause: &kind.Type{}}
}

// Said returns a fault that was found elsewhere and is already in words.
func Said(path []string, message string) Fault { return Fault{Path: path, cause: said(message)} }

// Missing reports whether the fault is that of a required key that is absent.
func (f Fault) Missing() bool {
	_, ok := f.cause.(missingKey)
	return ok
}

// OfValue reports whether the fault lies with the value, and not with its key.
func (f Fault) OfValue() bool {
	switch f.cause.(type) {
	case wrongCase, unknownKey, missingKey, *kind.PropertyNames:
		return false
	default:
		return true
	}
}

// OfSpelling reports whether a string is of the right type, and only written wrongly.
func (f Fault) OfSpelling() bool {
	switch f.cause.(type) {
	case *kind.Pattern, *kind.Format, *kind.MinLength, *kind.MaxLength:
		return true
	default:
		return false
	}
}

// Choices returns the values that would do, if the fault is that of an enum or a const.
func (f Fault) Choices() []any {
	members, _ := f.cause.(choices)
	return members
}

// RulesOut reports whether the fault, found under an alternative for the value v,
// ended the check of that alternative.
func (f Fault) RulesOut(v *jsontree.Node) bool { return f.tag || f.Value == v && f.Wanted != nil }

// A collector turns the validator's tree of errors into faults.
type collector struct {
	*graph
	doc    *jsontree.Node
	unsure map[*jsonschema.Schema]bool // as in a survey
	nulls  map[*jsontree.Node]bool
	index  map[*jsontree.Node]map[string]*jsontree.Node // of large objects
}

func (c *collector) collect(faults []Fault, e *jsonschema.ValidationError) []Fault {
	add := func(path []string, cause any) *Fault {
		if len(faults) == cap(faults) {
			faults = slices.Grow(faults, len(faults)+1) // append alone would copy a long list five times over
		}
		v := c.lookup(path)
		faults = append(faults, Fault{Path: path, Value: v, NullProperty: c.nulls[v], cause: cause, schema: c.at[e.SchemaURL]})
		return &faults[len(faults)-1]
	}
	addMissing := func(names []string, because string) {
		for _, name := range names {
			add(extend(e.InstanceLocation, name), missingKey{because})
		}
	}

	if c.unsure != nil && !c.lasts(e) {
		return faults
	}
	switch cause := e.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		for _, inner := range e.Causes {
			faults = c.collect(faults, inner)
		}
	case *kind.AnyOf, *kind.OneOf:
		var branches [][]Fault
		for _, inner := range e.Causes {
			if branches = append(branches, c.collect(nil, inner)); branches[len(branches)-1] == nil {
				return faults // the rest of an excerpt may satisfy this one
			}
		}
		add(e.InstanceLocation, cause).Branches = branches
	case *kind.Required:
		addMissing(cause.Missing, "")
	case *kind.Dependency:
		addMissing(cause.Missing, cause.Prop)
	case *kind.DependentRequired:
		addMissing(cause.Missing, cause.Prop)
	case *kind.AdditionalProperties:
		for _, name := range cause.Properties {
			add(extend(e.InstanceLocation, name), unknownKey{})
		}
	case *kind.PropertyNames:
		add(extend(e.InstanceLocation, cause.Property), cause)
	case *kind.Format:
		if tag, ok := cause.Err.(*wrongTag); ok { //nolint:errorlint // nothing has wrapped it
			add(extend(e.InstanceLocation, tag.name), tag.allowed).tag = true
		} else if written, ok := cause.Err.(*impossible); ok { //nolint:errorlint // nor this
			add(e.InstanceLocation, written)
		} else {
			add(e.InstanceLocation, cause)
		}
	case *kind.Type:
		add(e.InstanceLocation, cause).Wanted = cause.Want
	case *kind.Enum:
		f := add(e.InstanceLocation, choices(cause.Want))
		f.Wanted = otherTypes(cause.Want, f.Value)
	case *kind.Const:
		f := add(e.InstanceLocation, choices{cause.Want})
		f.Wanted = otherTypes([]any{cause.Want}, f.Value)
	default:
		add(e.InstanceLocation, cause)
	}
	return faults
}

// otherTypes returns the types of the members of an enum, unless v has one of them.
func otherTypes(members []any, v *jsontree.Node) []string {
	var names []string
	for _, member := range members {
		k := jsontree.KindOf(member)
		if v.Is(k) {
			return nil
		}
		if !slices.Contains(names, k.String()) {
			names = append(names, k.String())
		}
	}
	return names
}

func (c *collector) lookup(path []string) *jsontree.Node {
	n := c.doc
	for _, token := range path {
		if len(n.Fields()) > 16 {
			n = c.indexOf(n)[token]
		} else {
			n = n.Child(token)
		}
	}
	return n
}

func (c *collector) indexOf(object *jsontree.Node) map[string]*jsontree.Node {
	if c.index == nil {
		c.index = map[*jsontree.Node]map[string]*jsontree.Node{}
	}
	if c.index[object] == nil {
		c.index[object] = make(map[string]*jsontree.Node, len(object.Members))
		for _, m := range object.Members {
			c.index[object][m.Name] = m.Value
		}
	}
	return c.index[object]
}

func extend(path []string, token string) []string { return append(slices.Clip(path), token) }
