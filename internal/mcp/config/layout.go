package config

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// This file knows where each program keeps its servers in its file.

// A listing is one place in a file that gives a server.
type listing struct {
	hujson.Value
	project string // the folder that it is for, if not the file's
	off     bool   // a list elsewhere in the file turns it off
}

// scopeOf returns what follows from where a file is.
func scopeOf(path string) scope {
	dir := filepath.Dir(path)
	s, isSettings := scope{workspace: dir}, strings.EqualFold(filepath.Base(path), "settings.json")
	switch strings.ToLower(filepath.Base(dir)) {
	case ".vscode":
		s.workspace = filepath.Dir(dir)
		s.runsInWorkspace = true
	case ".cursor":
		s.workspace = filepath.Dir(dir)
	case ".gemini":
		s.workspace = filepath.Dir(dir)
		s.bareVariables = isSettings
	case "gemini-cli", "geminicli": // its settings for the whole system
		s.bareVariables = isSettings
	}
	return s
}

// findEntries returns the places that give each server's name.
func findEntries(root hujson.Value, path string) (map[string][]listing, error) {
	entries := map[string][]listing{}
	lists := slices.Concat(membersAt(root, "mcpServers"), membersAt(root, "servers"), membersAt(root, "mcp", "servers"))
	projects := projectsOf(root)
	if len(lists) == 0 && len(projects) == 0 && filepath.Base(path) != ".claude.json" {
		if err := refuseOthers(root); err != nil {
			return nil, err
		}
		if !isFlat(root) || filepath.Base(path) == "package.json" {
			return nil, errors.New(`it has neither "mcpServers" nor "servers" at its top level; list the servers under one of them`)
		}
		for _, m := range members(root) {
			if name := nameOf(m); name != "$schema" {
				entries[name] = append(entries[name], listing{Value: m.Value})
			}
		}
	}
	for _, list := range lists {
		if kind := list.Value.Kind(); kind != '{' && kind != 'n' {
			return nil, errors.New(`"mcpServers" and "servers" must be objects, with each server under its name`)
		}
		for _, m := range members(list) {
			entries[nameOf(m)] = append(entries[nameOf(m)], listing{Value: m.Value})
		}
	}

	off := stringSet(membersAt(root, "mcp", "excluded")) // This list is Gemini CLI's.
	if project, ok := nearestProject(projects); ok {
		maps.Copy(off, stringSet(membersAt(project.Value, "disabledMcpServers")))
		own := map[string][]listing{}
		for _, list := range membersAt(project.Value, "mcpServers") {
			for _, m := range members(list) {
				own[nameOf(m)] = append(own[nameOf(m)], listing{Value: m.Value, project: nameOf(project)})
			}
		}
		maps.Copy(entries, own) // They replace the user's servers of the same names.
	}
	allowed := membersAt(root, "mcp", "allowed")
	on := stringSet(allowed)
	for name, listings := range entries {
		listings[0].off = off[name] || len(on) > 0 && !on[name]
	}
	return entries, nil
}

// projectsOf returns the projects of Claude Code's ~/.claude.json.
func projectsOf(root hujson.Value) (projects []hujson.ObjectMember) {
	for _, list := range membersAt(root, "projects") {
		for _, m := range members(list) {
			if len(membersAt(m.Value, "mcpServers"))+len(membersAt(m.Value, "disabledMcpServers")) > 0 || filepath.IsAbs(nameOf(m)) {
				projects = append(projects, m)
			}
		}
	}
	return projects
}

// nearestProject returns the project around the working directory. The servers of
// the others hold credentials that are not meant for this one.
func nearestProject(projects []hujson.ObjectMember) (project hujson.ObjectMember, ok bool) {
	dir, err := os.Getwd()
	if err != nil {
		return project, false
	}
	for {
		for _, m := range projects {
			if sameFolder(nameOf(m), dir) {
				return m, true
			}
		}
		if filepath.Dir(dir) == dir {
			return project, false
		}
		dir = filepath.Dir(dir)
	}
}

func sameFolder(a, b string) bool {
	x, errA := os.Stat(a)
	y, errB := os.Stat(b)
	return errA == nil && errB == nil && filepath.IsAbs(a) && os.SameFile(x, y)
}

// isFlat reports whether a file holds servers and nothing else, as a plugin's .mcp.json does.
func isFlat(root hujson.Value) (flat bool) {
	for _, m := range members(root) {
		if m.Value.Value.Kind() != '{' && nameOf(m) != "$schema" {
			return false
		}
		flat = flat || slices.ContainsFunc(members(m.Value), func(key hujson.ObjectMember) bool {
			return nameOf(key) == "command" || slices.Contains(urlKeys, nameOf(key))
		})
	}
	return flat
}

const rewrite = `, which is not read; list its servers under "mcpServers" in a JSON file`

// tomlServers matches the start of the servers in Codex's config.toml.
var tomlServers = regexp.MustCompile(`(?m)^[ \t]*\[?[ \t]*"?mcp_servers"?[ \t]*[].=]`)

var errCodex = errors.New("it is a TOML file such as Codex's config.toml" + rewrite)

// refuseOthers names the programs whose JSON files have a form of their own.
func refuseOthers(root hujson.Value) error {
	if len(membersAt(root, "context_servers")) > 0 {
		return errors.New(`it is Zed's settings, with "context_servers"` + rewrite)
	}
	isOpencode := slices.ContainsFunc(membersAt(root, "$schema"), func(v hujson.Value) bool { return strings.Contains(textOf(v), "opencode") })
	for _, section := range membersAt(root, "mcp") {
		for _, m := range members(section) {
			isOpencode = isOpencode || slices.ContainsFunc(membersAt(m.Value, "type"), func(v hujson.Value) bool {
				return textOf(v) == "local" || textOf(v) == "remote"
			})
		}
	}
	if isOpencode {
		return errors.New("it is a file of opencode" + rewrite)
	}
	return nil
}

func members(v hujson.Value) []hujson.ObjectMember {
	if object, ok := v.Value.(*hujson.Object); ok {
		return object.Members
	}
	return nil
}

// membersAt returns each value at a path of keys, any of which may be given twice.
func membersAt(v hujson.Value, path ...string) (values []hujson.Value) {
	if len(path) == 0 {
		return []hujson.Value{v}
	}
	for _, m := range members(v) {
		if nameOf(m) == path[0] {
			values = append(values, membersAt(m.Value, path[1:]...)...)
		}
	}
	return values
}

func stringSet(lists []hujson.Value) map[string]bool {
	set := map[string]bool{}
	for _, list := range lists {
		if array, ok := list.Value.(*hujson.Array); ok {
			for _, item := range array.Elements {
				set[textOf(item)] = true
			}
		}
	}
	return set
}

func nameOf(m hujson.ObjectMember) string { return textOf(m.Name) }

func textOf(v hujson.Value) string {
	text, _ := v.Value.(hujson.Literal)
	return text.String()
}
