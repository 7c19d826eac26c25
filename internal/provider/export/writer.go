package export

import (
	"slices"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/provider/flatten"
	"github.com/toolreg/toolreg/internal/provider/restore"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
	"github.com/toolreg/toolreg/internal/schema/document"
)

// A writer writes one schema in one dialect. Each schema that it returns is new,
// and the caller's to change.
type writer struct {
	*Dialect
	tool       Tool
	schema     *flatten.Schema
	dropsNulls bool // the format is a strict one, though this dialect may not be
	looseDefs  bool // a definition accepts more than it was given to

	root        *jsontree.Node
	description string
	refs        []string
	referred    map[string]bool     // or, in a dialect without references, unrolled
	needs       map[string][]string // the references that each definition has outside its optional properties
	names       map[string]string   // of properties, by what is shown
	spelling    restore.Spelling
	count       count

	notes    []Note
	noted    map[Note]bool
	loosened int   // grows whenever more is accepted than was given
	obstacle Note  // the first reason why the schema cannot be strict
	clash    error // of two properties that would be shown under one name
}

func newWriter(d *Dialect, t Tool, schema *flatten.Schema) *writer {
	return &writer{
		Dialect: d, tool: t, schema: schema,
		referred: map[string]bool{}, needs: map[string][]string{}, names: map[string]string{}, noted: map[Note]bool{},
		spelling: restore.Spelling{Names: map[string]string{}, Told: map[string]string{}, Absent: map[*jsontree.Node]bool{}},
	}
}

// A place is where in the arguments a schema applies.
type place struct {
	path    string
	depth   int // the objects, arrays and unrolled definitions around it
	root    bool
	inlined bool   // in a definition that has been unrolled
	partOf  string // the definition that it is in, unless it is under an optional property
	oneCase bool   // under a condition or a union, where other schemas have a say in its properties
}

// maxPathBytes keeps the notes on a deep schema from growing with its square.
const maxPathBytes = 200

// beside returns the place of a subschema for the same value.
func (p place) beside() place {
	p.root = false
	p.oneCase = true
	return p
}

func (p place) inside(token string) place {
	p.path = scrub.Clip(p.path+"/"+token, maxPathBytes)
	p.depth++
	p.root = false
	return p
}

func (w *writer) note(path, message string) {
	if n := (Note{path, message}); !w.noted[n] {
		w.noted[n] = true
		w.notes = append(w.notes, n)
	}
}

func (w *writer) loosen(path, message string) {
	w.loosened++
	w.note(path, message)
}

// obstruct records that the schema cannot be strict. Other dialects ignore it.
func (w *writer) obstruct(at place, because string) {
	if w.obstacle == (Note{}) {
		w.obstacle = Note{at.path, because}
	}
}

// value writes the schema of any value but the arguments as a whole.
func (w *writer) value(n *jsontree.Node, at place) *jsontree.Node {
	if w.compatible {
		n = w.isolateUnion(n)
	}
	switch {
	case !w.schema.Spend(1 + len(n.Members)):
		return jsontree.NewObject()
	case n == flatten.False && w.narrow():
		w.obstruct(at, "no value is valid here")
		w.loosen(at.path, "left out that no value is valid")
		return jsontree.NewObject()
	case n == flatten.False:
		return object("not", jsontree.NewObject())
	case w.narrow():
		return w.narrowed(n, at)
	default:
		return w.described(n, at)
	}
}

// described writes the keywords of n, and tells in its description those that it cannot.
func (w *writer) described(n *jsontree.Node, at place) *jsontree.Node {
	out, told := w.keywords(n, at)
	w.describe(out, told)
	return out
}

// keywords writes each keyword of n that the dialect takes, and puts the rest into words.
func (w *writer) keywords(n *jsontree.Node, at place) (out *jsontree.Node, told []string) {
	n, told = w.prepareArray(n, at)
	noArguments := at.root && flatten.Has(n, "properties")
	n = w.prepareObject(n, at)
	conditions := w.conditions(n, at)

	out = jsontree.NewObject()
	for _, m := range n.Members {
		w.pay(m)
		if !w.takes(m, n, at) || !conditions.allow(m.Name) {
			told = append(told, w.leaveOut(m, n, at)...)
			continue
		}
		before := w.loosened
		if written := conditions[m.Name]; written != nil {
			m.Value = written
		} else {
			m.Value = w.keyword(m, n, at)
		}
		if m.Name == "oneOf" && w.loosened > before && !flatten.Has(n, "anyOf") {
			m.Name = "anyOf" // looser alternatives may overlap
		} else if m.Name == "oneOf" && w.loosened > before {
			told = append(told, w.leaveOut(jsontree.Member{Name: m.Name, Value: n.Get(m.Name)}, n, at)...)
			continue
		}
		out.Members = append(out.Members, m)
	}
	w.closeObject(out)
	if w.compatible {
		leaveRoom(out, noArguments)
	}
	return out, told
}

// pay spends the bytes of a keyword that has to be read, apart from those of its subschemas.
func (w *writer) pay(m jsontree.Member) {
	switch holds := document.Holds(m.Name); {
	case w.lacks(m.Name):
	case holds == document.Plain:
		w.schema.Spend(w.schema.Size(m.Value))
	case holds == document.ByName:
		for _, sub := range m.Value.Members {
			w.schema.Spend(len(sub.Name))
		}
	}
}

