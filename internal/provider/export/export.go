package export

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/provider/flatten"
	"github.com/toolreg/toolreg/internal/provider/restore"
	"github.com/toolreg/toolreg/internal/schema/document"
)

// An Export is a tool's schema as a provider is given it.
type Export struct {
	Schema      *jsontree.Node
	Description string // the tool's, with what the root of the schema could not say
	Strict      bool
	Uses        Quota // if it is strict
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

// A Quota is an amount of what the strict tools of one request share.
type Quota struct{ Tools, Optional, Unions int }

// Quota returns all that one request has, or nil if there is no limit.
func (d *Dialect) Quota() *Quota {
	if d.quota == nil {
		return nil
	}
	return new(*d.quota)
}

// Export writes the schema of t in d, or in its non-strict kin if the schema
// calls for that or relaxed is set. An error means that the tool cannot be offered.
func (d *Dialect) Export(t Tool, relaxed bool) (Export, error) {
	var w *writer
	if relaxed {
		w = d.fallback.write(t, true)
	} else if w = d.write(t, d.strict); d.strict && w.clash == nil {
		if obstacle := cmp.Or(w.obstacle, w.overLimit()); obstacle != (Note{}) {
			w = d.fallback.write(t, true)
			w.notes = append([]Note{notStrict(obstacle)}, w.notes...)
		}
	}
	for shown, name := range w.names {
		if shown != name {
			w.spelling.Names[shown] = name
		}
	}
	uses := Quota{1, w.count.optional, w.count.unions}
	return Export{w.root, w.description, w.strict, uses, w.notes, restore.NewPlan(w.root, w.spelling)}, w.clash
}

func notStrict(obstacle Note) Note {
	return Note{obstacle.Path, "the tool is not strict, because " + obstacle.Message}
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
	properties, resolver := jsontree.NewObject(), document.NewResolver(schema)
	seen, named := map[*jsontree.Node]bool{nil: true}, map[string]bool{}
	for parts := []*jsontree.Node{schema}; len(parts) > 0; parts = parts[1:] {
		n := parts[0]
		if seen[n] {
			continue
		}
		seen[n] = true
		for _, m := range n.Get("properties").Fields() {
			if !named[m.Name] {
				m.Value = flatten.Only(m.Value, func(keyword string) bool { return keyword == "description" })
				named[m.Name], properties.Members = true, append(properties.Members, m)
			}
		}
		parts = append(parts, resolver.Target(n))
		for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
			parts = append(parts, n.Get(keyword).Elements()...)
		}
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
	if said := w.root.Get("description"); said != nil && w.bareRoot {
		if w.root.Delete("description"); said.Text != "" && said.Text != w.tool.Description {
			told = append([]string{said.Text}, told...)
		}
	}
	w.description = w.tell(w.tool.Description, append(toldName(w.tool.Name), told...))

	defs, before := jsontree.NewObject(), w.loosened
	for len(defs.Members) < len(w.refs) { // writing one may add more
		ref := w.refs[len(defs.Members)]
		name := strings.TrimPrefix(ref, flatten.DefsPrefix)
		def := w.value(w.schema.Target(ref), place{path: "$defs/" + name, partOf: ref})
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

// Take deducts what a tool uses from q, or says why it does not fit. A nil q has no limits.
func (q *Quota) Take(uses Quota) Note {
	var because string
	switch {
	case q == nil:
		return Note{}
	case uses.Tools > q.Tools:
		because = "the request has as many strict tools as it may"
	case uses.Optional > q.Optional:
		because = fmt.Sprintf("it has %d optional properties, and the request has room for %d", uses.Optional, q.Optional)
	case uses.Unions > q.Unions:
		because = fmt.Sprintf("it has %d unions, and the request has room for %d", uses.Unions, q.Unions)
	default:
		*q = Quota{q.Tools - uses.Tools, q.Optional - uses.Optional, q.Unions - uses.Unions}
		return Note{}
	}
	return notStrict(Note{Message: because + "; offer fewer tools at once, with Subset"})
}
