package toolreg

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/toolreg/toolreg/internal/jsontree"
)

// The types here are the stored forms. What they write stays readable for good,
// so a key is never renamed or given another meaning.

type storedDefinition struct {
	Name         string            `json:"name,omitempty"`
	Description  jsontree.Text     `json:"description,omitempty"`
	InputSchema  jsontree.Document `json:"input_schema,omitempty"`
	OutputSchema jsontree.Document `json:"output_schema,omitempty"`
	Effect       Effect            `json:"effect,omitzero"`
	Idempotent   bool              `json:"idempotent,omitzero"`
	Sanitization Sanitization      `json:"sanitization,omitzero"`
	Timeout      jsontree.Duration `json:"timeout,omitzero"`
	Tags         []string          `json:"tags,omitempty"`
}

// MarshalJSON writes d with snake_case keys, leaving out zero values.
func (d Definition) MarshalJSON() ([]byte, error) {
	return jsontree.Marshal(storedDefinition{
		d.Name, jsontree.Text(d.Description), jsontree.Document(d.InputSchema), jsontree.Document(d.OutputSchema),
		d.Effect, d.Idempotent, d.Sanitization, jsontree.Duration(d.Timeout), d.Tags,
	})
}

// UnmarshalJSON reads what MarshalJSON writes.
func (d *Definition) UnmarshalJSON(data []byte) error {
	return jsontree.ReadStored(data, func(s storedDefinition) {
		*d = Definition{
			Name: s.Name, Description: string(s.Description), InputSchema: s.InputSchema.UnlessNull(), OutputSchema: s.OutputSchema.UnlessNull(),
			Effect: s.Effect, Idempotent: s.Idempotent, Sanitization: s.Sanitization, Timeout: s.Timeout.Value(), Tags: s.Tags,
		}
	})
}

type storedCall struct {
	ID     jsontree.Text `json:"id,omitempty"`
	Name   jsontree.Text `json:"name,omitempty"`
	Args   jsontree.Text `json:"args,omitempty"`
	CutOff bool          `json:"cut_off,omitzero"`
	Echo   echoed        `json:"echo,omitzero"`
}

// MarshalJSON writes c with snake_case keys, leaving out zero values. The
// arguments are written as a string, since they need not be JSON.
func (c Call) MarshalJSON() ([]byte, error) {
	return jsontree.Marshal(storedCall{jsontree.Text(c.ID), jsontree.Text(c.Name), jsontree.Text(c.Args), c.CutOff, c.echo.get()})
}

// UnmarshalJSON reads what MarshalJSON writes.
func (c *Call) UnmarshalJSON(data []byte) error {
	return jsontree.ReadStored(data, func(s storedCall) {
		*c = Call{string(s.ID), string(s.Name), string(s.Args), s.CutOff, newEcho(s.Echo)}
	})
}

type storedResult struct {
	CallID       jsontree.Text     `json:"call_id,omitempty"`
	Name         jsontree.Text     `json:"name,omitempty"`
	Content      []Part            `json:"content,omitempty"`
	Structured   jsontree.Document `json:"structured,omitempty"`
	AsText       jsontree.Text     `json:"structured_text,omitempty"` // a Structured that cannot stand in JSON as it is
	Meta         map[string]any    `json:"meta,omitempty"`
	Error        *Error            `json:"error,omitempty"`
	Ran          bool              `json:"ran,omitzero"`
	Sanitization Sanitization      `json:"sanitization,omitzero"`
	Notes        []string          `json:"notes,omitempty"`
	Duration     jsontree.Duration `json:"duration,omitzero"`
	Pending      *Pending          `json:"pending,omitempty"`
	Key          string            `json:"key,omitempty"`
	Replayed     bool              `json:"replayed,omitzero"`
	AnsweredBy   []string          `json:"answered_by,omitempty"`
	Echo         echoed            `json:"echo,omitzero"`
}

// MarshalJSON writes r with snake_case keys, leaving out zero values and the
// error's cause. A value of Meta that has no JSON, such as a NaN, is left out with a note.
func (r Result) MarshalJSON() ([]byte, error) {
	meta, notes := storableMeta(r.Meta)
	s := storedResult{
		CallID: jsontree.Text(r.CallID), Name: jsontree.Text(r.Name), Content: r.Content, Meta: meta,
		Ran: r.Ran, Sanitization: r.Sanitization, Notes: slices.Concat(r.Notes, notes), Duration: jsontree.Duration(r.Duration),
		Pending: r.Pending, Key: r.Key, Replayed: r.Replayed, AnsweredBy: r.AnsweredBy, Echo: r.echo.get(),
	}
	if isStorable(r.Structured) {
		s.Structured = jsontree.Document(r.Structured)
	} else {
		s.AsText = jsontree.Text(r.Structured)
	}
	if r.Err != nil {
		s.Error = asError(r.Err)
	}
	return jsontree.Marshal(s)
}

// UnmarshalJSON reads what MarshalJSON writes.
func (r *Result) UnmarshalJSON(data []byte) error {
	return jsontree.ReadStored(data, func(s storedResult) {
		*r = Result{
			CallID: string(s.CallID), Name: string(s.Name),
			Output: Output{Content: s.Content, Structured: json.RawMessage(s.Structured), Meta: s.Meta},
			Ran:    s.Ran, Sanitization: s.Sanitization, Notes: s.Notes, Duration: s.Duration.Value(), echo: newEcho(s.Echo),
			Pending: s.Pending, Key: s.Key, Replayed: s.Replayed, AnsweredBy: s.AnsweredBy,
		}
		if s.AsText != "" {
			r.Structured = json.RawMessage(s.AsText)
		}
		if s.Error != nil {
			s.Error.paused = s.Pending != nil
			r.Err = s.Error
		}
	})
}

