package toolreg_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// deskOf returns a searched registry of tools with the given names.
func deskOf(names string, opts ...toolreg.Option) *toolreg.Registry {
	r := toolreg.New(append(opts, toolreg.WithSearch(nil))...)
	for name := range strings.FieldsSeq(names) {
		r.MustRegister(described(name, "Does its job."))
	}
	return r
}

const deskNames = "read_file write_file list_files send.mail read_mail mail:list listEvents create_issue read_issue ping time edit"

func queryOf(query string, limit int) string {
	return string(testkit.Must(json.Marshal(map[string]any{"query": query, "limit": limit})))
}

func TestASearchReturnsEachToolThatItsQueryLists(t *testing.T) {
	r := deskOf(deskNames)
	want := []string{"mail:list", "read_file", "send.mail", "listEvents", "ping", "create_issue", "edit"}
	for _, query := range []string{
		"select:" + strings.Join(want, ","),
		strings.Join(want, " "),
		strings.Join(want, " | "),
		strings.Join(want, "\n- "),
		"+" + strings.Join(want, " OR +"),
		"I need `" + strings.Join(want, "`, and `") + "`.",
		string(testkit.Must(json.Marshal(want))),
	} {
		answer := searchBy(t, r, queryOf(query, 0))
		assert.Equal(t, want, namesIn(answer.Tools), query)
		assert.Empty(t, answer.Note, query)
		assert.Equal(t, want, found(r, query)[:len(want)], query)
	}
}

func TestASearchNamesTheListedToolsThatItLeavesOut(t *testing.T) {
	answer := searchBy(t, deskOf(deskNames), queryOf("ping, read_file, edit, no_such_tool", 1))
	assert.Equal(t, []string{"ping"}, namesIn(answer.Tools))
	assert.Equal(t, "Named in the query, but left out: read_file, edit. Search for each alone.", answer.Note)

	for limit := 150; limit < 1500; limit += 7 {
		capped := deskOf(deskNames, toolreg.WithMaxOutputBytes(limit+50))
		answer := searchBy(t, capped, queryOf(deskNames, 0))
		for name := range strings.FieldsSeq(deskNames) {
			told := strings.Contains(fmt.Sprint(namesIn(answer.Tools), answer.Note), name)
			require.True(t, told || limit < 250 && strings.Contains(answer.Note, "that do not fit here"), "%s at %d", name, limit)
		}
	}

	var many []string
	for i := range 103 {
		many = append(many, fmt.Sprint("report_", i))
	}
	all := strings.Join(many, " ")
	answer = searchBy(t, deskOf(all), queryOf(all, 0))
	assert.Equal(t, many[:100], namesIn(answer.Tools))
	assert.Contains(t, answer.Note, "left out: report_100, report_101, report_102.")
}

func TestWordsThatHappenToBeNamesAreNoList(t *testing.T) {
	r := deskOf(deskNames)
	assert.Equal(t, "create_issue", found(r, "create issue about ping time of servers")[0])
	assert.Equal(t, "read_file", found(deskOf("read file read_file"), "read file")[0])
}

func TestOnlyNamesThatAreNearAreSuggested(t *testing.T) {
	r := deskOf("edit bash ls get_weather list_events github_create_issue fs_read_file web_search search send_mail")
	for wrong, want := range map[string]string{
		"fs_list_directory": "", "get_time": "", "cd": "", "credit_check": "", "send_invoice": "", "": "", "???": "", "天気": "",

		"edti": "edit", "Bash": "bash", "str_replace_edit": "edit", "weather": "get_weather", "wether": "get_weather",
		"createissue": "github_create_issue", "create_issues": "github_create_issue", "read_file": "fs_read_file",
		"fs_read_text": "fs_read_file", "search_web": "web_search", "send_email": "send_mail", "lst_evnts": "list_events",
	} {
		for _, res := range []toolreg.Result{
			testkit.SendTo(r, wrong, ""),
			r.Subset(nil, toolreg.WithExactArgs()).For(toolreg.Anthropic).DispatchBatch(t.Context(), testkit.CallsTo(wrong), toolreg.Parallel)[0],
		} {
			if want == "" {
				assert.Equal(t, fmt.Sprintf("Error: there is no tool named %q", wrong), res.Text())
			} else {
				assert.Contains(t, res.Text(), `the nearest names are "`+want+`"`)
			}
		}
	}
}

func TestABindingSuggestsNoToolThatHasBeenRemoved(t *testing.T) {
	r := toolreg.New().MustRegister([]toolreg.Tool{described("read_file", ""), described("read_files", "")})
	b := r.For(toolreg.OpenAIChat)
	r.Remove("read_file")
	res := b.DispatchBatch(t.Context(), testkit.CallsTo("read_file"), toolreg.Parallel)[0]
	assert.Equal(t, `Error: there is no tool named "read_file"; the nearest names are "read_files"`, res.Text())
}

func TestOnlyTheFirstUnknownNamesOfABatchAreSearchedFor(t *testing.T) {
	var wrong []string
	for i := range 200 {
		wrong = append(wrong, fmt.Sprint("read_file_", i))
	}
	for i, res := range deskOf(deskNames).DispatchBatch(t.Context(), testkit.CallsTo(wrong...), toolreg.ParallelReads) {
		assert.ErrorIs(t, res.Err, toolreg.ErrNotRegistered)
		assert.Equal(t, i < 32, strings.Contains(res.Text(), `"read_file"`), i)
	}
}

func TestTheManualsSuggestions(t *testing.T) {
	for wrong, name := range map[string]string{
		"ReadFile": "read_file", "issues_create": "create_issue", "list_dir": "fs_list_directory", "websearch": "search",
	} {
		res := testkit.SendTo(testkit.Holding(t, described(name, "")), wrong, "")
		assert.Contains(t, res.Text(), `the nearest names are "`+name+`"`)
	}
}
