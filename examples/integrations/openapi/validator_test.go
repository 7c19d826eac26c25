package openapi

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/dlclark/regexp2/v2"
	"github.com/getkin/kin-openapi/openapi2"
	"github.com/getkin/kin-openapi/openapi2conv"
	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
	"github.com/toolreg/toolreg/openapi"
)

var (
	calls     = flag.Int("calls", 3, "how many calls to make of each tool")
	documents = flag.String("documents", "", "a pattern for the files of further JSON documents to try")
)

func TestValidatorAcceptsRequestsForGitHub(t *testing.T) {
	testkit.Sweep(t)
	judge(t, testkit.OpenAPIDocuments(t, testkit.GitHubDocument)).check(t)
}

func TestValidatorAcceptsRequestsForTheCorpus(t *testing.T) {
	testkit.Sweep(t)
	judge(t, testkit.Must(filepath.Glob(testkit.Corpus(t, "openapi/*.json")))).check(t)
}

func TestValidatorAcceptsRequestsForSwagger(t *testing.T) {
	testkit.Sweep(t)
	judge(t, testkit.OpenAPIDocuments(t, "@readme/oas-examples/2.0/json/*.json")).check(t)
}

func TestValidatorAcceptsRequestsForOpenAPI31(t *testing.T) {
	testkit.Sweep(t)
	// Of the folder's other documents, some have styles that the validator cannot read, which the
	// package's own tests check byte for byte. One has "nullable", which the tools heed in 3.1 too.
	var files []string
	for _, name := range []string{"petstore", "petstore-simple", "train-travel", "security"} {
		files = append(files, testkit.OpenAPIDocuments(t, "@readme/oas-examples/3.1/json/"+name+".json")...)
	}
	judge(t, files).check(t)
}

func TestValidatorAcceptsRequestsForOtherDocuments(t *testing.T) {
	if *documents == "" {
		t.Skip("give -documents to try others")
	}
	judge(t, testkit.Must(filepath.Glob(*documents))).check(t)
}

// A tally counts what became of the generated calls.
type tally struct {
	tools, uncalled int // the generator found no valid arguments for those that are uncalled
	sent, accepted  int
	impossible      int // the requests that were sent to operations of which the validator can accept none
	withheld        int // the calls that a tool's schema accepted, but that the tool would not send
	incomplete      int // the requests that lacked an argument of their call
	documents       int
	unloaded        int // the documents that the validator cannot load
}

func (s tally) check(t *testing.T) {
	share := float64(s.accepted) / float64(s.sent)
	t.Logf("%d of %d requests accepted, which is %.2f%%; %d of %d tools were not called",
		s.accepted, s.sent, 100*share, s.uncalled, s.tools)
	t.Logf("it is %.2f%% without the %d requests of impossible operations; %d documents could not be loaded",
		100*float64(s.accepted)/float64(s.sent-s.impossible), s.impossible, s.unloaded)
	t.Logf("%d calls that fit their schemas were not sent", s.withheld)
	assert.GreaterOrEqual(t, share, 0.995)
	assert.Zero(t, s.incomplete, "some arguments did not arrive")
	assert.LessOrEqual(t, s.withheld, s.sent/200, "the tools refuse too many calls that their own schemas accept")
	assert.LessOrEqual(t, s.unloaded, s.documents/10, "too few documents were loaded for the share to mean much")
	assert.LessOrEqual(t, s.uncalled, s.tools/100, "too few tools were called for the share to mean much")
}

func judge(t *testing.T, files []string) tally {
	s := tally{documents: len(files)}
	for _, file := range files {
		document := testkit.Must(os.ReadFile(file))
		spec, err := load(document)
		if err != nil {
			t.Logf("%s: the validator cannot load it: %.200v", filepath.Base(file), err)
			s.unloaded++
			continue
		}
		s.addDocument(t, filepath.Base(file), document, spec)
	}
	return s
}

func load(document []byte) (*openapi3.T, error) {
	var swagger openapi2.T
	if !strings.Contains(string(document[:min(len(document), 100)]), `"swagger"`) {
		return openapi3.NewLoader().LoadFromData(document)
	}
	if err := json.Unmarshal(document, &swagger); err != nil {
		return nil, err
	}
	return openapi2conv.ToV3(&swagger)
}

func (s *tally) addDocument(t *testing.T, name string, document []byte, spec *openapi3.T) {
	var route atomic.Pointer[routers.Route]
	var last atomic.Pointer[arrival]
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		last.Store(receive(r, route.Load()))
		if err := validate(r, route.Load()); err != nil {
			w.Header().Set("Retry-After", url.PathEscape(fmt.Sprintf("%.300v", err))) // The answer to a HEAD has no body.
			w.WriteHeader(http.StatusBadRequest)
		}
	}))
	defer server.Close()

	// Other tests account for the operations that are left out.
	tools, _ := openapi.Tools(document, openapi.Config{BaseURL: server.URL, Client: server.Client(), Headers: map[string]string{"Authorization": "Bearer test"}})
	registry := toolreg.New(toolreg.WithExactArgs()).MustRegister(tools)
	for _, def := range registry.All() {
		method, path, _ := strings.Cut(def.Tags[len(def.Tags)-1], " ")
		route.Store(routeTo(spec, method, path))
		before := *s
		s.addTool(t, name, registry, def, &last)
		if why := whyImpossible(route.Load()); why != "" {
			t.Logf("%s: %s is impossible: %s", name, def.Name, why)
			assert.Equal(t, before.accepted, s.accepted, "the proof for %s is wrong, since a request was accepted", def.Name)
			s.impossible += s.sent - before.sent
		}
	}
}

