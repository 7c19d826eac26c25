package message

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/jsontree"
)

// A body is a reply as JSON: one whole response, or each event of a stream.
type body struct {
	pieces    [][]byte
	streamed  bool
	marshaled bool // from a Go value, and not from the provider's own text
	zeroed    bool // that value is an SDK's struct, whose zero values stand for what was absent
	// accumulated says that the SDK did not decode that value, and so put it together from a stream.
	accumulated bool
}

var (
	errStream  = errors.New("it is not a whole response or a list of events; accumulate the stream's events in a slice, and pass that")
	errForeign = errors.New("it is in another format")
)

// A Reply is a model's turn that has been read.
type Reply struct {
	Calls  []Call // the client's
	CutOff bool

	api   *API
	value any // as it was given
	body  body
	turn  *turn
}

// Read reads a whole reply, or the events of a stream.
func (api *API) Read(reply any) (Reply, error) {
	b, err := api.bodyOf(reply)
	if err != nil {
		return Reply{}, err
	}
	if len(b.pieces) == 0 {
		return Reply{}, errors.New("it is not a whole response, and has no events; check the stream's error")
	}
	t, fitting, err := api.read(b)
	if errors.Is(err, errForeign) {
		return Reply{}, api.explainForeign(b)
	}
	if err != nil {
		return Reply{}, err
	}
	b.pieces = fitting
	if b.streamed || b.accumulated {
		t.markRepeats()
	}
	return Reply{Calls: t.calls(), CutOff: t.how >= cutOff, api: api, value: reply, body: b, turn: t}, nil
}

// HasCalls reports whether the reply has a call of any kind.
func (r *Reply) HasCalls() bool { return len(r.turn.drafts) > 0 }

// explainForeign returns the error of a body that is not in the API's format.
func (api *API) explainForeign(b body) error {
	for _, other := range all {
		if _, _, err := other.read(b); !errors.Is(err, errForeign) {
			return fmt.Errorf("it is in the %s format, and the binding is for %s; give For the Format that the request used", other.Name, api.Name)
		}
	}
	return fmt.Errorf("it is not a whole %s response or a list of its events; pass all of one, not a message from it", api.Name)
}

func (api *API) bodyOf(reply any) (b body, err error) {
	if v := indirect(reply); v.Kind() == reflect.Slice && !isBytes(v) {
		b.streamed = true
		for i := range v.Len() {
			event, err := api.jsonOf(v.Index(i).Interface(), &b)
			if err != nil {
				return b, fmt.Errorf("its event %d: %w", i, err)
			}
			if len(event) > 0 && string(event) != "[DONE]" {
				b.pieces = append(b.pieces, event)
			}
		}
		return b, nil
	}

	whole, err := api.jsonOf(reply, &b)
	switch {
	case err != nil:
	case len(whole) == 0 || string(whole) == "null":
		err = errors.New("it is empty; pass the whole response")
	case whole[0] == '[':
		var events []jsontext.Value
		b.streamed = true
		err = decode(whole, &events)
		for _, event := range events {
			b.pieces = append(b.pieces, event)
		}
	case hasLines(whole):
		b.streamed = true
		for line := range bytes.Lines(whole) {
			if line = bytes.TrimSpace(line); len(line) > 0 {
				b.pieces = append(b.pieces, line)
			}
		}
	default:
		b.pieces = [][]byte{whole}
	}
	return b, err
}

// hasLines reports whether there is an event on each line. No single value has
// one object right after another.
func hasLines(data []byte) bool {
	first, rest, _ := bytes.Cut(data, []byte("\n"))
	return bytes.HasSuffix(bytes.TrimSpace(first), []byte("}")) && bytes.HasPrefix(bytes.TrimSpace(rest), []byte("{"))
}

func indirect(value any) reflect.Value {
	v := reflect.ValueOf(value)
	if v.Kind() == reflect.Pointer {
		return v.Elem()
	}
	return v
}

func isBytes(v reflect.Value) bool {
	return v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8
}

// jsonOf returns the JSON of a response or an event, and notes in b if it had to be marshalled.
func (api *API) jsonOf(value any, b *body) (data []byte, err error) {
	switch v := indirect(value); {
	case !v.IsValid():
		return nil, errors.New("it is nil; check the request's error first")
	case v.Kind() == reflect.String:
		data = []byte(v.String())
	case isBytes(v):
		data = v.Bytes()
	default:
		if caught := guard.Catch(func() { data, err = api.marshal(value, b) }); caught != nil {
			err = fmt.Errorf("panic: %v", caught.Value)
		}
		if err != nil {
			return nil, fmt.Errorf("a %T cannot be written as JSON: %w", value, err)
		}
	}
	data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\uFEFF")))
	if bytes.HasPrefix(data, []byte("data:")) || bytes.HasPrefix(data, []byte("event:")) {
		return nil, errStream
	}
	return data, nil
}

