package toolreg

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/names"
	"github.com/toolreg/toolreg/internal/schema/document"
	"github.com/toolreg/toolreg/internal/schema/validate"
)

// Inject lets the host supply a top-level property in place of the model, such as a
// tenant, a user or a token. The handler gets what value returns, written as JSON, and
// the whole is checked against the original schema. If value fails, or the schema
// refuses what it returns, the call is [ErrToolFailed] and does not run.
//
// The property leaves the schema that a model is shown, along with the $defs that only
// it used. A call that sends it is [ErrInvalidArgs], in any letter case, with any
// separators, and even if the schema is open.
//
// Middleware, observers, [Registry.Check], [Pending] and errors never hold the value,
// unless the handler returns it. A string that is named or looks like a credential is
// redacted from the handler's error too, and from any output beside that error. To keep
// it out of successful results, give it to [WithSecrets]. A value that is injected
// outside a wrapper is seen by everything inside it.
//
// A call is bound to its injected values, so it cannot be resumed or replayed for
// someone else. Secrets do not bind it, nor do properties that are named like a
// credential or like a request's own value, such as token or request_id. A name that
// may say who is calling, such as tenant_key or token_owner, does bind it. If value
// fails when a call is paused, it counts as null, and the call cannot be resumed with
// another.
//
// A tool without the property is left alone. Registration fails with [ErrInvalidTool]
// wherever the model could still choose the value:
//   - No tool of the registration has the property, as after a misspelling.
//   - A tool spells it otherwise, as tenantId for tenant_id. Give an Inject for each
//     spelling.
//   - A tool lacks it but has it nested or in the plural, as filter.tenant_id or
//     tenant_ids. Move it to the top level, or inject the plural too. The names id,
//     key, name, type and token are not looked for in this way, since their meaning
//     depends on the object that holds them.
//   - It cannot be removed from a schema safely. That is so if the schema names it in a
//     union, a condition or a dependency, refers to it or to its own root, or counts
//     its keys.
//
// If such a property really is the model's, register that tool apart. A tool that is
// given the property keeps its others, such as a transfer's to.tenant_id.
func Inject(property string, value func(context.Context) (any, error)) ToolOption {
	in := &injection{property, value}
	return extraOption(func(x *extras) { x.injections = append(slices.Clip(x.injections), in) })
}

// An injection is one Inject option.
type injection struct {
	property string
	value    func(context.Context) (any, error)
}

// An ownInjection is an injection as one tool has it.
type ownInjection struct {
	option *injection
	whole  *validate.Schema // the schema before the property was taken out; may be nil
}

// noteInjections records which of the properties that a tool is to have injected it has.
func (reg *registration) noteInjections(def *Definition) {
	if def.extras == nil {
		return
	}
	for _, in := range def.extras.injections {
		has := def.extras.wrapped != nil && slices.Contains(def.extras.wrapped.injected, in.property)
		if doc, _, err := document.ReadInput(def.InputSchema); err == nil && !has {
			has, _ = document.RemoveProperty(doc, in.property)
		}
		reg.injects[in.property] = reg.injects[in.property] || has
	}
}

// checkInjections refuses an Inject whose property no tool of the registration has.
func (reg *registration) checkInjections() error {
	for _, property := range slices.Sorted(maps.Keys(reg.injects)) {
		if !reg.injects[property] {
			return fmt.Errorf("no tool has the top-level property %q that Inject names; mend the name, or drop the option", property)
		}
	}
	return nil
}

// addInjection takes an injected property out of the entry's input schema, if that has it.
// all are the tool's injections, of which in is one.
func (e *entry) addInjection(in *injection, all []*injection) *Error {
	var properties []string
	for _, other := range all {
		properties = append(properties, other.property)
	}
	if err := e.removeProperty(in, properties); err != nil {
		return invalid(ErrInvalidTool, e.raw.Name, fmt.Errorf("its property %q cannot be injected: %w; mend the schema or the option", in.property, err))
	}
	return nil
}

