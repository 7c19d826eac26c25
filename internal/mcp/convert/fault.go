package convert

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// This file holds all that depends on the wording of the SDK's errors. Tests
// provoke each of them, and so fail when the SDK rewords one.

// A Fault is how a request came to have no result.
type Fault int8

// The faults.
const (
	Lost       Fault = iota // no answer came; the server may have acted
	Unsent                  // the request never left
	TurnedAway              // an HTTP status says that the server did not act
	PutOff                  // so does this one, but the same call may work later
	Refused                 // the server answered with an error
	Unreadable              // the server answered with something that is no result
)

// NotRun reports whether the fault shows that the server did not act on the request.
func (f Fault) NotRun() bool { return f == Unsent || f == TurnedAway || f == PutOff }

// ErrUnsent is in the error of a request that never left.
var ErrUnsent = errors.New("the call was not sent")

// ErrTaken is in the error of a call that the server may have begun on, whatever a later request for it got.
var ErrTaken = errors.New("the server had taken the call")

// rejected is on what the SDK's HTTP transport could not deliver, and on answers
// that came with an HTTP error status. A server may use its code for anything.
var rejected = jsonrpc.Error{Code: -32005, Message: "rejected by transport"}

// HasCode reports whether err holds a JSON-RPC error with the code.
func HasCode(err error, code int64) bool { return errors.Is(err, &jsonrpc.Error{Code: code}) }

// Diagnose tells the fault from a request's error. Unless it is Lost or Unsent,
// it also returns what is wrong, in words that name no address.
func Diagnose(err error) (Fault, string) {
	if atQuestion.MatchString(err.Error()) {
		return Refused, NoInput
	}
	if errors.Is(err, ErrUnsent) {
		return Unsent, ""
	}
	if isAboutAnotherRequest(err) {
		return Lost, ""
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		return Unsent, ""
	}
	if fault, detail := diagnoseAnswer(err); fault != Lost {
		return fault, detail
	}
	return diagnoseDecoding(err)
}

// diagnoseAnswer tells the fault from the HTTP status and the JSON-RPC error that a request got, if any.
func diagnoseAnswer(err error) (Fault, string) {
	answer, _ := errors.AsType[*jsonrpc.Error](err)
	if answer != nil && answer.Code == rejected.Code && answer.Message == rejected.Message {
		answer = nil
	}
	switch status := Status(err); {
	case answer != nil && mayBeTheHandlers(status, answer.Code):
		return Refused, said(answer)
	case turnsAway(status):
		detail := fmt.Sprint("HTTP ", status, " ", http.StatusText(status))
		if answer != nil && answer.Message != "" {
			detail += ": " + said(answer)
		}
		if status == http.StatusTooManyRequests || status == http.StatusNotFound {
			return PutOff, detail
		}
		return TurnedAway, detail
	case answer != nil && (status == 0 && !isRejected(err) || isVerdict(answer.Code)):
		return Refused, said(answer)
	default:
		return Lost, ""
	}
}

// diagnoseDecoding tells a result that the SDK could not decode from none at all.
func diagnoseDecoding(err error) (Fault, string) {
	if _, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return Unreadable, "a field has the wrong type"
	}
	if _, ok := errors.AsType[base64.CorruptInputError](err); ok {
		return Unreadable, "its data is not base64"
	}
	// The SDK has no types for these.
	if text := strings.TrimPrefix(err.Error(), `calling "tools/call": `); strings.HasPrefix(text, "unrecognized content type") || text == "nil content" {
		return Unreadable, text
	}
	return Lost, ""
}

// atQuestion matches the error of a call that got no further than a question. Its causes are a callback's.
var atQuestion = regexp.MustCompile(`^(calling "tools/call": )?multi[- ]round-trip: `)

// isAboutAnotherRequest reports whether the cause in err may not be that of the request that began the call.
func isAboutAnotherRequest(err error) bool {
	if answer, ok := errors.AsType[*jsonrpc.Error](err); ok && answer.Message != rejected.Message && strings.Contains(answer.Message, rejected.Message) {
		return true // The server passes on the error of a request of its own.
	}
	return errors.Is(err, mcp.ErrConnectionClosed) || errors.Is(err, ErrTaken) || atQuestion.MatchString(err.Error())
}

// IsDiscoveryFailure reports whether the SDK's OAuth flow has failed to read the authorization
// server's metadata, which comes before anyone is asked to sign in. The SDK keeps only the text of the cause.
func IsDiscoveryFailure(err error) bool {
	return strings.Contains(err.Error(), "failed to get authorization server metadata")
}

