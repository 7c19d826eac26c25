package validate

import (
	"regexp"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/names"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// Most schemas say nothing of keys that they do not declare, and most handlers
// ignore such keys. A filter under a wrong key is then no filter. This file finds
// the undeclared keys that a schema accepts but the model cannot have meant.

// mistakeIn returns the cause for which an undeclared member of an object is
// refused, or nil. The scopes from first on apply to the object.
func (sv *survey) mistakeIn(first int, object *jsontree.Node, m jsontree.Member) any {
	// A case-blind decoder would take this key for the declared one, and its value
	// has not been held to that property's schema.
	for _, name := range sv.spellings[Fold(m.Name)] {
		if sv.declares(first, name) {
			return wrongCase{name}
		}
	}
	if !sv.isSilentOn(first, m.Name) {
		return nil
	}
	for _, name := range sv.resembled(first, m.Name) {
		if sv.index.get(object, name) == nil {
			return nearMiss{name}
		}
	}
	if len(sv.path) > 1 {
		return nil
	}
	if sv.mayBeWrapper(object, m.Name) {
		held := sv.argumentIn(first, m)
		if held != "" {
			return wrapper{held}
		}
	}
	return sv.misplacedIn(object, m)
}

// isSilentOn reports whether the scopes declare properties, and none of them says
// anything of a key. One that forbids the key refuses it in its own words.
func (sv *survey) isSilentOn(first int, key string) bool {
	scopes := sv.scopes[first:]
	sv.charge(len(scopes) / 8)
	if !slices.ContainsFunc(scopes, func(sc scope) bool { return sv.prepared[sc.schema].keys != nil }) {
		return false
	}
	return !slices.ContainsFunc(scopes, func(sc scope) bool { return sv.invites(sc.schema, key) })
}

// invites reports whether s asks for a key that is not among its properties, or
// says in so many words that an object may have it.
func (sv *survey) invites(s *jsonschema.Schema, key string) bool {
	isOpen := s.AdditionalProperties != nil && s.AdditionalProperties != false
	if isOpen || s.PropertyNames != nil {
		return true
	}
	rest := s.UnevaluatedProperties
	if rest != nil && (rest.Bool == nil || *rest.Bool) {
		return true
	}
	for re := range s.PatternProperties {
		sv.charge(1)
		if sv.match(re, key) {
			return true
		}
	}
	named := sv.prepared[s].named
	sv.charge(len(named) / 32)
	return slices.Contains(named, key)
}

// resembled returns the properties of the scopes that a key is a near miss of.
func (sv *survey) resembled(first int, name string) (properties []string) {
	key := names.NewKey(name)
	sv.charge(len(name) / 64)
	for _, sc := range sv.scopes[first:] {
		declared := sv.prepared[sc.schema].keys
		sv.charge(len(declared) / 32)
		for _, property := range declared {
			if key.NearlyIs(property) {
				properties = append(properties, property.Name)
			}
		}
	}
	return properties
}

// IsWrapperWord reports whether a key is one under which APIs carry a call's arguments.
func IsWrapperWord(key string) bool {
	return slices.Contains([]string{"arguments", "args", "kwargs", "parameters", "params", "input", "inputs", "properties"}, strings.ToLower(key))
}

// mayBeWrapper reports whether a top-level key may be holding the arguments. Beside
// a declared argument, a key such as "metadata" is more likely to hold data of its own.
func (sv *survey) mayBeWrapper(args *jsontree.Node, key string) bool {
	if sv.hasArgument == nil {
		sv.hasArgument = new(sv.outlineOf(sv.root).shares(args))
	}
	return sv.mayHoldArguments(key)
}

// mayHoldArguments is mayBeWrapper for a key at any depth, once that has been asked.
func (sv *survey) mayHoldArguments(key string) bool {
	return IsWrapperWord(key) || !*sv.hasArgument
}

// argumentIn returns a top-level property that stands inside a member, or "". It
// looks through a list of one item, and through further wrappers.
func (sv *survey) argumentIn(first int, m jsontree.Member) string {
	value := m.Value
	if value.Is(jsontree.String) {
		return sv.argumentInText(first, value.Text)
	}
	if len(value.Items) == 1 {
		value = value.Items[0]
	}
	for _, inner := range value.Members {
		sv.charge(1)
		if sv.err != nil {
			return ""
		}
		name := sv.argumentMeant(first, inner.Name)
		if name == "" && sv.mayHoldArguments(inner.Name) {
			name = sv.argumentIn(first, inner)
		}
		if name != "" {
			return name
		}
	}
	return ""
}

// textKey matches what may be a key in JSON or in a Python literal.
var textKey = regexp.MustCompile(`([^\s"'\\{,:]+)\\*["']?\s*:`)

// argumentInText is argumentIn for an object that was written as a string.
func (sv *survey) argumentInText(first int, text string) string {
	if !strings.HasPrefix(strings.TrimSpace(text), "{") {
		return ""
	}
	for _, match := range textKey.FindAllStringSubmatch(scrub.Head(text, maxWrappedText), -1) {
		name := sv.argumentMeant(first, match[1])
		if name != "" {
			return name
		}
	}
	return ""
}

// maxWrappedText is how far into a string a key is looked for.
const maxWrappedText = 4 << 10

// argumentMeant returns the top-level property that a key is, or nearly is, or "".
func (sv *survey) argumentMeant(first int, key string) string {
	if sv.declares(first, key) {
		return key
	}
	resembled := sv.resembled(first, key)
	if len(resembled) == 0 {
		return ""
	}
	return resembled[0]
}