func (w *writer) takes(m jsontree.Member, n *jsontree.Node, at place) bool {
	if w.lacks(m.Name) || w.compatible && !fitsGrammar(m, n) {
		return false
	}
	switch m.Name {
	case flatten.Unresolved, "unevaluatedProperties", "unevaluatedItems":
		return false // they depend on keywords that may have moved or gone
	case "anyOf":
		return !at.root && !w.narrow() // a narrow dialect's unions are written apart
	case "oneOf", "allOf", "not", "$ref":
		return !at.root
	case "const", "enum":
		return !at.root && w.takesChoices(n) && !w.holdsAliases(m.Value)
	case "pattern":
		_, ok := w.valuePattern(m.Value.Text)
		return ok
	case "format":
		return w.formats == nil || slices.Contains(w.formats, m.Value.Text)
	case "minItems":
		return !w.minItems01 || m.Value.Text == "0" || m.Value.Text == "1"
	case "propertyNames":
		return !w.hasAliases(n)
	case "patternProperties":
		return w.takesPatternProperties(n)
	case "additionalProperties": // without the patterns it would apply to their keys
		return !flatten.Has(n, "patternProperties") || w.takesPatternProperties(n)
	default:
		return true
	}
}

// keyword writes the value of a keyword that the dialect takes.
func (w *writer) keyword(m jsontree.Member, n *jsontree.Node, at place) *jsontree.Node {
	switch m.Name {
	case "properties":
		return w.properties(n, at)
	case "required":
		return w.showAll(m.Value)
	case "dependentRequired":
		return mapMembers(m.Value, w.show, w.showAll)
	case "dependentSchemas":
		return mapMembers(m.Value, w.show, func(sub *jsontree.Node) *jsontree.Node { return w.value(sub, at.beside()) })
	case "pattern":
		written, _ := w.valuePattern(m.Value.Text)
		return jsontree.NewString(written)
	case "patternProperties":
		return mapMembers(m.Value, w.writePattern, func(sub *jsontree.Node) *jsontree.Node { return w.value(sub, at.inside("*")) })
	case "additionalProperties":
		if m.Value == flatten.False || len(m.Value.Members) == 0 {
			return jsontree.NewBool(m.Value != flatten.False)
		}
		return w.value(m.Value, at.inside("*"))
	case "items":
		return w.item(m.Value, at)
	case "prefixItems":
		return mapItems(m.Value, func(sub *jsontree.Node) *jsontree.Node { return w.item(sub, at) })
	case "anyOf", "oneOf":
		if w.dropsNulls && w.isSelfContained(m.Value, n) {
			return mapItems(m.Value, func(sub *jsontree.Node) *jsontree.Node { return w.value(sub, at) })
		}
	case "$ref":
		w.refer(m.Value.Text)
	case "enum":
		w.countChoices(m.Value.Items, at)
	}
	switch document.Holds(m.Name) {
	case document.One:
		return w.value(m.Value, at.beside())
	case document.List:
		return mapItems(m.Value, func(sub *jsontree.Node) *jsontree.Node { return w.value(sub, at.beside()) })
	default:
		return m.Value
	}
}

func (w *writer) refer(ref string) {
	if w.looseDefs {
		w.loosened++
	}
	if !w.referred[ref] {
		w.referred[ref] = true
		w.refs = append(w.refs, ref)
	}
}

// conditions are the subschemas of which a looser form would make their parent
// refuse more. Each is written exactly, or is nil.
type conditions map[string]*jsontree.Node

func (w *writer) conditions(n *jsontree.Node, at place) conditions {
	if w.narrow() || !flatten.Has(n, "not", "if", "contains") {
		return nil
	}
	c := conditions{}
	for _, keyword := range []string{"not", "if", "contains"} {
		if sub := n.Get(keyword); sub != nil {
			before := w.loosened
			c[keyword] = w.value(sub, at.beside())
			if w.loosened > before {
				c[keyword] = nil
			}
		}
	}
	return c
}

// allow reports whether a keyword, and any that it depends on, could be written.
func (c conditions) allow(keyword string) bool {
	switch keyword {
	case "then", "else":
		keyword = "if"
	case "minContains", "maxContains":
		keyword = "contains"
	}
	written, present := c[keyword]
	return written != nil || !present
}

func object(keyword string, v *jsontree.Node) *jsontree.Node {
	return jsontree.NewObject(jsontree.Member{Name: keyword, Value: v})
}

func ofType(name string) *jsontree.Node { return object("type", jsontree.NewString(name)) }

func mapItems(list *jsontree.Node, f func(*jsontree.Node) *jsontree.Node) *jsontree.Node {
	out := jsontree.NewArray()
	for _, item := range list.Items {
		out.Items = append(out.Items, f(item))
	}
	return out
}

func mapMembers(n *jsontree.Node, name func(string) string, value func(*jsontree.Node) *jsontree.Node) *jsontree.Node {
	out := jsontree.NewObject()
	for _, m := range n.Members {
		out.Members = append(out.Members, jsontree.Member{Name: name(m.Name), Value: value(m.Value)})
	}
	return out
}
