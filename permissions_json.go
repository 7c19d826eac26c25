package toolreg

import (
	"errors"
	"fmt"
	"reflect"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// UnmarshalJSON reads permissions from an object with the keys "allow", "ask", "deny"
// and "rules". It refuses any other key, and a pattern or a rule that cannot be read,
// since a misspelt rule would admit what it was written to keep out.
//
// Call it directly on the bytes of a file. It then also accepts a byte order mark,
// UTF-16, comments and trailing commas, which encoding/json would not pass on.
func (p *Permissions) UnmarshalJSON(data []byte) error {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err == nil {
		text, err = hujson.Standardize(append(text, '\n')) // A comment must end with its line.
	}
	if err != nil {
		return fmt.Errorf("toolreg: the permissions are not JSON: %w", err)
	}
	if jsontext.Value(text).Kind() == 'n' {
		return nil
	}

	read := permissionsFile{Allow: p.Allow, Ask: p.Ask, Deny: p.Deny}
	if err := jsonv2.Unmarshal(text, &read, jsonv2.RejectUnknownMembers(true)); err != nil {
		return fmt.Errorf(`toolreg: permissions are lists of strings under "allow", "ask" and "deny", and of rules under "rules": %w`, explainJSON(err))
	}
	whole := Permissions{Allow: read.Allow, Ask: read.Ask, Deny: read.Deny, Rules: p.Rules}
	if read.Rules != nil {
		whole.Rules = make([]Rule, len(read.Rules))
	}
	for i, text := range read.Rules {
		if err := whole.Rules[i].read(text); err != nil {
			return fmt.Errorf("toolreg: rule %d: %w", i+1, err)
		}
	}
	if err := whole.compile().err; err != nil {
		return fmt.Errorf("toolreg: %w", err)
	}
	*p = whole
	return nil
}

// A permissionsFile is Permissions whose rules have yet to be read.
type permissionsFile struct {
	Allow []string         `json:"allow"`
	Ask   []string         `json:"ask"`
	Deny  []string         `json:"deny"`
	Rules []jsontext.Value `json:"rules"`
}

// UnmarshalJSON refuses an unknown key, since a misspelt condition would change what the rule covers.
func (r *Rule) UnmarshalJSON(data []byte) error {
	if err := r.read(data); err != nil {
		return fmt.Errorf("toolreg: a rule: %w", err)
	}
	return nil
}

func (r *Rule) read(text []byte) error {
	type fields Rule
	err := jsonv2.Unmarshal(text, (*fields)(r), jsonv2.RejectUnknownMembers(true))
	if errors.Is(err, jsonv2.ErrUnknownName) {
		return fmt.Errorf(`%w; a rule has "tools", "except", "if", "unless", "after", "beyond", "then", "approvals" and "reason"`, explainJSON(err))
	}
	return explainJSON(err)
}

// explainJSON words an error of the decoder for someone who has the file before them, and not its Go types.
func explainJSON(err error) error {
	e, ok := errors.AsType[*jsonv2.SemanticError](err)
	switch {
	case !ok:
		return err
	case errors.Is(err, jsonv2.ErrUnknownName):
		return fmt.Errorf("the key %q is unknown", e.JSONPointer.LastToken())
	}
	wanted := map[reflect.Kind]string{reflect.Slice: "a list, in brackets", reflect.String: "a string", reflect.Int: "a whole number"}[e.GoType.Kind()]
	if wanted == "" {
		wanted = "an object"
	}
	if e.JSONPointer == "" {
		return fmt.Errorf("it must be %s", wanted)
	}
	return fmt.Errorf("%q must be %s", e.JSONPointer[1:], wanted)
}
