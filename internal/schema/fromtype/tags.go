package fromtype

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/invopop/jsonschema"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/suggest"
)

// An option is one item of a jsonschema tag.
type option struct {
	key, value string
	hasValue   bool
}

var (
	looksLikeOption = regexp.MustCompile(`^\s*[A-Za-z_]+=|^[A-Za-z_]+$`)
	innermostGroup  = regexp.MustCompile(`\\.|\[(?:\\.|[^\]\\])*\]|\([^()\[\\]*\)|\{[^{}\[\\]*\}`)
)

// splitOptions splits a tag at its commas. A comma is part of a value after a
// backslash, and in free text wherever no option could follow it.
func splitOptions(tag string) []option {
	var options []option
	for piece := range strings.SplitSeq(tag, ",") {
		if len(options) > 0 {
			last := &options[len(options)-1]
			if text, escaped := strings.CutSuffix(last.value, `\`); escaped && !strings.HasSuffix(text, `\`) {
				last.value = text + "," + piece
				continue
			}
			if continues(*last, piece) {
				last.value += "," + piece
				continue
			}
		}
		if key, value, hasValue := strings.Cut(piece, "="); strings.TrimSpace(piece) != "" {
			options = append(options, option{strings.TrimSpace(key), value, hasValue})
		}
	}
	return options
}

func continues(last option, piece string) bool {
	if last.key == "pattern" && isUnclosed(last.value) {
		return true
	}
	if word := strings.TrimSpace(piece); word == "" || keywords[word].flag {
		return false
	}
	switch last.key {
	case "default", "example":
		return !json.Valid([]byte(last.value)) && len(last.value) > 0 && strings.ContainsAny(last.value[:1], "[{") && !looksLikeOption.MatchString(piece)
	case "pattern", "description", "title":
		return !looksLikeOption.MatchString(piece)
	default:
		return false
	}
}

func isUnclosed(pattern string) bool {
	for {
		shorter := innermostGroup.ReplaceAllString(pattern, "")
		if shorter == pattern {
			return strings.ContainsAny(pattern, "([{")
		}
		pattern = shorter
	}
}

// A property is a field's schema while its tags are being applied.
type property struct {
	*jsonschema.Schema
	field     field
	object    *jsonschema.Schema
	required  bool
	grouped   bool // required only as a group says
	defaulted bool
	nullable  bool
	sqlNull   bool // its type is a nullable database type
	enum      []any
}

// addArgument adds a field to the schema of the struct that it is in.
func (b *builder) addArgument(object *jsonschema.Schema, f field) error {
	tags := map[string]string{}
	for _, key := range []string{"json", "description", "jsonschema", "jsonschema_description", "jsonschema_extras"} {
		var err error
		tags[key], _, err = Lookup(f.Tag, key)
		if err != nil {
			return err
		}
	}
	if f.leftOut {
		if object.AdditionalProperties != jsonschema.FalseSchema {
			object.Properties.Set(f.name, jsonschema.FalseSchema)
		}
		return nil
	}

	if f.has("case:ignore") {
		return errors.New(`the json option "case:ignore" would let a key past validation; drop it`)
	}

	p := &property{field: f, Schema: b.fieldSchema(f), object: object, sqlNull: b.rules.sqlNull(f.Type) != nil}
	if f.has("string") {
		if err := p.stringify(b.rules.Has(f.Type) && plainTypes[indirect(f.Type).Kind()] != nil); err != nil {
			return err
		}
	}
	p.Description = cmp.Or(b.rules.docs.Field(f.owner, f.Name), p.Description)
	for _, o := range optionsOf(tags["jsonschema"]) {
		if err := p.apply(o); err != nil {
			return fmt.Errorf("jsonschema option %q: %w", o.key, err)
		}
	}
	for _, o := range splitOptions(tags["jsonschema_extras"]) {
		setExtra(p.Schema, o.key, looseValue(o.value))
	}
	if p.enum != nil {
		p.element().Enum = p.enum
	}
	if err := p.checkSatisfiable(); err != nil {
		return err
	}
	p.Description = cmp.Or(f.docString(), tags["description"], tags["jsonschema_description"], p.Description)

	optional := f.Type.Kind() == reflect.Pointer || b.rules.hasPointerWire(f.Type) || f.has("omitempty") || f.has("omitzero") || p.Default != nil || p.grouped
	if p.required || !optional {
		object.Required = append(object.Required, f.name)
	}
	if p.nullable && !b.rules.takesNull(f.Type) {
		p.Schema = orNull(p.Schema)
	}
	object.Properties.Set(f.name, p.Schema)
	return nil
}

// checkSatisfiable refuses bounds that leave no value, or not each of an enum's.
func (p *property) checkSatisfiable() error {
	s := p.element()
	above := func(a, b json.Number) bool {
		return a != "" && b != "" && jsontree.ParseDecimal(string(a)).Compare(jsontree.ParseDecimal(string(b))) > 0
	}
	if above(s.Minimum, s.Maximum) ||
		s.MinLength != nil && s.MaxLength != nil && *s.MinLength > *s.MaxLength ||
		p.MinItems != nil && p.MaxItems != nil && *p.MinItems > *p.MaxItems {
		return errors.New("its lower bound is above its upper one, so no value is valid; mend one of them")
	}
	for _, member := range p.enum {
		if n, ok := member.(json.Number); ok && (above(s.Minimum, n) || above(n, s.Maximum)) {
			return fmt.Errorf("the member %s of its enum is outside its bounds; drop it, or widen the field", n)
		}
	}
	return nil
}

// stringify applies the ",string" option of the json tag, to a type that an Enum may have limited.
func (p *property) stringify(limited bool) error {
	switch t := indirect(p.field.Type); {
	case knownInput(t) != nil || decodesItself(t) || p.Type == "string":
	case limited:
		p.Schema = &jsonschema.Schema{Type: "string", Enum: stringified(p.Enum)}
		return nil
	case isInteger(t):
		p.Schema = &jsonschema.Schema{Type: "string", Pattern: integerPattern(t)}
		return nil
	case isFloat(t):
		p.Schema = &jsonschema.Schema{Type: "string", Pattern: numberPattern}
		return nil
	case t.Kind() == reflect.Bool:
		p.Schema = &jsonschema.Schema{Type: "string", Enum: []any{"true", "false"}}
		return nil
	}
	return errors.New(`the json option "string" is only for plain numbers and booleans; drop it`)
}

// element returns the schema that a scalar's constraints go to: as in invopop,
// those on a list hold for each of its items.
func (p *property) element() *jsonschema.Schema {
	s := p.Schema
	for s.Items != nil {
		s = s.Items
	}
	return s
}

func (p *property) apply(o option) error {
	keyword, ok := keywords[o.key]
	switch {
	case !ok && p.enum != nil && !o.hasValue:
		return errors.New(`it is unknown; write each member of an enum as enum=a,enum=b, and a comma inside one as \\,`)
	case !ok && strings.Contains(o.key, " "):
		return errors.New(`it is unknown; beside options, a description goes in a tag of its own, description:"…"`)
	case !ok:
		return fmt.Errorf(`it is unknown; the nearest is %q, a description of one word is written description:"…", and a comma inside a value \\,`,
			suggest.Names(o.key, slices.Collect(maps.Keys(keywords)), 1)[0])
	case !o.hasValue && !keyword.flag:
		return fmt.Errorf("it needs a value; write %s=…", o.key)
	case !o.hasValue:
		o.value = "true"
	}

	s := p.Schema
	if keyword.of == "string" || keyword.of == "number" {
		s = p.element()
	}
	if keyword.of != "" && s.Type != "" && s.Type != keyword.of && (keyword.of != "number" || s.Type != "integer") {
		if p.field.has("string") {
			return errors.New(`it cannot hold for a number sent as a string; drop it or the json option "string"`)
		}
		return fmt.Errorf("it is for the type %s, and this field has the type %s; drop it", keyword.of, s.Type)
	}
	return keyword.set(p, s, o.value)
}
