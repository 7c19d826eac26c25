package suggest

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestIsWithinCountsSlips(t *testing.T) {
	for wrong, slips := range map[string]int{"search": 0, "serach": 1, "serch": 1, "searchx": 1, "zearch": 1, "esarhc": 2, "arch": 2, "rch": 3, "": 6} {
		for allowed := range 3 {
			assert.Equal(t, slips <= allowed, IsWithin(wrong, "search", allowed), "%q within %d", wrong, allowed)
			assert.Equal(t, slips <= allowed, IsWithin("search", wrong, allowed), "%q within %d", wrong, allowed)
		}
	}
}
