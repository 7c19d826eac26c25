package test

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

const shelfSearch = `{"type":"object","required":["shelf"],"properties":{
	"shelf":{"type":"string"},
	"limit":{"type":"integer"},
	"pages":{"type":"array","items":{"type":"integer"}},
	"env":{"type":"object","additionalProperties":{"type":"string"}},
	"name":{"type":"string"},
	"by":{"type":"object","properties":{"name":{"type":"string"},"shelf":{"type":"string"},"year":{"type":"integer"}}}}}`

// assertRepairs sends each text, and wants it repaired as given, or refused if that is "".
func assertRepairs(t *testing.T, schema string, cases map[string]string) {
	t.Helper()
	r := testkit.Holding(t, testkit.Echo("t", schema))
	exact := r.Subset(nil, toolreg.WithExactArgs())
	for args, want := range cases {
		assert.ErrorIs(t, testkit.Send(exact, args).Err, toolreg.ErrInvalidArgs, args)
		for _, send := range bothWays(r, args) {
			res := send()
			if want == "" {
				assert.ErrorIs(t, res.Err, toolreg.ErrInvalidArgs, args)
			} else if assert.NoError(t, res.Err, args) {
				assert.Equal(t, want, echoed(t, res), args)
				assert.NotEmpty(t, res.Notes, args)
			}
		}
	}
}

func TestASpareCloserIsDroppedUnlessAnInnerObjectMayHaveClosedEarly(t *testing.T) {
	assertRepairs(t, shelfSearch, map[string]string{
		`{"shelf":"a"}}`:                           `{"shelf":"a"}`,
		"{\"shelf\":\"}\"} }\n}]":                  `{"shelf":"}"}`,
		"```json\n{'shelf':'a'}}\n```<|im_end|>":   `{"shelf":"a"}`,
		`{"shelf":"a","by":{"year":1}}}`:           `{"shelf":"a","by":{"year":1}}`,
		`{"shelf":"a","by":{"year":1},"limit":2}}`: `{"shelf":"a","by":{"year":1},"limit":2}`,
		`{"by":{"year":1},"shelf":"a"}}`:           `{"by":{"year":1},"shelf":"a"}`,
		`{"shelf":"a","by":"{\"year\":1}}"}`:       `{"shelf":"a","by":{"year":1}}`,
		`"{\"shelf\":\"a\"}}"`:                     `{"shelf":"a"}`,

		`{"shelf":"a","by":{"year":1},"name":"b"}}`:          "",
		`{"shelf":"a","env":{"A":"1"},"B":"2"}}`:             "",
		`{"shelf":"a","by":"{\"x\":{\"y\":1},\"year\":1}}"}`: "",
		`{"shelf":"a"},"limit":3}`:                           "",
		`{"shelf":"a"}},"limit":3}`:                          "",
		`{"shelf":"a"}}{"limit":3}`:                          "",
		`{"shelf":"a"}} and so on`:                           "",
		`{"shelf":"a","pages":[1}}`:                          "",
		`{"shelf":"a","pages":"[1]]"}`:                       "",
	})
}

