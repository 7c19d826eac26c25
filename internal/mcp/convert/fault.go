package convert

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// This file holds all that depends on the wording of the SDK's errors. Its test
// provokes each of them, and so fails when the SDK rewords one.

// A Fault is how a request came to have no result.
type Fault int8

// The faults.
const (
	Lost       Fault = iota // no answer came; the server may have acted
	Unsent                  // the request never left
	Refused                 // the server answered with an error
	Unreadable              // the server answered with something that is no result
)

// ErrUnsent is in the error of a request that never left.
var ErrUnsent = errors.New("the call was not sent")

// rejected is on what the SDK's HTTP transport could not deliver, and on answers
// that came with an HTTP error status. A server may use its code for anything.
var rejected = jsonrpc.Error{Code: -32005, Message: "rejected by transport"}

// HasCode reports whether err holds a JSON-RPC error with the code.
func HasCode(err error, code int64) bool { return errors.Is(err, &jsonrpc.Error{Code: code}) }

// Diagnose tells the fault from a request's error. For Refused and Unreadable
// it also returns what is wrong, in words that name nothing of the transport.
func Diagnose(err error) (Fault, string) {
	if errors.Is(err, ErrUnsent) {
		return Unsent, ""
	}
	if errors.Is(err, mcp.ErrConnectionClosed) || errors.Is(err, mcp.ErrSessionMissing) {
		return Lost, ""
	}
	if answer, ok := errors.AsType[*jsonrpc.Error](err); ok {
		switch answer.Code {
		case jsonrpc.CodeInvalidParams, jsonrpc.CodeMethodNotFound, jsonrpc.CodeInternalError:
		case rejected.Code:
			if answer.Message == rejected.Message {
				return Lost, ""
			}
		default:
			if HasCode(err, rejected.Code) { // such as a server that has forgotten the session
				return Lost, ""
			}
		}
		return Refused, answer.Message
	}
	if _, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return Unreadable, "a field has the wrong type"
	}
	if _, ok := errors.AsType[base64.CorruptInputError](err); ok {
		return Unreadable, "its data is not base64"
	}
	// The SDK has no types for these.
	switch text := strings.TrimPrefix(err.Error(), `calling "tools/call": `); {
	case strings.HasPrefix(text, "unrecognized content type"), text == "nil content", strings.HasPrefix(text, "json: "):
		return Unreadable, text
	case strings.HasPrefix(text, "multi-round-trip: "), strings.HasPrefix(text, "multi round-trip: "):
		return Refused, "the tool asked for input that this client could not give"
	default:
		return Lost, ""
	}
}

// HasStatus reports whether err is for one of the HTTP statuses, which the SDK gives only as text.
func HasStatus(err error, statuses ...int) bool {
	return err != nil && slices.ContainsFunc(statuses, func(status int) bool {
		return strings.HasSuffix(err.Error(), http.StatusText(status))
	})
}
