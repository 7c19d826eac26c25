package toolreg_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

func TestACredentialThatAnInnerCallHasLostIsNotOverwritten(t *testing.T) {
	d := &disk{text: "A=1\nPASSWORD=hunter2\n"}
	inner := testkit.Holding(t, testkit.Returning("t", "", errors.New("exit status 1:\n"+d.text)))
	passingOn := toolreg.Func("read", "", func(ctx context.Context, _ diskRead) (string, error) {
		return inner.Dispatch(ctx, toolreg.Call{Name: "t"}).Text(), nil
	})
	r := testkit.Holding(t, []toolreg.Tool{passingOn, d.writer()})
	require.Contains(t, readDisk(t.Context(), r).Text(), "PASSWORD=[REDACTED]")
	testkit.Refused(t, writeDisk(t.Context(), r, "A=2\nPASSWORD=[REDACTED]\n"))
	assert.Zero(t, d.writes)
}
