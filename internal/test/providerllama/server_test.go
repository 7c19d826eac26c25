package providerllama

import (
	"bytes"
	"encoding/json"
	"flag"
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg/internal/test/testkit"
)

var sweep = flag.Bool("sweep", false, "offer every published server's tools, and cut a turn at every token")

type object = map[string]any

// A server is llama-server on a loopback port.
type server struct{ url string }

// start starts a server that lasts as long as the test.
func start(t *testing.T) server { return server{Start(t, Reluctant)} }

func (s server) post(t *testing.T, path string, request object) (status int, body []byte) {
	res, err := client.Post(s.url+path, "application/json", bytes.NewReader(testkit.Must(json.Marshal(request))))
	require.NoError(t, err)
	defer func() { _ = res.Body.Close() }()
	body, err = io.ReadAll(res.Body)
	require.NoError(t, err)
	return res.StatusCode, body
}

// eventsIn returns the data of server-sent events.
func eventsIn(body []byte) (events [][]byte) {
	for line := range bytes.Lines(body) {
		if data, ok := bytes.CutPrefix(line, []byte("data:")); ok {
			events = append(events, data)
		}
	}
	return events
}
