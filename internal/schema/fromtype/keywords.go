package fromtype

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/invopop/jsonschema"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/schema/pattern"
)

type schema = jsonschema.Schema

// A keyword is an option of the jsonschema tag.
type keyword struct {
	of   string // the JSON type that it is for; empty for any
	flag bool   // it needs no value
	set  func(p *property, s *schema, value string) error
}

// keywords are invopop's tag options. They are read here because invopop drops
// in silence what it cannot read.
var keywords = map[string]keyword{
	"title":       textKeyword(func(s *schema) *string { return &s.Title }),
	"description": textKeyword(func(s *schema) *string { return &s.Description }),
	"format":      {of: "string", set: setFormat},

	"required":    flagKeyword("", func(p *property) *bool { return &p.required }),
	"nullable":    flagKeyword("", func(p *property) *bool { return &p.nullable }),
	"readOnly":    flagKeyword("", func(p *property) *bool { return &p.ReadOnly }),
	"writeOnly":   flagKeyword("", func(p *property) *bool { return &p.WriteOnly }),
	"uniqueItems": flagKeyword("array", func(p *property) *bool { return &p.UniqueItems }),

	"minLength": countKeyword("string", 1, func(s *schema) **uint64 { return &s.MinLength }),
	"maxLength": countKeyword("string", -1, func(s *schema) **uint64 { return &s.MaxLength }),
	"minItems":  countKeyword("array", 1, func(s *schema) **uint64 { return &s.MinItems }),
	"maxItems":  countKeyword("array", -1, func(s *schema) **uint64 { return &s.MaxItems }),

	"minimum":          numberKeyword(1, func(s *schema) *json.Number { return &s.Minimum }),
	"maximum":          numberKeyword(-1, func(s *schema) *json.Number { return &s.Maximum }),
	"exclusiveMinimum": numberKeyword(1, func(s *schema) *json.Number { return &s.ExclusiveMinimum }),
	"exclusiveMaximum": numberKeyword(-1, func(s *schema) *json.Number { return &s.ExclusiveMaximum }),
	"multipleOf":       numberKeyword(1, func(s *schema) *json.Number { return &s.MultipleOf }),

	"pattern": {of: "string", set: setPattern},
	"type":    {set: setType},
	"enum":    {set: addEnum},
	"default": {set: setDefault},
	"example": {set: addExample},

	"oneof_type":     typeUnion(func(s *schema) *[]*schema { return &s.OneOf }),
	"anyof_type":     typeUnion(func(s *schema) *[]*schema { return &s.AnyOf }),
	"oneof_required": requiredGroup(func(s *schema) *[]*schema { return &s.OneOf }),
	"anyof_required": requiredGroup(func(s *schema) *[]*schema { return &s.AnyOf }),
}

func textKeyword(at func(*schema) *string) keyword {
	return keyword{set: func(_ *property, s *schema, value string) error {
		*at(s) = value
		return nil
	}}
}

func flagKeyword(of string, at func(*property) *bool) keyword {
	return keyword{of: of, flag: true, set: func(p *property, _ *schema, value string) (err error) {
		*at(p), err = strconv.ParseBool(value)
		if err != nil {
			return fmt.Errorf("%q is neither true nor false", value)
		}
		return nil
	}}
}

// countKeyword and numberKeyword keep the type's own bound if it is the tighter
// one: the greater where tighter is 1, the lesser where it is -1.
func countKeyword(of string, tighter int, at func(*schema) **uint64) keyword {
	return keyword{of: of, set: func(_ *property, s *schema, value string) error {
		n, err := strconv.ParseUint(value, 10, 63)
		if err != nil {
			return fmt.Errorf("%q is not a count", value)
		}
		if own := *at(s); own == nil || (n > *own) == (tighter > 0) {
			*at(s) = &n
		}
		return nil
	}}
}

func numberKeyword(tighter int, at func(*schema) *json.Number) keyword {
	return keyword{of: "number", set: func(_ *property, s *schema, value string) error {
		n, err := jsontree.Parse(value)
		if err != nil || n.Kind != jsontree.Number {
			return fmt.Errorf("%q is not a JSON number", value)
		}
		if own := *at(s); own == "" || jsontree.ParseDecimal(n.Text).Compare(jsontree.ParseDecimal(string(own))) == tighter {
			*at(s) = json.Number(n.Text)
		}
		return nil
	}}
}

