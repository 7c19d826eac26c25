package conn

import (
	"io"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/stretchr/testify/require"
)

// FuzzStdout prints a text before a reply that stands on a line of its own. Unless
// the text holds a broken message, the reply arrives, and arrives last.
func FuzzStdout(f *testing.F) {
	const other = `{"jsonrpc":"2.0","id":1,"result":{}}`
	for _, printed := range []string{
		"a banner", "\x1b[2K50%" + other, "sending " + other, "[out] " + other + "\n" + other, "\uFEFF" + other + "\x1b[0m",
		`{"level":"info"}` + other, `{"jsonrpc":"2.0","id":1,"result":`, `{"id":1,"result":{"jsonrpc":"2.0"}`,
	} {
		f.Add(printed)
	}
	f.Fuzz(func(t *testing.T, printed string) {
		const reply = `{"jsonrpc":"2.0","id":"last","result":{}}`
		s := &stdio{log: io.Discard, open: t.Context(), messages: make(chan jsonrpc.Message, 2+strings.Count(printed, "\n"))}
		id, err := jsonrpc.MakeID(1.0)
		require.NoError(t, err)
		s.awaited.Store(id, nil)

		err = s.scan(strings.NewReader(printed + "\n" + reply + "\n"))
		s.stopAwaiting(id)
		if err != io.EOF { //nolint:errorlint // scan gives it bare.
			require.ErrorContains(t, err, "not valid JSON-RPC")
			require.Contains(t, printed, "{")
			return
		}
		var last jsonrpc.Message
		for len(s.messages) > 0 {
			last = <-s.messages
		}
		text, err := jsonrpc.EncodeMessage(last)
		require.NoError(t, err)
		require.JSONEq(t, reply, string(text))
	})
}
