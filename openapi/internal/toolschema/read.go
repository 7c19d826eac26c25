package toolschema

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/toolreg/toolreg/openapi/internal/spec"
	"github.com/toolreg/toolreg/openapi/internal/tree"
)

const (
	// maxParts bounds the schemas that references and allOf join into one.
	maxParts = 1000

	// maxReads bounds the memory of a document's shapes. Merging can make far more of them than it has schemas.
	// A read is one schema, or bytesPerRead bytes of a shape.
	maxReads     = 1_000_000
	bytesPerRead = 128

	maxDefault = 1 << 10
)

// A Reader reads the schemas of one document. It is not safe for concurrent use.
type Reader struct {
	doc      *spec.Document
	shapes   map[shapeKey]*shape
	notes    map[tree.Node]*note
	patterns map[string]bool // whether a registry takes each
	reads    int
}

// A shapeKey is the same for all schemas that make the same demands.
type shapeKey struct {
	parts    string // their ids
	readOnly string
	nullable bool
}

// NewReader returns a reader of the document's schemas.
func NewReader(doc *spec.Document) *Reader {
	return &Reader{doc: doc, shapes: map[shapeKey]*shape{}, notes: map[tree.Node]*note{}, patterns: map[string]bool{}}
}

// Err returns [tree.ErrMultiplies] once the reader has read too much to go on.
func (r *Reader) Err() error {
	if r.reads > maxReads {
		return tree.ErrMultiplies
	}
	return nil
}

// Read returns the schema that demands all that the nodes do. An absent node
// demands nothing. A fault is reported by [Write], if a tool needs that part.
func (r *Reader) Read(nodes ...tree.Node) Schema { return r.readWithout(nil, nodes...) }

// readWithout is like Read, but leaves out the properties that are named as readOnly.
func (r *Reader) readWithout(readOnly []string, nodes ...tree.Node) Schema {
	g := gathering{reader: r, err: r.Err()}
	for _, n := range nodes {
		g.add(n)
	}
	r.reads += 1 + len(g.seen)/8 + len(g.seen)*len(g.seen)/maxParts // The search of seen is quadratic.
	if g.err != nil {
		g.schema.shape = &shape{err: g.err}
		return g.schema
	}

	ids := make([]byte, 0, 32)
	for _, part := range g.parts {
		ids = binary.BigEndian.AppendUint32(ids, part.ID())
	}
	key := shapeKey{parts: string(ids), readOnly: strings.Join(readOnly, "\x00"), nullable: g.nullable}
	r.reads += len(readOnly) + len(key.readOnly)/bytesPerRead
	s := r.shapes[key]
	if s == nil {
		s = &shape{nullable: g.nullable, parts: g.parts, readOnly: slices.Clip(readOnly), reader: r}
		r.shapes[key] = s
	}
	g.schema.shape = s
	return g.schema
}

// A gathering collects the parts of one schema: its node, and all that it refers to or has under allOf.
type gathering struct {
	reader   *Reader
	seen     []tree.Node
	parts    []tree.Node
	schema   Schema
	nullable bool
	err      error
}

func (g *gathering) add(n tree.Node) {
	if g.err != nil || !n.Exists() || slices.Contains(g.seen, n) {
		return
	}
	if len(g.seen) == maxParts {
		g.err = fmt.Errorf("references and allOf join more than %d schemas into one", maxParts)
		return
	}
	g.seen = append(g.seen, n)

	// The outermost annotation is the one that speaks of this place.
	note := g.reader.noteOf(n)
	g.schema.Description = cmp.Or(g.schema.Description, note.description)
	g.schema.defaultValue = cmp.Or(g.schema.defaultValue, note.defaultValue)
	g.schema.Deprecated = g.schema.Deprecated || note.deprecated
	g.schema.readOnly = g.schema.readOnly || note.readOnly
	g.nullable = g.nullable || note.nullable
	g.schema.name = cmp.Or(g.schema.name, note.name)
	g.err = note.err

	g.add(note.target)
	for item := range note.allOf.Items() {
		g.add(item)
	}
	if note.demands {
		g.parts = append(g.parts, n)
	}
}

// A note is what a gathering needs of one node. It is read once, however many references lead there.
type note struct {
	description, defaultValue      string
	deprecated, readOnly, nullable bool

	demands bool      // it has keywords that limit a value
	target  tree.Node // of its $ref
	name    string    // of that target
	allOf   tree.Node
	union   tree.Node // its anyOf or oneOf
	err     error
}

func (r *Reader) noteOf(n tree.Node) *note {
	if known := r.notes[n]; known != nil {
		return known
	}
	found := &note{demands: n.Kind() == tree.Bool && n.IsFalse()}
	r.notes[n] = found
	var title, ref string
	for key, value := range n.Members() {
		switch key {
		case "description":
			found.description = value.Excerpt(spec.MaxDescription)
		case "title":
			title = value.Excerpt(spec.MaxDescription)
		case "default":
			found.defaultValue = readDefault(value, n)
		case "deprecated":
			found.deprecated = value.IsTrue()
		case "readOnly":
			found.readOnly = value.IsTrue()
		case "nullable", "x-nullable":
			found.nullable = found.nullable || value.IsTrue()
		case "$ref":
			ref = value.Text()
		case "allOf":
			found.allOf = value
		case "anyOf", "oneOf":
			found.union = value
			found.demands = true
		default:
			found.demands = found.demands || isDemand(key)
		}
	}
	found.description = cmp.Or(found.description, title)
	if ref == "" {
		return found
	}

	found.name = ref[strings.LastIndex(ref, "/")+1:]
	found.target, found.err = r.doc.Refs.Target(ref)
	if found.err == nil {
		_, found.err = r.doc.Refs.Follow(n) // It may go round in a circle.
	}
	// Before OpenAPI 3.1, the keywords beside a $ref do not count.
	if r.doc.Version != spec.OpenAPI31 {
		found.demands = false
		found.allOf = tree.Node{}
	}
	return found
}

// readDefault returns the JSON of a schema's default, unless it is null or long.
func readDefault(value, schema tree.Node) string {
	json := asType(value, readTypes(schema.Get("type")))
	if !value.Exists() || len(json) > maxDefault {
		return ""
	}
	return json
}
