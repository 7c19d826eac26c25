package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// generalKeys are where Gemini CLI lists the tools that no server may offer: in
// its first layout, and in the nested one that followed.
var generalKeys = [][]string{{"excludeTools"}, {"tools", "exclude"}}

// generalExclusions returns the tools that a file forbids outside its servers' entries.
func generalExclusions(root hujson.Value) (tools []string, err error) {
	for _, path := range generalKeys {
		for _, value := range membersAt(root, path...) {
			if value.Value.Kind() == 'n' {
				continue
			}
			list, ok := value.Value.(*hujson.Array)
			if !ok || slices.ContainsFunc(list.Elements, isNoString) {
				return nil, fmt.Errorf(`%q must be an array of the names of tools, such as ["search"]`, strings.Join(path, "."))
			}
			for _, name := range list.Elements {
				tools = append(tools, excludedTool(textOf(name)))
			}
		}
	}
	return tools, nil
}

func isNoString(v hujson.Value) bool { return v.Value.Kind() != '"' }

// excludedTool returns the tool that an exclusion is about. One that forbids only
// some arguments, as "shell(rm)" does, can be kept only by leaving out the whole tool.
func excludedTool(exclusion string) string {
	name, _, _ := strings.Cut(exclusion, "(")
	return strings.TrimSpace(name)
}
