package toolschema

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/toolreg/toolreg/openapi/internal/tree"
)

// maxInlineDepth is the depth at which a shape goes to $defs, as a registry limits the nesting of a schema.
const maxInlineDepth = 24

// Defaults says how [Write] shows the default of a property.
type Defaults uint8

// A registry fills in the keyword "default" for a call that waits for approval. That is
// wrong where an absent property means something else, such as "leave it as it is".
const (
	AsKeywords Defaults = iota
	InDescriptions
)

// Write returns the JSON Schema of a closed object that has the arguments as its properties.
// A shape that is used once stands in its place, and any other is under $defs.
// redact takes secrets out of a description, and a default that it would change is left out.
func Write(arguments []Property, defaults Defaults, redact func(string) string) ([]byte, error) {
	root := Object(arguments).shape
	v, err := surveyOf(root, wholeBytes)
	if err != nil {
		return nil, err
	}
	w := writer{survey: v, defaults: defaults, redact: redact, limit: v.descriptionLimit(), names: map[*shape]string{}, taken: map[string]bool{}}
	w.json = append(w.json, '{')
	w.shape(root, 0)
	if len(arguments) == 0 {
		w.keyword("properties", "{}")
	}
	if w.defs != nil {
		w.open("$defs")
		for len(w.defs) > 0 { // Writing one may add others.
			next := w.defs[0]
			w.defs = w.defs[1:]
			w.open(w.names[next])
			w.shape(next, 0)
			w.close()
		}
		w.close()
	}
	w.close()
	return slices.Clone(w.json), nil
}

type writer struct {
	survey   *survey
	defaults Defaults
	redact   func(string) string
	limit    int // of each description
	json     []byte

	defs  []*shape          // those that are yet to be written under $defs
	names map[*shape]string // of all under $defs
	taken map[string]bool   // the same names
}

func (w *writer) keyword(name, json string) {
	w.json = append(tree.AppendName(w.json, name), json...)
}

func (w *writer) open(name string) { w.keyword(name, "{") }

func (w *writer) close() { w.json = append(w.json, '}') }

func (w *writer) texts(name string, texts []string) {
	w.keyword(name, "[")
	for _, text := range texts {
		w.json = tree.AppendString(tree.AppendComma(w.json), text)
	}
	w.json = append(w.json, ']')
}

// schema writes the members of a schema, into an object that is open.
func (w *writer) schema(s Schema, depth int) {
	switch {
	case !w.survey.shows(s.shape):
		w.outline(s.shape)
	case w.survey.uses[s.shape] > 1, depth > maxInlineDepth && !s.shape.isLeaf():
		w.keyword("$ref", `"#/$defs/`+w.nameOf(s.shape, s.name)+`"`)
	default:
		w.shape(s.shape, depth)
	}

	if len(s.defaultValue) > w.limit || w.redact(s.defaultValue) != s.defaultValue {
		s.defaultValue = ""
	}
	description := tree.Shorten(w.redact(s.fullDescription()), w.limit)
	if s.Deprecated {
		description = "Deprecated. " + description
	}
	if s.shape.file {
		description += " Give the content in base64."
	}
	asKeyword := w.defaults == AsKeywords || s.IsParameter
	if s.defaultValue != "" && !asKeyword {
		description += " Default: " + s.defaultValue + "."
	}
	if description != "" {
		w.json = tree.AppendString(tree.AppendName(w.json, "description"), strings.TrimSpace(description))
	}
	if s.defaultValue != "" && asKeyword {
		w.keyword("default", s.defaultValue)
	}
	if s.StandsFor != "" {
		w.nameForInject(s.StandsFor)
	}
}

// nameForInject makes Inject("tenant") fail for a tool that leaves a query_tenant to the
// model. A registry looks for the name among nested properties, so it is written as one,
// under a keyword that demands nothing and that no provider is sent.
func (w *writer) nameForInject(name string) {
	w.keyword("contentSchema", `{"properties":{`+tree.Quote(name)+`:{}}}`)
}

