package cut

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestIsNoticeKnowsOnlyAWholeNotice(t *testing.T) {
	notice := func(n int, spill string) string {
		whole := Whole{Spill: spill, Ref: "res_" + strings.Repeat("0", 24), IsJSON: true, Partial: true}
		return Notice(n, Bytes, whole.Directions(Place{InJSON: true}))
	}
	longest := strings.Repeat("r", 1024) + "…"
	for text, want := range map[string]bool{
		"(… 12 bytes cut …)":                                   true,
		"(… 12 bytes cut; the whole output is at out/1.txt …)": true,
		notice(12, longest):                                    true,
		notice(12, longest+longest):                            false,
		notice(12, "two\nlines"):                               false,
		`"(… 12 bytes cut …)"`:                                 true,
		"":                                                     false,
		"12 bytes cut":                                         false,
		"(… -12 bytes cut …)":                                  false,
		"(… some bytes cut …)":                                 false,
		"(… 12 bytes cut, sir …)":                              false,
		"a\n(… 12 bytes cut …)":                                false,
		"(… 12 bytes cut …)\nz":                                false,
	} {
		assert.Equal(t, want, IsNotice(text), "%.60q", text)
	}
}
