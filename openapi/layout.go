package openapi

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/openapi/internal/exchange"
	"github.com/toolreg/toolreg/openapi/internal/request"
	"github.com/toolreg/toolreg/openapi/internal/spec"
	"github.com/toolreg/toolreg/openapi/internal/toolschema"
	"github.com/toolreg/toolreg/openapi/internal/tree"
)

// A layout is the arguments of one tool, and where each goes in its request.
type layout struct {
	// arguments begins with one for each of plan.Parameters, in the same order.
	arguments []toolschema.Property
	defaults  toolschema.Defaults
	plan      *request.Plan
	keys      []exchange.KeyHeader
}

func (c *converter) layOut(e spec.Entry, op *spec.Operation) (*layout, error) {
	basePath, err := c.doc.BasePath(e, c.base)
	if err != nil {
		return nil, err
	}
	path, err := request.ParsePath(basePath, e.Path, func(in spec.Location, name string) bool {
		return slices.ContainsFunc(op.Parameters, func(p spec.Parameter) bool { return p.In == in && p.Name == name })
	})
	if err != nil {
		return nil, err
	}

	l := &layout{plan: &request.Plan{Method: e.Method, Base: c.base, Path: path, Accept: op.Accept}}
	l.plan.Reserved = slices.Concat(slices.Collect(maps.Keys(c.base.Query())), c.cookieNames(), path.QueryNames())
	if e.Method == http.MethodPatch {
		l.defaults = toolschema.InDescriptions
	}
	for _, p := range matchPath(op.Parameters, path.Names()) {
		if err := c.addParameter(l, p); err != nil {
			return nil, err
		}
	}
	l.plan.Credentials = c.doc.QueryKeys

	var bodyArguments []toolschema.Property
	if op.Body != nil {
		bodyArguments, err = c.addBody(l, op.Body)
		if err != nil {
			return nil, err
		}
	}
	l.nameParameters(bodyArguments)
	l.arguments = append(l.arguments, bodyArguments...)
	return l, nil
}

// matchPath returns the parameters with exactly one for each name in the path.
// Documents leave some undeclared, and declare others that the path lacks.
func matchPath(parameters []spec.Parameter, names []string) []spec.Parameter {
	var matched []spec.Parameter
	missing := slices.Clone(names)
	for _, p := range parameters {
		if p.In == spec.InPath {
			p.Name = request.PlainName(p.Name)
			p.Required = true
			place := slices.Index(missing, p.Name)
			if place < 0 {
				continue
			}
			missing = slices.Delete(missing, place, place+1)
		}
		matched = append(matched, p)
	}
	for _, name := range missing {
		matched = append(matched, spec.Parameter{Name: name, In: spec.InPath, Required: true})
	}
	return matched
}

// ownHeaders are never the model's. OpenAPI says so of the first three, and
// the others decide where a request goes, who sends it or how it is framed.
var ownHeaders = []string{
	"accept", "content-type", "authorization",
	"host", "cookie", "proxy-authorization", "transfer-encoding",
	"connection", "keep-alive", "proxy-connection", "upgrade", "te", "trailer", "expect",
}

// methodOverride matches the headers that could turn a read into a write.
var methodOverride = regexp.MustCompile(`(?i)^x-(http-method|method-override|http-method-override)$`)

