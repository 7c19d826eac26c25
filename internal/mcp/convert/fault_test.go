package convert_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg/internal/mcp/convert"
)

var peer = &mcp.Implementation{Name: "test", Version: "1"}

// connect returns a session with a server whose answer to one method is written by hand.
func connect(t *testing.T, way, method string, status int, answer string, opts *mcp.ClientOptions) *mcp.ClientSession {
	server := mcp.NewServer(peer, nil)
	serve := func(*http.Request) *mcp.Server { return server }
	var sdk http.Handler = mcp.NewStreamableHTTPHandler(serve, &mcp.StreamableHTTPOptions{Stateless: way == "stateless"})
	if way == "sse" {
		sdk = mcp.NewSSEHandler(serve, nil)
	}
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var request struct {
			ID     json.RawMessage
			Method string
		}
		if json.Unmarshal(body, &request) != nil || request.Method != method {
			r.Body = io.NopCloser(bytes.NewReader(body))
			sdk.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,%s}`, request.ID, answer)
	}))
	t.Cleanup(web.Close)
	var transport mcp.Transport = &mcp.StreamableClientTransport{Endpoint: web.URL}
	if way == "sse" {
		transport = &mcp.SSEClientTransport{Endpoint: web.URL}
	}
	session, err := mcp.NewClient(peer, opts).Connect(t.Context(), transport, nil)
	require.NoError(t, err)
	t.Cleanup(func() { _ = session.Close() })
	return session
}

// sdkError returns the SDK's error for a call that is answered with a status and a result or an error.
func sdkError(t *testing.T, way string, status int, answer string) error {
	_, err := connect(t, way, "tools/call", status, answer, nil).CallTool(t.Context(), &mcp.CallToolParams{Name: "t"})
	require.Error(t, err, answer)
	return err
}

// statusError is sdkError for a status that may end the session. The SDK then races
// to fail the call for that status, or as one of all that the session had. The
// latter may be about another request, so it tries until it gets the former.
func statusError(t *testing.T, way string, status int, answer string) error {
	for range 50 {
		err := sdkError(t, way, status, answer)
		if !errors.Is(err, mcp.ErrConnectionClosed) {
			return err
		}
		fault, _ := convert.Diagnose(err)
		assert.Equal(t, convert.Lost, fault, err)
		assert.Zero(t, convert.Status(err), err)
	}
	require.FailNow(t, "the call never got an error of its own", "%s, %d", way, status)
	return nil
}

func TestTheSDKStillWordsItsErrorsAsTheyAreMatched(t *testing.T) {
	for result, want := range map[string]convert.Fault{
		`{"content":[{"type":"hologram"}]}`:                  convert.Unreadable,
		`{"content":[null]}`:                                 convert.Unreadable,
		`{"content":5}`:                                      convert.Unreadable,
		`{"resultType":"input_required","inputRequests":{}}`: convert.Refused,
		`{"resultType":"input_required","inputRequests":{"a":{"method":"elicitation/create","params":{"message":"?"}}}}`: convert.Refused,
	} {
		err := sdkError(t, "stateless", http.StatusOK, `"result":`+result)
		fault, _ := convert.Diagnose(err)
		assert.Equal(t, want, fault, "%s: %v", result, err)
	}
	for status, want := range map[int]convert.Fault{
		400: convert.TurnedAway, 401: convert.TurnedAway, 403: convert.TurnedAway, 413: convert.TurnedAway,
		404: convert.PutOff, 429: convert.PutOff,
		408: convert.Lost, 500: convert.Lost, 501: convert.Lost, 502: convert.Lost, 503: convert.Lost, 504: convert.Lost,
	} {
		errs := []error{convert.StatusError(status)}
		for _, way := range []string{"stateless", "sessions", "sse"} {
			errs = append(errs, statusError(t, way, status, `"result":{}`), statusError(t, way, status, `"error":{"code":-32000,"message":"no"}`))
		}
		for _, err := range errs {
			fault, _ := convert.Diagnose(err)
			assert.Equal(t, want, fault, err)
			assert.Equal(t, status, convert.Status(err), err)
		}
	}
}

func TestTheSDKStillMarksAQuestionThatTheClientCouldNotAnswer(t *testing.T) {
	const question = `"result":{"resultType":"input_required","inputRequests":{"a":{"method":"elicitation/create","params":{"message":"?"}}}}`
	session := connect(t, "stateless", "tools/call", http.StatusOK, question, &mcp.ClientOptions{
		ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return nil, errors.New("no screen")
		},
	})
	_, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "t"})
	require.Error(t, err)
	fault, detail := convert.Diagnose(err)
	assert.Equal(t, convert.Refused, fault, err)
	assert.Equal(t, convert.NoInput, detail, err)
}

func TestTheSDKStillTakesACodeForItsOwnClosing(t *testing.T) {
	const closing = `"error":{"code":-32004,"message":"no"}`
	assert.ErrorIs(t, sdkError(t, "stateless", http.StatusOK, closing), mcp.ErrConnectionClosed)
	assert.NotContains(t, string(convert.StatusBody([]byte("{"+closing+"}"))), "-32004")
}

func TestAServersOwnWordsAreNoStatus(t *testing.T) {
	for _, code := range []int64{-32000, -32005, jsonrpc.CodeInternalError} {
		err := fmt.Errorf(`calling "tools/call": %w`, &jsonrpc.Error{Code: code, Message: "upstream: Not Found"})
		fault, detail := convert.Diagnose(err)
		assert.Equal(t, convert.Refused, fault)
		assert.Equal(t, "upstream: Not Found", detail)
		assert.Zero(t, convert.Status(err))
	}
}
