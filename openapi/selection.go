package openapi

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/toolreg/toolreg/openapi/internal/spec"
)

// A selection is Config.Operations, with a record of the entries that have matched.
type selection struct {
	all      bool
	patterns []pattern
}

type pattern struct {
	text    string
	re      *regexp.Regexp
	isRoute bool // it begins with a method
	matched bool
}

var leadingMethod = regexp.MustCompile(`(?i)^(get|put|post|delete|options|head|patch|trace|\*) [/*]`)

func newSelection(operations []string) *selection {
	s := &selection{all: operations == nil}
	for _, text := range operations {
		glob := leadingMethod.ReplaceAllStringFunc(strings.ToValidUTF8(text, "\uFFFD"), strings.ToUpper)
		expression := strings.ReplaceAll(regexp.QuoteMeta(glob), `\*`, `.*`)
		re := regexp.MustCompile(`(?s)^` + expression + `$`)
		s.patterns = append(s.patterns, pattern{text: text, re: re, isRoute: leadingMethod.MatchString(text)})
	}
	return s
}

// takes reports whether an operation is selected, by its id, its route or the name of its tool.
func (s *selection) takes(e spec.Entry, name string) bool {
	taken := s.all
	for i, p := range s.patterns {
		if p.matches(e, name) {
			s.patterns[i].matched = true
			taken = true
		}
	}
	return taken
}

func (p pattern) matches(e spec.Entry, name string) bool {
	// A pattern for routes must not take an operation whose id only looks like one, such as "GET /pets" on a DELETE.
	if matched := p.re.MatchString(e.Route()); matched || p.isRoute {
		return matched
	}
	return e.ID != "" && p.re.MatchString(e.ID) || e.ID == "" && p.re.MatchString(name) || p.text == name
}

// unmatched returns an error for each pattern that has matched no operation.
func (s *selection) unmatched() []error {
	var faults []error
	for _, p := range s.patterns {
		if !p.matched {
			faults = append(faults, fmt.Errorf(`openapi: %q in Config.Operations matches no operation; give an id, or a method and a path such as "GET /pets/{id}"`, p.text))
		}
	}
	return faults
}
