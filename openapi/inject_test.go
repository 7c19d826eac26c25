package openapi_test

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/openapi"
)

func injecting(property string) toolreg.ToolOption {
	return toolreg.Inject(property, func(context.Context) (any, error) { return "42", nil })
}

func TestInjectFailsWhereItsNameWasLost(t *testing.T) {
	// The first operation takes the tenant, so the name is no misspelling.
	const paths = v30 + `
paths:
  /{tenant}/plain: {get: {operationId: plain}}
`
	const (
		clashing = `  /{tenant}/x: {get: {operationId: op, parameters: [{name: tenant, in: query, schema: {type: string}}]}}`
		nested   = `  /x: {post: {requestBody: {content: {application/json: {schema: {properties: {tenant: {}}, additionalProperties: true}}}}}}`
	)
	for _, path := range []string{clashing, nested} {
		_, err := toolreg.New().Register(toolsOf(t, paths+path, openapi.Config{BaseURL: unused}), injecting("tenant"))
		assert.ErrorContains(t, err, "is left to the model")
	}

	s := serve(t, nil)
	tools := toolsOf(t, paths+clashing, s.config())
	_, err := toolreg.New().Register(tools, injecting("tenant"), injecting("path_tenant"))
	assert.ErrorContains(t, err, `"query_tenant" is left to the model, though Inject names "tenant"; add an Inject for it`)
	r := toolreg.New().MustRegister(tools, injecting("tenant"), injecting("path_tenant"), injecting("query_tenant"))
	require.NoError(t, call(t, r, "{}").Err)
	assert.Equal(t, "/42/x?tenant=42", s.last(t).target)
}

func TestInjectOfACommonNameFailsWhereItsParameterWasRenamed(t *testing.T) {
	const paths = v30 + `
paths:
  /{id}/plain: {get: {operationId: plain}}
  /x: {post: {requestBody: {content: {application/json: {schema: {properties: {id: {}}, additionalProperties: true}}}}}}
`
	const clashing = `  /{id}/x: {get: {operationId: op, parameters: [{name: id, in: query, schema: {type: string}}]}}`
	_, err := toolreg.New().Register(toolsOf(t, paths, openapi.Config{BaseURL: unused}), injecting("id"))
	require.NoError(t, err, "the id inside a body is another")

	s := serve(t, nil)
	tools := toolsOf(t, paths+clashing, s.config())
	_, err = toolreg.New().Register(tools, injecting("id"))
	assert.ErrorContains(t, err, `_id" is left to the model`)
	r := toolreg.New().MustRegister(tools, injecting("id"), injecting("path_id"), injecting("query_id"))
	require.NoError(t, call(t, r, "{}").Err)
	assert.Equal(t, "/42/x?id=42", s.last(t).target)
}

var tenantInBody = v30 + operation("put", "/{tenant_id}/x", "requestBody: {content: {application/json: {schema: {additionalProperties: true}}}}")

func TestABodyCannotContradictAnInjectedParameter(t *testing.T) {
	s := serve(t, nil)
	r := toolreg.New().MustRegister(toolsOf(t, tenantInBody, s.config()), injecting("tenant_id"))
	for _, body := range []string{`{"tenant_id":"7"}`, `{"tenantId":7}`, `{"tenant_id":null}`, `[{"a":1},{"tenant_id":"7"}]`} {
		res := call(t, r, `{"body":`+body+`}`)
		assert.ErrorIs(t, res.Err, toolreg.ErrInvalidArgs, body)
		assert.Contains(t, res.Text(), "is not yours to set")
	}
	assert.Empty(t, s.all())

	for _, body := range []string{`{"a":"\u00e9"}`, `{"tenant_id":42}`, `{"to":{"tenant_id":"7"}}`} {
		require.NoError(t, call(t, r, `{"body":`+body+`}`).Err)
		assert.JSONEq(t, body, s.last(t).body)
	}
}

