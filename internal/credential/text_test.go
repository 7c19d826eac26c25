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
		`ORA-01017: logon denied for scott/«tiger»@orcl`,
		`open scott/«tiger»@db.invalid:1521/shop failed`,
		`open "scott/«tiger»@//db.invalid/shop" failed`,
		`cannot connect to scott/«pw»@host`,
		`jdbc:oracle:thin:scott/«tiger»@orcl`,
		`dial postgres://app:«two words»@db.invalid failed`,
		`dial https://app:«three more words»@a.invalid/x failed`,
		`dial postgres://app:«1234/abc»@db.invalid/shop failed`,
		`sent Authorization: Bearer «abc.def-1», and got 401`,
		`map[Authorization:[Basic «YTpi»] Accept:[*/*]]`,
		`{"authorization":"Bearer «lettersonly»"}`,
		`X-Api-Key: «made-up-0123456789»`,
		`rejected Bearer «made-up-0123456789».`,
		`bad body {"user":"kim","password":"«two \"words»","n":1}`,
		`bad body "{\"db_password\": \"«hunter2»\",\"n\":1}"`,
		`bad body {'client_secret': '«hunter2»'}`,
		`bad body {"password":«123456»}`,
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
		`cannot resolve actions/checkout@v4, golang.org/x/net@v0.1.0 or library/nginx@sha256:1234abcd`,
		`no such file: users/kim@example.com`,
		`http://localhost:8080 is down so ask kim@example.com/ops`,
		`redis://cache:6379 refused kim@example.com`,
		`write redis://host:port or ask kim@example.com`,
		`docker://alpine:latest was pushed by kim@example.com`,
		`postgres://db.invalid:5432/shop?user=kim@example.com`,
		`http://registry:4873/@scope/name`,
		`send Authorization: Bearer <token>, Authorization: Bearer $TOKEN or Authorization: Bearer YOUR_KEY`,
		`the Authorization: Bearer header is missing; authorization: denied`,
		`{"password":"must have 8 characters","api_key":"required","secret":["is short"],"pwd":"/srv"}`,
		`{"password":"","next_page_token":"made-up-0123456789","password_hint":"a pet"}`,
	} {
		assert.Equal(t, text, credential.Remove(text))
	}
}