// addParameter makes a parameter an argument, unless the host or the library fills it.
func (c *converter) addParameter(l *layout, p spec.Parameter) error {
	s := c.schemas.Read(p.Schema)
	if p.In == spec.InPath && !p.Schema.Exists() {
		s = toolschema.String()
	}
	switch {
	case p.In == spec.InHeader && exchange.IsIdempotencyKey(p.Name):
		maxLength, _ := strconv.Atoi(s.Keyword("maxLength")) // It is zero if there is none.
		l.keys = append(l.keys, exchange.KeyHeader{Name: p.Name, UUID: s.Keyword("format") == `"uuid"`, MaxLength: maxLength})
		return nil
	case p.In == spec.InHeader && strings.EqualFold(p.Name, "Content-Length"):
		l.plan.StatesLength = p.Required
		return nil
	case c.isHosts(p):
		return nil
	case p.In == spec.InHeader && methodOverride.MatchString(p.Name) && effectOf(l.plan.Method) == toolreg.ReadOnly:
		return nil
	case p.In == spec.InHeader && strings.EqualFold(p.Name, "Accept-Encoding"):
		// net/http sends gzip where the header is absent. The model must choose only if the document rules that out.
		if enum := s.Keyword("enum"); enum == "" || strings.Contains(enum, "gzip") {
			return nil
		}
		p.Required = true
	case p.In == spec.InHeader && !headerName.MatchString(p.Name) && p.Required:
		return fmt.Errorf("it requires the header %q, which is no valid name for one", tree.Shorten(p.Name, maxName))
	case p.In == spec.InHeader && !headerName.MatchString(p.Name):
		return nil
	}

	if !p.Style.Whole {
		s = s.Sendable(p.Required)
	}
	// No style can write a nested object in a header, so the servers that ask for one read JSON.
	if p.In == spec.InHeader && isNested(s) {
		p.Style.Whole = true
	}
	s.Description = cmp.Or(p.Description, s.Description)
	s.Deprecated = s.Deprecated || p.Deprecated
	s.IsParameter = true
	parameter := request.Parameter{Name: p.Name, In: p.In, Required: p.Required, Style: p.Style}
	for _, property := range s.AllProperties() {
		parameter.Keys = append(parameter.Keys, property.Name)
	}
	l.plan.Parameters = append(l.plan.Parameters, parameter)
	l.arguments = append(l.arguments, toolschema.Property{Schema: s, Required: p.Required})
	return nil
}

// isNested reports whether a schema has a property that is an object or an array.
func isNested(s toolschema.Schema) bool {
	return slices.ContainsFunc(s.AllProperties(), func(p toolschema.Property) bool {
		return p.Schema.Is("object") || p.Schema.Is("array")
	})
}

// isHosts reports whether a parameter is not the model's to fill.
func (c *converter) isHosts(p spec.Parameter) bool {
	switch p.In {
	case spec.InHeader:
		isIt := func(name string) bool { return foldHeader(name) == foldHeader(p.Name) }
		return slices.ContainsFunc(slices.Collect(maps.Keys(c.headers)), isIt) || slices.ContainsFunc(ownHeaders, isIt)
	case spec.InCookie:
		return slices.Contains(c.cookieNames(), p.Name)
	case spec.InQuery:
		return c.base.Query().Has(p.Name)
	default:
		return false
	}
}

// foldHeader returns one spelling for X-Api-Key and x_api_key, which CGI and its heirs do not tell apart.
func foldHeader(name string) string { return strings.ReplaceAll(strings.ToLower(name), "_", "-") }

// cookieNames returns the names of the cookies among the host's headers.
func (c *converter) cookieNames() []string {
	var names []string
	for cookie := range strings.SplitSeq(c.headers.Get("Cookie"), ";") {
		if name, _, ok := strings.Cut(cookie, "="); ok {
			names = append(names, strings.TrimSpace(name))
		}
	}
	return names
}

// nameParameters gives each parameter its argument: its own name, or that with its location where names clash.
func (l *layout) nameParameters(bodyArguments []toolschema.Property) {
	taken := nameSet{}
	uses := map[string]int{}
	for _, argument := range bodyArguments {
		taken.add(argument.Name)
		uses[argument.Name]++
	}
	parameters := l.plan.Parameters
	for _, p := range parameters {
		uses[p.Name]++
	}
	for i, p := range parameters {
		if uses[p.Name] == 1 {
			parameters[i].Argument = taken.add(p.Name)
		}
	}
	for i, p := range parameters {
		if p.Argument == "" {
			parameters[i].Argument = taken.add(string(p.In) + "_" + p.Name)
			l.arguments[i].Schema.StandsFor = p.Name
		}
		l.arguments[i].Name = parameters[i].Argument
	}
}
