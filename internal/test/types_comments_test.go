package test

import (
	"bytes"
	"embed"
	"io/fs"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

//go:embed types_comments_test.go
var commented embed.FS

// A crate holds fruit.
type crate[T any] struct {
	Holds T // One kind only.
}

type (
	// A variety is a kind of pear.
	variety string

	packArgs struct {
		_ struct{} `tool:"pack"`

		// Width and Depth are in centimetres.
		Width, Depth int
		// Overruled by the tag.
		Tagged int `description:"From the tag"`
		// Overruled by the option.
		Option  int `jsonschema:"description=From the option"`
		Variety variety
		// The second choice.
		Second variety
		Crate  *crate[bool]
		Inline struct {
			// Deep is inside.
			Deep bool
		}
		packNote
	}
)

type packNote struct {
	// Note is for the driver.
	//
	//go:generate true
	Note string
}

type packer struct{}

// Pack fills a crate.
func (*packer) Pack(packArgs) crate[variety] { return crate[variety]{} }

// Ship is overruled by its tag.
func (packer) Ship(struct {
	_ struct{} `tool:"ship" description:"From the tag"`
}) {
}

// packByHand needs no machine.
func packByHand(*packArgs) {}

func TestDocCommentsDescribeWhatNoTagDoes(t *testing.T) {
	docs := toolreg.DocComments(commented)
	r := toolreg.New().MustRegister(&packer{}, docs)
	def := testkit.DefinitionOf(t, r, "pack")
	assert.JSONEq(t, `{"type":"object","additionalProperties":false,"required":["Width","Depth","Tagged","Option","Variety","Second","Inline","Note"],"properties":{
		"Width":{"type":"integer","description":"Width and Depth are in centimetres."},
		"Depth":{"type":"integer","description":"Width and Depth are in centimetres."},
		"Tagged":{"type":"integer","description":"From the tag"},
		"Option":{"type":"integer","description":"From the option"},
		"Variety":{"type":"string","description":"A variety is a kind of pear."},
		"Second":{"type":"string","description":"The second choice."},
		"Crate":{"type":"object","description":"A crate holds fruit.","additionalProperties":false,"required":["Holds"],
			"properties":{"Holds":{"type":"boolean","description":"One kind only."}}},
		"Inline":{"type":"object","additionalProperties":false,"required":["Deep"],"properties":{"Deep":{"type":"boolean","description":"Deep is inside."}}},
		"Note":{"type":"string","description":"Note is for the driver."}}}`, string(def.InputSchema))
	assert.JSONEq(t, `{"type":"object","description":"A crate holds fruit.","additionalProperties":false,"required":["Holds"],
		"properties":{"Holds":{"type":"string","description":"One kind only."}}}`, string(def.OutputSchema))
	assert.Equal(t, "From the tag", testkit.DefinitionOf(t, r, "ship").Description)
	assert.Equal(t, def.InputSchema, testkit.Taking[packArgs](docs).Definition().InputSchema)

	type depot struct{ *packer }
	for _, src := range []any{&packer{}, depot{}, &struct{ depot }{}, new(packer).Pack} {
		assert.Equal(t, "Pack fills a crate.", testkit.DefinitionOf(t, toolreg.New().MustRegister(src, docs), "pack").Description)
	}
	assert.Equal(t, "packByHand needs no machine.", testkit.DefinitionOf(t, toolreg.New().MustRegister(packByHand, docs), "pack").Description)
}

// A pallet is a crate by another name.
type pallet crate[int]

func TestDocCommentsFollowATypeThatIsDefinedAsAnother(t *testing.T) {
	assert.JSONEq(t, `{"type":"object","description":"A pallet is a crate by another name.","additionalProperties":false,"required":["Holds"],
		"properties":{"Holds":{"type":"integer","description":"One kind only."}}}`, string(testkit.Taking[pallet](toolreg.DocComments(commented)).Definition().InputSchema))

	const other = "package db\ntype Row struct{\nHolds int // From afar.\n}"
	for declared, want := range map[string]bool{"type pallet db.Row": true, "type pallet loop\ntype loop pallet": false} {
		docs := toolreg.DocComments(goSource("a.go", "package test\n"+declared, "db/a.go", other))
		assert.Equal(t, want, bytes.Contains(testkit.Taking[pallet](docs).Definition().InputSchema, []byte("From afar.")), declared)
	}
}

func goSource(files ...string) fstest.MapFS {
	source := fstest.MapFS{}
	for i := 0; i < len(files); i += 2 {
		source[files[i]] = &fstest.MapFile{Data: []byte(files[i+1])}
	}
	return source
}

func TestDocCommentsMatchATypeByPackageNameAndFields(t *testing.T) {
	const right, wrong = "\n// Right.\ntype packNote struct{ Note string }", "\n// Wrong.\ntype packNote struct{ Note string }"
	for _, c := range []struct {
		found  bool
		source fstest.MapFS
	}{
		{true, goSource("deep/a.go", "package test"+right, "b.go", "package other"+wrong, "notes.txt", "not Go")},
		{true, goSource("a.go", "package test"+right, "b.go", "package test\n// Wrong.\ntype packNote struct{ Note, More string }")},
		{true, goSource("internal/test/a.go", "package test"+right, "other/test/a.go", "package test"+wrong)},
		{false, goSource("a.go", "package test"+right, "b.go", "package test"+wrong)},
		{false, goSource("a.go", "package test\n// Wrong.\ntype packNote struct{ Text string }")},
		{false, goSource("a.go", "package test\n// Wrong.\ntype packNote string")},
	} {
		schema := string(testkit.Taking[packNote](toolreg.DocComments(c.source)).Definition().InputSchema)
		assert.NotContains(t, schema, "Wrong")
		if c.found {
			assert.Contains(t, schema, `"description":"Right."`)
		} else {
			assert.NotContains(t, schema, "description")
		}
	}
}

func TestSourceThatCannotBeUsedFailsTheRegistration(t *testing.T) {
	for want, source := range map[string]fs.FS{
		"deep/broken.go:2:": goSource("a.go", "package a", "deep/broken.go", "package a\ntype {"),
		"no Go files":       embed.FS{},
		"is nil":            nil,
	} {
		err := testkit.Rejected(t, &packer{}, toolreg.ErrInvalidTool, toolreg.DocComments(source))
		assert.ErrorContains(t, err, want)
		assert.Regexp(t, `DocComments at types_comments_test\.go:\d+.*go:embed`, err.Error())
	}
}

type countedSource struct {
	fs.FS
	reads atomic.Int32
}

func (s *countedSource) Open(name string) (fs.File, error) {
	if name != "." {
		s.reads.Add(1)
	}
	return s.FS.Open(name)
}

func TestASourceTreeIsReadOnce(t *testing.T) {
	source := &countedSource{FS: commented}
	for range 5 {
		toolreg.New().MustRegister(&packer{}, toolreg.DocComments(source)).MustRegister(testkit.Taking[packArgs](toolreg.DocComments(source)))
	}
	assert.EqualValues(t, 1, source.reads.Load())
}