func (e *entry) removeProperty(in *injection, alsoRemoved []string) error {
	if in.value == nil {
		return errors.New("its function is nil")
	}
	for _, other := range e.injections {
		if other.option != in && other.option.property == in.property {
			return errors.New("another Inject has it already")
		}
	}
	doc, _, err := document.ReadInput(e.raw.InputSchema)
	if err != nil {
		return err
	}
	found, err := document.RemoveProperty(doc, in.property, alsoRemoved...)
	if err != nil || !found {
		return err
	}
	e.injections = append([]ownInjection{{in, e.input}}, e.injections...)
	e.injected = append(slices.Clip(e.injected), in.property)
	e.raw.InputSchema = doc.Append(nil)
	return e.compileInput()
}

// injects reports whether a key is an injected property, apart from letter case and separators.
func (e *entry) injects(key string) bool {
	return slices.ContainsFunc(e.injected, func(name string) bool { return names.Same(name, key) })
}

// commonNames mean nothing without the object that holds them, as the id of an item does.
var commonNames = []string{"id", "key", "name", "type", "token"}

// checkNotLeftToModel refuses a tool that is not given an injected property, and
// takes the same thing from the model in another place. A tool that is given it knows
// who is calling, so its other properties, such as a transfer's to.tenant_id, are the model's.
func (e *entry) checkNotLeftToModel(x *extras) error {
	if x == nil {
		return nil
	}
	for _, in := range x.injections {
		isIt := func(name string) bool { return names.SameOrPlural(name, in.property) }
		if slices.ContainsFunc(e.injected, isIt) {
			continue
		}
		doc, _, err := document.ReadInput(e.raw.InputSchema)
		if err != nil {
			return err
		}
		path := findRenamed(doc, in.property)
		if path == nil && !slices.Contains(commonNames, names.Plain(in.property)) {
			path = findProperty(doc, isIt)
		}
		if path == nil {
			continue
		}
		fix := "make it a top-level property of that name"
		if len(path) == 1 {
			fix = "add an Inject for it"
		}
		return fmt.Errorf("its property %q is left to the model, though Inject names %q; %s, or register this tool apart if it is the model's",
			strings.Join(path, "."), in.property, fix)
	}
	return nil
}

// findRenamed returns the path of a top-level property that stands for a name, as path_id
// does for id, or nil. The package openapi says so by a contentSchema that has that name.
func findRenamed(root *jsontree.Node, name string) []string {
	for _, property := range root.Get("properties").Fields() {
		for _, original := range property.Value.Get("contentSchema").Get("properties").Fields() {
			if names.Same(original.Name, name) && strings.Contains(property.Name, "_"+original.Name) {
				return []string{property.Name}
			}
		}
	}
	return nil
}

// findProperty returns the keys that lead to a property of a schema, at any depth, whose name matches. It returns nil for none.
func findProperty(root *jsontree.Node, matches func(string) bool) []string {
	refs := document.NewResolver(root)
	seen := map[*jsontree.Node]bool{}
	var find func(schema *jsontree.Node) []string
	find = func(schema *jsontree.Node) []string {
		if !schema.Is(jsontree.Object) || seen[schema] {
			return nil
		}
		seen[schema] = true
		for _, property := range schema.Get("properties").Fields() {
			if matches(property.Name) {
				return []string{property.Name}
			}
			if path := find(property.Value); path != nil {
				return slices.Insert(path, 0, property.Name)
			}
		}
		for _, sub := range append(unnamedSubschemas(schema), refs.Target(schema)) {
			if path := find(sub); path != nil {
				return path
			}
		}
		return nil
	}
	return find(root)
}

// unnamedSubschemas returns the subschemas that a schema applies, other than those of its properties.
func unnamedSubschemas(schema *jsontree.Node) (subs []*jsontree.Node) {
	for _, m := range schema.Members {
		holds := document.Keywords[m.Name].Holds
		switch {
		case holds == document.Plain, slices.Contains([]string{"properties", "$defs", "definitions", "not"}, m.Name):
		case holds == document.ByName:
			for _, sub := range m.Value.Fields() {
				subs = append(subs, sub.Value)
			}
		default:
			subs = append(subs, m.Value)
			subs = append(subs, m.Value.Elements()...)
		}
	}
	return subs
}
