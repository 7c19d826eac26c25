package testkit

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"
)

// A Page is an answer of read_result.
type Page struct {
	Value      json.RawMessage
	Total      int
	NextOffset *int `json:"next_offset"`
	Omitted    []string
	FoundAt    []json.RawMessage `json:"found_at"`
	Note       string
}

var reference = regexp.MustCompile(`res_[0-9a-z]+`)

// RefIn returns the reference in the text of a result that was cut.
func RefIn(t require.TestingT, text string) string {
	ref := reference.FindString(text)
	require.NotEmpty(t, ref, "there is no reference in %.300q", text)
	return ref
}

// PageIn returns the page that a text holds.
func PageIn(t require.TestingT, text string) (page Page) {
	if err := json.Unmarshal([]byte(text), &page); err != nil {
		require.NoError(t, err, "%.300q", text)
	}
	return page
}

// A PageReader knows of read_result only what the manual says.
type PageReader struct {
	T    require.TestingT
	Read func(path string, offset int) (answer string)
}

// ReadArgs returns the arguments of a call of read_result.
func ReadArgs(ref, path string, offset int) string {
	return string(Must(json.Marshal(map[string]any{"ref": ref, "path": path, "offset": offset})))
}

// Rebuild returns the value at a path, as Compact writes it.
func (r PageReader) Rebuild(path string) string {
	var text strings.Builder
	var entries []string
	for offset := 0; ; {
		page := PageIn(r.T, r.Read(path, offset))
		kind := jsontext.Value(page.Value).Kind()
		switch kind {
		case '"':
			text.Write(Must(jsontext.AppendUnquote(nil, page.Value)))
		case '[', '{':
			entries = append(entries, r.entriesOf(page, path, offset)...)
		default:
			return string(page.Value)
		}
		if page.NextOffset != nil {
			require.Greater(r.T, *page.NextOffset, offset)
			offset = *page.NextOffset
			continue
		}
		if kind == '"' {
			require.Equal(r.T, page.Total, text.Len())
			return string(Must(jsontext.AppendQuote(nil, text.String())))
		}
		require.Len(r.T, entries, page.Total)
		return string(page.Value[:1]) + strings.Join(entries, ",") + string(page.Value[len(page.Value)-1:])
	}
}

// entriesOf returns the items or members on a page, with those that it omits rebuilt.
func (r PageReader) entriesOf(page Page, path string, offset int) (entries []string) {
	dec := jsontext.NewDecoder(strings.NewReader(string(page.Value)))
	isObject := Must(dec.ReadToken()).Kind() == '{'
	for dec.PeekKind() != ']' && dec.PeekKind() != '}' {
		token := strconv.Itoa(offset + len(entries))
		lead := ""
		if isObject {
			token = Must(dec.ReadToken()).String()
			lead = string(Must(jsontext.AppendQuote(nil, token))) + ":"
		}
		value := string(Must(dec.ReadValue()))
		if page.Omitted != nil {
			pointer := string(jsontext.Pointer(path).AppendToken(token))
			if slices.Contains(page.Omitted, pointer) {
				value = r.Rebuild(pointer)
			}
		}
		entries = append(entries, lead+value)
	}
	return entries
}

// Compact returns JSON without whitespace and needless escapes, in its order and with its
// digits. Any other text comes back as a JSON string.
func Compact(text string) string {
	compact, err := jsontext.AppendFormat(nil, []byte(text))
	if err != nil {
		return string(Must(jsontext.AppendQuote(nil, text)))
	}
	return string(compact)
}

// Orders returns a JSON object on one line, whose "rows" are n orders of about 170 bytes.
func Orders(n int) string {
	rows := make([]string, n)
	for i := range rows {
		rows[i] = fmt.Sprintf(`{"id":%d,"order":"A-%07d","customer":"Customer %d","total":%d.%02d,"status":"shipped",`+
			`"note":"Leave it at the \"side\" door.\nRing twice, please."}`, 9007199254740993+i, i, i%977, i%500, i%100)
	}
	return fmt.Sprintf(`{"query":"all orders","rows":[%s],"count":%d}`, strings.Join(rows, ","), n)
}
