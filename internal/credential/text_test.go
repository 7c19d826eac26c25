package credential_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolreg/toolreg/internal/credential"
)

func TestCredentialsAreRemoved(t *testing.T) {
	// Each text has its credentials between « and ».
	for _, marked := range []string{
		`Get "https://weather.invalid/forecast?days=3&k=«lettersonly»": EOF`,
		`Post "/v1/send?api_key=«abcd»": unsupported protocol scheme ""`,
		`{"error":"Get \"https://a.invalid/?days=3\u0026key=«abcd»\": EOF"}`,
		`GET https://a.invalid/?z=«lettersonly»: 401`,
		`401 Client Error: Unauthorized for url: https://a.invalid/data?q=Oslo&appid=«abcd»`,
		`Max retries exceeded with url: /data?x=«lettersonly» (Caused by a timeout)`,
		`fetching https://a.invalid/?q=Oslo&access_token=«abcd», which failed`,
		`fetching https://a.invalid/?z=«made-up-0123456789».`,
		`sent to https://a.invalid/back#access_token=«abcd»&scope=read`,
		`Post "https://api.invalid/bot/«123456:AAbbCCddEEffGGhhIIjjKK»/send": EOF`,
		`connect to postgres://app:«pw»@db.invalid/shop: too many clients`,
		`parse "postgres://app:«p@s/s#w?d»@db.invalid:5432/shop": invalid port`,
		`parse "postgres://app:«two words»@db.invalid/shop": net/url: invalid userinfo`,
		`parse "postgres://app:«hunter/2»@db.invalid/shop": invalid port ":«hunter»" after host`,
		`smtp://kim@example.com:«hunter2»@mail.invalid:587`,
		`Get "https://a.invalid/?q=a b&key=«abcd»": EOF`,
		`Get "https://a.invalid/?q=O'Hare&key=«abcd»": EOF`,
		`open app:«hunter2»@/shop failed`,
		`open app:«hunter2»@(db.invalid:3306)/shop failed`,
		`postgres://app:«hunter2»@/shop`,
		`Server=db.invalid;Password=«two words»;Database=shop`,
		`redis://:«hunter2»@cache.invalid:6379`,
		`amqp://app:«hunter2»@mq.invalid/?from=a@b.invalid`,
		`cloning https://«made_up_0123456789»@git.invalid/a.git`,
		`cloning https://«made_up_0123456789»:«x-oauth-basic»@git.invalid/a.git`,
		`dial app:«hunter2»@tcp(db.invalid:3306)/shop failed`,
		`host=db.invalid password=«hunter2» dbname=shop`,
		`host=db.invalid password=«'two words'» dbname=shop`,
		`Server=db.invalid;Pwd=«{a;b}»;Database=shop`,
		`jdbc:mysql://db.invalid/shop?user=app&password=«pw»&ssl=true`,
	} {
		var text, want strings.Builder
		for piece := range strings.SplitSeq(marked, "«") {
			secret, rest, found := strings.Cut(piece, "»")
			text.WriteString(secret + rest)
			if found {
				secret = "[REDACTED]"
			}
			want.WriteString(secret + rest)
		}
		assert.Equal(t, want.String(), credential.Remove(text.String()))
		assert.Equal(t, want.String(), credential.Remove(want.String()), "a second pass changes nothing")
	}
}

func TestHonestErrorsStayWhole(t *testing.T) {
	for _, text := range []string{
		`column "colour" does not exist; see https://docs.invalid/errors?code=42703`,
		`see https://docs.invalid/search?keyword=timeouts&author=someone#error-codes-4xx-and-5xx`,
		`sign in at https://id.invalid/authorize?client_id=0123456789abcdef0&state=0123456789abcdef0&response_type=code`,
		`Get "https://a.invalid/orders/550e8400-e29b-41d4-a716-446655440000?page=2": EOF`,
		`Get "https://kim:***@a.invalid/": EOF`,
		`no user at https://a.invalid:8080/users/kim@example.com`,
		`cannot reach ssh://git@git.invalid/a.git, nor git@git.invalid:a/b.git`,
		`a.go:3: password = os.Getenv("DB") is not used`,
		`PWD=/srv/app make failed`,
		`cannot reach ssh://git@git.invalid:22/a@b.git`,
		`cannot find module '@/parts/a', nor alias:"@/b"`,
		`open /srv/a.txt: no such file; is key=colour set?`,
		`the password is wrong, or password == "" holds`,
	} {
		assert.Equal(t, text, credential.Remove(text))
	}
}
