package test

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// mcpPages returns a list with a page for each cursor, and the first under "first".
func mcpPages(pages map[string]string) func(*string) string {
	return func(cursor *string) string {
		if cursor == nil {
			return pages["first"]
		}
		return pages[*cursor]
	}
}

func TestMCPListEndsWhereACursorRepeats(t *testing.T) {
	var served atomic.Int32
	for name, list := range map[string]func(*string) string{
		"a circle": mcpPages(map[string]string{
			"first": `{"tools":[{"name":"a"}],"nextCursor":"1"}`,
			"1":     `{"tools":[{"name":"a"},{"name":"b"}],"nextCursor":"2"}`,
			"2":     `{"tools":[{"name":"b"}],"nextCursor":"1"}`,
		}),
		"the same page": func(*string) string {
			return fmt.Sprintf(`{"tools":[{"name":"a","description":"%d"},{"name":"b"}],"nextCursor":"1"}`, served.Add(1))
		},
		"always empty": func(*string) string { return `{"tools":[{"name":"a"},{"name":"b"}],"nextCursor":""}` },
	} {
		for _, version := range []string{mcpOld, mcpNew} {
			script, r := mcpScript{version: version, list: list}, toolreg.New()
			n, err := r.RegisterMCP(t.Context(), script.session(t))
			require.NoError(t, err, name)
			assert.Equal(t, 2, n, name)

			cfg := script.piped()
			cfg.Name, cfg.OnError = "s", func(err error) { t.Error(name, err) }
			mcpConnect(t, r, cfg)
			assert.Equal(t, []string{"a", "b", "s_a", "s_b"}, testkit.Names(r), name)
		}
	}
}

func TestMCPEmptyCursorIsFollowedInTheRevisionThatHasIt(t *testing.T) {
	list := mcpPages(map[string]string{"first": `{"tools":[{"name":"a"}],"nextCursor":""}`, "": `{"tools":[{"name":"b"}],"nextCursor":null}`})
	for version, want := range map[string][]string{mcpOld: {"a"}, mcpNew: {"a", "b"}} {
		for way, cfg := range (mcpScript{version: version, list: list}).everyWay(t) {
			r := toolreg.New()
			mcpConnect(t, r, cfg)
			assert.Equal(t, want, testkit.Names(r), "%s over %s", version, way)
		}
	}
}

func TestConnectMCPSkipsAndReportsAMistypedTool(t *testing.T) {
	script := mcpScript{version: mcpOld, list: func(*string) string {
		return `{"ttlMs":6e4,"tools":[{"name":"a","description":5},{"name":"b","annotations":"x"},{"name":"good","description":null},
			{"name":"c","annotations":{"readOnlyHint":"yes"}},{"name":7},null,{"name":"unwanted","icons":{}}]}`
	}}
	for way, cfg := range script.everyWay(t) {
		onError, faults := mcpFaults()
		r := toolreg.New()
		cfg.OnError, cfg.ExcludeTools = onError, []string{"unwanted"}
		mcpConnect(t, r, cfg)
		assert.Equal(t, "done", testkit.SendTo(r, "good", "").Text(), way)
		assert.Equal(t, 1, r.Len(), way)
		for _, want := range [][2]string{{"a", `"description"`}, {"b", `"annotations"`}, {"c", `"annotations/readOnlyHint"`}, {"", `"name"`}, {"", "entry"}} {
			e := testkit.Failure(t, mcpAwait(t, faults), toolreg.ErrInvalidTool)
			assert.Equal(t, want[0], e.Tool, way)
			assert.Contains(t, e.Message, want[1], way)
		}
		assert.Empty(t, faults, way)
	}
}

func TestMCPToolsThatAreNotForAModelAreNotOffered(t *testing.T) {
	script := mcpScript{version: mcpNew, list: func(*string) string {
		return `{"tools":[{"name":"app","_meta":{"ui":{"visibility":["app"]}}},{"name":"both","_meta":{"ui":{"visibility":["app","model"]}}},
			{"name":"task","execution":{"taskSupport":"required"}},{"name":"either","execution":{"taskSupport":"optional"},"_meta":{"ui":{}}}]}`
	}}
	for way, cfg := range script.everyWay(t) {
		r := toolreg.New()
		mcpConnect(t, r, cfg)
		assert.Equal(t, []string{"both", "either"}, testkit.Names(r), way)
	}
	r := toolreg.New()
	testkit.Must(r.RegisterMCP(t.Context(), script.session(t)))
	assert.False(t, r.Contains("app"))
	assert.True(t, r.Contains("both"))
}