func TestAnEscapedBlankBetweenTokensIsWhiteSpace(t *testing.T) {
	assertRepairs(t, shelfSearch, map[string]string{
		`{"shelf": "a", "pages": \n[3, 9]\n\n}`:   `{"shelf":"a","pages":[3,9]}`,
		`\n{\r\n\t"shelf"\n:\t"a\n\\n"\r\n}\n`:    `{"shelf":"a\n\\n"}`,
		`{\nshelf\n: 'a', "pages": [1,\n],\n}\n}`: `{"shelf":"a","pages":[1]}`,
		"```json\\n{\"shelf\":\"a\"}\\n```\\n":    `{"shelf":"a"}`,
		`{}\n{"shelf":"a"}`:                       `{"shelf":"a"}`,
		`{"shelf":"a","pages":"\\n[1,\\n2]"}`:     `{"shelf":"a","pages":[1,2]}`,

		`{"shelf":"a","limit":1\n2}`:    "",
		`{"shelf":"a","limit":\null}`:   "",
		`{"shelf":"a"\n"b"}`:            "",
		`{"shelf":\b"a"}`:               "",
		`{"shelf":"a"}\n{"shelf":"b"}`:  "",
		`{"shelf":"a",\n`:               "",
		`{"shelf":"a","pages":[1\n,2]\`: "",
	})
}

func TestAnEmptyStringIsAbsentOnlyWhereNoStringIsMeant(t *testing.T) {
	for _, schema := range []string{
		`{"type":"integer"}`, `{"type":"boolean"}`, `{"type":"array"}`, `{"type":"object"}`, `{"type":["number","null"]}`,
		`{"enum":[1,2]}`, `{"anyOf":[{"type":"integer"},{"type":"null"}]}`, `{"allOf":[{"type":"integer"},{"minimum":1}]}`,
		`{"$ref":"#/$defs/n"}`,
	} {
		root := `{"type":"object","$defs":{"n":{"type":"integer"}},"properties":{"v":` + schema + `}}`
		assertRepairs(t, root, map[string]string{`{"v":""}`: `{}`, `{"v":" "}`: ""})
	}
	for _, schema := range []string{
		`{"type":"string","minLength":1}`, `{"minLength":1}`, `{"enum":["a"]}`, `{"enum":["auto",1]}`,
		`{"anyOf":[{"type":"integer"},{"const":"auto"}]}`, `{"type":["integer","string"],"pattern":"a"}`,
	} {
		assertRepairs(t, `{"type":"object","properties":{"v":`+schema+`}}`, map[string]string{`{"v":""}`: ""})
	}
	assertRepairs(t, shelfSearch, map[string]string{
		`{"shelf":"","name":"","limit":"","by":{"year":""}}`: `{"shelf":"","name":"","by":{}}`,
		`{"shelf":"a","by":"{\"year\":\"\"}"}`:               `{"shelf":"a","by":{}}`,
		`{"shelf":"a","pages":[""]}`:                         "",
	})
	const either = `{"anyOf":[{"properties":{"a":{"type":"integer"}}},{"properties":{"a":{"type":"string"}},"required":["z"]}]}`
	assertRepairs(t, testkit.WithV(either), map[string]string{`{"v":{"a":""}}`: ""})
	assertRepairs(t, testkit.WithV(`{"additionalProperties":{"type":"integer"}}`), map[string]string{`{"v":{"a":""}}`: ""})
}

func TestAnEmptyStringThatWasLeftOutInVainIsReportedAsItWasSent(t *testing.T) {
	const schema = `{"type":"object","properties":{"a":{"type":"integer"},"b":{}},"dependentRequired":{"b":["a"]}}`
	res := testkit.Send(testkit.Holding(t, testkit.Echo("t", schema)), `{"a":"","b":1}`)
	assert.Contains(t, res.Text(), `/a: expected an integer, got the string ""`)
}

// FuzzSlips writes any object with escaped blanks between its tokens, and with spare
// closers. It arrives as it was, or is refused since an inner object may have closed early.
func FuzzSlips(f *testing.F) {
	f.Add(`{"a":[1,true,null,"}\\n"],"b":{"c":-1e2}}`, uint64(0xAAAA), uint8(1))
	f.Add(`{"a":{},"b":""}`, uint64(1), uint8(6))
	r := testkit.Holding(f, testkit.Echo("t", `{"type":"object","additionalProperties":true}`))
	f.Fuzz(func(t *testing.T, object string, blanks uint64, closers uint8) {
		doc, err := jsontree.Parse(object)
		if err != nil || !doc.Is(jsontree.Object) {
			return
		}
		i := 0
		sent := jsonToken.ReplaceAllStringFunc(doc.String(), func(token string) string {
			i += 2
			return []string{"", `\n`, `\r\n `, ` \t`}[blanks>>(i%64)&3] + token
		})
		sent += []string{"", "}", "]", `\n}}`}[closers%4]
		res := testkit.Send(r, sent)
		if res.Err != nil {
			assert.ErrorContains(t, res.Err, "closed early")
			assert.Contains(t, doc.String(), `},"`)
			return
		}
		assert.Equal(t, doc.String(), echoed(t, res))
	})
}

var jsonToken = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|[\w.+-]+|.`)

func TestSlipsAreRepairedThroughCallTool(t *testing.T) {
	r := testkit.Holding(t, testkit.Echo("t", shelfSearch), toolreg.WithSearch(nil))
	for _, args := range []string{
		`{"name":"t","arguments":{"shelf":"a"}}}`,
		`{"name":"t",\n"arguments":{\n"shelf":"a","limit":""}}`,
		`{"name":"t","arguments":"{\"shelf\":\"a\"}}"}`,
	} {
		assert.Equal(t, `{"shelf":"a"}`, echoed(t, testkit.SendTo(r, "call_tool", args)), args)
	}
	testkit.Refused(t, testkit.SendTo(r, "call_tool", `{"name":"t","arguments":{"shelf":"a"},"limit":1}}`))
}
