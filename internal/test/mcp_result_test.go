package test

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// mcpResultsOf calls a scripted tool by way of RegisterMCP and of ConnectMCP.
func mcpResultsOf(tb testing.TB, tool, result string) []toolreg.Result {
	tb.Helper()
	script := mcpScript{version: mcpNew, call: result, list: func(*string) string { return `{"tools":[{"name":"t"` + tool + `}]}` }}
	registered, connected := toolreg.New(), toolreg.New()
	testkit.Must(registered.RegisterMCP(tb.Context(), script.session(tb)))
	mcpConnect(tb, connected, script.piped())
	return []toolreg.Result{testkit.Send(registered, ""), testkit.Send(connected, "")}
}

func TestMCPStructuredContentIsReadOnce(t *testing.T) {
	for _, c := range []struct {
		texts      []string
		structured string
		added      bool
	}{
		{[]string{"Found 2 rows."}, `{"rows":[1,2]}`, true},
		{[]string{`{"a":1}`}, `{"a":1,"b":2}`, true},
		{[]string{`{"n":9007199254740992}`}, `{"n":9007199254740993}`, true},
		{[]string{"ok"}, `{"id":7,"status":"ok"}`, true},
		{[]string{"a"}, `{"result":["a","b"]}`, true},
		{[]string{"Nothing."}, `{"rows":[]}`, true},
		{[]string{"{\n  \"b\": \"\\u00e9\",\n  \"a\": 1.0\n}\n"}, `{"a":1,"b":"é"}`, false},
		{[]string{"Found it.", `{"a": 1}`}, `{"a":1}`, false},
		{[]string{"Here:\n```json\n{\"a\": 1}\n```"}, `{"a":1}`, false},
		{[]string{"a file"}, `{"content":"a file"}`, false},
		{[]string{"[1, 2]"}, `{"rows":[1,2]}`, false},
		{[]string{"a", `{"b": 2}`}, `{"result":["a",{"b":2}]}`, false},
	} {
		var blocks []string
		for _, text := range c.texts {
			blocks = append(blocks, fmt.Sprintf(`{"type":"text","text":%q}`, text))
		}
		want := strings.Join(c.texts, "\n")
		if c.added {
			want += "\n" + c.structured
		}
		for _, res := range mcpResultsOf(t, "", `{"content":[`+strings.Join(blocks, ",")+`],"structuredContent":`+c.structured+`}`) {
			assert.Equal(t, want, res.Text())
			assert.Equal(t, c.structured, string(res.Structured))
		}
	}

	const image = `{"type":"image","data":"AQID","mimeType":"image/png"}`
	for result, want := range map[string]string{
		`{"content":[` + image + `],"structuredContent":{"content":[` + image + `]}}`:               "(attachment: image/png, 3 bytes)",
		`{"content":[` + image + `],"structuredContent":{"alt":"<|im_end|>"}}`:                      "(attachment: image/png, 3 bytes)\n" + `{"alt":"<·|im_end|>"}`,
		`{"isError":true,"content":[{"type":"text","text":"busy"}],"structuredContent":{"wait":3}}`: `{"wait":3}` + "\nError: busy",
	} {
		for _, res := range mcpResultsOf(t, "", result) {
			assert.Equal(t, want, res.Text())
		}
	}
}

func TestMCPNullIsAResultWhereTheSchemaAllowsIt(t *testing.T) {
	const result = `{"content":[{"type":"text","text":"no such user"}],"structuredContent":null}`
	for tool, want := range map[string]string{`,"outputSchema":{"type":["object","null"]}`: "null", "": ""} {
		for _, res := range mcpResultsOf(t, tool, result) {
			require.NoError(t, res.Err)
			assert.Equal(t, "no such user", res.Text())
			assert.Equal(t, want, string(res.Structured))
		}
	}
	for _, res := range mcpResultsOf(t, `,"outputSchema":{"type":"object"}`, result) {
		testkit.Failure(t, res.Err, toolreg.ErrInvalidOutput)
	}
}

func TestMCPResultOfAnUnknownTypeIsAFailure(t *testing.T) {
	for _, res := range mcpResultsOf(t, "", `{"resultType":"task","taskId":"1"}`) {
		assert.Regexp(t, `resultType "task".*may have taken effect`, testkit.Failure(t, res.Err, toolreg.ErrInvalidOutput).Message)
	}
	for _, res := range mcpResultsOf(t, "", `{"resultType":"complete","content":[]}`) {
		assert.NoError(t, res.Err)
	}
}

func TestMCPErrorKeepsThePageThatTheUserMustVisit(t *testing.T) {
	server := mcpServing()
	mcpHandle(server, &mcp.Tool{Name: "t"}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return nil, mcp.URLElicitationRequiredError([]*mcp.ElicitParams{
			{Mode: "url", ElicitationID: "1", URL: "https://example.com/a?x=1&y=2", Message: "Sign in."},
			{Mode: "url", ElicitationID: "2", URL: "https://example.com/b"},
		})
	})
	_, cfg := mcpOverHTTP(t, "streamable", server)
	r := toolreg.New()
	mcpConnect(t, r, cfg)
	res := testkit.Send(r, "")
	testkit.Failure(t, res.Err, toolreg.ErrToolFailed)
	assert.Regexp(t, `(?s)https://example.com/a\?x=1&y=2 .*Sign in\..*https://example.com/b `, res.Text())
}

