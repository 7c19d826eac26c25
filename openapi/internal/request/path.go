package request

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/toolreg/toolreg/openapi/internal/spec"
)

// A Path is the template of an operation's path.
type Path struct {
	segments []template
	// extended has the place of each segment that ends in an extension, as {id}{.format} does.
	extended map[int]bool
	// query has the pairs of a path such as /search?kind=user, which OpenAPI forbids and documents have.
	query []template
}

// A template is escaped text and the names of parameters, in turns. It begins and ends with text.
type template []string

var placeholder = regexp.MustCompile(`\{[^{}]+\}`)

// ParsePath reads a path as a document has it, and puts it after a base path.
// declares reports whether the operation has a parameter.
func ParsePath(base, path string, declares func(in spec.Location, name string) bool) (*Path, error) {
	const longest = 8 << 10
	if len(path) > longest {
		return nil, fmt.Errorf("its path has more than %d bytes", longest)
	}
	// Documents add a fragment to give one path several operations. No client sends it.
	path, fragment, _ := strings.Cut(path, "#")
	path = queryExpression.ReplaceAllString(path, "")
	path, query, _ := strings.Cut(path, "?")

	p := Path{extended: map[int]bool{}}
	for segment := range strings.SplitSeq(base, "/") {
		p.segments = append(p.segments, template{escapeLiteral(segment)})
	}
	for segment := range strings.SplitSeq(strings.TrimPrefix(path, "/"), "/") {
		if match := extension.FindStringSubmatch(segment); match != nil {
			p.extended[len(p.segments)] = true
			// Documents declare the parameter either with the dot or without it.
			if name := match[2]; declares(spec.InPath, name) && !declares(spec.InPath, "."+name) {
				segment = match[1] + "{" + name + "}"
			}
		}
		p.segments = append(p.segments, parseTemplate(segment))
	}
	for _, segment := range p.segments {
		if len(segment) == 1 && plainSegment(segment[0]) == ".." {
			return nil, errors.New(`its path has the segment "..", which would leave BaseURL`)
		}
	}
	for pair := range strings.SplitSeq(query, "&") {
		name, _, _ := strings.Cut(pair, "=")
		if pair != "" && !declares(spec.InQuery, strings.Trim(name, "{}")) {
			p.query = append(p.query, parseTemplate(pair))
		}
	}
	if !p.carriesAllOf(fragment, declares) {
		return nil, errors.New(`its path has a parameter after "#", which no request can carry; mend the path`)
	}
	return &p, nil
}

// carriesAllOf reports whether each parameter that a fragment names is sent in the path or the query.
func (p *Path) carriesAllOf(fragment string, declares func(in spec.Location, name string) bool) bool {
	inPath := p.Names()
	t := parseTemplate(queryExpression.ReplaceAllString(fragment, ""))
	for _, name := range t.names() {
		isInQuery := declares(spec.InQuery, name) && !declares(spec.InPath, name)
		if !isInQuery && !slices.Contains(inPath, name) {
			return false
		}
	}
	return true
}

// queryExpression matches RFC 6570's {?a,b}, which only repeats the query parameters.
var queryExpression = regexp.MustCompile(`\{[?&][^{}]*\}`)

// extension matches a segment that ends in RFC 6570's {.name}, which stands for a dot
// and the value. In a segment that is only {.id}, the dot is a part of the name.
var extension = regexp.MustCompile(`^(.*[A-Za-z0-9}])\{\.([^{}]+)\}$`)

func parseTemplate(text string) template {
	var t template
	end := 0
	for _, match := range placeholder.FindAllStringIndex(text, -1) {
		t = append(t, escapeLiteral(text[end:match[0]]), PlainName(text[match[0]+1:match[1]-1]))
		end = match[1]
	}
	return append(t, escapeLiteral(text[end:]))
}

// PlainName returns the name of a path parameter without the marks of {+name} and
// {name+}. They ask for slashes to be kept, which would let a value leave its segment.
func PlainName(name string) string { return strings.Trim(name, "+*") }

// needsEscape matches an escape, and each character that a path cannot have as it is.
var needsEscape = regexp.MustCompile(`%[0-9A-Fa-f]{2}|[^-A-Za-z0-9._~!$&'()*+,;=:@]`)

func escapeLiteral(text string) string {
	return needsEscape.ReplaceAllStringFunc(text, func(match string) string {
		if len(match) == 3 && match[0] == '%' {
			return match
		}
		return url.PathEscape(match)
	})
}

// Names returns the names of the parameters in the path, in order.
func (p *Path) Names() []string {
	var names []string
	for _, t := range slices.Concat(p.segments, p.query) {
		for _, name := range t.names() {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// names returns the names of the template's parameters, in order.
func (t template) names() []string {
	var names []string
	for i := 1; i < len(t); i += 2 {
		names = append(names, t[i])
	}
	return names
}

// endsIn reports whether the last segment begins with a parameter. A final slash does not count.
func (p *Path) endsIn(name string) bool {
	for _, t := range slices.Backward(p.segments) {
		if len(t) > 1 || t[0] != "" {
			return t[0] == "" && t[1] == name
		}
	}
	return false
}

// QueryNames returns the names that the path itself sets in the query.
func (p *Path) QueryNames() []string {
	var names []string
	for _, t := range p.query {
		name, _, _ := strings.Cut(t[0], "=")
		names = append(names, name)
	}
	return names
}

// A segmentError says that a value would send the request to another path.
type segmentError struct{ parameter string }

func (*segmentError) Error() string {
	return `it is a segment of the path, so it must not be empty, "." or ".."`
}

// expand fills in values that are escaped already.
func (p *Path) expand(values map[string]string) (path string, query []string, err error) {
	segments := make([]string, len(p.segments))
	for i, t := range p.segments {
		if p.extended[i] {
			segments[i] = t.expandWithExtension(values)
		} else {
			segments[i] = t.expand(values)
		}
		if len(t) > 1 && leadsElsewhere(segments[i], t[0]+values[t[1]]) {
			return "", nil, &segmentError{t[1]}
		}
	}
	for _, t := range p.query {
		query = append(query, t.expand(values))
	}
	return strings.Join(segments, "/"), query, nil
}

// leadsElsewhere reports whether a server may read a segment as another path. stem is
// the segment up to the end of its first value. Without that, /orders/{id}.json becomes
// /orders/.json, which a server that takes the extension off reads as all the orders.
// The same holds for the matrix parameters of /orders/{id};v=1.
func leadsElsewhere(segment, stem string) bool {
	plain := plainSegment(segment)
	isEmptyOrSuffix := stem == "" && (plain == "" || strings.HasPrefix(segment, "."))
	return plain == "." || plain == ".." || isEmptyOrSuffix
}

func (t template) expand(values map[string]string) string {
	var b strings.Builder
	for i, piece := range t {
		if i%2 == 1 {
			piece = values[piece]
		}
		b.WriteString(piece)
	}
	return b.String()
}

// expandWithExtension puts a dot before the last value, unless that is empty or begins with one.
func (t template) expandWithExtension(values map[string]string) string {
	last := len(t) - 2
	stem := t[:last].expand(values)
	value := values[t[last]]
	if value == "" {
		return stem
	}
	return stem + "." + strings.TrimPrefix(value, ".")
}

// plainSegment returns an escaped segment as a server may read it: decoded, and without its matrix parameters.
func plainSegment(segment string) string {
	segment, _, _ = strings.Cut(segment, ";")
	return strings.ReplaceAll(strings.ToLower(segment), "%2e", ".")
}
