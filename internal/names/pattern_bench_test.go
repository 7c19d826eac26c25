package names_test

import (
	"fmt"
	"testing"

	"github.com/toolreg/toolreg/internal/names"
)

// BenchmarkRestricts compares the loose match with the exact one, for 20 patterns and 5,760 tools.
func BenchmarkRestricts(b *testing.B) {
	verbs := []string{"list", "create", "describe", "update", "search", "get", "export", "assign"}
	nouns := []string{"repository_secret", "pull_request_review", "deployment_status", "user_profile", "calendar_event", "dashboard"}
	var tools []string
	for i := range 120 {
		for _, verb := range verbs {
			for _, noun := range nouns {
				tools = append(tools, fmt.Sprintf("service%d_%s_%s", i, verb, noun))
			}
		}
	}
	var patterns []names.Pattern
	for _, word := range []string{"delete", "drop", "reset", "send", "erase"} {
		for _, form := range []string{"%s_*", "*_%s", "*%s*", "%s_user"} {
			patterns = append(patterns, names.NewPattern(fmt.Sprintf(form, word)))
		}
	}
	for name, matches := range map[string]func(names.Pattern, string) bool{"exact": names.Pattern.Allows, "loose": names.Pattern.Restricts} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				for _, tool := range tools {
					for _, pattern := range patterns {
						matches(pattern, tool)
					}
				}
			}
		})
	}
}