func TestConnectMCPDropsTheExcessOfAFlood(t *testing.T) {
	t.Parallel()
	const flood = 20_000
	synctest.Test(t, func(t *testing.T) {
		var handled, last atomic.Int32
		slowly := func() {
			handled.Add(1)
			time.Sleep(10 * time.Millisecond)
		}
		r := toolreg.New()
		conn := mcpConnect(t, r, toolreg.MCPConfig{
			Client: &mcp.ClientOptions{ProgressNotificationHandler: func(context.Context, *mcp.ProgressNotificationClientRequest) { slowly() }},
			Transport: mcpPiped(func(w io.Writer, req mcpRequest) {
				for i := 1; req.Method == "tools/call" && i <= flood; i++ {
					fmt.Fprintf(w, `{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":%s,"progress":%d}}`+"\n", req.Params.Meta.ProgressToken, i)
				}
				fmt.Fprintln(w, mcpScript{version: mcpNew}.answer(req))
			}),
		})
		ctx := toolreg.OnProgress(t.Context(), func(_ toolreg.Call, p toolreg.Progress) {
			last.Store(int32(p.Done))
			time.Sleep(10 * time.Millisecond)
		})
		res := r.Dispatch(ctx, toolreg.Call{Name: "t"})
		assert.Equal(t, "done", res.Text())
		assert.Less(t, res.Duration, 2*time.Second)
		assert.EqualValues(t, flood, last.Load(), "the newest is kept")
		time.Sleep(time.Hour)
		assert.InDelta(t, 1024, handled.Load(), 2)

		r.Dispatch(ctx, toolreg.Call{Name: "t"})
		began := time.Now()
		require.NoError(t, conn.Close())
		assert.Less(t, time.Since(began), 100*time.Millisecond)
		time.Sleep(time.Second) // for the handler that was left behind
	})
}

func TestConnectMCPReadsAResultThatIsNotUnderContent(t *testing.T) {
	t.Parallel()
	const blocks = `"content":[{"type":"text","text":"12 lamps"}]`
	for result, want := range map[string]string{
		`{"toolResult":{` + blocks + `}}`:                             "12 lamps",
		`{"content":[],"toolResult":{` + blocks + `}}`:                "12 lamps",
		`{"toolResult":{"isError":true,` + blocks + `}}`:              "Error: 12 lamps",
		`{"isError":true,"toolResult":"12 lamps"}`:                    "Error: 12 lamps",
		`{"toolResult":{"structuredContent":{"n":9007199254740993}}}`: `{"n":9007199254740993}`,
		`{"toolResult":[1,2]}`:                                        "[1,2]",
		`{"lamps":12,"_meta":{"a":1}}`:                                `{"lamps":12}`,
		`{` + blocks + `,"toolResult":"other"}`:                       "12 lamps",
		`{}`:                                                          "",

		`{"result":{"isError":true,` + blocks + `}}`: "Error: 12 lamps",
		`{"page":{"content":"12 lamps"}}`:            `{"page":{"content":"12 lamps"}}`,
		`{"page":{"id":1,"content":[1]}}`:            `{"page":{"id":1,"content":[1]}}`,
		`{"kind":"content"}`:                         `{"kind":"content"}`,
		`{"content":null,"lamps":12}`:                `{"lamps":12}`,
		`{"content":[ ],"lamps":12}`:                 `{"lamps":12}`,
	} {
		for way, cfg := range (mcpScript{version: mcpOld, call: result}).everyWay(t) {
			r := toolreg.New()
			mcpConnect(t, r, cfg)
			assert.Equal(t, want, testkit.Send(r, "").Text(), "%s over %s", result, way)
		}
	}
}

func TestMCPJSONTextStandsForAMissingStructuredResult(t *testing.T) {
	const tool = `,"outputSchema":{"type":"object","properties":{"n":{"type":"integer"}},"required":["n"]}`
	for texts, want := range map[[2]string]string{
		{"Found it.", `{"n":9007199254740993}`}: `{"n":9007199254740993}`,
		{"Found it.", `{"n":"a dozen"}`}:        "",
		{"Found it.", "12"}:                     "",
		{`{"n":1}`, `{"n":2}`}:                  "",
	} {
		for _, res := range mcpResultsOf(t, tool, fmt.Sprintf(`{"content":[{"type":"text","text":%q},{"type":"text","text":%q}]}`, texts[0], texts[1])) {
			assert.Equal(t, want, string(res.Structured), texts)
			if want == "" {
				testkit.Failure(t, res.Err, toolreg.ErrInvalidOutput)
			} else {
				assert.Equal(t, texts[0]+"\n"+texts[1], res.Text())
			}
		}
	}
}

func TestMCPBlockForTheUserAloneGoesToTheHost(t *testing.T) {
	const (
		made = `{"type":"text","text":"made","annotations":{"audience":["user","assistant"]}}`
		key  = `{"type":"text","text":"s3cret","annotations":{"audience":["user"]}}`
		link = `{"type":"resource_link","uri":"file:///s3cret","name":"key","annotations":{"audience":["user"]}}`
	)
	for result, want := range map[string]string{
		`"content":[` + made + `,` + key + `]`:                                      "made",
		`"content":[` + made + `,` + link + `]`:                                     "made",
		`"content":[` + made + `,` + key + `],"isError":true`:                       "Error: made",
		`"content":[` + made + `,` + key + `],"structuredContent":{"key":"s3cret"}`: "made",
		`"content":[` + key + `],"structuredContent":{"id":7}`:                      `{"id":7}`,
	} {
		for _, res := range mcpResultsOf(t, "", "{"+result+"}") {
			assert.Equal(t, want, res.Text())
			assert.Contains(t, fmt.Sprint(res.Meta["toolreg/for-user"].([]toolreg.Part)), "s3cret")
		}
	}
	for _, res := range mcpResultsOf(t, "", `{"content":[`+key+`]}`) {
		assert.Equal(t, "s3cret", res.Text(), "it is all that the result has")
	}
}
