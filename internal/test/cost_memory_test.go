// The race detector makes pools drop what they are given, so what a call allocates
// under it says nothing. CI also runs the tests without it.

//go:build !race

package test

import (
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolreg/toolreg"
)

func TestARefusalAllocatesAtMostFiftyTimesItsInput(t *testing.T) {
	for _, c := range slices.Concat(wrongItems, wrongInManyWays, wrongAfterRepairs) {
		// A check reads on by factors of eight, so an eighth of 3.8 MB costs in proportion.
		args := `{"v":` + c.v(1_900_000/8) + "}"
		for i, send := range bothWays(costPaths(t, c.schema)[0], args) {
			runtime.GC()
			runtime.GC() // the second empties the pools
			var res toolreg.Result
			allocated := allocatedBy(func() { res = send() })
			assert.ErrorIs(t, res.Err, toolreg.ErrInvalidArgs, c.name)
			assert.LessOrEqual(t, allocated, 50*len(args), "%s, %s", c.name, []string{"direct", "strict"}[i])
		}
	}
}
