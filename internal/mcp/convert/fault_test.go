package convert_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg/internal/mcp/convert"
)

// sdkError returns the SDK's error for a call that is answered with a status and a result.
func sdkError(t *testing.T, status int, result string) error {
	peer := &mcp.Implementation{Name: "test", Version: "1"}
	server := mcp.NewServer(peer, nil)
	sdk := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true})
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Method") != "tools/call" {
			sdk.ServeHTTP(w, r)
			return
		}
		var request struct{ ID json.RawMessage }
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&request))
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, request.ID, result)
	}))
	defer web.Close()
	session, err := mcp.NewClient(peer, nil).Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: web.URL}, nil)
	require.NoError(t, err)
	defer func() { _ = session.Close() }()
	_, err = session.CallTool(t.Context(), &mcp.CallToolParams{Name: "t"})
	require.Error(t, err, result)
	return err
}

func TestTheSDKStillWordsItsErrorsAsTheyAreMatched(t *testing.T) {
	for result, want := range map[string]convert.Fault{
		`{"content":[{"type":"hologram"}]}`:                  convert.Unreadable,
		`{"content":[null]}`:                                 convert.Unreadable,
		`{"content":5}`:                                      convert.Unreadable,
		`{"resultType":"input_required","inputRequests":{}}`: convert.Refused,
		`{"resultType":"input_required","inputRequests":{"a":{"method":"elicitation/create","params":{"message":"?"}}}}`: convert.Refused,
	} {
		err := sdkError(t, http.StatusOK, result)
		fault, _ := convert.Diagnose(err)
		assert.Equal(t, want, fault, "%s: %v", result, err)
	}
	for status, want := range map[int]convert.Fault{
		400: convert.TurnedAway, 401: convert.TurnedAway, 403: convert.TurnedAway, 413: convert.TurnedAway,
		404: convert.PutOff, 429: convert.PutOff,
		408: convert.Lost, 500: convert.Lost, 501: convert.Lost, 502: convert.Lost, 503: convert.Lost, 504: convert.Lost,
	} {
		for _, err := range []error{sdkError(t, status, "{}"), convert.StatusError(status)} {
			fault, _ := convert.Diagnose(err)
			assert.Equal(t, want, fault, err)
			assert.Equal(t, status, convert.Status(err), err)
		}
	}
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
