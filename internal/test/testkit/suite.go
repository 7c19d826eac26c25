package testkit

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// A Group is a schema of the JSON Schema Test Suite, and its cases.
type Group struct {
	Draft, Name string
	Description string
	Bare        json.RawMessage `json:"schema"`
	Schema      string          `json:"-"` // of arguments whose property v has the Bare schema
	Tests       []struct {
		Description string
		Data        json.RawMessage
		Valid       bool
	}
}

var drafts = map[string]string{
	"draft7":       "http://json-schema.org/draft-07/schema#",
	"draft2020-12": "https://json-schema.org/draft/2020-12/schema",
}

// Suite returns the groups of the corpus's JSON Schema Test Suite.
func Suite(tb testing.TB) (all []Group) {
	tb.Helper()
	files := os.DirFS(Corpus(tb, "json-schema-suite/tests"))
	require.NoError(tb, fs.WalkDir(files, ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(files, file)
		require.NoError(tb, err)
		var groups []Group
		require.NoError(tb, json.Unmarshal(data, &groups))
		draft, _, _ := strings.Cut(file, "/")
		for _, g := range groups {
			g.Draft, g.Name = drafts[draft], path.Base(file)+"/"+g.Description
			g.Schema = asProperty(tb, g.Draft, g.Bare)
			all = append(all, g)
		}
		return nil
	}))
	return all
}

// asProperty returns a schema of arguments whose property v has the given schema,
// under an $id of its own so that its references keep their meaning.
func asProperty(tb testing.TB, draft string, schema json.RawMessage) string {
	tb.Helper()
	var members map[string]json.RawMessage
	if json.Unmarshal(schema, &members) == nil {
		if members["$ref"] != nil && strings.Contains(draft, "draft-07") {
			// That draft ignores all beside a $ref, an $id included.
			moved := map[string]json.RawMessage{}
			if members["definitions"] != nil {
				moved["definitions"] = members["definitions"]
				delete(members, "definitions")
			}
			rest, err := json.Marshal([]any{members})
			require.NoError(tb, err)
			moved["allOf"] = rest
			members = moved
		}
		if members["$id"] == nil {
			members["$id"] = json.RawMessage(`"https://example.com/case"`)
		}
		var err error
		schema, err = json.Marshal(members)
		require.NoError(tb, err)
	}
	return fmt.Sprintf(`{"$schema":%q,"type":"object","properties":{"v":%s}}`, draft, schema)
}
