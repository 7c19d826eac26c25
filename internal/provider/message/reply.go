package message

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/jsontree"
)

// A body is a reply as JSON. It is read with encoding/json, which lets duplicate
// keys and invalid UTF-8 by: in one call's arguments, they fail that call alone.
type body struct {
	json      []byte
	marshaled bool // from an SDK's struct, whose zero values stand for what was absent
}

// Calls returns the function calls in a whole reply.
func (api *API) Calls(reply any) ([]Call, error) {
	b, err := bodyOf(reply)
	if err != nil {
		return nil, err
	}
	b.json = bytes.TrimSpace(bytes.TrimPrefix(b.json, []byte("\uFEFF")))
	var pieces []json.RawMessage
	switch {
	case len(b.json) == 0 || string(b.json) == "null":
		return nil, errors.New("it is empty; pass the whole response")
	case bytes.HasPrefix(b.json, []byte("data:")) || bytes.HasPrefix(b.json, []byte("event:")):
		return nil, errStream
	case b.json[0] == '[':
		err = decode(b.json, &pieces)
	default:
		pieces = append(pieces, b.json)
	}
	if err != nil {
		return nil, err
	}

	var found *API
	for _, piece := range pieces {
		var o outline
		if err := decode(piece, &o); err != nil {
			return nil, err
		}
		if err := o.failure(); err != nil {
			return nil, err
		}
		found = cmp.Or(found, o.api())
	}
	switch {
	case found == nil:
		return nil, fmt.Errorf("it is not a whole %s response; pass all of one, not a message or a stream event from it", api.Name)
	case found != api:
		return nil, fmt.Errorf("it is in the %s format, and the binding is for %s; give For the Format that the request used", found.Name, api.Name)
	case b.json[0] == '[' && api != Gemini:
		return nil, errStream
	default:
		return api.calls(b)
	}
}

var errStream = errors.New("it is a stream or a piece of one; accumulate the stream, and pass the whole response")

func bodyOf(reply any) (b body, err error) {
	v := reflect.ValueOf(reply)
	for v.Kind() == reflect.Pointer && !v.IsNil() && v.Elem().Kind() != reflect.Pointer {
		v = v.Elem()
	}
	switch {
	case !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil():
		return b, errors.New("it is nil; check the request's error first")
	case v.Kind() == reflect.String:
		return body{json: []byte(v.String())}, nil
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		return body{json: v.Bytes()}, nil
	}
	if caught := guard.Catch(func() {
		if sdk, ok := reply.(interface{ RawJSON() string }); ok {
			b.json = []byte(sdk.RawJSON())
		}
		if len(b.json) == 0 {
			b.json, err = jsontree.Marshal(reply)
			b.marshaled = true
		}
	}); caught != nil {
		err = fmt.Errorf("panic: %v", caught.Value)
	}
	if err != nil {
		return b, fmt.Errorf("a %T cannot be written as JSON: %w", reply, err)
	}
	return b, nil
}

func decode(data []byte, into any) error {
	err := json.Unmarshal(data, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("it has an unexpected %s at %s", wrong.Value, cmp.Or(wrong.Field, "its root"))
	}
	if err != nil {
		return fmt.Errorf("it is not JSON: %w", err)
	}
	return nil
}

// An outline is what tells the formats, and their errors, apart.
type outline struct {
	Error, Message, Detail                       json.RawMessage
	Choices, Output, Content, Candidates, Status firstByte
	Type                                         scalar
	StopReason                                   firstByte `json:"stop_reason"`
	PromptFeedback                               firstByte
	SnakeFeedback                                firstByte `json:"prompt_feedback"`
}

// A firstByte keeps of a value only what shows its kind. It is 0 if the value is absent.
type firstByte byte

func (b *firstByte) UnmarshalJSON(data []byte) error {
	*b = firstByte(data[0])
	return nil
}

func (o outline) api() *API {
	switch {
	case o.Choices == '[':
		return OpenAIChat
	case o.Output == '[':
		return OpenAIResponses
	case o.Content == '[' && (o.StopReason != 0 || o.Type.text == "message" && o.Status == 0):
		return Anthropic
	case o.Candidates == '[' || o.PromptFeedback == '{' || o.SnakeFeedback == '{':
		return Gemini
	default:
		return nil
	}
}

// failure returns the error that the reply reports, if any.
func (o outline) failure() error {
	said := complaint(o.Error)
	if said == "" && o.api() == nil {
		said = cmp.Or(complaint(o.Detail), stringIn(o.Message))
	}
	if said == "" {
		return nil
	}
	return providerError(said)
}

func providerError(said string) error { return errors.New("it is an error from the provider: " + said) }

func lostTurn(reason string) error {
	return fmt.Errorf("the turn ended with %s and holds no call to answer; send the request again", reason)
}

// complaint returns the words of an error, which is a string or an object of
// no fixed form. It returns "" for the zero value of an SDK's error struct.
func complaint(raw json.RawMessage) string {
	var e struct{ Type, Code, Status, Message scalar }
	if err := json.Unmarshal(raw, &e); err != nil {
		if list := []firstByte(nil); json.Unmarshal(raw, &list) == nil && len(list) > 0 {
			return string(raw)
		}
		return stringIn(raw)
	}
	if e.Code.text == "0" {
		e.Code.text = ""
	}
	kind := cmp.Or(e.Status.text, e.Code.text, e.Type.text)
	if kind != "" && e.Message.text != "" {
		kind += ": "
	}
	return kind + e.Message.text
}

func stringIn(raw json.RawMessage) (s string) {
	_ = json.Unmarshal(raw, &s) // anything else holds no string
	return s
}

// A scalar is a string or a number, as some servers write an id.
type scalar struct {
	text    string
	present bool // if only as null
}

func (s *scalar) UnmarshalJSON(data []byte) error {
	*s = scalar{stringIn(data), true}
	if jsontext.Value(data).Kind() == '0' {
		s.text = string(data)
	}
	return nil
}

// undecided reports whether a reason for stopping is there but empty, as in a
// stream that broke off.
func (s scalar) undecided() bool { return s.present && s.text == "" }

// arguments returns the model's text, which comes as a string or as the object itself.
func arguments(raw json.RawMessage) string {
	// A string that is not Unicode is left as it is, to be refused and not altered.
	if s, err := jsontext.AppendUnquote(nil, []byte(raw)); err == nil {
		return string(s)
	}
	if len(raw) == 0 || string(raw) == "null" {
		return "{}"
	}
	return string(raw)
}