func routeTo(spec *openapi3.T, method, path string) *routers.Route {
	item := spec.Paths.Value(path)
	return &routers.Route{Spec: spec, Path: path, PathItem: item, Method: method, Operation: item.GetOperation(method)}
}

// addTool makes the calls of one tool. The server stores each request in last.
func (s *tally) addTool(t *testing.T, document string, registry *toolreg.Registry, def toolreg.Definition, last *atomic.Pointer[arrival]) {
	var root schema
	require.NoError(t, json.Unmarshal(def.InputSchema, &root), def.Name)
	g := generator{rand: rand.New(rand.NewPCG(1, uint64(s.tools))), defs: root.Defs}
	s.tools++

	const spareTries = 20
	sent := 0
	var refusal error
	for try := 0; sent < *calls && try < *calls+spareTries; try++ {
		g.optional = []float64{0.9, 0, 0.4}[try%3]
		call := testkit.Must(toolreg.NewCall("", def.Name, g.value(&root, 0)))
		res := registry.Dispatch(t.Context(), call)
		if errors.Is(res.Err, toolreg.ErrInvalidArgs) {
			refusal = res.Err
			if res.Ran {
				s.withheld++
				t.Logf("%s: %s was not sent: %.300q", document, def.Name, res.Text())
			}
			continue
		}
		sent++
		s.addArrival(t, document, call, last.Swap(nil))
		if res.Err == nil {
			s.accepted++
			continue
		}
		reason, _ := url.PathUnescape(res.Text())
		t.Logf("%s: %s: %q for %.300s", document, def.Name, reason, call.Args)
	}
	s.sent += sent
	if sent == 0 {
		s.uncalled++
		t.Logf("%s: %s was not called: %.300q", document, def.Name, refusal)
	}
}

// addArrival counts a request that lacks an argument of its call. arrived is nil if the server got none.
func (s *tally) addArrival(t *testing.T, document string, call toolreg.Call, arrived *arrival) {
	if arrived == nil {
		s.incomplete++
		t.Logf("%s: %s did not arrive", document, call.Name)
		return
	}
	if names := arrived.missing(call.Args); names != nil {
		s.incomplete++
		t.Logf("%s: %s arrived without %q, for %.300s", document, call.Name, names, call.Args)
	}
}

// These match in a path that has been quoted for a regular expression. An extension is {.format} after another placeholder.
var (
	placeholder = regexp.MustCompile(`\\\{(.*?)\\\}`)
	extension   = regexp.MustCompile(`\\\}\\\{\\\.`)
)

// validate holds a request to one operation. It does not route, since many documents have paths that overlap.
func validate(r *http.Request, route *routers.Route) error {
	path, _, _ := strings.Cut(route.Path, "#")
	path, _, _ = strings.Cut(path, "?")
	quoted := regexp.QuoteMeta(path)
	dotted := extension.ReplaceAllLiteralString(quoted, `\}\.\{`)
	values := regexp.MustCompile(placeholder.ReplaceAllString(dotted, `([^/]*)`) + "$").FindStringSubmatch(r.URL.EscapedPath())
	if values == nil || r.Method != route.Method {
		return fmt.Errorf("%s %s is not this operation", r.Method, r.URL.EscapedPath())
	}
	parameters := map[string]string{}
	for i, name := range placeholder.FindAllStringSubmatch(quoted, -1) {
		parameters[strings.ReplaceAll(name[1], `\`, "")] = testkit.Must(url.PathUnescape(values[i+1]))
	}
	return openapi3filter.ValidateRequest(r.Context(), &openapi3filter.RequestValidationInput{
		Request:    r,
		PathParams: parameters,
		Route:      route,
		Options: &openapi3filter.Options{
			AuthenticationFunc:  openapi3filter.NoopAuthenticationFunc,
			SkipSettingDefaults: true,
			// By itself, the validator would require a readOnly property of a parameter, though not of a body.
			SchemaValidationOptions: []openapi3.SchemaValidationOption{openapi3.VisitAsRequest(), openapi3.SetSchemaRegexCompiler(compilePattern)},
		},
	})
}

// compilePattern lets the validator read a pattern that Go's own syntax lacks, such as one with a lookahead.
func compilePattern(pattern string) (openapi3.RegexMatcher, error) {
	if re, err := regexp.Compile(pattern); err == nil {
		return re, nil
	}
	re, err := regexp2.Compile(pattern, regexp2.ECMAScript)
	return scriptPattern{re}, err
}

type scriptPattern struct{ re *regexp2.Regexp }

func (p scriptPattern) MatchString(s string) bool {
	matched, err := p.re.MatchString(s)
	return matched && err == nil
}
