// Package request makes the HTTP request of one call from its arguments. Whatever
// they hold, each stays within the part of the request that the document gives it.
package request

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/openapi/internal/spec"
	"github.com/toolreg/toolreg/openapi/internal/style"
	"github.com/toolreg/toolreg/openapi/internal/tree"
)

// A Plan says where each argument of a tool goes. It holds nothing of the
// document's tree, and is safe for concurrent use.
type Plan struct {
	Method     string
	Base       *url.URL // for its origin, its user and its query
	Path       *Path
	Parameters []Parameter
	Body       *Body // nil if there is none
	Accept     string
	// StatesLength says that the document requires Content-Length, even where there is no body.
	StatesLength bool
	// Reserved are the names that the host or the path sets, in the query or as cookies.
	Reserved []string
	// Credentials are the query parameters of the document's security schemes.
	Credentials []string
}

// A Parameter is an argument that goes in the path, the query, a header or a cookie.
type Parameter struct {
	Argument string
	Name     string
	In       spec.Location
	Required bool
	Style    style.Style
	// Keys are the properties that it declares, if it is an object.
	Keys []string
}

// A Request is what a call sends, apart from the host's own headers.
type Request struct {
	Method string
	URL    *url.URL
	Header http.Header
	Body   []byte
	// StatesLength is that of the plan.
	StatesLength bool
}

// Build returns the request for the arguments of a call. Its error is [toolreg.ErrInvalidArgs].
func (p *Plan) Build(args []byte) (*Request, error) {
	doc, err := tree.ParseJSON(args)
	if err == nil && doc.Root().Kind() != tree.Object {
		err = errors.New("they are not a JSON object")
	}
	if err != nil {
		return nil, refusal("", err)
	}
	values, err := p.valuesOf(doc.Root())
	if err != nil {
		return nil, err
	}

	b := builder{plan: p, header: http.Header{}, inPath: map[string]string{}, owners: map[spec.Location]*owners{}}
	for _, parameter := range p.Parameters {
		if err := b.add(parameter, values[parameter.Argument]); err != nil {
			return nil, refusal(parameter.Argument, err)
		}
	}
	req, err := b.finish()
	if err != nil {
		return nil, err
	}
	if p.Body != nil {
		taken := func() *owners { return b.ownersIn(spec.InQuery) }
		if err := p.Body.write(req, doc.Root(), values, taken); err != nil {
			return nil, err
		}
	}
	if err := doc.Err(); err != nil {
		return nil, refusal("", errors.New("they are too large to be sent"))
	}
	return req, nil
}

// valuesOf returns the arguments by name. A registry has refused any that the tool lacks, but a direct call has not.
func (p *Plan) valuesOf(args tree.Node) (map[string]tree.Node, error) {
	values := map[string]tree.Node{}
	for _, parameter := range p.Parameters {
		values[parameter.Argument] = tree.Node{}
	}
	if p.Body != nil {
		for _, name := range p.Body.arguments() {
			values[name] = tree.Node{}
		}
	}
	for name, value := range args.Members() {
		if _, known := values[name]; !known {
			return nil, refusal(name, errors.New("the tool has no such argument"))
		}
		values[name] = value
	}
	return values, nil
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// refusal returns the error for an argument that cannot be sent, or for all of them if the name is empty.
func refusal(argument string, err error) error {
	field := toolreg.FieldError{Message: err.Error()}
	line := field.Message
	if argument != "" {
		field.Path = "/" + pointerEscapes.Replace(argument)
		line = field.Path + ": " + line
	}
	return &toolreg.Error{Kind: toolreg.ErrInvalidArgs, Message: "invalid arguments:\n- " + line, Fields: []toolreg.FieldError{field}, NoEffect: true}
}

// A builder collects the parameters of one request.
type builder struct {
	plan    *Plan
	inPath  map[string]string // escaped, by name
	query   []string
	cookies []string
	header  http.Header
	owners  map[spec.Location]*owners
}

func (b *builder) add(p Parameter, value tree.Node) error {
	pairs, err := p.Style.Pairs(p.Name, value)
	if err != nil {
		return err
	}
	if pairs == nil {
		return p.checkMayBeLeftOut(value)
	}
	// Only in these places is a key read as the name of a parameter.
	if pairs[0].Keyed && (p.In == spec.InQuery || p.In == spec.InCookie || p.Style.Matrix) {
		if err := b.ownersIn(p.In).claim(p.Name, pairs); err != nil {
			return err
		}
	}
	switch p.In {
	case spec.InPath:
		b.inPath[p.Name] = p.Style.Path(pairs)
	case spec.InQuery:
		b.query = append(b.query, p.Style.Query(pairs)...)
	case spec.InCookie:
		b.cookies = append(b.cookies, p.Style.Query(pairs)...)
	case spec.InHeader:
		if err := p.Style.CheckHeaderItems(value); err != nil {
			return err
		}
		text, err := p.Style.Header(pairs)
		if err != nil {
			return err
		}
		b.header.Set(p.Name, text)
	}
	return nil
}

// checkMayBeLeftOut refuses a value that comes to nothing in the request, such as null, where one is required.
func (p Parameter) checkMayBeLeftOut(value tree.Node) error {
	// The members of an exploded object are parameters themselves, and each may be optional.
	if !p.Required || p.In == spec.InPath || value.Kind() == tree.Object && p.Style.Explode {
		return nil
	}
	return errors.New("it is required, so it must not be null or empty")
}

// ownersIn returns the names that are taken for a location. Many servers merge the
// query with the path's parameters and a form's fields, so those all count.
func (b *builder) ownersIn(in spec.Location) *owners {
	if b.owners[in] == nil {
		b.owners[in] = b.plan.owners(in)
	}
	return b.owners[in]
}

func (b *builder) finish() (*Request, error) {
	path, query, err := b.plan.Path.expand(b.inPath)
	if fault, ok := errors.AsType[*segmentError](err); ok {
		return nil, refusal(b.plan.argumentInPath(fault.parameter), err)
	}
	target := *b.plan.Base
	target.RawPath = path
	target.Path, err = url.PathUnescape(path)
	// net/url would escape a path that it finds wrong anew, and so turn %2F into a slash.
	if err != nil || target.EscapedPath() != path {
		return nil, refusal("", fmt.Errorf("they make the path %q, which is not valid", path))
	}
	if target.RawQuery != "" {
		query = append([]string{target.RawQuery}, query...)
	}
	target.RawQuery = strings.Join(append(query, b.query...), "&")

	if b.cookies != nil {
		b.header.Set("Cookie", strings.Join(b.cookies, "; "))
	}
	if b.plan.Accept != "" {
		b.header.Set("Accept", b.plan.Accept)
	}
	return &Request{Method: b.plan.Method, URL: &target, Header: b.header, StatesLength: b.plan.StatesLength}, nil
}

func (p *Plan) argumentInPath(name string) string {
	for _, parameter := range p.Parameters {
		if parameter.In == spec.InPath && parameter.Name == name {
			return parameter.Argument
		}
	}
	return ""
}