func TestAnApprovedBodyCannotContradictAnInjectedParameter(t *testing.T) {
	s := serve(t, nil)
	r := toolreg.New(toolreg.WithPermissions(toolreg.Permissions{Ask: []string{"*"}}))
	r.MustRegister(toolsOf(t, tenantInBody, s.config()), injecting("tenant_id"))
	paused := call(t, r, `{"body":{"tenant_id":"7"}}`)
	paused.Pending.Approve()
	assert.ErrorIs(t, r.Resume(t.Context(), []toolreg.Result{paused})[0].Err, toolreg.ErrInvalidArgs)
	assert.Empty(t, s.all())
}

func TestABodyMayDifferFromAParameterThatIsNotInjected(t *testing.T) {
	s := serve(t, nil)
	const args = `{"tenant_id":"42","body":{"tenant_id":"7"}}`
	assert.JSONEq(t, `{"tenant_id":"7"}`, s.send(t, tenantInBody, args).body)

	inner := toolsOf(t, tenantInBody, s.config())[0]
	outer := toolreg.Raw(toolreg.Definition{Name: "op"}, func(ctx context.Context, _ json.RawMessage) (toolreg.Output, error) {
		return inner.Call(ctx, []byte(args))
	})
	assert.NoError(t, call(t, toolreg.New().MustRegister(outer), "{}").Err)
}

func TestAnUpdateCannotContradictTheInjectedIDThatEndsItsPath(t *testing.T) {
	s := serve(t, nil)
	update := func(method, path, name, body string) error {
		document := v30 + operation(method, path, "requestBody: {content: {application/json: {}}}")
		r := toolreg.New().MustRegister(toolsOf(t, document, s.config()), injecting(name))
		return call(t, r, `{"body":`+body+`}`).Err
	}
	assert.ErrorContains(t, update("put", "/users/{id}", "id", `{"id":7}`), "is not yours to set")
	assert.ErrorContains(t, update("patch", "/users/{id}/", "id", `{"ID":"7"}`), "is not yours to set")
	assert.ErrorContains(t, update("put", "/users/{id}.json", "id", `{"id":7}`), "is not yours to set")
	assert.Empty(t, s.all())

	assert.NoError(t, update("put", "/users/{id}", "id", `{"id":42}`))
	assert.NoError(t, update("put", "/users/{id}/team", "id", `{"id":7}`), "the id is the team's")
	assert.NoError(t, update("post", "/teams/{id}", "id", `{"id":7}`), "the id is a new member's")
	assert.NoError(t, update("put", "/lists/{id}", "id", `[{"id":7}]`), "the id is an item's")
	assert.NoError(t, update("patch", "/users/{name}", "name", `{"name":"new"}`), "it is renamed")
}

func TestTheTextOfAFormIsCheckedAsAnyForm(t *testing.T) {
	s := serve(t, nil)
	for _, schema := range []string{"{type: string}", "{type: array}"} {
		document := v30 + operation("post", "/{tenant}/x", "requestBody: {content: {application/x-www-form-urlencoded: {schema: "+schema+"}}}")
		r := toolreg.New().MustRegister(toolsOf(t, document, s.config()), injecting("tenant"))
		s.forget()
		for _, text := range []string{"tenant=7", "tenant=42&t%65nant=7", "a=1;tenant=7", "tenant[]=7", "a=%&_method=DELETE", "t%65nant[%]=7"} {
			assert.ErrorIs(t, call(t, r, `{"body":"`+text+`"}`).Err, toolreg.ErrInvalidArgs, text)
		}
		assert.Empty(t, s.all())

		for _, text := range []string{"tenant=42&a=b+c", "a=1&a[]=2&A=50%", "note=tenant%3D7", ""} {
			require.NoError(t, call(t, r, `{"body":"`+text+`"}`).Err, text)
			assert.Equal(t, text, s.last(t).body)
		}
	}
}
