package test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
	"github.com/toolreg/toolreg/openapi"
)

var (
	openAPIEvery     = flag.Int("openapi-every", 5, "export every nth tool of the OpenAPI documents; 1 exports all")
	openAPIDocuments = flag.String("openapi-documents", "", "a pattern for the files of further OpenAPI documents to try")
)

// notCalled is the configuration of OpenAPI tools that no test calls.
var notCalled = openapi.Config{BaseURL: "http://127.0.0.1:1"}

func gitHubDocument(tb testing.TB) []byte {
	tb.Helper()
	return testkit.Must(os.ReadFile(testkit.OpenAPIDocuments(tb, testkit.GitHubDocument)[0]))
}

// An openAPIShare counts the operations of documents.
type openAPIShare struct {
	tools, excluded, failed int // excluded are those that take only XML, or have a server of their own
}

// add registers the tools of a document, and holds them to the rules of every provider.
func (s *openAPIShare) add(t *testing.T, document []byte, cfg openapi.Config, opts ...toolreg.Option) *toolreg.Registry {
	tools, err := openapi.Tools(document, cfg)
	if err != nil {
		for line := range strings.Lines(err.Error()) {
			if strings.Contains(line, "only XML") || strings.Contains(line, "a server of its own") {
				s.excluded++
				continue
			}
			s.failed++
			t.Log(line)
		}
	}
	r := toolreg.New(opts...).MustRegister(tools)
	require.Equal(t, len(tools), r.Len())
	s.tools += len(tools)

	var sample []toolreg.Tool
	for i := 0; i < len(tools); i += *openAPIEvery {
		sample = append(sample, tools[i])
	}
	const perRequest = 100 // OpenAI takes 128.
	for chunk := range slices.Chunk(sample, perRequest) {
		shown := toolreg.New().MustRegister(chunk)
		for _, f := range wireFormats {
			require.Len(t, f.offered(t, shown), len(chunk), f.name)
		}
	}
	return r
}

func (s *openAPIShare) addFiles(t *testing.T, files []string) {
	require.NotEmpty(t, files)
	for _, file := range files {
		s.add(t, testkit.Must(os.ReadFile(file)), notCalled)
	}
	t.Logf("%d documents: %d tools, %d operations of the kinds that are left out, %d that failed", len(files), s.tools, s.excluded, s.failed)
}

func TestOpenAPICorpusPassesEveryProvider(t *testing.T) {
	testkit.Sweep(t)
	var share openAPIShare
	share.addFiles(t, testkit.Must(filepath.Glob(testkit.Corpus(t, "openapi/*.json"))))
	assert.Zero(t, share.failed)
	assert.GreaterOrEqual(t, share.tools, 2800)
}

func TestOpenAPIExamplesPassEveryProvider(t *testing.T) {
	testkit.Sweep(t)
	var share openAPIShare
	share.addFiles(t, testkit.OpenAPIDocuments(t, "@readme/oas-examples/[23].[01]/json/*.json"))
	assert.Zero(t, share.failed)
}

func TestOpenAPIOtherDocumentsPassEveryProvider(t *testing.T) {
	if *openAPIDocuments == "" {
		t.Skip("give -openapi-documents to try others")
	}
	var share openAPIShare
	share.addFiles(t, testkit.Must(filepath.Glob(*openAPIDocuments)))
	assert.LessOrEqual(t, float64(share.failed), 0.005*float64(share.tools))
}

func TestOpenAPIGitHubIsSearchedAndCalled(t *testing.T) {
	testkit.Sweep(t)
	document := gitHubDocument(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Method, " ", r.RequestURI)
	}))
	defer server.Close()

	var share openAPIShare
	r := share.add(t, document, openapi.Config{BaseURL: server.URL, Client: server.Client()}, toolreg.WithSearch(nil))
	assert.Equal(t, openAPIShare{tools: 1222, excluded: 1}, share)
	size := 0
	for _, def := range r.All() {
		size += len(def.InputSchema)
	}
	assert.Less(t, size, 2_000_000)
	assert.Len(t, r.Definitions(), 2)

	for query, want := range map[string]string{
		"create an issue":            "issues/create",
		"merge a pull request":       "pulls/merge",
		"list the workflow runs":     "actions/list-workflow-runs",
		"get the latest release":     "repos/get-latest-release",
		"star a repository for user": "activity/star-repo-for-authenticated-user",
	} {
		found := r.Dispatch(t.Context(), testkit.Must(toolreg.NewCall("", "search_tools", map[string]string{"query": query})))
		assert.Contains(t, found.Text(), `"`+want+`"`, query)
	}
	res := r.Dispatch(t.Context(), toolreg.Call{Name: "call_tool", Args: `{"name":"issues/create","arguments":{"owner":"ann","repo":"shop","title":"A bug"}}`})
	assert.Equal(t, "POST /repos/ann/shop/issues", res.Text())
}

const shopDocument = `
openapi: 3.1.0
paths:
  /tenants/{tenant}/refunds:
    parameters: [{name: tenant, in: path, required: true, schema: {type: string}}]
    get: {operationId: list_refunds, parameters: [{name: filter, in: query, schema: {type: object}}]}
    post:
      operationId: refund
      requestBody:
        required: true
        content:
          application/json:
            schema: {required: [order, cents], properties: {order: {type: string}, cents: {type: integer}}}
`

// shopTools returns the tools of shopDocument, for a server that answers so.
func shopTools(t *testing.T, answer http.HandlerFunc, operations ...string) []toolreg.Tool {
	server := httptest.NewServer(answer)
	t.Cleanup(server.Close)
	return testkit.Must(openapi.Tools([]byte(shopDocument), openapi.Config{BaseURL: server.URL, Client: server.Client(), Operations: operations}))
}