func (api *API) marshal(value any, b *body) (_ []byte, err error) {
	sdk, keepsJSON := value.(interface{ RawJSON() string })
	if keepsJSON && sdk.RawJSON() != "" {
		return []byte(sdk.RawJSON()), nil
	}
	b.accumulated = keepsJSON
	b.marshaled = true
	b.zeroed = indirect(value).Kind() == reflect.Struct
	if api.prepare != nil {
		if value, err = api.prepare(value); err != nil {
			return nil, err
		}
	}
	return jsontree.Marshal(value)
}

// lenient matches a key to a field in camelCase and snake_case alike, since SDKs
// store a response in either. It lets duplicate keys and invalid UTF-8 by: in
// one call's arguments, they fail that call alone.
var lenient = json.JoinOptions(json.MatchCaseInsensitiveNames(true), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

func decode(data []byte, into any) error {
	err := json.Unmarshal(data, into, lenient)
	if err == nil {
		return nil
	}
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
		kind := cmp.Or(map[jsontext.Kind]string{'{': "object", '[': "array", '"': "string", '0': "number"}[wrong.JSONKind], "boolean")
		return fmt.Errorf("it has an unexpected %s at %s", kind, cmp.Or(wrong.JSONPointer, "its root"))
	}
	return fmt.Errorf("it is not JSON: %w", err)
}

// A reader returns the turn in a body and the pieces that it was read from, or errForeign.
type reader func(body) (t *turn, fitting [][]byte, err error)

// A piece is what an API reads of a response and of an event alike.
type piece interface {
	fits() bool // it is in this API's format
	reported() string
}

// reading returns the reader that decodes each piece once, and gives read the
// ones that fit. There is at least one, and none reports an error.
func reading[P piece](read func(body, []P) (*turn, error)) reader {
	return func(b body) (*turn, [][]byte, error) {
		fitting := make([][]byte, 0, len(b.pieces))
		pieces := make([]P, 0, len(b.pieces))
		for _, data := range b.pieces {
			var p P
			err := decode(data, &p)
			said := p.reported()
			if said == "" && (err != nil || !p.fits()) {
				said = bareComplaint(data)
			}
			switch {
			case said != "":
				return nil, nil, providerError(said)
			case err != nil && (p.fits() || len(pieces) > 0 || !isObject(data)):
				return nil, nil, err
			case p.fits():
				pieces = append(pieces, p)
				fitting = append(fitting, data)
			}
		}
		if len(pieces) == 0 {
			return nil, nil, errForeign
		}
		t, err := read(b, pieces)
		return t, fitting, err
	}
}

func isObject(data jsontext.Value) bool { return data.Kind() == '{' && data.IsValid(lenient) }

// A failure is the key under which most APIs report an error.
type failure struct{ Error jsontext.Value }

func (f failure) reported() string { return complaint(f.Error) }

// bareComplaint returns the words of a body that is nothing but an error, as a gateway may send.
func bareComplaint(data []byte) string {
	var e struct{ Error, Detail, Message jsontext.Value }
	_ = decode(data, &e) // anything else holds no complaint
	return cmp.Or(complaint(e.Error), complaint(e.Detail), stringIn(e.Message))
}

func providerError(said string) error { return errors.New("it is an error from the provider: " + said) }

// complaint returns the words of an error, which is a string, a list or an object
// of no fixed form. It returns "" for the zero value of an SDK's error struct.
func complaint(raw jsontext.Value) string {
	if raw == nil {
		return ""
	}
	var e struct{ Type, Code, Status, Message scalar }
	var list []jsontext.Value
	switch {
	case raw.Kind() == '[' && decode(raw, &list) == nil && len(list) > 0:
		return string(raw)
	case raw.Kind() != '{' || decode(raw, &e) != nil:
		return stringIn(raw)
	case e.Code == "0":
		e.Code = ""
	}
	kind := cmp.Or(e.Status, e.Code, e.Type)
	if kind != "" && e.Message != "" {
		kind += ": "
	}
	return string(kind + e.Message)
}

// stringIn returns the contents of a string, and "" for any other value.
func stringIn(raw jsontext.Value) string {
	if raw.Kind() != '"' {
		return ""
	}
	if s := raw[1 : len(raw)-1]; bytes.IndexByte(s, '\\') < 0 && utf8.Valid(s) {
		return string(s)
	}
	s, _ := jsontext.AppendUnquote(nil, raw) // the error only reports a replaced character
	return string(s)
}

// A scalar is a string or a number, as some servers write an id. Any other value is "".
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	if string(data) == `"function"` { // Nearly every call has this type, which needs no copy.
		*s = "function"
		return nil
	}
	*s = scalar(stringIn(data))
	if jsontext.Value(data).Kind() == '0' {
		*s = scalar(data)
	}
	return nil
}

func (s scalar) is(words ...scalar) bool { return slices.Contains(words, s) }

// A stopReason says why a turn ended.
type stopReason struct {
	text    scalar
	present bool // if only as null
}

func (r *stopReason) UnmarshalJSON(data []byte) error {
	r.present = true
	if string(data) == `"null"` { // as some servers write it until the turn ends
		return nil
	}
	return r.text.UnmarshalJSON(data)
}

// undecided reports whether the reason is there but empty, as when an SDK has
// accumulated a stream that broke off.
func (r stopReason) undecided() bool { return r.present && r.text == "" }
