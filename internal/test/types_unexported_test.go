package test

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// These tests are of an embedded struct that is unexported and has a JSON name.

type (
	berth struct {
		Depth float32 `json:"depth" jsonschema:"default=2"`
	}
	berthHolder struct {
		berth `json:"berth"`
	}
	berthCode struct{ code string }

	// HarbourExtras is exported, so that a struct can embed a pointer to it.
	HarbourExtras struct {
		berth `json:"spare,omitzero"`
		Tugs  int `json:"tugs,omitempty"`
	}
)

func TestAnUnexportedStructIsReadBesideAnyType(t *testing.T) {
	type (
		knots    float64
		anything any
		marker   struct{ _ int }
	)
	type harbour struct {
		berthHolder
		Draught float32
		Speed   knots
		Cargo   anything
		Marker  marker
		Others  []berthHolder
		Count   int `json:"count,string"`
	}
	got := testkit.Decoded[harbour](t, `{"berth":{},"Draught":0.5,"Speed":9,"Cargo":9007199254740993,
		"Marker":{},"Others":[{"berth":{"depth":7}}],"count":"3"}`)
	assert.Equal(t, harbour{
		berthHolder: berthHolder{berth{2}},
		Draught:     0.5,
		Speed:       9,
		Cargo:       json.Number("9007199254740993"),
		Others:      []berthHolder{{berth{7}}},
		Count:       3,
	}, got)
}

func TestAnUnexportedStructKeepsThePathsOfItsErrors(t *testing.T) {
	r := testkit.Holding(t, testkit.Taking[berthHolder]())
	err := testkit.Refused(t, testkit.Send(r, `{"berth":{"depth":16777217}}`))
	assert.ErrorContains(t, err, "/berth/depth: expected a number that a 32-bit float can hold")
}

func TestAnUnexportedStructIsReadBesideEmbeddedPointersAndMaps(t *testing.T) {
	type harbour struct {
		*HarbourExtras
		Rest map[string]float32 `json:",embed"`
	}
	assert.Equal(t, harbour{}, testkit.Decoded[harbour](t, `{}`))
	assert.Equal(t, harbour{HarbourExtras: &HarbourExtras{}}, testkit.Decoded[harbour](t, `{"tugs":0}`))
	assert.Equal(t, harbour{&HarbourExtras{berth: berth{4}}, map[string]float32{"fee": 1.5}},
		testkit.Decoded[harbour](t, `{"spare":{"depth":4},"fee":1.5}`))
}

func TestAMapTypeHoldsForAnUnexportedStruct(t *testing.T) {
	type coded struct {
		berthCode `json:"code"`
	}
	asText := toolreg.MapType(
		func(text string) (berthCode, error) { return berthCode{text}, nil },
		func(c berthCode) (string, error) { return c.code, nil },
	)
	assert.Equal(t, coded{berthCode: berthCode{"B7"}}, testkit.Decoded[coded](t, `{"code":"B7"}`, asText))

	mirror := toolreg.Func("t", "", func(_ context.Context, in coded) (coded, error) { return in, nil }, asText)
	assert.Equal(t, `{"code":"B7"}`, testkit.Send(testkit.Holding(t, mirror), `{"code":"B7"}`).Text())
}
