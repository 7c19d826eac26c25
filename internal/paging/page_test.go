package paging_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/toolreg/toolreg/internal/paging"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

var filter = scrub.Filter{Rules: scrub.Builtin}

func open(text string) *paging.Document { return paging.Open(paging.NewText(text, filter), filter) }

func rebuild(t require.TestingT, text string, limit int) string {
	d := open(text)
	return testkit.PageReader{T: t, Read: func(path string, offset int) string {
		page, err := d.Page(paging.Query{Path: path, Offset: offset}, limit)
		require.NoError(t, err)
		require.LessOrEqual(t, len(page), limit)
		return page
	}}.Rebuild("")
}

func TestPagesRebuildAnyResult(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		text := testkit.Shapes().Draw(t, "text")
		if rapid.Bool().Draw(t, "isNoJSON") {
			text += " and more"
		}
		require.Equal(t, testkit.Compact(text), rebuild(t, text, rapid.IntRange(300, 4000).Draw(t, "limit")))
	})
}

func TestPagesRebuildOddResults(t *testing.T) {
	long := strings.Repeat("x", 3000)
	for name, text := range map[string]string{
		"a repeated key": `{"a":"` + long + `","a":2}`,
		"an empty key":   `{"":{"":"` + long + `"}}`,
		"deep nesting":   strings.Repeat("[", 150) + `"` + long + `"` + strings.Repeat("]", 150),
		"flags":          strings.Repeat("🏴\U000E0067\U000E0062\U000E0073\U000E0063\U000E0074\U000E007F", 200),
	} {
		assert.Equal(t, testkit.Compact(text), rebuild(t, text, 1000), name)
	}
	digits := strings.Repeat("1234567890", 300)
	assert.Equal(t, `["`+digits+`"]`, rebuild(t, `[`+digits+`]`, 1000), "a number that no page holds")
}

func TestAValueIsReachedThoughItsPathIsLongerThanAPage(t *testing.T) {
	key := strings.Repeat("k", 600)
	line := strings.Repeat("x", 3000) + "needle"
	d := open(`{"` + key + `":{"` + key + `":["` + line + `",2]}}`)
	read := func(q paging.Query) testkit.Page {
		page, err := d.Page(q, 1000)
		require.NoError(t, err)
		require.LessOrEqual(t, len(page), 1000)
		return testkit.PageIn(t, page)
	}

	path := ""
	for _, step := range []struct{ shows, token string }{{key, key}, {key, key}, {`xneedle",2]`, "0"}} {
		page := read(paging.Query{Path: path})
		assert.Contains(t, string(page.Value), step.shows)
		assert.Contains(t, page.Note, "the first value is shortened")
		path += "/" + step.token
	}
	assert.Equal(t, `"needle"`, string(read(paging.Query{Path: path, Offset: 3000}).Value))
	assert.Contains(t, string(read(paging.Query{Path: path, Find: "needle"}).Value), "xneedle")
}

func TestFindGivesEachMatchOnce(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		words := rapid.SliceOfN(rapid.SampledFrom([]string{"Öl", "öL x", "oil", "", strings.Repeat("y", 900) + "ÖL"}), 1, 200).Draw(t, "words")
		limit := rapid.IntRange(300, 2000).Draw(t, "limit")
		var indexes, offsets []string
		offset := 0
		for i, word := range words {
			if strings.Contains(strings.ToLower(word), "öl") {
				indexes = append(indexes, fmt.Sprint(i))
				offsets = append(offsets, fmt.Sprint(offset))
			}
			offset += len(word) + 1
		}
		for text, want := range map[string][]string{string(testkit.Must(json.Marshal(words))): indexes, strings.Join(words, "\n"): offsets} {
			d := open(text)
			var found []string
			for next := new(0); next != nil; {
				answer := testkit.Must(d.Page(paging.Query{Find: "ÖL", Offset: *next}, limit))
				require.LessOrEqual(t, len(answer), limit)
				page := testkit.PageIn(t, answer)
				require.Equal(t, len(want), page.Total)
				require.Equal(t, len(page.FoundAt), strings.Count(strings.ToLower(string(page.Value)), "öl"))
				for _, at := range page.FoundAt {
					found = append(found, string(at))
				}
				next = page.NextOffset
			}
			require.Equal(t, want, found)
		}
	})
}

