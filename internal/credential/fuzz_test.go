package credential_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg/internal/credential"
)

// FuzzRemove holds a credential in one of its usual places to this: it is removed,
// whatever stands around it on its line.
func FuzzRemove(f *testing.F) {
	const secret = "Zq7hunter2Xv9"
	places := []string{
		"postgres://app:" + secret + "@db.test:5432/shop",
		"https://api.test/v1?page=2&access_token=" + secret,
		"Authorization: Bearer " + secret,
		`{"password":"` + secret + `"}`,
		"host=db.test password=" + secret,
		"app:" + secret + "@tcp(db.test:3306)/shop",
	}
	for i := range places {
		f.Add(`Get "https://a.test/?x=1": dial`, uint8(i), "failed: mail ops@shop.test")
	}
	f.Fuzz(func(t *testing.T, before string, which uint8, after string) {
		if strings.Contains(before+after, secret) {
			return
		}
		text := before + " " + places[int(which)%len(places)] + " " + after
		require.NotContains(t, credential.Remove(text), secret)
	})
}
