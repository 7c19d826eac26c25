package toolreg

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync/atomic"
)

// The built-in tools. WithSearch brings the first two, and WithPaging the third. A model
// is shown them and may call them, but they are not registered.
const (
	searchToolName = "search_tools"
	callToolName   = "call_tool"
	readToolName   = "read_result"
)

// hasBuiltIns reports whether a registry has any built-in tool.
func (s *settings) hasBuiltIns() bool { return s.shown != nil || s.paging }

// reserves reports whether a name is that of one of the registry's built-in tools.
func (s *settings) reserves(name string) bool {
	return s.shown != nil && (name == searchToolName || name == callToolName) || s.paging && name == readToolName
}

// errReserved returns why a tool cannot have a name that is reserved.
func errReserved(name string) error {
	option := "WithSearch"
	if name == readToolName {
		option = "WithPaging"
	}
	return fmt.Errorf("%s has taken the name; rename the tool, or register it with Prefix", option)
}

// builtIn returns an entry without a handler, which is shown as def and enforces schema.
func builtIn(def Definition, schema string) *entry {
	e, err := compile(nil, Definition{InputSchema: []byte(schema)})
	if err != nil {
		panic(err) // The schemas are constants.
	}
	def.InputSchema = slices.Clip(def.InputSchema)
	e.raw = def
	e.clean = def
	e.builtIn = true
	return e
}

// builtIns returns the built-in tools of a registry, by name, for one of its states.
func (r *Registry) builtIns(s *snapshot) map[string]*entry {
	return s.builtIns.get(func() map[string]*entry {
		tools := map[string]*entry{}
		add := func(shared *entry, answer func(context.Context, *snapshot, json.RawMessage) (Output, error)) {
			own := *shared
			own.rules = r.settings().rules
			own.lastRoute = new(atomic.Pointer[route])
			if answer != nil {
				handle := func(ctx context.Context, args json.RawMessage) (Output, error) { return answer(ctx, s, args) }
				own.decode = jsonDecoder(Raw(Definition{}, handle))
			}
			tools[own.raw.Name] = &own
		}
		if r.settings().shown != nil {
			add(searchTools()[searchToolName], r.answerSearch)
			add(searchTools()[callToolName], nil) // resolve puts the real tool in its place.
		}
		if r.settings().paging {
			add(readTool(), r.answerRead)
		}
		return tools
	})
}
