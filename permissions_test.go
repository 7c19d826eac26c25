package toolreg_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

var permitted = []toolreg.Tool{
	testkit.Returning("fs/read", "", nil, toolreg.ReadOnly, toolreg.Tags("files")),
	testkit.Returning("fs/write", "", nil, toolreg.Tags("files", "disk[0]")),
	testkit.Returning("db:drop", "", nil, toolreg.Destructive),
}

func TestPermissionsAdmitTools(t *testing.T) {
	for config, want := range map[string][]string{
		`{}`:                                       {"db:drop", "fs/read", "fs/write"},
		`{"allow":["fs*"]}`:                        {"fs/read", "fs/write"},
		`{"allow":["*"],"deny":["*r*e"]}`:          {"db:drop", "fs/read"},
		`{"allow":["db:drop","fs/read*read"]}`:     {"db:drop"},
		`{"allow":["tag:fi*"],"ask":["db:drop"]}`:  {"fs/read", "fs/write"},
		`{"deny":["tag:disk[0]"]}`:                 {"db:drop", "fs/read"},
		`{"allow":["effect:mutating"]}`:            {"fs/write"},
		`{"deny":["effect:mutating"]}`:             {"fs/read"},
		`{"deny":["effect:read_only"],"allow":[]}`: {"db:drop", "fs/write"},
	} {
		var p toolreg.Permissions
		require.NoError(t, json.Unmarshal([]byte(config), &p))
		r := toolreg.New(toolreg.WithPermissions(p))
		assert.Equal(t, len(want), testkit.Must(r.Register(permitted)), config)
		assert.Equal(t, want, testkit.Names(r), config)
		assert.Equal(t, want, testkit.Names(testkit.Holding(t, permitted).Subset(nil, toolreg.WithPermissions(p))), config)
	}
}

func TestPermissionsSeeTheRegisteredNameAndOnlyTighten(t *testing.T) {
	r := toolreg.New(toolreg.WithPermissions(toolreg.Permissions{Deny: []string{"x_db*"}, Ask: []string{"x_fs/read"}})).MustRegister(permitted, toolreg.Prefix("x_"))
	sub := r.Subset(nil, toolreg.WithPermissions(toolreg.Permissions{Allow: []string{"*"}})).MustRegister(permitted, toolreg.Prefix("x_"), toolreg.Overwrite())
	assert.Equal(t, []string{"x_fs/read", "x_fs/write"}, testkit.Names(sub))
	for _, r := range []*toolreg.Registry{r, sub, testkit.Holding(t, r)} {
		testkit.Failure(t, testkit.SendTo(r, "x_fs/read", "").Err, toolreg.ErrPending)
		assert.NoError(t, testkit.SendTo(r, "x_fs/write", "").Err)
		assert.NotContains(t, testkit.SendTo(r, "x_db:dro", "").Text(), "drop")
	}
}

func TestAPatternThatCannotBeReadFailsClosed(t *testing.T) {
	for _, pattern := range []string{"", "tag:", "effect:write", "effect:*", "Effect:mutating", "tags:x", " fs/read", "tag: files"} {
		option := toolreg.WithPermissions(toolreg.Permissions{Ask: []string{pattern}})
		n, err := toolreg.New(option).Register(permitted, toolreg.SkipInvalid(nil))
		assert.Zero(t, n)
		assert.Contains(t, testkit.Failure(t, err, toolreg.ErrInvalidTool).Message, `"`+pattern+`"`)
		assert.True(t, testkit.Holding(t, permitted).Subset(nil, option).IsEmpty())
		assert.ErrorContains(t, json.Unmarshal([]byte(`{"deny":["`+pattern+`"]}`), new(toolreg.Permissions)), `"`+pattern+`"`)
	}
	for _, config := range []string{`{"denied":["x"]}`, `{"Deny":["x"]}`, `{"deny":["x"],"deny":[]}`, `{"deny":"x"}`, `{"deny":[null]}`} {
		assert.Error(t, json.Unmarshal([]byte(config), new(toolreg.Permissions)), config)
	}
}
