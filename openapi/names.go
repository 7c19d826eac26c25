package openapi

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/openapi/internal/spec"
)

const (
	// maxName is the length of the longest name that a registry takes.
	maxName = 256

	// maxStem leaves room for a suffix, and for a prefix at registration.
	maxStem = 200
)

// toolNames returns a different name for each operation. Names do not depend on which
// operations are selected, and an id is never lost to a name that was made up.
func toolNames(entries []spec.Entry) []string {
	// A registry keeps these for tools of its own.
	taken := nameSet{"search_tools": 1, "call_tool": 1, "read_result": 1}
	names := make([]string, len(entries))
	for i, e := range entries {
		if isName(e.ID) && taken[e.ID] == 0 {
			names[i] = taken.add(e.ID)
		}
	}
	for i, e := range entries {
		if names[i] != "" {
			continue
		}
		stem := e.ID
		if !isName(stem) || len(stem) > maxStem {
			stem = nameFromRoute(e)
		}
		names[i] = taken.add(stem)
	}
	return names
}

// isName reports whether an id can be the name of a tool.
func isName(id string) bool {
	isHidden := func(r rune) bool { return !unicode.IsGraphic(r) }
	return id != "" && len(id) <= maxName && !strings.ContainsFunc(id, isHidden) && toolreg.SanitizeTokens.Apply(id) == id
}

var notInName = regexp.MustCompile(`[^A-Za-z0-9]+`)

// nameFromRoute returns get_pets_id for GET /pets/{id}.
func nameFromRoute(e spec.Entry) string {
	name := notInName.ReplaceAllString(strings.ToLower(e.Method)+"_"+e.Path, "_")
	return strings.Trim(name[:min(len(name), maxStem)], "_")
}

// A nameSet holds the names that are taken, each with the last number that was put after it.
type nameSet map[string]int

// add takes and returns stem, or else the first of stem_2, stem_3 and so on that is free.
func (s nameSet) add(stem string) string {
	name := stem
	for s[name] > 0 {
		s[stem]++
		name = stem + "_" + strconv.Itoa(s[stem])
	}
	s[name] = 1
	return name
}
