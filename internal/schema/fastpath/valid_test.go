package fastpath_test

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/schema/fastpath"
)

// FuzzValid holds Valid to a full JSON reader, on texts that are not deeper than its limit.
func FuzzValid(f *testing.F) {
	for _, text := range []string{
		``, ` `, `{}`, `[]`, ` {"a" : [1, -0.5e+3, true, false, null, "é\n\u00e9\ud83d\ude00"], "b": {"a": {}}} `,
		`{"a":1,"a":2}`, `{"a":1,"\u0061":2}`, `[{"a":1},{"a":2}]`, `{"a":1,"b":2,"c":3,"d":4,"e":5,"f":6,"f":7}`,
		`[1,]`, `[,1]`, `[1 2]`, `{"a":1,}`, `{"a"}`, `{"a":}`, `{a:1}`, `{"a":1]`, `[1}`, `[`, `{`, `{}{}`, "{}\x00",
		`01`, `1.`, `-`, `1e`, `1e999999`, `nul`, `truefalse`, `"a`, `"\x"`, `"\ud83d"`, "\"\xff\"", "\"\n\"",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Count(text, "[")+strings.Count(text, "{") > jsontree.MaxDepth {
			t.Skip()
		}
		assert.Equal(t, jsontext.Value(text).IsValid(), fastpath.Valid(text), "%q", text)
	})
}

func TestValidGivesUpPastTheDepthLimit(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	assert.True(t, fastpath.Valid(nested(jsontree.MaxDepth)))
	assert.False(t, fastpath.Valid(nested(jsontree.MaxDepth+1)))
}
