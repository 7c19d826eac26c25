package jsontree_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg/internal/jsontree"
)

func FuzzParseAgreesWithEncodingJSON(f *testing.F) {
	for _, text := range []string{
		` {"a" : [1, [], {}, [[-2.5e3], {"b:": null}], true], "\"\\": "\u00e9\ud83d\ude00,]"} `,
		`false`, `""`, `[1,]`, `{"a":1,"a":2}`, `[1e401]`, `"\`, `1 2`, ``, strings.Repeat("[", 129) + strings.Repeat("]", 129),
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		doc, err := jsontree.Parse(text)
		if errors.Is(err, jsontree.ErrDepth) || errors.Is(err, jsontree.ErrNumber) {
			return
		}
		require.Equal(t, jsontext.Value(text).IsValid(), err == nil, err)
		if err == nil {
			var want any
			dec := json.NewDecoder(strings.NewReader(text))
			dec.UseNumber()
			require.NoError(t, dec.Decode(&want))
			require.Equal(t, want, doc.Value())
			lean, err := jsontree.ParseLean(text)
			require.NoError(t, err)
			require.Equal(t, doc, lean)
		}
	})
}

func TestAListGrowsWithoutHarmToItsNeighbours(t *testing.T) {
	doc, err := jsontree.Parse(`[[1],[2],{"a":1},{"b":2}]`)
	require.NoError(t, err)
	doc.Items[1].Items = append(doc.Items[1].Items, jsontree.NewNull())
	doc.Items[3].Set("c", jsontree.NewNull())
	assert.JSONEq(t, `[[1],[2,null],{"a":1},{"b":2,"c":null}]`, doc.String())
}
