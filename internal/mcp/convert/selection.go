package convert

import (
	"fmt"
	"slices"

	"github.com/toolreg/toolreg/internal/names"
)

// A Selection says which of a server's tools to take.
type Selection struct {
	Include []string // the server's own names, exactly, or "*"; nil is all
	Exclude []string // patterns, which win over Include

	Server string // the name of the server, if it has one
	Prefix string // what the registry puts before each tool's name
}

// Check refuses an exclusion that could match no tool.
func (s Selection) Check() error {
	for _, text := range s.Exclude {
		if err := names.CheckRestriction(text); err != nil {
			return fmt.Errorf("ExcludeTools has %q, but %w", text, err)
		}
	}
	return nil
}

// Of returns the tools of a list that are selected.
func (s Selection) Of(tools []*Tool) []*Tool {
	selected := slices.DeleteFunc(slices.Clone(tools), func(t *Tool) bool { return !s.includes(t.Name) })
	for _, text := range s.Exclude {
		pattern := names.NewPattern(text)
		selected = slices.DeleteFunc(selected, func(t *Tool) bool {
			return pattern.Restricts(s.Prefix+t.Name) || pattern.RestrictsAlias(names.Alias{Server: s.Server, Name: t.Name})
		})
	}
	return selected
}

func (s Selection) includes(name string) bool {
	return s.Include == nil || slices.Contains(s.Include, name) || slices.Contains(s.Include, "*")
}
