package export

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/provider/flatten"
	"github.com/toolreg/toolreg/internal/schema/document"
)

// maxToldBytes is where a rule stops helping in a description. The error of a
// call that breaks it says it better.
const maxToldBytes = 2000

// phrases put a keyword into words. One that has none is not worth telling.
var phrases = map[string]string{
	"default":           "default: %s",
	"examples":          "examples: %s",
	"contentEncoding":   "encoding: %s",
	"contentMediaType":  "media type: %s",
	"const":             "must be %s",
	"enum":              "one of %s",
	"minimum":           "at least %s",
	"maximum":           "at most %s",
	"exclusiveMinimum":  "greater than %s",
	"exclusiveMaximum":  "less than %s",
	"multipleOf":        "a multiple of %s",
	"minLength":         "length at least %s",
	"maxLength":         "length at most %s",
	"pattern":           "must match the regular expression %s",
	"format":            "format: %s",
	"minItems":          "number of items at least %s",
	"maxItems":          "number of items at most %s",
	"prefixItems":       "the items, in order, match %s",
	"contains":          "has items that match %s",
	"minContains":       "at least %s of those",
	"maxContains":       "at most %s of those",
	"minProperties":     "number of keys at least %s",
	"maxProperties":     "number of keys at most %s",
	"propertyNames":     "each key matches %s",
	"patternProperties": "values by the pattern of their key: %s",
	"dependentRequired": "each of these keys requires those listed for it: %s",
	"dependentSchemas":  "with each of these keys, the object matches its schema: %s",
	"allOf":             "also matches all of %s",
	"anyOf":             "matches at least one of %s",
	"oneOf":             "matches exactly one of %s",
	"not":               "must not match %s",
}

// leaveOut notes that a keyword of n is not written, and returns it in words.
func (w *writer) leaveOut(m jsontree.Member, n *jsontree.Node, at place) []string {
	switch {
	case m.Name == "additionalProperties" && w.lacks(m.Name) && flatten.IsAny(m.Value):
		return []string{"takes any other keys"}
	case m.Name == flatten.Unresolved:
		w.loosen(at.path, "left out the reference to "+m.Value.Text)
	case document.Constrains(m.Name):
		w.loosen(at.path, "left out "+m.Name)
	}

	phrase, v := phrases[m.Name], m.Value
	switch m.Name {
	case "uniqueItems":
		return []string{"no item twice"}
	case "additionalProperties":
		switch {
		case flatten.Has(n, "patternProperties"): // it applies only to the keys that they leave
		case v == flatten.False && at.root: // a list of parameters says as much
		case v == flatten.False:
			return []string{"no other keys"}
		default:
			phrase = "the values of other keys match %s"
		}
	case "deprecated":
		if v.IsTrue() {
			return []string{"deprecated"}
		}
	case "default":
		if v.Is(jsontree.Null) {
			return nil
		}
	case "if":
		phrase, v = "conditions: %s", flatten.Only(n, func(k string) bool { return k == "if" || k == "then" || k == "else" })
	case "anyOf", "oneOf":
		v = mapItems(v, w.sketch)
	}
	if phrase == "" || w.schema.Size(v) > maxToldBytes || !w.schema.Spend(w.schema.Size(v)) {
		return nil
	}
	if v.Is(jsontree.String) && m.Name != "default" && m.Name != "const" {
		return []string{fmt.Sprintf(phrase, v.Text)}
	}
	if m.Name == "if" {
		return []string{fmt.Sprintf(phrase, w.asShown(v))}
	}
	return []string{fmt.Sprintf(phrase, w.asShown(object(m.Name, v)).Get(m.Name))}
}

// sketch returns what sets an alternative apart once its properties have been
// gathered: which it has, and those that are constant.
func (w *writer) sketch(alt *jsontree.Node) *jsontree.Node {
	alt = w.schema.Gather(alt, flatten.Reach{References: true}).Node
	out := flatten.Without(alt, "type", "title", "additionalProperties")
	if properties := alt.Get("properties"); properties != nil {
		out.Set("properties", mapMembers(properties, func(s string) string { return s }, func(p *jsontree.Node) *jsontree.Node {
			if p == flatten.False {
				return p
			}
			return flatten.Only(p, func(keyword string) bool { return keyword == "const" || keyword == "enum" })
		}))
	}
	return out
}

// asShown returns a small schema with its properties named as the model knows them.
func (w *writer) asShown(schema *jsontree.Node) *jsontree.Node {
	if !w.aliases {
		return schema
	}
	show := func(name string) string {
		shown := w.show(name)
		if shown != name {
			w.spelling.Told[shown] = name
		}
		return shown
	}
	showAll := func(names *jsontree.Node) *jsontree.Node {
		return mapItems(names, func(name *jsontree.Node) *jsontree.Node { return jsontree.NewString(show(name.Text)) })
	}
	own := clone(schema)
	for p := range document.All(own) {
		for i, m := range p.Node.Members {
			switch m.Name {
			case "required":
				p.Node.Members[i].Value = showAll(m.Value)
			case "dependentRequired":
				p.Node.Members[i].Value = mapMembers(m.Value, show, showAll)
			case "properties", "dependentSchemas":
				p.Node.Members[i].Value = mapMembers(m.Value, show, func(sub *jsontree.Node) *jsontree.Node { return sub })
			}
		}
	}
	return own
}

func clone(n *jsontree.Node) *jsontree.Node {
	c := mapMembers(n, func(s string) string { return s }, clone)
	c.Kind, c.Text, c.Items = n.Kind, n.Text, mapItems(n, clone).Items
	return c
}

// toldName tells a name whose alias has lost letters, and with them its meaning.
func toldName(name string) []string {
	if !strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII && unicode.IsLetter(r) }) {
		return nil
	}
	return []string{"also known as " + name}
}

func (w *writer) describe(out *jsontree.Node, told []string) {
	if len(told) == 0 {
		return
	}
	if ref := out.Get("$ref"); ref != nil && w.narrow() { // which has to stand alone
		*out = *object("anyOf", jsontree.NewArray(object("$ref", ref)))
	}
	out.Set("description", jsontree.NewString(w.tell(out.Get("description").Str(), told)))
}

// tell returns a description with rules added. Clean pieces may join into text that is not.
func (w *writer) tell(description string, told []string) string {
	if len(told) == 0 {
		return description
	}
	if description != "" {
		description += " "
	}
	return w.tool.Clean(description + "(" + strings.Join(slices.Compact(told), "; ") + ")")
}
