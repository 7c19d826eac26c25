package toolreg

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/sanitize/parts"
)

// A Call is a model's request to run a tool.
type Call struct {
	ID   string // comes back as the result's CallID
	Name string
	Args string // the model's text, which need not be valid JSON
	// CutOff says that the model's turn ended early. The call is refused, since
	// arguments that look whole may be missing their end.
	CutOff bool

	echo echo
}

// NewCall returns a call whose arguments are args written as JSON. A
// [json.RawMessage] is taken as it is; a string is a JSON string like any other.
func NewCall(id, name string, args any) (Call, error) {
	if text, ok := args.(json.RawMessage); ok {
		return Call{ID: id, Name: name, Args: string(text)}, nil
	}
	text, err := jsontree.Marshal(args)
	if err != nil {
		return Call{}, invalid(ErrInvalidArgs, name, fmt.Errorf("the arguments cannot be written as JSON: %w", err))
	}
	return Call{ID: id, Name: name, Args: string(text)}, nil
}

// A Result is the answer to one call. Its Content holds all that the model reads. On
// failure, that is any output that is kept, and then the error's message. Structured and
// Meta are for programs, and the wording of Notes may change.
//
// A Result survives encoding/json, as a [Call] and a [Definition] do. In those stored forms:
//
//   - Keys are snake_case, and zero values are left out. Unknown keys are ignored, so that an
//     older version can read a newer one's data.
//   - An effect is "read_only" or "destructive", and a duration is a string such as "1.5s".
//   - A policy is "none", "quarantine", or {"policy": "quarantine", "tag": …, "notice": …}.
//   - A call's "args" is a string. Text that is not UTF-8 is written as {"base64": …}.
//   - Schemas and "structured" come back compact, with their order and digits. Meta comes
//     back as encoding/json decodes any map.
//   - An error's cause is never written.
type Result struct {
	// CallID and Name are as the call had them, except that Name is the tool's own
	// for a call under a provider's alias or through call_tool.
	CallID, Name string
	Output
	Err          error        // nil or an *Error
	Ran          bool         // the handler was started
	Sanitization Sanitization // the policy that was applied
	Notes        []string     // what the pipeline changed, for people: repairs, neutralised tokens, truncation
	Duration     time.Duration

	Pending *Pending // set exactly when Err is [ErrPending]
	// Key is the journal's key for the call. For one in doubt it is the key that stood in the way.
	Key      string
	Replayed bool // the outcome is one that the journal had stored
	// AnsweredBy names those who approved the call, or the one who denied it.
	AnsweredBy []string

	echo echo
}

// Text returns what the model should read, on success or failure. If the host has
// set Err to [ErrDenied], that is the denial in place of the output. Only
// [Binding.Messages] holds such a denial to the registry's secrets and cap.
func (r Result) Text() string {
	if r.Err != nil {
		if denial, denied := untoldDenial(r); denied {
			return denial
		}
	}
	if text := parts.Text(r.Content); text != "" {
		return text
	}
	// Only a result that the host built has an error or a Structured without text.
	if r.Err != nil {
		return asError(r.Err).text()
	}
	return string(r.Structured)
}
