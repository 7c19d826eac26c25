package validate

import (
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/schema/document"
	"github.com/toolreg/toolreg/internal/schema/pattern"
)

// A Fault is one reason why a document is refused.
type Fault struct {
	Path  Path
	Value *jsontree.Node // at Path; nil if it is missing

	// Filler says that the value stands for none: its key is an optional property, and
	// it is null, or "" where the property is not for strings.
	Filler bool

	tag      bool               // it rules out an alternative of a union
	hopeless bool               // the check stopped here, after many faults that no repair mends
	cause    any                // one of the compiler's kinds, or of those below
	schema   *jsonschema.Schema // that found it; nil if that is not known
	options  *options           // may be nil
}

// options are what a value could have been. They stand apart, and faults may share
// them, since a call can have very many faults.
type options struct {
	wanted   []string
	branches [][]Fault
}

// Wanted names the types that would do, if the value's type is the fault.
func (f Fault) Wanted() []string {
	if f.options == nil {
		return nil
	}
	return f.options.wanted
}

// Branches returns the faults under each alternative, if the value matches none.
func (f Fault) Branches() [][]Fault {
	if f.options == nil {
		return nil
	}
	return f.options.branches
}

// The causes that the compiler does not have, or has once for several keys.
type (
	wrongCase  struct{ declared string }
	nearMiss   struct{ declared string }
	wrapper    struct{ holds string }
	misplaced  struct{ home home }
	unknownKey struct{}
	missingKey struct{ because string }
	badPattern struct{ err error } // in a schema
	choices    []any
	said       string
	unread     struct{} // it stands for all the faults after those that were found
)

var anObject = &options{wanted: []string{"object"}}

// NotObject returns the fault of arguments that are not an object.
func NotObject(doc *jsontree.Node) Fault {
	return Fault{Value: doc, cause: wrongType, options: anObject}
}

// Said returns a fault that was found elsewhere and is already in words.
func Said(path []string, message string) Fault {
	return Fault{Path: NewPath(path), cause: said(message)}
}

// Missing reports whether the fault is that of a required key that is absent.
func (f Fault) Missing() bool {
	_, ok := f.cause.(missingKey)
	return ok
}

// OfValue reports whether the fault lies with the value, and not with its key.
func (f Fault) OfValue() bool {
	switch f.cause.(type) {
	case wrongCase, nearMiss, wrapper, misplaced, unknownKey, missingKey, *kind.PropertyNames:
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
func (f Fault) RulesOut(v *jsontree.Node) bool {
	return f.tag || f.hopeless || f.Value == v && f.Wanted() != nil
}

// AnyLeaf reports whether a fault passes the test, with those of its alternatives in place of a union's.
func AnyLeaf(lists [][]Fault, test func(*Fault) bool) bool {
	for _, faults := range lists {
		for i := range faults {
			if f := &faults[i]; f.Branches() == nil && test(f) || AnyLeaf(f.Branches(), test) {
				return true
			}
		}
	}
	return false
}

// isCutShort reports whether a check stopped before it had found all the faults.
func isCutShort(faults []Fault) bool {
	if len(faults) == 0 {
		return false
	}
	_, ok := faults[len(faults)-1].cause.(unread)
	return ok
}

// metaFaults adds the faults that the compiler has found in the text of a schema.
func metaFaults(faults []Fault, e *jsonschema.ValidationError, doc *jsontree.Node, index *memberIndex) []Fault {
	f := Fault{Path: NewPath(e.InstanceLocation), Value: doc, cause: e.ErrorKind}
	for _, token := range e.InstanceLocation {
		if f.Value.Is(jsontree.Object) {
			f.Value = index.get(f.Value, token)
		} else {
			f.Value = f.Value.Child(token)
		}
	}
	switch cause := e.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		for _, inner := range e.Causes {
			faults = metaFaults(faults, inner, doc, index)
		}
		return faults
	case *kind.AnyOf, *kind.OneOf:
		f.options = new(options)
		for _, inner := range e.Causes {
			f.options.branches = append(f.options.branches, metaFaults(nil, inner, doc, index))
		}
	case *kind.Format:
		if cause.Want == "regex" {
			f.cause = badPattern{cause.Err}
		}
	case *kind.PropertyNames:
		f.Path = f.Path.child(cause.Property)
		if bad, ok := badPatternKey(doc, cause.Property); ok {
			f = bad
		}
	case *kind.Type:
		f.options = &options{wanted: cause.Want}
	case *kind.Enum:
		f.cause = choices(cause.Want)
	}
	return append(faults, f)
}

// badPatternKey returns the fault of a key of "patternProperties" that is no pattern.
// It looks for the key, since the compiler gives a wrong place for such a fault.
func badPatternKey(doc *jsontree.Node, key string) (f Fault, found bool) {
	_, err := pattern.Compile(key)
	if err == nil {
		return Fault{}, false
	}
	for p := range document.All(doc) {
		if p.Node.Get("patternProperties").Get(key) != nil {
			object := NewPath(slices.Collect(p.Pointer().Tokens())).child("patternProperties")
			return Fault{Path: object.child(key), Value: jsontree.NewString(key), cause: badPattern{err}}, true
		}
	}
	return Fault{}, false
}
