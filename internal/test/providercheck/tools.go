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
)

// An API is a provider's endpoint.
type API string

// The APIs.
const (
	Chat      API = "chat"
	Responses API = "responses"
	Anthropic API = "anthropic"
	Gemini    API = "gemini"
)

// A Function is a tool as a request declares it.
type Function struct {
	Name, Description string
	Schema            json.RawMessage
	Strict            bool
}

// Functions reads the elements of a request's "tools". It refuses unknown keys.
func Functions(api API, tools []json.RawMessage) ([]Function, error) {
	var all []Function
	for i, raw := range tools {
		found, err := functionsIn(api, raw)
		if err != nil {
			return nil, fmt.Errorf("tools[%d]: %w", i, err)
		}
		all = append(all, found...)
	}
	return all, nil
}

func functionsIn(api API, raw json.RawMessage) ([]Function, error) {
	type openAIFunction struct {
		Name, Description string
		Parameters        json.RawMessage
		Strict            *bool
	}
	switch api {
	case Chat:
		var t struct {
			Type     string
			Function openAIFunction
		}
		err := errors.Join(decodeKnown(raw, &t), expect(t.Type == "function", `its type is not "function"`))
		f := t.Function
		return []Function{{f.Name, f.Description, f.Parameters, f.Strict != nil && *f.Strict}}, err
	case Responses:
		var t struct {
			Type string
			openAIFunction
		}
		err := errors.Join(decodeKnown(raw, &t), expect(t.Type == "function", `its type is not "function"`),
			expect(t.Strict != nil, "strict is absent, which turns it on"))
		return []Function{{t.Name, t.Description, t.Parameters, t.Strict != nil && *t.Strict}}, err
	case Anthropic:
		var t struct {
			Name, Description string
			InputSchema       json.RawMessage `json:"input_schema"`
			Strict            bool
		}
		err := decodeKnown(raw, &t)
		return []Function{{t.Name, t.Description, t.InputSchema, t.Strict}}, err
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

var (
	mostTools = map[API]int{Chat: 128, Gemini: 512}
	toolNames = map[API]*regexp.Regexp{
		Chat:      regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`),
		Responses: regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`),
		Anthropic: regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`),
		Gemini:    regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_.:-]{0,127}$`),
	}
)

// Tools checks the elements of one request's "tools".
func Tools(api API, tools []json.RawMessage) error {
	functions, err := Functions(api, tools)
	if err != nil {
		return err
	}
	most := mostTools[api]
	errs := []error{expect(most == 0 || len(functions) <= most, "more than %d tools", most)}
	var strict, optional, unions int
	seen := map[string]bool{}
	for _, f := range functions {
		c := checkSchema(api, f)
		if err := errors.Join(append(c.faults,
			expect(toolNames[api].MatchString(f.Name), "the name is not allowed"),
			expect(!seen[f.Name], "the name is used twice"))...); err != nil {
			errs = append(errs, fmt.Errorf("tool %q: %w", f.Name, err))
		}
		if seen[f.Name] = true; f.Strict {
			strict, optional, unions = strict+1, optional+c.optional, unions+c.unions
		}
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
