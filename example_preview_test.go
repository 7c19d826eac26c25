package toolreg_test

import (
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolreg/toolreg"
)

func showArgs(fragments iter.Seq[string], show func(json.RawMessage)) {
	var args strings.Builder
	shown := 0
	for fragment := range fragments {
		args.WriteString(fragment)
		if args.Len() > shown+shown/32 { // The text has grown by 3%.
			show(toolreg.PreviewArgs(args.String()))
			shown = args.Len()
		}
	}
	if args.Len() > shown {
		show(toolreg.PreviewArgs(args.String()))
	}
}

func ExamplePreviewArgs() {
	fragments := []string{`{"path":"a.`, `txt","te`, `xt":"Dear S`, `am"}`}
	showArgs(slices.Values(fragments), func(preview json.RawMessage) { fmt.Println(string(preview)) })
	// Output:
	// {"path":"a."}
	// {"path":"a.txt"}
	// {"path":"a.txt","text":"Dear S"}
	// {"path":"a.txt","text":"Dear Sam"}
}

func TestTheManualsPreviewsTakeLinearWork(t *testing.T) {
	args := `{"text":"` + strings.Repeat("word ", 200_000) + `"}`
	fragments := func(yield func(string) bool) {
		for fragment := range slices.Chunk([]byte(args), 4) {
			if !yield(string(fragment)) {
				return
			}
		}
	}
	read := 0
	var last json.RawMessage
	showArgs(fragments, func(preview json.RawMessage) {
		read += len(preview)
		last = preview
	})
	assert.Less(t, read, 35*len(args))
	assert.True(t, string(last) == args, "the last preview is whole")
}
