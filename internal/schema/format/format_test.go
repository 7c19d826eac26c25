package format

import (
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var verdicts = map[string]struct{ valid, invalid []string }{
	"uri": {
		valid: []string{
			"https://shop.test/a%20b?x=1&y=(2)#top", "https://u:p@[2001:db8::7]:8443/~shop/a,b;c=d@e", "mailto:ops@shop.test",
			"urn:isbn:0451450523", "file:///etc/hosts", "http://[v1.fe]", "https://bücher.test/größe?q=東京#日本",
			"https://shop.test/?page[size]=10",
		},
		invalid: []string{
			"", "/orders", "//shop.test", "1a://b", "https://shop.test/see the docs", "https://shop.test/{order_id}",
			"https://shop.test/<key>", "https://shop.test/?q=a b", "https://shop.test/?q=a|b", "https://shop.test/#a#b",
			`https://shop.test/a\b`, "https://shop.test/[id]", "https://shop.test/?p=100%", "https://shop.test/a\u00a0b",
			"https://shop.test/\n", "https://{host}/", "https://a@b@c/", "https://shop.test:port/", "https://[::1/",
			"https://[::1]x/", "https://[192.0.2.7]/", "https://2001:db8::7/", "mailto:a b@shop.test",
		},
	},
	"uri-reference": {
		valid:   []string{"", "../a.txt", "#top", "?a=1", "//shop.test", "./a:b", "/größe"},
		invalid: []string{"a b", "/{id}", "1:b", "/%zz", `\\host\share`},
	},
	"iri":           {valid: []string{"http://é.test/é"}, invalid: []string{"é", "http://é.test/a b"}},
	"iri-reference": {valid: []string{"é"}, invalid: []string{"{é}"}},
	"uri-template": {
		valid:   []string{"", "/a%20b/{id}{?q,a.b,c:12,d*,%41}"},
		invalid: []string{"{", "{}", "a b", "{a..b}", "{a:0}", "{a:10000}", "{%4}", "100%"},
	},
	"email": {
		valid: []string{"a.b+c@mail.shop.test", `"a b@c"@shop.test`, `"a\"b"@shop.test`, "a@[192.0.2.7]", "a@[IPv6:::1]"},
		invalid: []string{
			"@shop.test", "a@", "a", ".a@shop.test", "a..b@shop.test", "a b@shop.test", "a@shop.test.", "a@shop..test",
			"\"a\r\nb\"@shop.test", "a@[192.0.+2.7]", "a@[192.0.2.7", "a@[::1]", strings.Repeat("a", 65) + "@shop.test",
		},
	},
	"ipv4": {
		valid:   []string{"192.0.2.7", "0.0.0.0"},
		invalid: []string{"192.0.+2.7", "192.0.-0.7", "192.0.02.7", "192.0.2", "192.0.2.256", "::ffff:192.0.2.7"},
	},
	"ipv6": {valid: []string{"::1", "::ffff:192.0.2.7"}, invalid: []string{"192.0.2.7", "fe80::1%eth0", ":::"}},
	"date": {valid: []string{"2024-02-29"}, invalid: []string{"2023-02-29", "+024-02-01", "2024-2-1"}},
	"time": {
		valid:   []string{"09:30:00Z", "23:59:60z", "09:30:00.5-01:00"},
		invalid: []string{"+9:30:00Z", "09:-0:00Z", "09:30:00++1:00", "09:30:00", "24:00:00Z"},
	},
	"date-time": {
		valid:   []string{"2024-05-17T09:30:00Z", "2024-05-17t09:30:00+02:00"},
		invalid: []string{"2024-05-17T+9:30:00Z", "2024-05-17 09:30:00Z", "2024-05-17"},
	},
	"duration": {valid: []string{"P1DT2H", "P2W"}, invalid: []string{"P", "PT", "PT1HT1M", "1D"}},
	"period": {
		valid:   []string{"P1D/2024-05-17T09:30:00Z", "2024-05-17T09:30:00Z/P1D", "2024-05-17T09:30:00Z/2024-05-18T09:30:00Z"},
		invalid: []string{"P1D/P1D", "2024-05-17T09:30:00Z", "2024-05-17T+9:30:00Z/P1D"},
	},
	"uuid": {
		valid:   []string{"2EB8AA08-aa98-11ea-b4aa-73b441d16380"},
		invalid: []string{"2eb8aa08aa9811eab4aa73b441d16380", "2eb8aa08-aa98-11ea-b4aa-73b441d1638g"},
	},
	"json-pointer":          {valid: []string{"", "/", "/a~0~1/é\n"}, invalid: []string{"a", "/~", "/~2"}},
	"relative-json-pointer": {valid: []string{"0", "1#", "12/a"}, invalid: []string{"", "01", "/a", "1##"}},
	"semver": {
		valid:   []string{"0.1.20", "1.0.0-rc.1.0a.-+001.b-c"},
		invalid: []string{"1.0", "v1.0.0", "01.0.0", "1.0.0-01", "1.0.0-", "1.0.0+a..b"},
	},
}

func TestVerdicts(t *testing.T) {
	for name := range checks {
		require.Contains(t, verdicts, name)
		for _, s := range verdicts[name].valid {
			assert.NoError(t, Named(name).Validate(s), "%s: %q", name, s)
		}
		for _, s := range verdicts[name].invalid {
			assert.Error(t, Named(name).Validate(s), "%s: %q", name, s)
		}
		assert.NoError(t, Named(name).Validate(7), "%s says nothing of a number", name)
	}
}

// A grammar that can be slow would run out of steps on these values, and panic.
func TestAValueOfTheLargestSizeGetsAVerdict(t *testing.T) {
	const size = 8 << 20
	assert.True(t, isURITemplate(strings.Repeat("{a,b}%41", size/8)))
	assert.True(t, isSemver("1.0.0-"+strings.Repeat("1a.", size/3)+"a"))
	assert.True(t, isURI("data:text/plain;base64,"+strings.Repeat("QUJD", size/4)))
	assert.True(t, isRelativeJSONPointer("0"+strings.Repeat("/a~0", size/4)))
}

// FuzzFormats compares the checks with the validator's. They take nothing that it
// refuses, and most of them refuse nothing that it takes.
func FuzzFormats(f *testing.F) {
	for _, v := range verdicts {
		for _, s := range v.valid {
			f.Add(s)
		}
	}
	peers := map[string]func(string) bool{}
	for name := range checks {
		peers[name] = validatorCheck(name)
	}
	f.Fuzz(func(t *testing.T, s string) {
		for _, name := range []string{"ipv6", "date", "duration", "uuid", "json-pointer", "relative-json-pointer", "semver"} {
			require.Equal(t, peers[name](s), checks[name](s), name)
		}
		for _, name := range []string{"ipv4", "time", "date-time", "period"} {
			require.True(t, peers[name](s) || !checks[name](s), name)
		}
		if isEmail(s) && !strings.Contains(s, `\`) { // The validator knows no quoted pairs.
			require.True(t, peers["email"](s))
		}
		if isURIReference(s) {
			require.False(t, strings.ContainsAny(s, " \t\r\n\"<>\\^`{|}"))
		}
		// Package url also refuses some valid hosts, such as a%41 and [v1.fe].
		if isURI(s) && !strings.ContainsAny(s, "%[") {
			_, err := url.Parse(s)
			require.True(t, err == nil || strings.Contains(err.Error(), "invalid userinfo"), err)
		}
	})
}

// BenchmarkSeparators shows what each format takes for a value that is mostly separators.
func BenchmarkSeparators(b *testing.B) {
	const size = 8 << 20
	values := []string{
		strings.Repeat(".", size), strings.Repeat("-", size), strings.Repeat("/", size),
		"P" + strings.Repeat("T", size), "a:" + strings.Repeat(":", size),
	}
	for name, check := range checks {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				for _, s := range values {
					check(s)
				}
			}
		})
	}
}