func setFormat(_ *property, s *schema, value string) error {
	if s.Format == "date-time" && value != s.Format {
		return fmt.Errorf("a time.Time is read only as a date-time; use a string for the format %s", value)
	}
	s.Format = value
	return nil
}

func setPattern(_ *property, s *schema, value string) error {
	if _, err := pattern.Compile(value); err != nil {
		return err
	}
	if s.Pattern != "" {
		s.AllOf = append(slices.Clip(s.AllOf), &schema{Pattern: s.Pattern})
	}
	s.Pattern = value
	return nil
}

func setType(_ *property, s *schema, value string) error {
	if s.Ref != "" || s.Type != "" && s.Type != value && (s.Type != "number" || value != "integer") {
		return fmt.Errorf("the field cannot be decoded from the type %s; change the field's Go type instead", value)
	}
	s.Type = value
	return nil
}

func addEnum(p *property, _ *schema, text string) error {
	s := p.element()
	v, err := valueOf(s, text)
	if err == nil && s.Enum != nil && !slices.ContainsFunc(s.Enum, func(own any) bool { return sameJSON(own, v) }) {
		err = fmt.Errorf("%s is not among the values of the field's type", text)
	}
	p.enum = append(p.enum, v)
	return err
}

// setDefault takes the default of a list as JSON, or item by item.
func setDefault(p *property, s *schema, text string) error {
	again := p.defaulted
	p.defaulted = true
	if p.sqlNull && text == "null" && !again { // It means NULL, and not a text of four letters.
		s.Default = json.RawMessage(text)
		return nil
	}
	if whole, err := valueOf(s, text); s.Type != "array" || err == nil || strings.HasPrefix(text, "[") {
		s.Default = whole
		if again {
			return errors.New("it is given twice; keep one")
		}
		return err
	}
	item, err := valueOf(s.Items, text)
	list, _ := s.Default.([]any)
	s.Default = append(slices.Clip(list), item)
	return err
}

func addExample(p *property, s *schema, text string) error {
	v, err := valueOf(s, text)
	if err != nil {
		s = p.element()
		v, err = valueOf(s, text)
	}
	s.Examples = append(s.Examples, v)
	return err
}

// valueOf reads the text of a tag as a value of the type that s has.
func valueOf(s *schema, text string) (any, error) {
	switch {
	case s == nil || s.Type == "":
		return looseValue(text), nil
	case s.Type == "string":
		return text, nil
	}
	n, err := jsontree.Parse(text)
	switch {
	case err == nil && s.Type == "number" && n.Kind == jsontree.Number:
		return json.Number(n.Text), nil
	case err == nil && n.Kind.String() == s.Type:
		return json.RawMessage(n.String()), nil
	case err == nil && s.Type == "integer" && n.Kind == jsontree.Number && jsontree.ParseDecimal(n.Text).IsInteger():
		return json.Number(jsontree.ParseDecimal(n.Text).String()), nil
	default:
		return nil, fmt.Errorf("%q is not a JSON %s", text, s.Type)
	}
}

// looseValue reads text as JSON if it is that, and else as a string.
func looseValue(text string) any {
	if n, err := jsontree.Parse(text); err == nil {
		return json.RawMessage(n.String())
	}
	return text
}

func typeUnion(at func(*schema) *[]*schema) keyword {
	return keyword{set: func(p *property, _ *schema, value string) error {
		s := p.element()
		if s.Type != "" || s.Ref != "" {
			return errors.New("it is for a field of type any or json.RawMessage")
		}
		for name := range strings.SplitSeq(value, ";") {
			*at(s) = append(slices.Clip(*at(s)), &schema{Type: name})
		}
		return nil
	}}
}

func requiredGroup(at func(*schema) *[]*schema) keyword {
	return keyword{set: func(p *property, _ *schema, title string) error {
		p.grouped = true
		groups := at(p.object)
		i := slices.IndexFunc(*groups, func(group *schema) bool { return group.Title == title })
		if i < 0 {
			i, *groups = len(*groups), append(*groups, &schema{Title: title})
		}
		(*groups)[i].Required = append((*groups)[i].Required, p.field.name)
		return nil
	}}
}

func sameJSON(a, b any) bool {
	x, errX := json.Marshal(a)
	y, errY := json.Marshal(b)
	return errX == nil && errY == nil && string(x) == string(y)
}
