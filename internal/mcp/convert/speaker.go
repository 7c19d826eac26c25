package convert

import (
	"cmp"
	"strings"

	"github.com/toolreg/toolreg/internal/mcp/secrets"
)

// A Speaker words what has gone wrong with one server, and gives away none of its credentials.
type Speaker struct {
	Name    string // of the server; may be empty
	Secrets *secrets.Set
}

// Clean returns the text of an error without the server's credentials.
func (s Speaker) Clean(text string) string { return s.Secrets.InErrors().Clean(text) }

// Label names the server for the host.
func (s Speaker) Label() string {
	if s.Name == "" {
		return "MCP server"
	}
	return `MCP server "` + s.Name + `"`
}

// ForHost returns err under the server's name, with a text that is safe to log.
func (s Speaker) ForHost(err error) error {
	text := strings.ReplaceAll(err.Error(), rejected.Message+": ", "") // The SDK's mark tells a person nothing.
	return &redactedError{s.Clean(s.Label() + ": " + text), err}
}

// ForModel returns the fault of a call that has no result, and what the model
// reads of it: what the server answered, but no address and no stderr.
func (s Speaker) ForModel(err error) (Fault, string) {
	fault, detail := Diagnose(err)
	detail = s.Clean(detail)
	switch fault {
	case Refused:
		return fault, cmp.Or(detail, "the tool failed")
	case Unreadable:
		return fault, "the tool ran, but its output cannot be read: " + detail
	case TurnedAway, PutOff:
		return fault, "the tool was not run: its MCP server turned the call away with " + detail
	case Unsent:
		return fault, "the tool's MCP server is unavailable; the call was not sent"
	default:
		return fault, "the tool's MCP server is unavailable, and gave no answer"
	}
}

type redactedError struct {
	text  string
	cause error
}

func (e *redactedError) Error() string { return e.text }
func (e *redactedError) Unwrap() error { return e.cause }
