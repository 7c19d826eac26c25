package scrub_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/toolreg/toolreg/internal/sanitize/scrub"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// undo puts the originals back, and reports whether each alteration had one.
func undo(clean string, alterations []scrub.Alteration) (text string, whole bool) {
	whole = true
	done := 0
	for _, a := range alterations {
		if a.Cause > scrub.Token {
			whole = false
			continue
		}
		text += clean[done:a.From] + a.Original
		done = a.To
	}
	return text + clean[done:], whole
}

func TestATraceLeadsBackToTheOriginalButNotToASecret(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		text := hostileText.Draw(t, "text")
		clean, alterations := filter.Trace(text)
		require.Equal(t, filter.Clean(text), clean)
		back, whole := undo(clean, alterations)
		require.NotContains(t, back, secret)
		require.Equal(t, whole, back == text)
	})
}

func TestATraceOfJSONLeadsBackToTheSameValue(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		doc := testkit.Must(json.Marshal(rapid.SliceOfN(hostileText, 0, 3).Draw(t, "texts")))
		clean, alterations, err := filter.TraceJSON(doc)
		require.NoError(t, err)
		want, _, _ := filter.JSON(doc)
		require.Equal(t, string(want), clean)
		if back, whole := undo(clean, alterations); whole {
			require.JSONEq(t, string(doc), back)
		}
	})
}

func TestATraceKeepsNothingOfRemovedTextThatHoldsASecret(t *testing.T) {
	for _, hidden := range []string{secret, strings.ReplaceAll(secret, "-", "%2D")} {
		clean, alterations := filter.Trace("a\x1b]8;;https://example.com/" + hidden + "\alink")
		assert.Equal(t, "alink", clean)
		assert.Equal(t, []scrub.Alteration{{From: 1, To: 1, Cause: scrub.Secret}}, alterations)
	}
}

func TestLookalikesAreWhatScrubbingCouldHaveLeft(t *testing.T) {
	clean, alterations := filter.Trace("a · b <think> 1\x1f2 \xff ###END### <·b> " + secret)
	assert.Len(t, alterations, 5)
	assert.Equal(t, alterations, filter.Lookalikes(clean))
}
