package test

import (
	"context"
	"encoding/json"
	"io"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

type (
	member struct {
		Name     string  `json:"name"`
		Hash     string  `json:"hash" jsonschema:"-"`
		Password string  `json:"password" jsonschema:"minLength=8,writeOnly"`
		Age      int     `json:"age,omitempty,string" jsonschema:"writeOnly=false"`
		Friend   *member `json:"friend,omitempty"`
	}
	internals struct {
		Admin bool `json:"admin"`
	}
	selfWritten struct {
		Name string
		Hash string `jsonschema:"-"`
	}
)

func (s selfWritten) MarshalJSON() ([]byte, error) {
	type plain selfWritten
	return json.Marshal(plain(s))
}

func TestAResultLeavesOutWithheldFields(t *testing.T) {
	kim := member{Name: "kim", Hash: "made-up", Password: "made-up"}
	checkResult(t, kim, `{"name":"kim"}`)
	checkResult(t, &member{Name: "lee", Age: 7, Friend: &kim}, `{"name":"lee","age":"7","friend":{"name":"kim"}}`)
	checkResult(t, map[int][]member{1: {kim}}, `{"1":[{"name":"kim"}]}`)
	checkResult[any](t, map[string]any{"a": []any{kim, &kim}}, `{"a":[{"name":"kim"},{"name":"kim"}]}`)
	checkResult(t, []*selfWritten{{"kim", "made-up"}, nil}, `[{"Name":"kim"},null]`)

	type embedding struct {
		*member
		internals `jsonschema:"-"`
		unnamed   `json:"at"`
		Done      chan int `jsonschema:"-"`
	}
	checkResult(t, []embedding{{member: &kim}, {}}, `[{"name":"kim","at":{"Err":null}},{"at":{"Err":null}}]`)

	assert.NotRegexp(t, "hash|password", string(testkit.Returning("t", kim, nil).Definition().OutputSchema))

	type wrapped struct{ m member }
	mapping := toolreg.MapType(func(m member) (wrapped, error) { return wrapped{m}, nil }, func(w wrapped) (member, error) { return w.m, nil })
	assert.Equal(t, `{"name":"kim"}`, testkit.Send(testkit.Holding(t, testkit.Returning("t", wrapped{kim}, nil, mapping)), "").Text())

	kim.Friend = &kim
	testkit.Failure(t, testkit.Send(testkit.Holding(t, testkit.Returning("t", &kim, nil)), "").Err, toolreg.ErrInvalidOutput)
}

func TestAnEmbeddedStructThatIsLeftOutIsNoArgument(t *testing.T) {
	type signUp struct {
		internals `jsonschema:"-"`
	}
	r := testkit.Holding(t, toolreg.Func("t", "", func(context.Context, signUp) (string, error) { return "", nil }))
	testkit.Refused(t, testkit.Send(r, `{"admin":true}`))
	assert.NoError(t, testkit.Send(r, `{}`).Err)
}

func TestAFormatOptionTurnsNoConversionOff(t *testing.T) {
	type visit struct {
		At   time.Time `json:"at,format:unix"`
		By   member    `json:"by"`
		Link *url.URL  `json:"link"`
	}
	result := visit{By: member{Name: "kim", Hash: "made-up"}, Link: testkit.Must(url.Parse("https://kim:made-up@a.invalid"))}
	checkResult(t, result, `{"at":"0001-01-01T00:00:00Z","by":{"name":"kim"},"link":"https://kim:xxxxx@a.invalid"}`)
}

func TestAnErrorInAResultHasNoCredentials(t *testing.T) {
	failure := &url.Error{Op: "Get", URL: "https://a.invalid/?key=made-up", Err: io.EOF}
	checkResult(t, []error{failure}, `["Get \"https://a.invalid/?key=[REDACTED]\": EOF"]`)
}
