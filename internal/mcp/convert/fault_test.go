package convert_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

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
	for _, status := range []int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout} {
		err := sdkError(t, status, "{}")
		fault, _ := convert.Diagnose(err)
		assert.Equal(t, convert.Lost, fault, err)
		assert.True(t, convert.HasStatus(err, status), err)
	}
}
