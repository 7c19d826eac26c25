package document

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// The limits of a schema. The time to compile one grows with the square of its
// subschemas. The largest among 5,731 published tools is 53 KB.
const (
	MaxBytes      = 4 << 20
	MaxSubschemas = 10_000
)

// Read parses a schema and mends it.
func Read(text []byte) (*jsontree.Node, error) {
	root, err := parse(text)
	if err == nil {
		mend(root)
	}
	return root, err
}

// CheckReferences refuses a schema from which Read would drop a $ref that leads
// nowhere. That mend turns validation off, so it is only for a schema that the host
// cannot correct. Any other fault is left for Read to report.
func CheckReferences(text []byte) error {
	if !bytes.Contains(text, []byte("$ref")) {
		return nil
	}
	root, err := parse(text)
	if err != nil {
		return nil
	}
	dropped := mend(root)
	if dropped == nil {
		return nil
	}
	return fmt.Errorf("the $ref %q leads to nothing within it; mend the reference, or add what it refers to", dropped[0])
}

// parse parses a schema, and holds it to the limits.
func parse(text []byte) (*jsontree.Node, error) {
	if len(text) > MaxBytes {
		return nil, fmt.Errorf("it has %d bytes, and the limit is %d", len(text), MaxBytes)
	}
	root, err := jsontree.Parse(strings.TrimPrefix(string(text), "\uFEFF"))
	if err != nil {
		return nil, fmt.Errorf("it cannot be read as JSON: %w", err)
	}
	if !root.Is(jsontree.Object) && !root.Is(jsontree.Bool) {
		return nil, fmt.Errorf("it must be a JSON object, not of type %s", root.Kind)
	}
	count := 0
	for p := range All(root) {
		if p.Draft == 0 {
			return nil, fmt.Errorf("$schema %q is none of drafts 4 to 2020-12, and nothing is loaded from a file or the network; name a draft or leave it out",
				p.Node.Get("$schema").Text)
		}
		if count += 1 + countBooleans(p.Node); count > MaxSubschemas {
			return nil, fmt.Errorf("it has more than %d subschemas; split the tool", MaxSubschemas)
		}
	}
	return root, nil
}

// countBooleans counts the subschemas of s that All passes over.
func countBooleans(s *jsontree.Node) int {
	count := 0
	for _, m := range s.Members {
		for _, item := range m.Value.Items {
			if item.Is(jsontree.Bool) && Holds(m.Name) != Plain {
				count++
			}
		}
		for _, sub := range m.Value.Members {
			if sub.Value.Is(jsontree.Bool) && Holds(m.Name) == ByName {
				count++
			}
		}
	}
	return count
}

// ReadInput is Read for a schema of arguments, which are always an object.
// shown is the schema with "type": "object". root may lack the type, because a
// root that refers to itself can describe other values further down.
func ReadInput(text []byte) (root, shown *jsontree.Node, err error) {
	if len(text) == 0 {
		text = []byte("{}")
	}
	if root, err = Read(text); err != nil {
		return nil, nil, err
	}
	if !root.Is(jsontree.Object) {
		return nil, nil, errors.New(`it must be a JSON object; {} takes any arguments`)
	}
	object := jsontree.NewString("object")
	switch typ := root.Get("type"); {
	case typ == nil:
		return root, jsontree.NewObject(slices.Insert(slices.Clone(root.Members), 0, jsontree.Member{Name: "type", Value: object})...), nil
	case typ.Str() == "object", len(typ.Items) == 1 && typ.Items[0].Str() == "object":
		root.Set("type", object)
		return root, root, nil
	default:
		return nil, nil, fmt.Errorf(`its type is %s, but arguments are an object; make the value a property of a schema with "type": "object"`, typ)
	}
}

// Scrub returns a compact schema with its annotations scrubbed. It refuses one
// where that would change what the schema accepts, since the model could then
// not write what validation asks for.
func Scrub(text []byte, f scrub.Filter) ([]byte, error) {
	if f.Spares(string(text)) {
		return text, nil
	}
	clean, changes, err := f.JSON(text)
	if err == nil && changes == 0 {
		return text, nil
	}
	root, parseErr := jsontree.Parse(string(text))
	if parseErr != nil {
		return nil, parseErr
	}
	for p := range All(root) {
		for _, m := range p.Node.Members {
			if binding := bindingText(m); binding != nil {
				if _, changes, err := f.JSON(binding.Append(nil)); err != nil || changes != 0 {
					return nil, fmt.Errorf("%s holds a control token, a hidden character or a secret, which no model may be shown; take it out",
						p.Pointer().AppendToken(m.Name))
				}
			}
		}
	}
	return clean, err
}

// bindingText returns the text under a keyword that validation depends on.
func bindingText(m jsontree.Member) *jsontree.Node {
	switch m.Name {
	case "enum", "const", "required", "dependentRequired", "pattern", "$ref":
		return m.Value
	}
	if Holds(m.Name) != ByName {
		return nil
	}
	names := jsontree.NewArray()
	for _, sub := range m.Value.Members {
		names.Items = append(append(names.Items, jsontree.NewString(sub.Name)), sub.Value.Items...)
	}
	return names
}
