package test

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolreg/toolreg"
)

func TestPromiseAnErrorShowsNoCredential(t *testing.T) {
	const link = "https://files.invalid/a?token=made-up-0123456789"
	holdEverywhere(t, func(c cell) {
		way := c.open(func(_ context.Context, j job) (string, error) {
			if j.N == 2 {
				return link, nil
			}
			return "", fmt.Errorf("fetching: %w", &url.Error{Op: "Get", URL: link, Err: io.ErrShortWrite})
		})
		texts := way.send(c.Context(), jobs(`{"n":1}`, `{"n":2}`)...)
		assert.Contains(c, texts[0], `Error: fetching: Get "https://files.invalid/a?token=[REDACTED]": short write`)
		assert.Equal(c, link, texts[1])
	})
}

func TestPromiseADenialShowsNoOutput(t *testing.T) {
	holdEverywhere(t, func(c cell) {
		way := c.open(func(context.Context, job) (string, error) {
			return "the salary", &toolreg.Error{Kind: toolreg.ErrDenied, Message: "it is not yours"}
		})
		assert.Equal(c, "Error: this call was denied: it is not yours", way.send(c.Context(), jobs(`{"n":1}`)...)[0])
	})
}

func TestPromiseApproveIsShownEveryCharacter(t *testing.T) {
	holdEverywhere(t, func(c cell) {
		var shown, ran string
		way := c.open(func(_ context.Context, j job) (string, error) {
			ran = j.Text
			return "done", nil
		}, toolreg.WithMiddleware(toolreg.Approve(func(_ context.Context, inv toolreg.Invocation) error {
			shown = inv.Call.Args
			return nil
		})))
		way.send(c.Context(), jobs("{\"n\":1,\r\"text\":\"to \u202e21\"}")...)
		assert.Equal(c, `{"n":1,"text":"to \u202e21"}`, shown)
		assert.Equal(c, "to \u202e21", ran)
	})
}

func TestPromiseARestrictionHoldsOverASlipAndAPrefix(t *testing.T) {
	for name, kind := range toolKinds {
		tool := kind(t, func(context.Context, job) (string, error) { return "done", nil })
		inner := toolreg.New().MustRegister(tool, toolreg.Prefix("x_"))
		fromGet, _ := inner.Get("x_t")
		denying := toolreg.WithPermissions(toolreg.Permissions{Deny: []string{"T"}})
		asking := toolreg.WithPermissions(toolreg.Permissions{Ask: []string{"T"}})

		assert.True(t, inner.Subset(nil, denying).IsEmpty(), name)
		for _, src := range []any{tool, inner, wrapper{fromGet}} {
			assert.True(t, toolreg.New(denying).MustRegister(src, toolreg.Prefix("y_")).IsEmpty(), name)
			r := toolreg.New(asking).MustRegister(src, toolreg.Prefix("y_"))
			res := r.Dispatch(t.Context(), toolreg.Call{Name: r.Definitions()[0].Name, Args: `{"n":1}`})
			assert.NotNil(t, res.Pending, name)
		}
	}
}