type storedPending struct {
	pauseState
	ID     string            `json:"id"`
	Call   Call              `json:"call"`
	Reason jsontree.Text     `json:"reason,omitempty"`
	Schema jsontree.Document `json:"schema,omitempty"`
	Held   bool              `json:"held,omitzero"`

	Since     time.Time `json:"since,omitzero"`
	Approvals int       `json:"approvals,omitzero"` // absent for one
	Approvers []string  `json:"approvers,omitempty"`
}

// MarshalJSON writes p with its answer and a version.
func (p Pending) MarshalJSON() ([]byte, error) {
	if p.unreadable != nil {
		return p.unreadable, nil
	}
	p.state.Edited = p.isEdited()
	if p.state.Outcome != nil {
		stored := *p.state.Outcome
		stored.Meta, _ = storableMeta(stored.Meta)
		p.state.Outcome = &stored
	}
	s := storedPending{p.state, p.ID, p.Call, jsontree.Text(p.Reason), jsontree.Document(p.Schema), p.Held, p.Since, 0, p.Approvers}
	if p.Approvals > 1 {
		s.Approvals = p.Approvals
	}
	return jsontree.Marshal(s)
}

// UnmarshalJSON reads what MarshalJSON writes. It keeps a form that is damaged or
// newer as it is, so that the turn's other results can still be read, and
// [Registry.Resume] answers that call with a failure.
func (p *Pending) UnmarshalJSON(data []byte) error {
	var s storedPending
	err := json.Unmarshal(data, &s)
	*p = Pending{
		ID: s.ID, Call: s.Call, Reason: string(s.Reason), Schema: s.Schema.UnlessNull(), Held: s.Held,
		HandedOn: s.followsRun(), Since: s.Since, Approvers: s.Approvers, state: s.pauseState, given: s.Call,
	}
	if s.Waits == forApproval {
		p.Approvals = max(s.Approvals, 1)
	}
	if err != nil || s.Version != 1 {
		p.state = pauseState{Version: s.Version}
		p.unreadable = slices.Clone(data)
	}
	return nil
}

type storedPart struct {
	Text jsontree.Text `json:"text,omitempty"`
	Data []byte        `json:"data,omitempty"`
	MIME jsontree.Text `json:"mime,omitempty"`
	URI  jsontree.Text `json:"uri,omitempty"`
	Name jsontree.Text `json:"name,omitempty"`
}

// MarshalJSON writes p with lower-case keys, leaving out zero values.
func (p Part) MarshalJSON() ([]byte, error) {
	return jsontree.Marshal(storedPart{jsontree.Text(p.Text), p.Data, jsontree.Text(p.MIME), jsontree.Text(p.URI), jsontree.Text(p.Name)})
}

// UnmarshalJSON reads what MarshalJSON writes.
func (p *Part) UnmarshalJSON(data []byte) error {
	return jsontree.ReadStored(data, func(s storedPart) { *p = Part{string(s.Text), s.Data, string(s.MIME), string(s.URI), string(s.Name)} })
}

// MarshalText returns the effect's name, as String does.
func (e Effect) MarshalText() ([]byte, error) {
	if effectNames[e] == "" {
		return nil, fmt.Errorf("toolreg: %v is none of ReadOnly, Mutating and Destructive", e)
	}
	return []byte(effectNames[e]), nil
}

// UnmarshalText reads an effect's name.
func (e *Effect) UnmarshalText(text []byte) error {
	for effect, name := range effectNames {
		if name == string(text) {
			*e = effect
			return nil
		}
	}
	return fmt.Errorf(`toolreg: the effect %q is none of "read_only", "mutating" and "destructive"`, text)
}

type storedQuarantine struct {
	Policy string `json:"policy"`
	Tag    string `json:"tag,omitempty"`
	Notice string `json:"notice,omitempty"`
}

// MarshalJSON writes "none", "tokens" or "quarantine", or an object for a
// quarantine with its own tag or notice.
func (s Sanitization) MarshalJSON() ([]byte, error) {
	if s.tag == "" && s.notice == "" {
		return jsontree.Marshal(s.String())
	}
	return jsontree.Marshal(storedQuarantine{"quarantine", s.tag, s.notice})
}

// UnmarshalJSON reads what MarshalJSON writes. It refuses a policy that it does
// not know, rather than take it for a weaker one.
func (s *Sanitization) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	var q storedQuarantine
	if json.Unmarshal(data, &q.Policy) == nil || json.Unmarshal(data, &q) == nil {
		for _, known := range []Sanitization{{level: levelNone}, {}} {
			if q == (storedQuarantine{Policy: known.String()}) {
				*s = known
				return nil
			}
		}
		if q.Policy == "quarantine" {
			*s = QuarantineAs(q.Tag, q.Notice)
			return nil
		}
	}
	return errors.New(`toolreg: the sanitization is none of "none", "tokens", "quarantine" and {"policy": "quarantine", "tag": …, "notice": …}`)
}
