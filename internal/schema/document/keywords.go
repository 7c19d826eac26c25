package document

import "github.com/toolreg/toolreg/internal/jsontree"

// A Holding says how the value of a keyword holds subschemas.
type Holding uint8

// The holdings. Before draft 2020-12, "items" may hold a list in place of One.
const (
	Plain  Holding = iota // no schema
	One                   // a schema
	List                  // a list of schemas
	ByName                // an object of schemas
)

// A Keyword is what every walk of a schema needs to know of one.
type Keyword struct {
	Holds Holding
	About jsontree.Kind // the only kind of value that it constrains; 0 for all
	Since Draft         // earlier drafts ignore it

	// Inert says that draft 2020-12 does not constrain a value by it.
	Inert bool
}

// Keywords holds each keyword that constrains a value or holds subschemas.
// Any other is an annotation.
var Keywords = map[string]Keyword{
	"type": {}, "enum": {}, "const": {Since: Draft6}, "$ref": {}, "$dynamicRef": {Since: Draft2020},

	"allOf": {Holds: List}, "anyOf": {Holds: List}, "oneOf": {Holds: List}, "not": {Holds: One},
	"if": {Holds: One, Since: Draft7}, "then": {Holds: One, Since: Draft7}, "else": {Holds: One, Since: Draft7},

	"minimum": {About: jsontree.Number}, "exclusiveMinimum": {About: jsontree.Number},
	"maximum": {About: jsontree.Number}, "exclusiveMaximum": {About: jsontree.Number},
	"multipleOf": {About: jsontree.Number},

	"minLength": {About: jsontree.String}, "maxLength": {About: jsontree.String},
	"pattern": {About: jsontree.String}, "format": {About: jsontree.String},

	"minItems": {About: jsontree.Array}, "maxItems": {About: jsontree.Array}, "uniqueItems": {About: jsontree.Array},
	"items":            {Holds: One, About: jsontree.Array},
	"prefixItems":      {Holds: List, About: jsontree.Array, Since: Draft2020},
	"contains":         {Holds: One, About: jsontree.Array, Since: Draft6},
	"minContains":      {About: jsontree.Array, Since: Draft2019},
	"maxContains":      {About: jsontree.Array, Since: Draft2019},
	"unevaluatedItems": {Holds: One, About: jsontree.Array, Since: Draft2019},

	"minProperties": {About: jsontree.Object}, "maxProperties": {About: jsontree.Object}, "required": {About: jsontree.Object},
	"properties":            {Holds: ByName, About: jsontree.Object},
	"patternProperties":     {Holds: ByName, About: jsontree.Object},
	"additionalProperties":  {Holds: One, About: jsontree.Object},
	"propertyNames":         {Holds: One, About: jsontree.Object, Since: Draft6},
	"dependentRequired":     {About: jsontree.Object, Since: Draft2019},
	"dependentSchemas":      {Holds: ByName, About: jsontree.Object, Since: Draft2019},
	"unevaluatedProperties": {Holds: One, About: jsontree.Object, Since: Draft2019},

	"$defs": {Holds: ByName, Inert: true}, "definitions": {Holds: ByName, Inert: true}, "dependencies": {Holds: ByName, Inert: true},
	"additionalItems": {Holds: One, Inert: true}, "contentSchema": {Holds: One, Inert: true},
}

// Constrains reports whether a keyword decides, in draft 2020-12, what is valid.
func Constrains(name string) bool {
	k, known := Keywords[name]
	return known && !k.Inert
}

// Holds says how a keyword holds subschemas.
func Holds(name string) Holding { return Keywords[name].Holds }
