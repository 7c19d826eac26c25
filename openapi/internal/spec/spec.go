// Package spec reads the operations of a Swagger 2.0, OpenAPI 3.0 or OpenAPI 3.1
// document into one form. It leaves their schemas as nodes of the document.
package spec

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/toolreg/toolreg/openapi/internal/tree"
)

const (
	// MaxDescription is the length to which the description of a parameter or a schema is cut.
	MaxDescription = 2 << 10

	maxOperationDescription = 8 << 10
	maxID                   = 1 << 10
	maxOperations           = 200_000

	// maxQuoted is how much of the document's own text an error repeats.
	maxQuoted = 200
)

// A Version is an edition of the specification.
type Version uint8

// The versions.
const (
	Swagger2 Version = iota
	OpenAPI30
	OpenAPI31
)

// A Document is the description of an API.
type Document struct {
	Version Version
	Refs    *Refs
	// QueryKeys are the names of the query parameters that its security schemes use.
	QueryKeys []string

	root    tree.Node
	servers []server
}

// Open checks the version of a document.
func Open(root tree.Node) (*Document, error) {
	d := &Document{root: root, Refs: NewRefs(root)}
	swagger := root.Get("swagger").Excerpt(maxQuoted)
	openAPI := root.Get("openapi").Excerpt(maxQuoted)
	switch {
	case strings.HasPrefix(openAPI+".", "3.1."):
		d.Version = OpenAPI31
	case strings.HasPrefix(openAPI+".", "3.0."), openAPI == "3":
		d.Version = OpenAPI30
	case openAPI == "" && strings.HasPrefix(swagger+".", "2."):
		d.Version = Swagger2
	case openAPI+swagger == "":
		return nil, errors.New(`it has no "openapi" or "swagger" field at its top, so it is no OpenAPI document`)
	default:
		return nil, fmt.Errorf("its version is %q; convert it to Swagger 2.0, OpenAPI 3.0 or OpenAPI 3.1", openAPI+swagger)
	}
	d.servers = readServers(root.Get("servers"))
	d.readQueryKeys(root.Get("securityDefinitions"))
	d.readQueryKeys(root.Get("components").Get("securitySchemes"))
	return d, nil
}

func (d *Document) readQueryKeys(schemes tree.Node) {
	for _, scheme := range schemes.Members() {
		if scheme.Get("in").Text() == "query" {
			d.QueryKeys = append(d.QueryKeys, scheme.Get("name").Text())
		}
	}
}

// An Entry is an operation as the document lists it. [Document.Read] reads the rest.
type Entry struct {
	ID     string // it may be empty
	Method string // in upper case; "*" for a path whose operations cannot be listed
	Path   string

	item      tree.Node // the Path Item Object
	operation tree.Node
	err       error
}

// Route returns the method and the path, as in "GET /pets/{id}".
func (e Entry) Route() string { return e.Method + " " + e.Path }

var methods = []string{"GET", "PUT", "POST", "DELETE", "OPTIONS", "HEAD", "PATCH", "TRACE"}

// Entries lists the operations, in the document's order.
func (d *Document) Entries() ([]Entry, error) {
	paths := d.root.Get("paths")
	if paths.Exists() && paths.Kind() != tree.Object {
		return nil, errors.New(`its "paths" is not an object`)
	}
	var entries []Entry
	for path, item := range paths.Members() {
		if strings.HasPrefix(path, "x-") || !item.Exists() {
			continue
		}
		entries = append(entries, entriesOf(path, item)...)
		target, err := d.Refs.Follow(item)
		if err == nil && target.Kind() != tree.Object {
			err = errors.New("the path's value is not an object")
		}
		if err != nil {
			entries = append(entries, Entry{Method: "*", Path: path, err: err})
		} else if target != item {
			entries = append(entries, inheritedEntries(path, item, target)...)
		}
		if len(entries) > maxOperations {
			return nil, fmt.Errorf("it has more than %d operations; split it", maxOperations)
		}
	}
	return entries, nil
}

func entriesOf(path string, item tree.Node) []Entry {
	var entries []Entry
	for key, operation := range item.Members() {
		method := strings.ToUpper(key)
		if slices.Contains(methods, method) {
			id := operation.Get("operationId").Excerpt(maxID)
			entries = append(entries, Entry{ID: id, Method: method, Path: path, item: item, operation: operation})
		}
	}
	return entries
}

// inheritedEntries returns the operations that a path item has only through its $ref.
func inheritedEntries(path string, item, target tree.Node) []Entry {
	entries := slices.DeleteFunc(entriesOf(path, target), func(e Entry) bool {
		return item.Get(strings.ToLower(e.Method)).Exists()
	})
	for i := range entries {
		entries[i].item = item
	}
	return entries
}

// shared returns a field that a path item has for all its operations, itself or through its $ref.
func (d *Document) shared(e Entry, field string) tree.Node {
	if own := e.item.Get(field); own.Exists() {
		return own
	}
	target, _ := d.Refs.Follow(e.item) // Entries has reported the fault.
	return target.Get(field)
}
