package validate

import "github.com/toolreg/toolreg/internal/schema/document"

// Text returns the faults of a value against a schema that is used just this once.
// It enforces formats.
func Text(schema []byte, value string) ([]Fault, error) {
	doc, err := document.Read(schema)
	if err != nil {
		return nil, err
	}
	s, err := Compile(doc, true)
	if err != nil {
		return nil, err
	}
	return s.Value(value)
}