// outline writes what is left of a shape that is cut: its type, and that of its items.
func (w *writer) outline(s *shape) {
	w.types(s)
	for _, g := range s.groups {
		if g.keyword == "items" && !s.hasGroup("prefixItems") {
			w.open("items")
			w.types(g.schemas[0].shape.fill())
			w.close()
		}
	}
}

func (w *writer) types(s *shape) {
	if len(s.types) == 1 {
		w.keyword("type", `"`+s.types[0]+`"`)
	} else if s.types != nil {
		w.texts("type", s.types)
	}
}

func (w *writer) shape(s *shape, depth int) {
	w.types(s)
	if s.file {
		w.keyword("contentEncoding", `"base64"`)
	}
	for _, k := range s.keywords {
		// A part that is cut or dropped evaluates no properties, so they would all be refused.
		if k.name != "unevaluatedProperties" || !w.survey.loosened {
			w.keyword(k.name, k.json)
		}
	}
	if len(s.properties) > 0 {
		w.open("properties")
		for _, p := range s.properties {
			w.open(p.Name)
			w.schema(p.Schema, depth+1)
			w.close()
		}
		w.close()
	}
	if required := s.requiredOfModel(); len(required) > 0 {
		w.texts("required", required)
	}
	if s.closed {
		w.forbidOtherProperties(s)
	}
	w.groups(s.groups, depth)
}

// forbidOtherProperties closes an object. A document that closes one beside a union means
// to allow the properties of its alternatives, which additionalProperties would refuse.
func (w *writer) forbidOtherProperties(s *shape) {
	switch {
	case !s.alternativesAddProperties():
		w.keyword("additionalProperties", "false")
	case !w.survey.loosened && s.keyword("unevaluatedProperties") == "":
		w.keyword("unevaluatedProperties", "false")
	}
}

// groups writes each group. One whose keyword is taken goes under allOf.
func (w *writer) groups(groups []group, depth int) {
	var written []string
	var repeated []group
	var allOf []Schema
	for _, g := range groups {
		// What a looser schema lets through, these would refuse.
		if w.survey.loosened && (g.keyword == "not" || isCondition(g.keyword)) {
			continue
		}
		if g.keyword == "oneOf" && (w.survey.loosened || !excludesSafely(g.schemas)) {
			g.keyword = "anyOf"
		}
		switch {
		case g.keyword == "allOf":
			allOf = g.schemas
		case slices.Contains(written, g.keyword):
			repeated = append(repeated, g)
		default:
			written = append(written, g.keyword)
			w.group(g, depth)
		}
	}
	if allOf == nil && repeated == nil {
		return
	}

	w.keyword("allOf", "[")
	w.items(allOf, depth)
	for _, g := range repeated {
		w.json = append(tree.AppendComma(w.json), '{')
		w.group(g, depth+1)
		w.close()
	}
	w.json = append(w.json, ']')
}

func (w *writer) group(g group, depth int) {
	switch g.holds {
	case one:
		w.open(g.keyword)
		w.schema(g.schemas[0], depth+1)
		w.close()
	case list:
		w.keyword(g.keyword, "[")
		w.items(g.schemas, depth)
		w.json = append(w.json, ']')
	case byName:
		w.open(g.keyword)
		for i, s := range g.schemas {
			w.open(g.names[i])
			w.schema(s, depth+1)
			w.close()
		}
		w.close()
	}
}

func (w *writer) items(schemas []Schema, depth int) {
	for _, s := range schemas {
		w.json = append(tree.AppendComma(w.json), '{')
		w.schema(s, depth+1)
		w.close()
	}
}

var notInName = regexp.MustCompile(`[^A-Za-z0-9_.-]+`)

// nameOf returns the name of a shape under $defs, and adds it there if it is new.
func (w *writer) nameOf(s *shape, hint string) string {
	const longest = 60
	if name, ok := w.names[s]; ok {
		return name
	}
	stem := notInName.ReplaceAllString(hint[:min(len(hint), longest)], "_")
	if stem == "" {
		stem = "shared"
	}
	name := stem
	if w.taken[name] {
		name = stem + "_" + strconv.Itoa(len(w.names))
	}
	for w.taken[name] {
		name += "_"
	}
	w.taken[name] = true
	w.names[s] = name
	w.defs = append(w.defs, s)
	return name
}
