package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/toolreg/toolreg/internal/jsontree"
)

// unsupported are the settings without which a server would run less safely
// than its file says, or not at all.
var unsupported = []struct{ key, why string }{
	{"sandboxEnabled", "there is no sandbox to run it in; turn that off to run it without one"},
	{"auth", "its settings are not read; take it out and set MCPConfig.OAuth, or put a token in its headers"},
	{"headersHelper", "no helper is run; put the values in its headers, with ${VAR}"},
}

// known are the keys that are read. Others are for the programs' own interfaces.
var known = slices.Concat(urlKeys, allowKeys, forbidKeys, []string{
	"type", "command", "args", "env", "envFile", "cwd", "headers", "disabled", "enabled",
	"sandboxEnabled", "auth", "headersHelper",
})

// Programs differ in what they call these.
var (
	urlKeys    = []string{"httpUrl", "url", "serverUrl"} // the first that is set holds
	allowKeys  = []string{"includeTools", "tools", "enabledTools"}
	forbidKeys = []string{"excludeTools", "disabledTools"}
)

// misspells reports whether name is key in another letter case, or a list of
// tools with its words apart, which would let a tool run that was turned off.
func misspells(name, key string) bool {
	if strings.HasSuffix(key, "Tools") && name != key {
		return strings.EqualFold(strings.NewReplacer("_", "", "-", "", " ", "").Replace(name), key)
	}
	return name != key && strings.EqualFold(strings.TrimSpace(name), key)
}

// readServer returns nil for a server that is disabled.
func readServer(entry *jsontree.Node, vars scope) (*Server, error) {
	if !entry.Is(jsontree.Object) {
		return nil, errors.New(`it must be an object with a "command" or a "url"`)
	}
	if off, err := isDisabled(entry); off || err != nil {
		return nil, err
	}
	for _, m := range entry.Members {
		for _, key := range known {
			if misspells(m.Name, key) {
				return nil, fmt.Errorf("the key %q must be written %q", m.Name, key)
			}
		}
	}
	for _, setting := range unsupported {
		if isSet(entry.Get(setting.key)) {
			return nil, fmt.Errorf("it has %q, but %s", setting.key, setting.why)
		}
	}

	r := &reader{entry: entry, vars: vars}
	server := &Server{}
	r.tools(server)
	hasCommand, hasURL := isSet(entry.Get("command")), isSet(entry.Get(r.urlKey()))
	switch kind := strings.ToLower(strings.TrimSpace(r.text("type"))); kind {
	case "stdio", "local":
		r.process(server)
	case "http", "streamable-http", "streamable_http", "streamablehttp", "sse":
		r.remote(server)
		server.SSE = kind == "sse"
	case "":
		switch {
		case hasCommand && hasURL:
			r.fail(errors.New(`it has both "command" and "url"; remove one, or give a "type"`))
		case hasURL:
			// Cursor's files have no type, and such a path is the convention.
			server.SSE = strings.HasSuffix(strings.TrimSuffix(r.remote(server), "/"), "/sse") && r.urlKey() != "httpUrl"
		case hasCommand:
			r.process(server)
		default:
			r.fail(errors.New(`it has neither "command" nor "url"; give one`))
		}
	default:
		r.fail(fmt.Errorf(`its type %q is none of "stdio", "http" and "sse"; for another, use MCPConfig.Transport`, kind))
	}
	if r.err != nil {
		return nil, r.err
	}
	return server, nil
}

func isDisabled(entry *jsontree.Node) (bool, error) {
	for _, key := range []string{"disabled", "enabled"} {
		switch flag := entry.Get(key); {
		case isAbsent(flag):
		case !flag.Is(jsontree.Bool):
			return false, fmt.Errorf("%q must be true or false, without quotes", key)
		case flag.IsTrue() == (key == "disabled"):
			return true, nil
		}
	}
	return false, nil
}

func isAbsent(n *jsontree.Node) bool { return n == nil || n.Is(jsontree.Null) }

func isSet(n *jsontree.Node) bool {
	switch {
	case n.Is(jsontree.Bool):
		return n.IsTrue()
	case n.Is(jsontree.String):
		return n.Text != ""
	case n.Is(jsontree.Array):
		return len(n.Items) > 0
	default:
		return !isAbsent(n)
	}
}

// A reader reads the fields of an entry, and keeps the first fault.
type reader struct {
	entry *jsontree.Node
	vars  scope
	err   error
}

func (r *reader) fail(err error) { r.err = cmp.Or(r.err, err) }

func (r *reader) process(s *Server) {
	s.Command = r.expandHome("command", strings.TrimSpace(r.text("command")))
	if s.Command == "" {
		r.fail(errors.New(`it has no "command"; name the program to run`))
	}
	args := r.entry.Get("args")
	if !isAbsent(args) && !args.Is(jsontree.Array) {
		r.fail(errors.New(`"args" must be an array, with one string for each argument`))
	}
	for i, arg := range args.Elements() {
		s.Args = append(s.Args, r.scalar(fmt.Sprintf("args[%d]", i), arg))
	}
	s.Dir = r.path("cwd")
	s.Env = r.table("env", r.envFile())
	if s.Dir == "" && r.vars.runsInWorkspace {
		s.Dir = r.vars.workspace
	}
}

