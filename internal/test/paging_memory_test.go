package test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

func TestOneDenseResultStaysWithinTheBoundOnPages(t *testing.T) {
	const size = 2 << 20
	const allowed = 256 / 64 // The bound on pages, over the largest result.
	for name, c := range map[string]struct{ text, find string }{
		"small items": {`["own-77",` + strings.Repeat("1,", size/2) + "1]", "1"},
		"empty lines": {"own-77" + strings.Repeat("\n", size), "\n"},
	} {
		t.Run(name, func(t *testing.T) {
			r := testkit.Holding(t, testkit.Returning("t", c.text, nil), toolreg.WithPaging(), toolreg.WithMaxOutputBytes(1000))
			before := testkit.LiveHeap()
			ref := testkit.RefIn(t, testkit.Send(r, `{}`).Text())
			reader := r.Subset(nil, toolreg.WithSecrets("own-77")) // It needs a copy of its own.
			page := testkit.SendTo(reader, "read_result", fmt.Sprintf(`{"ref":%q,"find":%q}`, ref, c.find))
			require.GreaterOrEqual(t, testkit.PageIn(t, page.Text()).Total, size/2)

			assert.Less(t, (testkit.LiveHeap()-before)/size, float64(allowed))
			runtime.KeepAlive(r)
		})
	}
}
