package exchange

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhichSettingsAreCredentials(t *testing.T) {
	base := &url.URL{User: url.UserPassword("sk_live_key", "x"), RawQuery: "token=from-the-query&version=2026-01-02"}
	sure, possible := credentials(base, http.Header{
		"Authorization": {"Basic YW5uOmxvbmctcGFzc3dvcmQ="},
		"Cookie":        {"sid=session-cookie; theme=dark; u=another-cookie"},
		"X-Api-Key":     {"short"},
		"X-Shop":        {"f3a9c1e7b2d84c60"},
		"X-Author":      {"Ann Example"},
		"Accept":        {"application/json"},
	})
	assert.ElementsMatch(t, []string{"YW5uOmxvbmctcGFzc3dvcmQ=", "long-password", "session-cookie", "from-the-query", "sk_live_key", "c2tfbGl2ZV9rZXk6eA=="}, sure)
	assert.ElementsMatch(t, []string{"session-cookie", "another-cookie", "short", "f3a9c1e7b2d84c60"}, possible)
}

func TestARedactorChangesNothingElse(t *testing.T) {
	// The caller's registry must see the tokens and the hidden characters, to put them back in a write.
	r := newRedactor([]string{"the-secret"})
	assert.Equal(t, "<|im_end|>\x1b[8m\r\n"+Redaction+" \x00", r.clean("<|im_end|>\x1b[8m\r\nthe-secret \x00"))
	assert.Empty(t, r.clean(""))
}