// tools reads which tools to take. One must be in every list that allows.
func (r *reader) tools(s *Server) {
	described := describedTools(r.entry.Get("tools"))
	for _, tool := range described {
		off, err := isDisabled(tool.Value)
		r.fail(err)
		if off {
			s.ExcludeTools = append(s.ExcludeTools, tool.Name)
		}
	}
	for _, key := range allowKeys {
		if key == "tools" && described != nil {
			continue
		}
		switch names := r.names(key); {
		case names == nil || slices.Contains(names, "*"):
		case s.IncludeTools == nil:
			s.IncludeTools = names
		default:
			s.IncludeTools = slices.DeleteFunc(s.IncludeTools, func(name string) bool { return !slices.Contains(names, name) })
		}
	}
	for _, key := range forbidKeys {
		for _, name := range r.names(key) {
			s.ExcludeTools = append(s.ExcludeTools, excludedTool(name))
		}
	}
}

// describedTools returns the tools of a "tools" that describes them, and so is no list of those
// to take: an array of objects with names, or an object of objects with descriptions.
// It returns nil for any other value, which may be a restriction in a form that is not known.
func describedTools(list *jsontree.Node) (tools []jsontree.Member) {
	for _, tool := range list.Elements() {
		if tool.Get("name").Str() == "" {
			return nil
		}
		tools = append(tools, jsontree.Member{Name: tool.Get("name").Str(), Value: tool})
	}
	for _, tool := range list.Fields() {
		if tool.Value.Get("description") == nil {
			return nil
		}
		tools = append(tools, tool)
	}
	return tools
}

// names returns a list of tools, which is nil only if it is absent.
func (r *reader) names(key string) []string {
	list := r.entry.Get(key)
	switch {
	case isAbsent(list):
		return nil
	case list.Str() == "*":
		return []string{"*"}
	case !list.Is(jsontree.Array) || slices.ContainsFunc(list.Items, func(n *jsontree.Node) bool { return !n.Is(jsontree.String) }):
		r.fail(fmt.Errorf(`%q must be an array of the names of tools, such as ["search"]`, key))
	}
	names := []string{}
	for _, name := range list.Items {
		names = append(names, strings.TrimSpace(r.scalar(key, name)))
	}
	return names
}

func (r *reader) urlKey() string {
	if i := slices.IndexFunc(urlKeys, func(key string) bool { return isSet(r.entry.Get(key)) }); i >= 0 {
		return urlKeys[i]
	}
	return "url"
}

// remote returns the path of the URL.
func (r *reader) remote(s *Server) string {
	s.URL = strings.TrimSpace(r.text(r.urlKey()))
	s.Headers = r.table("headers", nil)
	for _, name := range slices.Sorted(maps.Keys(s.Headers)) {
		// Pasted from a web page, "Bearer" and its token would only earn a 401.
		s.Headers[name] = strings.TrimSpace(s.Headers[name])
		for _, c := range s.Headers[name] {
			if !unicode.IsPrint(c) && c != '\t' {
				r.fail(fmt.Errorf("headers.%s holds the invisible character %U; type the value again without it", name, c))
			}
		}
	}
	u, err := url.Parse(s.URL)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		r.fail(fmt.Errorf("its %q must be a valid one that starts with http:// or https://", r.urlKey()))
		return ""
	}
	return u.Path
}

func (r *reader) envFile() map[string]string {
	path := r.path("envFile")
	if path == "" {
		return nil
	}
	env, err := readEnvFile(path)
	if err != nil {
		r.fail(fmt.Errorf("its envFile %s: %w", path, err))
	}
	return env
}

// table returns the named object's values on top of base. A null takes a name out.
func (r *reader) table(key string, base map[string]string) map[string]string {
	object := r.entry.Get(key)
	if !isAbsent(object) && !object.Is(jsontree.Object) {
		r.fail(fmt.Errorf(`%q must be an object, such as {"NAME": "value"}`, key))
	}
	values := map[string]string{}
	maps.Copy(values, base)
	for _, m := range object.Fields() {
		if m.Value.Is(jsontree.Null) {
			delete(values, m.Name)
		} else {
			values[m.Name] = r.scalar(key+"."+m.Name, m.Value)
		}
	}
	if len(values) == 0 {
		return nil
	}
	return values
}

func (r *reader) path(key string) string {
	path := r.expandHome(key, r.text(key))
	if path == "" {
		return ""
	}
	return r.vars.resolve(path)
}

func (r *reader) expandHome(key, path string) string {
	if path != "~" && !strings.HasPrefix(path, "~/") && !strings.HasPrefix(path, `~\`) {
		return path
	}
	return r.scalar(key, jsontree.NewString("${userHome}")) + path[1:]
}

func (r *reader) text(key string) string {
	switch value := r.entry.Get(key); {
	case isAbsent(value):
	case value.Is(jsontree.String):
		return r.scalar(key, value)
	default:
		r.fail(fmt.Errorf("%q must be a string", key))
	}
	return ""
}

// scalar returns a string expanded, and a number or a boolean as it is written.
func (r *reader) scalar(place string, value *jsontree.Node) string {
	if value.Is(jsontree.Number) || value.Is(jsontree.Bool) {
		return value.Text
	}
	if !value.Is(jsontree.String) {
		r.fail(fmt.Errorf("%s must be a string or a number", place))
		return ""
	}
	text, err := r.vars.expand(value.Text)
	if err != nil {
		r.fail(fmt.Errorf("%s: %w", place, err))
	}
	return text
}
