package export

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/provider/flatten"
	"github.com/toolreg/toolreg/internal/provider/restore"
)

// An Export is a tool's schema as a provider is given it.
type Export struct {
	Schema      *jsontree.Node
	Description string // the tool's, with what the root of the schema could not say
	Strict      bool
	Notes       []Note
	Plan        *restore.Plan // nil if the model's arguments need no undoing
}

// A Note says how an export differs from its schema.
type Note struct {
	Path    string // in the arguments, with * for any index or key; empty for the whole
	Message string
}

// A Tool is what an export is made from.
type Tool struct {
	Name, Description string
	Schema            *jsontree.Node      // has compiled
	Clean             func(string) string // for text that is put together here
}

// A Quota is what the strict tools of one request may still use.
type Quota struct{ Tools, Optional, Unions int }

// Export writes the schema of t in d, or in its non-strict kin if the schema or
// the quota calls for that. A nil quota has no limits. An error means that the
// tool cannot be offered.
func (d *Dialect) Export(t Tool, quota *Quota) (Export, error) {
	w := d.write(t, d.strict)
	if w.clash != nil {
		return Export{}, w.clash
	}
	if d.strict {
		obstacle := cmp.Or(w.obstacle, w.overLimit())
		if obstacle == (Note{}) {
			obstacle = quota.take(w.count)
		}
		if obstacle != (Note{}) {
			w = d.fallback.write(t, true)
			w.notes = append([]Note{{obstacle.Path, "the tool is not strict, because " + obstacle.Message}}, w.notes...)
		}
	}
	for shown, name := range w.names {
		if shown != name {
			w.spelling.Names[shown] = name
		}
	}
	return Export{w.root, w.description, w.strict, w.notes, restore.NewPlan(w.root, w.spelling)}, w.clash
}

func (d *Dialect) write(t Tool, dropsNulls bool) *writer {
	run := func(schema *jsontree.Node, looseDefs bool) *writer {
		w := newWriter(d, t, flatten.New(schema))
		w.dropsNulls, w.looseDefs = dropsNulls, looseDefs
		w.writeRoot()
		return w
	}
	w := run(t.Schema, false)
	if w.looseDefs && !d.narrow() {
		w = run(t.Schema, true) // now that no reference is taken for exact
	}
	if !w.schema.Spend(0) {
		w = run(outline(t.Schema), false)
		w.note("", "left out all but the names and descriptions of the arguments, as the whole schema is too large once it is written out")
		w.obstacle = Note{Message: "its schema is too large"}
	}
	return w
}

// outline returns the least that is of use of a schema.
func outline(schema *jsontree.Node) *jsontree.Node {
	properties := jsontree.NewObject()
	for _, m := range schema.Get("properties").Fields() {
		m.Value = flatten.Only(m.Value, func(keyword string) bool { return keyword == "description" })
		properties.Members = append(properties.Members, m)
	}
	return flatten.With(flatten.Only(schema, func(keyword string) bool { return keyword == "required" }), "properties", properties)
}

// writeRoot writes one plain object, which is all that any provider takes there.
func (w *writer) writeRoot() {
	at := place{root: true}
	root := w.gather(w.schema.Root, at)
	if root == flatten.False {
		w.loosen("", "no arguments satisfy the schema")
		root = jsontree.NewObject()
	}
	if !flatten.Has(root, "type") {
		root = jsontree.NewObject(append([]jsontree.Member{{Name: "type"}}, root.Members...)...)
	}
	var told []string
	w.root, told = w.keywords(flatten.With(root, "type", jsontree.NewString("object")), at)
	w.description = w.tell(w.tool.Description, append(toldName(w.tool.Name), told...))

	defs, before := jsontree.NewObject(), w.loosened
	for len(defs.Members) < len(w.refs) { // writing one may add more
		ref := w.refs[len(defs.Members)]
		name := strings.TrimPrefix(ref, flatten.DefsPrefix)
		def := w.value(w.schema.Target(ref), place{path: "$defs/" + name, inCycle: true})
		defs.Members = append(defs.Members, jsontree.Member{Name: name, Value: def})
		w.count.characters += len(name)
	}
	if len(defs.Members) > 0 {
		w.root.Set("$defs", defs)
		w.looseDefs = w.loosened > before
	}
}

// A count is what a strict schema uses of its provider's limits.
type count struct{ properties, depth, choices, characters, optional, unions int }

func (w *writer) overLimit() Note {
	if w.limits == nil {
		return Note{}
	}
	for _, c := range []struct {
		what       string
		used, most int
	}{
		{"properties", w.count.properties, w.limits.properties},
		{"levels of nesting", w.count.depth, w.limits.depth},
		{"enum members", w.count.choices, w.limits.choices},
		{"characters in names and enums", w.count.characters, w.limits.characters},
	} {
		if c.used > c.most {
			return Note{Message: fmt.Sprintf("it has %d %s, and the limit is %d", c.used, c.what, c.most)}
		}
	}
	return Note{}
}

// take deducts a tool from q, or says why it does not fit.
func (q *Quota) take(c count) Note {
	const advice = "; offer fewer tools at once, with Subset"
	switch {
	case q == nil:
	case q.Tools == 0:
		return Note{Message: "the request has as many strict tools as it may" + advice}
	case c.optional > q.Optional:
		return Note{Message: fmt.Sprintf("it has %d optional properties, and the request has room for %d", c.optional, q.Optional) + advice}
	case c.unions > q.Unions:
		return Note{Message: fmt.Sprintf("it has %d unions, and the request has room for %d", c.unions, q.Unions) + advice}
	default:
		*q = Quota{q.Tools - 1, q.Optional - c.optional, q.Unions - c.unions}
	}
	return Note{}
}
