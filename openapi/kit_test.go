package openapi_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/openapi"
)

// unused is the BaseURL of the tests that send nothing.
const unused = "http://127.0.0.1:1"

// A server is on the loopback interface, and records the requests that it gets.
type server struct {
	url    string
	client *http.Client

	mu       sync.Mutex // guards received
	received []received
}

type received struct {
	method, target, host, body string
	header                     http.Header
}

// serve starts a server. answer may be nil, for 204.
func serve(tb testing.TB, answer http.HandlerFunc) *server {
	tb.Helper()
	s := &server{}
	started := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		s.received = append(s.received, received{r.Method, r.RequestURI, r.Host, string(body), r.Header})
		s.mu.Unlock()
		if answer == nil {
			w.WriteHeader(http.StatusNoContent)
			return
		}
		answer(w, r)
	}))
	tb.Cleanup(started.Close)
	s.url = started.URL
	s.client = started.Client()
	return s
}

func answering(status int, contentType, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Content-Type"] = nil
		if contentType != "" {
			w.Header().Set("Content-Type", contentType)
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func (s *server) all() []received {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.received)
}

func (s *server) last(tb testing.TB) received {
	tb.Helper()
	all := s.all()
	require.NotEmpty(tb, all)
	return all[len(all)-1]
}

func (s *server) config() openapi.Config { return openapi.Config{BaseURL: s.url, Client: s.client} }

// send calls the tool "op" of a document, and returns the request that arrived.
func (s *server) send(tb testing.TB, document, args string) received {
	tb.Helper()
	require.NoError(tb, call(tb, registryOf(tb, document, s.config()), args).Err)
	return s.last(tb)
}

// refuses calls the tool "op" of a document, requires that nothing is sent, and returns what the model reads.
func (s *server) refuses(tb testing.TB, document, args string) string {
	tb.Helper()
	before := len(s.all())
	res := call(tb, registryOf(tb, document, s.config()), args)
	require.ErrorIs(tb, res.Err, toolreg.ErrInvalidArgs, args)
	require.Len(tb, s.all(), before)
	return res.Text()
}

func toolsOf(tb testing.TB, document string, cfg openapi.Config) []toolreg.Tool {
	tb.Helper()
	tools, err := openapi.Tools([]byte(document), cfg)
	require.NoError(tb, err)
	return tools
}

func registryOf(tb testing.TB, document string, cfg openapi.Config, opts ...toolreg.Option) *toolreg.Registry {
	tb.Helper()
	return toolreg.New(opts...).MustRegister(toolsOf(tb, document, cfg))
}

func definitionsOf(tb testing.TB, document string) []toolreg.Definition {
	tb.Helper()
	var all []toolreg.Definition
	for _, tool := range toolsOf(tb, document, openapi.Config{BaseURL: unused}) {
		all = append(all, tool.Definition())
	}
	return all
}

// schemaOf returns the input schema of a document's first tool.
func schemaOf(tb testing.TB, document string) string {
	tb.Helper()
	return string(definitionsOf(tb, document)[0].InputSchema)
}

func namesOf(tools []toolreg.Tool) []string {
	var names []string
	for _, tool := range tools {
		names = append(names, tool.Definition().Name)
	}
	return names
}

func call(tb testing.TB, r *toolreg.Registry, args string) toolreg.Result {
	tb.Helper()
	return r.Dispatch(tb.Context(), toolreg.Call{Name: "op", Args: args})
}

// The first lines of a document in each version.
const (
	v2  = "swagger: '2.0'\n"
	v30 = "openapi: 3.0.3\n"
	v31 = "openapi: 3.1.0\n"
)

// operation returns the paths of a document with the one operation "op". fields are YAML in flow style.
func operation(method, path, fields string) string {
	return fmt.Sprintf("paths: {%q: {%s: {operationId: op, %s}}}\n", path, method, fields)
}

// posting returns the paths of a document whose operation "op" requires a body.
func posting(mediaType, fields string) string {
	return operation("post", "/x", fmt.Sprintf("requestBody: {required: true, content: {%q: {%s}}}", mediaType, fields))
}

func postingJSON(schema string) string { return posting("application/json", "schema: "+schema) }

func components(schemas string) string { return "components: {schemas: {" + schemas + "}}\n" }

func ref(name string) string { return "{$ref: '#/components/schemas/" + name + "'}" }

func (s *server) forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.received = nil
}
