package toolreg_test

import (
	"context"
	"encoding/json"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

func TestANameThatMaySayWhoIsCallingBindsACall(t *testing.T) {
	for property, binds := range map[string]bool{
		"tenant_key": true, "auth_user": true, "app_id": true, "passport": true, "secretary_id": true,
		"api_key": false, "x-auth": false, "bearer": false, "password": false, "trace_id": false, "now": false,
	} {
		value := "first"
		def := toolreg.Definition{Name: "pay", InputSchema: json.RawMessage(`{"properties":{"` + property + `":{"type":"string"}}}`)}
		r := toolreg.New(asking("pay")).MustRegister(
			toolreg.Raw(def, func(context.Context, json.RawMessage) (toolreg.Output, error) { return toolreg.Text("paid"), nil }),
			toolreg.Inject(property, func(context.Context) (any, error) { return value, nil }))
		res := testkit.SendTo(r, "pay", "{}")
		res.Pending.Approve()
		value = "second"
		res = r.Resume(t.Context(), []toolreg.Result{res})[0]
		assert.Equal(t, binds, errors.Is(res.Err, toolreg.ErrDenied), property)
		assert.Equal(t, !binds, res.Ran, property)
	}
}
