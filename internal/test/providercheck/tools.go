// Package providercheck refuses the requests that a provider would, by its
// documentation, its SDK's source and its reported errors. Only tests import it.
//
// It shares no code with the packages that write requests, so that a mistake
// there is not repeated here.
package providercheck

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
)

// An API is a provider's endpoint.
type API string

// The APIs.
const (
	Chat         API = "chat"
	Responses    API = "responses"
	Anthropic    API = "anthropic"
	Gemini       API = "gemini"
	Bedrock      API = "bedrock"
	Ollama       API = "ollama"
	Interactions API = "interactions"
)

// FlagsFailures reports whether an answer can say that its call failed, other than in its text.
func (api API) FlagsFailures() bool { return api != Chat && api != Responses && api != Ollama }

// A Function is a tool as a request declares it.
type Function struct {
	Name, Description string
	Schema            json.RawMessage
	Strict            bool
	Deferred          bool
	CachePoint        bool // follows it
}

// Functions reads the elements of a request's "tools". It refuses unknown keys.
func Functions(api API, tools []json.RawMessage) ([]Function, error) {
	var all []Function
	for i, raw := range tools {
		found, err := functionsIn(api, raw)
		if err != nil {
			return nil, fmt.Errorf("tools[%d]: %w", i, err)
		}
		if all = append(all, found...); found == nil { // only a cache point declares nothing
			if len(all) == 0 {
				return nil, errors.New("a cache point before any tool")
			}
			all[len(all)-1].CachePoint = true
		}
	}
	return all, nil
}

func functionsIn(api API, raw json.RawMessage) ([]Function, error) {
	type openAIFunction struct {
		Name, Description string
		Parameters        json.RawMessage
		Strict            *bool
	}
	function := func(f openAIFunction, deferred bool) []Function {
		return []Function{{Name: f.Name, Description: f.Description, Schema: f.Parameters, Strict: f.Strict != nil && *f.Strict, Deferred: deferred}}
	}
	switch api {
	case Chat, Ollama:
		var t struct {
			Type     string
			Function openAIFunction
		}
		err := errors.Join(decodeKnown(raw, &t), expect(t.Type == "function", `its type is not "function"`),
			expect(api == Chat || t.Function.Strict == nil, "there is no strict mode"))
		return function(t.Function, false), err
	case Responses, Interactions:
		var t struct {
			Type, Execution string
			DeferLoading    bool `json:"defer_loading"`
			openAIFunction
		}
		err := decodeKnown(raw, &t)
		if api == Responses && t.Type == ToolSearch {
			err = errors.Join(err, expect(t.Execution == "client" && t.Name == "" && t.Strict == nil, "a search must be the client's, and is no function"))
			t.Name = ToolSearch
			return function(t.openAIFunction, t.DeferLoading), err
		}
		return function(t.openAIFunction, t.DeferLoading), errors.Join(err, expect(t.Type == "function", `its type is not "function"`),
			expect(api != Responses || t.Strict != nil, "strict is absent, which turns it on"),
			expect(api == Responses || t.Strict == nil, "there is no strict mode"))
	case Anthropic:
		var t struct {
			Name, Description string
			InputSchema       json.RawMessage `json:"input_schema"`
			Strict            bool
			DeferLoading      bool                   `json:"defer_loading"`
			CacheControl      *struct{ Type string } `json:"cache_control"`
		}
		err := errors.Join(decodeKnown(raw, &t), expect(t.CacheControl == nil || t.CacheControl.Type == "ephemeral" && !t.DeferLoading,
			"a cache mark is ephemeral, and not on a deferred tool"))
		return []Function{{t.Name, t.Description, t.InputSchema, t.Strict, t.DeferLoading, t.CacheControl != nil}}, err
	case Bedrock:
		var t struct {
			CachePoint *struct{ Type string }
			ToolSpec   *struct {
				Name        string
				Description *string
				InputSchema struct{ JSON json.RawMessage }
			}
		}
		err := errors.Join(decodeKnown(raw, &t), expect((t.ToolSpec == nil) != (t.CachePoint == nil), "a union needs one member"))
		if err != nil || t.CachePoint != nil {
			return nil, errors.Join(err, expect(t.CachePoint == nil || t.CachePoint.Type == "default", `a cache point's type is "default"`))
		}
		f := Function{Name: t.ToolSpec.Name, Schema: t.ToolSpec.InputSchema.JSON}
		if t.ToolSpec.Description != nil {
			f.Description, err = *t.ToolSpec.Description, expect(*t.ToolSpec.Description != "", "an empty description")
		}
		return []Function{f}, err
	default:
		var t struct {
			FunctionDeclarations []struct {
				Name, Description    string
				ParametersJSONSchema json.RawMessage
			}
		}
		err := errors.Join(decodeKnown(raw, &t), expect(len(t.FunctionDeclarations) > 0, "it declares no functions"))
		var all []Function
		for _, f := range t.FunctionDeclarations {
			all = append(all, Function{Name: f.Name, Description: f.Description, Schema: f.ParametersJSONSchema})
		}
		return all, err
	}
}

// ToolSearch is the type of Responses' search tool, and stands for its name.
const ToolSearch = "tool_search"

var (
	mostTools  = map[API]int{Chat: 128, Gemini: 512}
	plainName  = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)
	geminiName = regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_.:-]{0,127}$`)
)

func (api API) isGoogles() bool { return api == Gemini || api == Interactions }

// Tools checks the elements of one request's "tools".
func Tools(api API, tools []json.RawMessage) error {
	functions, err := Functions(api, tools)
	if err != nil {
		return err
	}
	return Check(api, functions)
}

// Check does the same for tools that Functions has read.
func Check(api API, functions []Function) error {
	most := mostTools[api]
	errs := []error{expect(most == 0 || len(functions) <= most, "more than %d tools", most)}
	var strict, optional, unions int
	seen, names := map[string]bool{}, plainName
	if api.isGoogles() {
		names = geminiName
	}
	for _, f := range functions {
		c := checkSchema(api, f)
		if err := errors.Join(append(c.faults,
			expect(names.MatchString(f.Name), "the name is not allowed"),
			expect(!seen[f.Name], "the name is used twice"))...); err != nil {
			errs = append(errs, fmt.Errorf("tool %q: %w", f.Name, err))
		}
		seen[f.Name] = true
		if f.Strict {
			strict++
			optional += c.optional
			unions += c.unions
		}
	}
	if slices.ContainsFunc(functions, func(f Function) bool { return f.Deferred }) {
		errs = append(errs, expect(slices.ContainsFunc(functions, func(f Function) bool { return !f.Deferred && (api != Responses || f.Name == ToolSearch) }),
			"nothing can load the deferred tools"))
	}
	if api == Anthropic {
		errs = append(errs,
			expect(strict <= 20, "more than 20 strict tools"),
			expect(optional <= 24, "more than 24 optional parameters in strict tools"),
			expect(unions <= 16, "more than 16 unions in strict tools"))
	}
	return errors.Join(errs...)
}

func expect(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}

func decodeKnown(data []byte, into any) error {
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.DisallowUnknownFields()
	dec.UseNumber()
	return dec.Decode(into)
}
