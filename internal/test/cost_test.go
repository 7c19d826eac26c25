package test

import (
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// costPaths returns a registry for a schema as it is, and one that is kept off the fast path.
func costPaths(t *testing.T, schema string) []*toolreg.Registry {
	t.Helper()
	return []*toolreg.Registry{
		testkit.Holding(t, testkit.Echo("t", testkit.WithV(schema))),
		testkit.Holding(t, testkit.Echo("t", testkit.WithV(schema, `"not":false`))),
	}
}

func TestAVerdictDoesNotDependOnLoad(t *testing.T) {
	const email = `^(?!\\.)(?!.*\\.\\.)([A-Za-z0-9_'+\\-\\.]*)[A-Za-z0-9_+-]@([A-Za-z0-9][A-Za-z0-9\\-]*\\.)+[A-Za-z]{2,}$`
	text := `"` + strings.Repeat(`a line of text\n`, 60_000) + `"`
	for _, c := range []struct {
		schema, v string
		calls     int
	}{
		{`{"items":{"pattern":"` + email + `"}}`, "[" + strings.Repeat(`"ada.lovelace@example.org",`, 19) + `"a@b.no"]`, 256},
		{`{"pattern":"^(?!\\s*$)(.|\\n)*$"}`, text, 16},
		{`{"pattern":"^(?!\\s*$)(?:[^\\\\]|\\\\.)*$"}`, text, 2},
		{`{"pattern":"^(?:\\w{1,64}\\s)*$"}`, text, 2},
	} {
		for _, r := range costPaths(t, c.schema) {
			var calls sync.WaitGroup
			for range c.calls {
				calls.Go(func() { assert.NoError(t, testkit.Send(r, `{"v":`+c.v+`}`).Err, c.schema) })
			}
			calls.Wait()
		}
	}
}

func TestACatastrophicPatternIsRefusedWhileTheClockStandsStill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, r := range costPaths(t, `{"pattern":"^(?=a)(a|a?)+\\1$"}`) {
			assert.ErrorContains(t, testkit.Send(r, `{"v":"`+strings.Repeat("a", 60)+`!"}`).Err, "takes too long")
		}
	})
}
