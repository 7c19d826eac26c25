package pattern

import (
	"strings"
	"sync"
	"unicode"

	"github.com/dlclark/regexp2/v2/syntax"
)

// ecmaScript is the one dialect in which regexp2 reads a translated pattern.
var ecmaScript = syntax.ParseOptions{RegexOptions: syntax.ECMAScript | syntax.Unicode}

// toECMAScript returns a checked pattern as regexp2 reads it.
func toECMAScript(source string, groups captures) (string, error) {
	return translate(source, groups, ecmaScriptProperty)
}

// ecmaScriptProperty is the propertyLookUp for regexp2. It also takes Go's names,
// such as Greek for Script=Greek.
func ecmaScriptProperty(name string) (known string, ranges []charRange) {
	if translated, ok := goProperties()[looseName(name)]; ok {
		name = translated
	}
	tree, err := syntax.Parse(`\p{`+name+`}`, ecmaScript)
	if err != nil {
		return "", nil
	}
	return name, inlinedRanges(tree.Root.Children[0])
}

// maxInlinedRanges is the size up to which regexp2 copies a property into a class.
// It folds the case of such a copy one character at a time, as of any other range.
const maxInlinedRanges = 32

// inlinedRanges returns the ranges of a parsed property, or nil if regexp2 keeps it by name.
func inlinedRanges(n *syntax.RegexNode) (ranges []charRange) {
	if n.T == syntax.NtOne {
		return []charRange{{n.Ch, n.Ch}}
	}
	if n.T != syntax.NtSet || n.Set.IsNegated() {
		return nil
	}
	for count := range maxInlinedRanges + 1 {
		for _, r := range n.Set.GetIfNRanges(count) {
			ranges = append(ranges, charRange{r.First, r.Last})
		}
	}
	return ranges
}

// goProperties returns ECMAScript's name for the looseName of each property that Go has.
var goProperties = sync.OnceValue(func() map[string]string {
	names := map[string]string{"any": "Any", "ascii": "ASCII", "assigned": "Assigned"}
	for script := range unicode.Scripts {
		names[looseName(script)] = "Script=" + script
	}
	for category := range unicode.Categories {
		names[looseName(category)] = category
	}
	for alias, category := range unicode.CategoryAliases {
		names[looseName(alias)] = category
	}
	return names
})

var nameSeparators = strings.NewReplacer("_", "", "-", "", " ", "")

// looseName drops from a property's name what Go ignores in it.
func looseName(name string) string { return strings.ToLower(nameSeparators.Replace(name)) }