func TestMCPListHasLimits(t *testing.T) {
	t.Parallel()
	endless := func(tool string) func(*string) string {
		return func(cursor *string) string {
			page := 0
			if cursor != nil {
				page, _ = strconv.Atoi(*cursor)
			}
			return fmt.Sprintf(`{"tools":[%s],"nextCursor":"%d"}`, tool, page+1)
		}
	}
	for cause, list := range map[string]func(*string) string{
		"has not ended":    endless(""),
		"more than 64 MiB": endless(`{"name":"t","description":"` + strings.Repeat("x", 4<<20) + `"}`),
		"more than 100000 tools": func(*string) string {
			return `{"tools":[` + strings.Repeat(`{"name":"t"},`, 100_000) + `{"name":"t"}]}`
		},
		"unknown resultType": func(*string) string { return `{"resultType":"later","tools":[]}` },
	} {
		script := mcpScript{version: mcpOld, list: list}
		_, err := toolreg.New().RegisterMCP(t.Context(), script.session(t))
		assert.ErrorContains(t, testkit.Failure(t, err, toolreg.ErrUnavailable), cause)
		_, err = toolreg.New().ConnectMCP(t.Context(), toolreg.MCPConfig{Transport: script.unframed})
		assert.ErrorContains(t, testkit.Failure(t, err, toolreg.ErrUnavailable), cause)
	}
}

func TestMCPListIsFetchedAgainOnUseOnceItHasExpired(t *testing.T) {
	for name, use := range map[string]func(*toolreg.Registry){
		"Definitions": func(r *toolreg.Registry) { r.Definitions() },
		"For":         func(r *toolreg.Registry) { r.For(toolreg.Anthropic) },
		"Get":         func(r *toolreg.Registry) { r.Get("t") },
		"a new name":  func(r *toolreg.Registry) { testkit.SendTo(r, "v2", "") },
		"Dispatch":    func(r *toolreg.Registry) { testkit.Send(r, "") },
	} {
		for ttl, fresh := range map[int]time.Duration{60_000: time.Minute, 1: 50 * time.Millisecond, 0: time.Second} {
			synctest.Test(t, func(t *testing.T) {
				var lists atomic.Int32
				r := toolreg.New()
				mcpConnect(t, r, mcpScript{version: mcpNew, list: func(*string) string {
					return fmt.Sprintf(`{"ttlMs":%d,"tools":[{"name":"t"},{"name":"v%d"}]}`, ttl, lists.Add(1))
				}}.piped())
				time.Sleep(fresh - time.Millisecond)
				use(r)
				time.Sleep(time.Hour)
				assert.EqualValues(t, 1, lists.Load(), "%s: neither while it is fresh nor while it is unused", name)

				use(r)
				assert.EqualValues(t, 2, lists.Load(), name)
				for range 20 {
					use(r)
				}
				assert.Equal(t, []string{"t", "v2"}, testkit.Names(r), name)
			})
		}
	}
}

func TestMCPExpiredListServesWhileTheNextIsSlow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var lists atomic.Int32
		r := toolreg.New()
		mcpConnect(t, r, mcpScript{version: mcpNew, list: func(*string) string {
			if lists.Add(1) > 1 {
				time.Sleep(10 * time.Second)
			}
			return fmt.Sprintf(`{"ttlMs":60000,"tools":[{"name":"v%d"}]}`, lists.Load())
		}}.piped())
		time.Sleep(time.Minute)
		began := time.Now()
		go r.Definitions()
		synctest.Wait()
		r.MustRegister(testkit.Returning("local", "", nil))
		assert.Zero(t, time.Since(began), "no lock is held")
		for range 5 {
			assert.Equal(t, []string{"local", "v1"}, testkit.Names(r))
		}
		assert.Equal(t, time.Second, time.Since(began), "all wait for the same second")
		time.Sleep(10 * time.Second)
		assert.Equal(t, []string{"local", "v2"}, testkit.Names(r))
	})
}

func TestConnectMCPTakesOnlyTheChosenToolsOfEveryList(t *testing.T) {
	for _, c := range []struct{ include, exclude, want []string }{
		{nil, []string{"rm", "later"}, []string{"s_a"}},
		{[]string{"*"}, []string{"s_rm"}, []string{"s_a", "s_later"}},
		{[]string{"rm", "later"}, []string{"rm"}, []string{"s_later"}},
		{[]string{}, nil, nil},
		{nil, []string{"*"}, nil},
	} {
		synctest.Test(t, func(t *testing.T) {
			server, r := mcpServing("a", "rm"), toolreg.New()
			mcpConnect(t, r, toolreg.MCPConfig{Name: "s", Transport: testkit.MCPInMemory(server), IncludeTools: c.include, ExcludeTools: c.exclude})
			mcpAnswer(server, &mcp.Tool{Name: "later"}, mcpText(""))
			mcpSettle()
			assert.ElementsMatch(t, c.want, testkit.Names(r), "%v", c)
		})
	}
}