func TestPages(t *testing.T) {
	const shop = `{"name": "Shop", "open": true, "rows": [{"id": 1.10, "say": "a \"b\"\nnice"}, {"id": 2, "say": "\u00c9"}, 3]}`
	line := strings.Repeat("a", 5000) + "NEEDLE" + strings.Repeat("b", 5000)
	for _, c := range []struct {
		text  string
		query paging.Query
		want  string
	}{
		{shop, paging.Query{Path: "/open"}, `{"value":true,"total":1}`},
		{shop, paging.Query{Path: "/rows", Offset: 1}, `{"value":[{"id":2,"say":"É"},3],"total":3}`},
		{shop, paging.Query{Path: "/rows", Fields: map[string]bool{"id": true}}, `{"value":[{"id":1.10},{"id":2},3],"total":3}`},
		{shop, paging.Query{Path: "/", Find: "NAME"}, `{"value":{"name":"Shop"},"total":1,"found_at":["name"]}`},
		{shop, paging.Query{Path: "/rows", Find: "é"}, `{"value":[{"id":2,"say":"É"}],"total":1,"found_at":[1]}`},
		{shop, paging.Query{Path: "/rows", Find: `"id":2`, Fields: map[string]bool{"id": true}}, `{"value":[{"id":2}],"total":1,"found_at":[1]}`},
		{shop, paging.Query{Path: "/rows", Find: `a "b"`, Fields: map[string]bool{"id": true}}, `{"value":[{"id":1.10}],"total":1,"found_at":[0]}`},
		{shop, paging.Query{Path: "/rows", Find: `a \"b\"`, Fields: map[string]bool{"id": true}}, `{"value":[{"id":1.10}],"total":1,"found_at":[0]}`},
		{shop, paging.Query{Path: "/rows", Find: "nnice"}, `{"value":[],"total":0,"found_at":[]}`},
		{shop, paging.Query{Path: "/rows/0/say", Find: "nice"}, `{"value":"nice","total":1,"found_at":[6]}`},
		{"日本語", paging.Query{Offset: 4}, `{"value":"本語","total":9}`},
		{"one\r\ntwo\r\nthree", paging.Query{Find: "o"}, `{"value":"one\r\ntwo\r\n","total":2,"found_at":[0,5]}`},
		{"x\n" + line, paging.Query{Find: "needle"},
			`{"value":"(… 4980 bytes cut …)` + line[4980:5061] + `(… 4945 bytes cut …)","total":1,"omitted":[""],"found_at":[2]}`},
		{`{"` + line + `":1,"b":2}`, paging.Query{},
			`{"value":{"(… 10010 bytes cut; this member's key is too long for a page …)":null,"b":2},"total":2}`},
	} {
		page, err := open(c.text).Page(c.query, 200)
		assert.NoError(t, err)
		assert.Equal(t, c.want, page)
	}
}

func TestAWrongQueryIsToldWhatIsThere(t *testing.T) {
	const shop = `{"name":"Shop","open":true,"rows":[1,2,3],"none":{}}`
	for _, c := range []struct {
		text  string
		query paging.Query
		want  string
	}{
		{shop, paging.Query{Path: "/row"}, `there is no "row" in the result, which is an object with the keys "name", "open", "rows", "none"`},
		{shop, paging.Query{Path: "/rows/3"}, `there is no "3" in "/rows", which is an array of 3 items`},
		{shop, paging.Query{Path: "/name/0"}, `which is a string of 4 bytes`},
		{shop, paging.Query{Path: "/none/a"}, `which is an empty object`},
		{shop, paging.Query{Path: "rows[0]"}, `must be a JSON Pointer such as "/rows/0"`},
		{shop, paging.Query{Path: "/open", Offset: 1}, `the value there is true`},
		{shop, paging.Query{Path: "/rows", Offset: 3}, `there are 3 items, so give one from 0 to 2`},
		{shop, paging.Query{Offset: -1}, `there are 4 members`},
		{shop, paging.Query{Find: "o", Offset: 9}, `there are 4 matches`},
		{"plain", paging.Query{Path: "/a"}, `the result is one string of 5 bytes`},
		{"plain", paging.Query{Offset: 5}, `there are 5 bytes`},
	} {
		_, err := open(c.text).Page(c.query, 200)
		assert.ErrorContains(t, err, c.want)
	}
	for limit := 1; limit < 30; limit++ {
		_, err := open(shop).Page(paging.Query{}, limit)
		assert.ErrorIs(t, err, paging.ErrNoRoom)
	}
}

func FuzzPage(f *testing.F) {
	f.Add(`{"a":[1,"b\n",{"c":null}],"":"d"}`, "/a", "B", 1, 80)
	f.Add("one\ntwo <|im_\nend|>", "", "o", 0, 200)
	f.Fuzz(func(t *testing.T, text, path, find string, offset, limit int) {
		query := paging.Query{Path: path, Find: find, Offset: offset, Fields: map[string]bool{find: true}}
		page, err := open(filter.Clean(text)).Page(query, limit)
		if err == nil {
			require.True(t, json.Valid([]byte(page)), page)
			require.True(t, limit <= 0 || len(page) <= limit)
			require.Equal(t, page, filter.Clean(page))
		}
	})
}
