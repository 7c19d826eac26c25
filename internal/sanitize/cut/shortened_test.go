package cut_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolreg/toolreg/internal/sanitize/cut"
)

func TestIsShortened(t *testing.T) {
	const whole = `{"count":3,"rows":[1,2,3],"text":"abcdef"}`
	for text, want := range map[string]bool{
		`{"rows":[1,"(… 2 items cut …)"],"text":"a(… 4 bytes cut …)f","count":3.0}`: true,
		`{"count":3,"(… 2 members cut …)":null}`:                                    true,

		`{"count":3}`:                                  false,
		`see (… 4 bytes cut …) above`:                  false,
		`{"rows":[7,"(… 2 items cut …)"]}`:             false,
		`{"rows":[1,2,3,"(… 2 items cut …)"]}`:         false,
		`{"rows":[1,"(… 2 items cut …)"],"warning":1}`: false,
	} {
		assert.Equal(t, want, cut.IsShortened(text, whole), text)
	}
}