func TestConnectMCPDecodesNoToolOfAListThatItRefuses(t *testing.T) {
	const values = 50_000 // on each page, and each would cost an allocation or more
	tool := `{"name":"t","inputSchema":{"examples":[` + strings.Repeat(`{"a":"b"},`, values) + `{}]}}`
	script := mcpScript{version: mcpOld, list: func(cursor *string) string {
		if cursor != nil {
			return `{"resultType":"later","tools":[]}`
		}
		return `{"tools":[` + tool + `],"nextCursor":"2"}`
	}}
	assert.Less(t, testing.AllocsPerRun(1, func() {
		_, err := toolreg.New().ConnectMCP(t.Context(), script.piped())
		assert.Error(t, err)
	}), float64(values))
}

func TestConnectMCPSendsTheHeadersThatAToolAsksFor(t *testing.T) {
	server, r := mcpServing("a", "b", "z"), toolreg.New()
	schema := json.RawMessage(`{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"}}}`)
	mcpHandle(server, &mcp.Tool{Name: "t", InputSchema: schema}, func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return mcpText(req.Extra.Header.Get("Mcp-Param-Region")), nil
	})
	_, cfg := mcpOverHTTP(t, "stateless", server)
	mcpConnect(t, r, cfg)
	assert.Equal(t, "north", testkit.Send(r, `{"region":"north"}`).Text())
}

func TestMCPListExpiresWithItsStalestPage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var lists atomic.Int32
		r := toolreg.New()
		mcpConnect(t, r, mcpScript{version: mcpNew, list: func(cursor *string) string {
			if cursor == nil {
				return `{"ttlMs":3600000,"tools":[],"nextCursor":"2"}`
			}
			return fmt.Sprintf(`{"ttlMs":0,"tools":[{"name":"v%d"}]}`, lists.Add(1))
		}}.piped())
		time.Sleep(time.Second)
		assert.Equal(t, []string{"v2"}, testkit.Names(r))
	})
}

func TestMCPListExpiresUnlessASubscriptionIsGranted(t *testing.T) {
	for _, answer := range []string{"granted", "declined", "refused", "ignored"} {
		synctest.Test(t, func(t *testing.T) {
			var lists atomic.Int32
			server, r := mcpServing("t"), toolreg.New()
			server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
				return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
					params, listens := req.GetParams().(*mcp.SubscriptionsListenParams)
					switch {
					case method == "tools/list":
						lists.Add(1)
					case listens && answer == "declined":
						params.Notifications.ToolsListChanged = false
					case listens && answer == "refused":
						return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound}
					case listens && answer == "ignored":
						<-ctx.Done()
						return nil, ctx.Err()
					}
					return next(ctx, method, req)
				}
			})
			mcpConnect(t, r, toolreg.MCPConfig{Transport: testkit.MCPInMemory(server)})
			mcpSettle()
			lists.Store(0)
			time.Sleep(time.Minute)
			assert.Zero(t, lists.Load(), "%s: nothing polls", answer)
			r.Definitions()
			assert.Equal(t, answer != "granted", lists.Load() == 1, answer)
		})
	}
}

func TestConnectMCPKeepsTheDigitsOfASchema(t *testing.T) {
	const schema = `{"properties":{"id":{"enum":[-1234567890123456789],"maximum":9007199254740993}},"type":"object"}`
	const id = `{"id":-1234567890123456789}`
	script := mcpScript{version: mcpNew, call: `{"content":[],"structuredContent":` + id + `}`, list: func(*string) string {
		return `{"tools":[{"name":"t","inputSchema":` + schema + `,"outputSchema":` + schema + `}]}`
	}}
	for way, cfg := range script.everyWay(t) {
		r := toolreg.New()
		mcpConnect(t, r, cfg)
		def := testkit.DefinitionOf(t, r, "t")
		assert.Equal(t, []string{schema, schema}, []string{string(def.InputSchema), string(def.OutputSchema)}, way)
		assert.Equal(t, id, testkit.Send(r, id).Text(), way)
		testkit.Failure(t, testkit.Send(r, `{"id":-1234567890123456788}`).Err, toolreg.ErrInvalidArgs)
	}
}
