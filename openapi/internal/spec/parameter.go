package spec

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/toolreg/toolreg/openapi/internal/media"
	"github.com/toolreg/toolreg/openapi/internal/style"
	"github.com/toolreg/toolreg/openapi/internal/tree"
)

// A Location is the part of a request that a parameter goes in.
type Location string

// The locations. Swagger's own two become an operation's [Body].
const (
	InPath   Location = "path"
	InQuery  Location = "query"
	InHeader Location = "header"
	InCookie Location = "cookie"

	inBody Location = "body"
	inForm Location = "formdata"
)

// A Parameter is one named value of a request.
type Parameter struct {
	Name        string
	In          Location
	Description string
	Required    bool
	Deprecated  bool
	Schema      tree.Node
	Style       style.Style
}

// parameters reads those of a path and then those of its operation, which replace any with the same name and location.
func (d *Document) parameters(lists ...tree.Node) ([]Parameter, error) {
	type identity struct {
		in   Location
		name string
	}
	var all []Parameter
	places := map[identity]int{}
	for _, list := range lists {
		if list.Exists() && list.Kind() != tree.Array && list.JSON() != "{}" {
			return nil, errors.New(`its "parameters" is not a list`)
		}
		for node := range list.Items() {
			p, err := d.parameter(node)
			if err != nil {
				return nil, err
			}
			if p.Name == "" && p.In != inBody {
				continue
			}
			id := identity{p.In, p.Name}
			if p.In == InHeader {
				id.name = strings.ToLower(p.Name)
			}
			if place, ok := places[id]; ok {
				all[place] = p
				continue
			}
			places[id] = len(all)
			all = append(all, p)
		}
	}
	return all, nil
}

func (d *Document) parameter(given tree.Node) (Parameter, error) {
	node, err := d.Refs.Follow(given)
	if err != nil {
		return Parameter{}, err
	}
	p := Parameter{
		Name:        node.Get("name").Text(),
		In:          Location(strings.ToLower(node.Get("in").Excerpt(maxQuoted))),
		Description: cmp.Or(given.Get("description").Excerpt(MaxDescription), node.Get("description").Excerpt(MaxDescription)),
		Required:    node.Get("required").IsTrue(),
		Deprecated:  node.Get("deprecated").IsTrue(),
		Schema:      node.Get("schema"),
	}
	// An optional one with an empty name is a blank row that an editor has left. It is passed over.
	if p.Name == "" && p.In != inBody && (p.Required || !node.Get("name").Exists()) {
		return Parameter{}, errors.New("a parameter has no name")
	}
	if !slices.Contains([]Location{InPath, InQuery, InHeader, InCookie, inBody, inForm}, p.In) {
		return Parameter{}, fmt.Errorf(`the parameter %q has no "in" that names a part of a request`, tree.Shorten(p.Name, maxQuoted))
	}

	for mediaType, content := range node.Get("content").Members() {
		p.Schema = content.Get("schema")
		p.Style.JSON = media.Classify(mediaType) == media.JSON
		p.Style.Whole = true
		return p, nil
	}
	if !p.Schema.Exists() && p.In != inBody {
		p.Schema = node // Swagger has the keywords of the schema in the parameter itself.
	}
	if d.Version == Swagger2 {
		p.Style, err = collectionFormat(node)
	} else {
		p.Style, err = readStyle(node, p.In)
	}
	if err != nil {
		return Parameter{}, fmt.Errorf("the parameter %q: %w", tree.Shorten(p.Name, maxQuoted), err)
	}
	return p, nil
}

// readStyle reads the style of a Parameter Object or an Encoding Object.
func readStyle(node tree.Node, in Location) (style.Style, error) {
	name := node.Get("style").Excerpt(maxQuoted)
	if name == "" && (in == InPath || in == InHeader) {
		name = "simple"
	}
	s := style.Style{
		Explode:       node.Get("explode").IsTrue(),
		AllowReserved: in == InQuery && node.Get("allowReserved").IsTrue(),
	}
	switch name {
	case "form", "":
		s.Explode = !node.Get("explode").IsFalse()
	case "simple":
	case "label":
		s.Label = true
	case "matrix":
		s.Matrix = true
	case "spaceDelimited":
		s.Delimiter = " "
	case "pipeDelimited":
		s.Delimiter = "|"
	case "deepObject":
		s.Deep = true
	default:
		return style.Style{}, fmt.Errorf("its style %q is none of OpenAPI's", name)
	}
	return s, nil
}

var delimiters = map[string]string{"": ",", "csv": ",", "multi": ",", "ssv": " ", "tsv": "\t", "pipes": "|"}

// collectionFormat reads the style of a Swagger parameter.
func collectionFormat(node tree.Node) (style.Style, error) {
	format := node.Get("collectionFormat").Excerpt(maxQuoted)
	if delimiters[format] == "" {
		return style.Style{}, fmt.Errorf("its collectionFormat %q is none of Swagger's", format)
	}
	s := style.Style{Explode: format == "multi", Delimiter: delimiters[format]}
	for items := node.Get("items"); items.Get("type").Text() == "array"; items = items.Get("items") {
		s.Inner = append(s.Inner, cmp.Or(delimiters[items.Get("collectionFormat").Text()], ","))
	}
	return s, nil
}

var separators = strings.NewReplacer("_", "", "-", "", ".", "", " ", "")

// FoldName returns one spelling for tenant_id, tenantId and Tenant-ID.
func FoldName(name string) string { return separators.Replace(strings.ToLower(name)) }