var injectTenant = toolreg.Inject("tenant", func(context.Context) (any, error) { return "acme", nil })

func TestOpenAPIPropertiesTakeARuleAndOnce(t *testing.T) {
	var refunds atomic.Int32
	tools := shopTools(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "refund ", refunds.Add(1)) }, "refund")
	large := toolreg.Rule{Tools: []string{"tag:POST *"}, If: map[string]json.RawMessage{"cents": []byte(`{"minimum":10000}`)}, Then: toolreg.RuleAsk}
	r := toolreg.New(toolreg.WithJournal(toolreg.NewMemoryJournal(), nil), toolreg.WithPermissions(toolreg.Permissions{Rules: []toolreg.Rule{large}}))
	r.MustRegister(tools, injectTenant, toolreg.Once("tenant", "order"))

	small := toolreg.Call{Name: "refund", Args: `{"order":"A","cents":500}`}
	assert.Equal(t, "refund 1", r.Dispatch(t.Context(), small).Text())
	assert.True(t, r.Dispatch(t.Context(), small).Replayed)

	paused := r.Dispatch(t.Context(), toolreg.Call{Name: "refund", Args: `{"order":"B","cents":50000}`})
	require.ErrorIs(t, paused.Err, toolreg.ErrPending)
	assert.EqualValues(t, 1, refunds.Load())
	paused.Pending.Approve()
	assert.Equal(t, "refund 2", r.Resume(t.Context(), []toolreg.Result{paused})[0].Text())
}

func TestOpenAPITenantIsInjected(t *testing.T) {
	r := toolreg.New().MustRegister(shopTools(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.RequestURI) }), injectTenant)
	for _, def := range r.All() {
		assert.NotContains(t, string(def.InputSchema), "tenant")
	}
	list := func(args string) toolreg.Result {
		return r.Dispatch(t.Context(), toolreg.Call{Name: "list_refunds", Args: args})
	}
	assert.Equal(t, "/tenants/acme/refunds?state=open", list(`{"filter":{"state":"open"}}`).Text())
	assert.ErrorIs(t, list(`{"tenant":"other"}`).Err, toolreg.ErrInvalidArgs)
	assert.ErrorIs(t, list(`{"filter":{"tenant":"other"}}`).Err, toolreg.ErrInvalidArgs)
}

func TestOpenAPIBadGatewayLeavesAWriteInDoubt(t *testing.T) {
	statuses := []int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusOK}
	var requests atomic.Int32
	tools := shopTools(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(statuses[requests.Add(1)-1]) }, "refund")
	r := toolreg.New(toolreg.WithJournal(toolreg.NewMemoryJournal(), nil), toolreg.WithMiddleware(toolreg.Retry(5, 0)))
	r.MustRegister(tools, injectTenant, toolreg.Once("tenant", "order"))
	call := toolreg.Call{Name: "refund", Args: `{"order":"A","cents":500}`}

	for _, want := range []string{"502 Bad Gateway", "it was not run again"} {
		res := r.Dispatch(t.Context(), call)
		assert.ErrorIs(t, res.Err, toolreg.ErrInDoubt)
		assert.Contains(t, res.Text(), want)
		assert.EqualValues(t, 2, requests.Load(), "only the 429 is tried again")
	}
	doubts := testkit.Must(r.Unsettled(t.Context()))
	require.Len(t, doubts, 1)
	require.NoError(t, r.Settle(t.Context(), doubts[0].Key, toolreg.Output{}, toolreg.ErrNoEffect))
	assert.Equal(t, "200 OK", r.Dispatch(t.Context(), call).Text())
}

func TestOpenAPILargeResponseIsPaged(t *testing.T) {
	var want []string
	for i := range 2000 {
		want = append(want, fmt.Sprintf(`{"id":%d,"order":"A-%d"}`, 9007199254740993+i, i))
	}
	var requests atomic.Int32
	tools := shopTools(t, func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"refunds":[%s]}`, strings.Join(want, ","))
	})
	r := toolreg.New(toolreg.WithPaging(), toolreg.WithMaxOutputBytes(8<<10)).MustRegister(tools, injectTenant)
	cut := r.Dispatch(t.Context(), toolreg.Call{Name: "list_refunds"}).Text()
	assert.True(t, json.Valid([]byte(cut)))
	ref := testkit.RefIn(t, cut)

	var got []string
	for offset := new(0); offset != nil; {
		res := r.Dispatch(t.Context(), toolreg.Call{Name: "read_result", Args: fmt.Sprintf(`{"ref":%q,"path":"/refunds","offset":%d}`, ref, *offset)})
		require.NoError(t, res.Err)
		var page struct {
			Value      []json.RawMessage
			NextOffset *int `json:"next_offset"`
		}
		require.NoError(t, json.Unmarshal([]byte(res.Text()), &page))
		for _, item := range page.Value {
			got = append(got, string(item))
		}
		offset = page.NextOffset
	}
	assert.Equal(t, want, got)
	assert.EqualValues(t, 1, requests.Load())
}

func TestOpenAPIStaysApartFromTheRoot(t *testing.T) {
	t.Parallel()
	list := func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), "go", append([]string{"list"}, args...)...)
		cmd.Dir = testkit.Root()
		return string(testkit.Must(cmd.Output()))
	}
	assert.NotRegexp(t, `toolreg/openapi|go\.yaml\.in|std-uritemplate`, list("-deps", "."))
	assert.NotContains(t, list("-f", "{{.Imports}}", "./openapi/..."), "toolreg/internal/")
}
