package jsontree_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolreg/toolreg/internal/jsontree"
)

func TestEqualTextIgnoresOrderAndSpelling(t *testing.T) {
	for text, want := range map[string]string{
		`[  ]`:                            `[]`,
		`[{},null,true,-0.0,1e2,1.50]`:    `[{},null,true,0,100,1.5,]`,
		`{"\u0062":"\u00e9\/","a":"]\""}`: `{"a""]\"","b""é/",}`,
		`{"z":{"y":[{"b":1,"a":2}],"x":{}},"":0,"m":[]}`: `{""0,"m"[],"z"{"x"{},"y"[{"a"2,"b"1,},],},}`,
	} {
		assert.Equal(t, want, jsontree.EqualText(text), text)
	}
}
