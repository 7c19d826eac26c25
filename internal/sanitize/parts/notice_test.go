package parts

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestIsAllCutKnowsOnlyAWholeNotice(t *testing.T) {
	longest := strings.Repeat("r", maxRefLen-1) + "…"
	for text, want := range map[string]bool{
		"(… 12 bytes cut …)":                                   true,
		"(… 12 bytes cut; the whole output is at out/1.txt …)": true,
		notice(12, longest):                                    true,
		notice(12, longest+"r"):                                false,
		notice(12, "two\nlines"):                               false,
		"":                                                     false,
		"12 bytes cut":                                         false,
		"(… -12 bytes cut …)":                                  false,
		"(… some bytes cut …)":                                 false,
		"(… 12 bytes cut, sir …)":                              false,
		"a\n(… 12 bytes cut …)":                                false,
		"(… 12 bytes cut …)\nz":                                false,
	} {
		assert.Equal(t, want, IsAllCut([]part{{Text: text}}), "%.60q", text)
	}
	assert.False(t, IsAllCut([]part{{Text: notice(12, "")}, {Text: "more"}}))
}
