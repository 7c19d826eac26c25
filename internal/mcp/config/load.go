// Package config reads the files in which editors and coding agents list MCP servers.
//
// Its errors name keys, variables and lines but quote no value, since the files
// hold credentials.
package config

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/toolreg/toolreg/internal/jsontree"
)

// maxBrackets bounds the nesting of a file, which the parser follows by recursion.
const maxBrackets = 200_000

// A Server is all of a server's configuration that a file can hold, with its variables
// expanded. The other packages take it in this form too, wherever it has come from.
type Server struct {
	Name string

	Command string
	Args    []string
	Env     map[string]string
	Dir     string

	URL     string
	Headers map[string]string
	SSE     bool

	IncludeTools []string // the server's own names, exactly, or "*"; nil is all
	ExcludeTools []string // patterns, which win over IncludeTools
}

// Load returns the enabled servers of a file by name, and an error that names
// each one that it had to leave out.
func Load(path string) ([]Server, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	root, err := parse(text)
	if err != nil && (tomlServers.Match(text) || filepath.Ext(path) == ".toml") {
		return nil, errCodex
	}
	if err != nil {
		return nil, err
	}
	entries, err := findEntries(root, path)
	if err != nil {
		return nil, err
	}
	excluded, err := generalExclusions(root)
	if err != nil {
		return nil, err
	}

	var servers []Server
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		server, err := readEntry(entries[name], scopeOf(path))
		if err != nil {
			last := entries[name][len(entries[name])-1]
			line := 1 + bytes.Count(text[:last.StartOffset], []byte("\n"))
			errs = append(errs, fmt.Errorf("line %d: left out the server %q: %w", line, name, err))
		}
		if server != nil {
			server.Name = name
			server.ExcludeTools = append(server.ExcludeTools, excluded...)
			servers = append(servers, *server)
		}
	}
	return servers, errors.Join(errs...)
}

func parse(text []byte) (hujson.Value, error) {
	if len(bytes.TrimSpace(text)) == 0 {
		return hujson.Value{}, errors.New(`the file is empty; it needs at least {"mcpServers": {}}`)
	}
	if bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) > maxBrackets {
		return hujson.Value{}, fmt.Errorf("it has more than %d objects and arrays; is it the right file?", maxBrackets)
	}
	root, err := hujson.Parse(text)
	if err == nil {
		return root, nil
	}
	message := strings.TrimPrefix(err.Error(), "hujson: ")
	if place, literal, ok := strings.Cut(message, "invalid literal: "); ok {
		message = place + "this is not a JSON value; put text in straight double quotes"
		if strings.HasPrefix(literal, `"`) {
			message = place + `this string is not valid JSON; close it on its line, and write each backslash as \\`
		}
	}
	return root, errors.New(message)
}

// readEntry returns the one server that the listings of a name stand for, or nil
// if it is disabled.
func readEntry(listings []listing, vars scope) (*Server, error) {
	first := listings[0]
	if first.off {
		return nil, nil
	}
	if first.project != "" {
		vars.workspace = first.project
		vars.runsInWorkspace = true
	}

	var entry *jsontree.Node
	for _, l := range listings {
		v := l.Clone()
		v.Standardize()
		node, err := jsontree.Parse(string(v.Pack()))
		if bad, ok := errors.AsType[*jsontree.ParseError](err); ok {
			return nil, fmt.Errorf("%s: %w", strings.Join(bad.Path, "."), bad.Err)
		}
		// A file that serves two programs may say the same under both keys.
		if entry != nil && jsontree.Canonical(entry.Value()) != jsontree.Canonical(node.Value()) {
			return nil, errors.New("it is listed twice, with different settings; remove or rename one")
		}
		entry = node
	}
	return readServer(entry, vars)
}
