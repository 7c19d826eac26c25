package jsontree

import (
	"encoding/json"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// The types here are the fields of the stored JSON forms. Each comes back from a
// round trip as it went in.

// ReadStored decodes data as a T and passes that to use. As is the custom, null does nothing.
func ReadStored[T any](data []byte, use func(T)) error {
	var v *T
	if err := json.Unmarshal(data, &v); err != nil || v == nil {
		return err
	}
	use(*v)
	return nil
}

// Text is a string. One that is not UTF-8 is written as {"base64": "…"}, since
// replacing its bytes could turn arguments that were refused into valid ones.
type Text string

type bytesText struct {
	Base64 []byte `json:"base64"`
}

// MarshalJSON implements json.Marshaler.
func (t Text) MarshalJSON() ([]byte, error) {
	if utf8.ValidString(string(t)) {
		return AppendQuote(nil, string(t)), nil
	}
	return json.Marshal(bytesText{[]byte(t)})
}

// UnmarshalJSON implements json.Unmarshaler.
func (t *Text) UnmarshalJSON(data []byte) error {
	if jsontext.Value(data).Kind() != '{' {
		return json.Unmarshal(data, (*string)(t))
	}
	var b bytesText
	if err := json.Unmarshal(data, &b); err != nil || b.Base64 == nil {
		return fmt.Errorf(`expected a string or {"base64": "…"}, got another object; write JSON arguments inside a string`)
	}
	*t = Text(b.Base64)
	return nil
}

// Document is JSON inside JSON. It is read back compact and with no more escapes
// than it needs, whatever an encoder has added on the way.
type Document []byte

// MarshalJSON implements json.Marshaler.
func (d Document) MarshalJSON() ([]byte, error) { return d, nil }

// UnmarshalJSON implements json.Unmarshaler.
func (d *Document) UnmarshalJSON(data []byte) (err error) {
	*d, err = jsontext.AppendFormat(nil, data, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return err
}

// UnlessNull returns d, or nil where it is null and that can only mean absent.
func (d Document) UnlessNull() json.RawMessage {
	if string(d) == "null" {
		return nil
	}
	return json.RawMessage(d)
}

// Duration is written as time.Duration prints it, such as "1.5s".
type Duration time.Duration

// Value returns d as a time.Duration.
func (d Duration) Value() time.Duration { return time.Duration(d) }

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.Value().String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	v, err := time.ParseDuration(string(text))
	*d = Duration(v)
	return err
}
