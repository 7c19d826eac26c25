// Package config reads the files in which Claude Desktop, Claude Code,
// Cursor and VS Code list MCP servers.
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

// A Server is an entry of a file, with its variables expanded.
type Server struct {
	Name string

	Command string
	Args    []string
	Env     map[string]string
	Dir     string

	URL     string
	Headers map[string]string
	SSE     bool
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
	if err != nil {
		return nil, err
	}
	entries, err := findEntries(root)
	if err != nil {
		return nil, err
	}

	var servers []Server
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		server, err := readEntry(entries[name], scope{workspaceOf(path)})
		if err != nil {
			last := entries[name][len(entries[name])-1]
			line := 1 + bytes.Count(text[:last.StartOffset], []byte("\n"))
			errs = append(errs, fmt.Errorf("line %d: left out the server %q: %w", line, name, err))
		} else if server != nil {
			server.Name = name
			servers = append(servers, *server)
		}
	}
	return servers, errors.Join(errs...)
}

// workspaceOf returns the folder that a file configures.
func workspaceOf(path string) string {
	dir := filepath.Dir(path)
	if base := strings.ToLower(filepath.Base(dir)); base == ".vscode" || base == ".cursor" {
		return filepath.Dir(dir)
	}
	return dir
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

// findEntries returns the values that the file gives for each server's name.
func findEntries(root hujson.Value) (map[string][]hujson.Value, error) {
	lists := slices.Concat(membersNamed(root, "mcpServers"), membersNamed(root, "servers"))
	for _, section := range membersNamed(root, "mcp") { // of VS Code's settings.json
		lists = append(lists, membersNamed(section, "servers")...)
	}
	if len(lists) == 0 {
		return nil, errors.New(`it has neither "mcpServers" nor "servers" at its top level; list the servers under one of them`)
	}
	entries := map[string][]hujson.Value{}
	for _, list := range lists {
		object, ok := list.Value.(*hujson.Object)
		if !ok {
			if list.Value.Kind() == 'n' {
				continue
			}
			return nil, errors.New(`"mcpServers" and "servers" must be objects, with each server under its name`)
		}
		for _, m := range object.Members {
			entries[nameOf(m)] = append(entries[nameOf(m)], m.Value)
		}
	}
	return entries, nil
}

func membersNamed(v hujson.Value, name string) (values []hujson.Value) {
	if object, ok := v.Value.(*hujson.Object); ok {
		for _, m := range object.Members {
			if nameOf(m) == name {
				values = append(values, m.Value)
			}
		}
	}
	return values
}

func nameOf(m hujson.ObjectMember) string {
	name, _ := m.Name.Value.(hujson.Literal) // the parser allows only strings
	return name.String()
}

// readEntry returns the one server that the values stand for, or nil if it is disabled.
func readEntry(values []hujson.Value, vars scope) (*Server, error) {
	var entry *jsontree.Node
	for _, v := range values {
		v = v.Clone()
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