// NoInput is said of a call that ends at a question.
const NoInput = "the tool asked for input that this client could not give"

// isVerdict reports whether a code is the server's own answer, whatever status it
// comes with. An internal error is not, since a gateway says that of a timeout.
func isVerdict(code int64) bool {
	return code == jsonrpc.CodeInvalidParams || code == jsonrpc.CodeMethodNotFound || code == mcp.CodeURLElicitationRequired
}

// mayBeTheHandlers reports whether a status says no more than the JSON-RPC error that it comes with. From
// revision 2026-07-28 on, these codes get it even when a handler that has run returns them.
func mayBeTheHandlers(status int, code int64) bool {
	switch code {
	case jsonrpc.CodeInvalidParams, mcp.CodeMissingRequiredClientCapabilities, mcp.CodeUnsupportedProtocolVersion:
		return status == http.StatusBadRequest
	case jsonrpc.CodeMethodNotFound:
		return status == http.StatusNotFound
	default:
		return false
	}
}

// turnsAway leaves out the statuses that a server or a proxy may give once work has begun.
func turnsAway(status int) bool {
	return status/100 == 4 && status != http.StatusRequestTimeout && status != http.StatusConflict && status != http.StatusFailedDependency
}

// said returns a server's message, with the pages that it needs the user to visit.
func said(answer *jsonrpc.Error) string {
	text := answer.Message
	var data struct {
		Elicitations []struct{ Message, URL string }
	}
	if answer.Code == mcp.CodeURLElicitationRequired {
		_ = json.Unmarshal(answer.Data, &data) // What can be read of it still helps.
	}
	for _, e := range data.Elicitations {
		if e.URL != "" {
			text += "\n" + strings.TrimSpace("The user must visit "+e.URL+" before this is called again. "+e.Message)
		}
	}
	return strings.TrimSpace(text)
}

// isRejected reports whether err holds the SDK's own mark, and not just its code.
func isRejected(err error) bool {
	return HasCode(err, rejected.Code) && strings.Contains(err.Error(), rejected.Message)
}

var unsendable = regexp.MustCompile(`^calling "[^"]*": (sending "|failed to write: )`)

// Status returns the HTTP error status that a request got, or 0. The SDK gives it only as text.
func Status(err error) int {
	switch {
	case err == nil, isAboutAnotherRequest(err):
		return 0
	case errors.Is(err, mcp.ErrSessionMissing):
		return http.StatusNotFound
	}
	text := strings.TrimSuffix(err.Error(), ": "+rejected.Message)
	if _, answered := errors.AsType[*jsonrpc.Error](err); !isRejected(err) && (answered || !unsendable.MatchString(text)) {
		return 0 // The words are the server's, or a callback's.
	}
	for status := 400; status < 600; status++ {
		name := http.StatusText(status)
		if name != "" && (strings.HasSuffix(text, ": "+name) || strings.HasSuffix(text, fmt.Sprint(": ", status, " ", name))) {
			return status
		}
	}
	return 0
}

// StatusError returns the error for a status that fails one request, and not its session.
func StatusError(status int) error {
	return fmt.Errorf("%w: %d %s", &rejected, status, http.StatusText(status))
}

// StatusBody returns what to give the SDK for the body of an HTTP error. Unless
// that is a JSON-RPC error with an id, the SDK ends the session over it.
func StatusBody(body []byte) []byte {
	var sent struct{ Error *jsonrpc.Error }
	if json.Unmarshal(body, &sent) != nil || sent.Error == nil || sent.Error.Code == 0 || sent.Error.Code == codeClosing {
		sent.Error = &rejected
	}
	body, _ = json.Marshal(map[string]any{"jsonrpc": "2.0", "id": 0, "error": sent.Error}) // It came from JSON.
	return body
}

// codeClosing is taken by the SDK for its own sign that the connection has closed.
const codeClosing = -32004

// namedTwice matches the SDK's two prefixes for a request that has failed over HTTP.
var namedTwice = regexp.MustCompile(`(calling "[^"]*": )sending "[^"]*": `)

// Text returns the text of a request's error without the SDK's mark, which tells a person
// nothing, and with the request named once.
func Text(err error) string {
	text := strings.ReplaceAll(err.Error(), ": "+rejected.Message, "")
	text = strings.TrimPrefix(text, rejected.Message+": ")
	return namedTwice.ReplaceAllString(text, "$1")
}
