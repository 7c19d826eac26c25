package providerllama

import (
	"bytes"
	"encoding/json"
	"flag"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg/internal/test/testkit"
)

var sweep = flag.Bool("sweep", false, "offer every published server's tools, and cut a turn at every token")

type object = map[string]any

// A server is llama-server on a loopback port.
type server struct{ url string }

var client = &http.Client{Timeout: time.Minute, Transport: &http.Transport{DisableKeepAlives: true}}

// start starts a server that lasts as long as the test.
func start(t *testing.T) server {
	program := os.Getenv("LLAMA_SERVER")
	if program == "" {
		const help = `LLAMA_SERVER is not set; at the repository's root, run: eval "$(.ci/llama)"`
		require.NotEqual(t, "true", os.Getenv("CI"), help)
		t.Skip(help)
	}
	dir := t.TempDir()
	model := filepath.Join(dir, "noise.gguf")
	require.NoError(t, writeModel(model))
	log := testkit.Must(os.Create(filepath.Join(dir, "log")))
	defer func() { _ = log.Close() }()

	port := freePort(t)
	// The Anthropic endpoint drops a request's seed, so the server has one.
	cmd := exec.CommandContext(t.Context(), program, "-m", model, "--jinja", "--host", "127.0.0.1", "--port", port, "--offline", "--no-webui",
		"-c", strconv.Itoa(contextLen), "-np", "1", "-t", "1", "--seed", "1", "--cache-ram", "0", "--no-warmup")
	cmd.Stdout = log
	cmd.Stderr = log
	require.NoError(t, cmd.Start())
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // The end of the test kills it.
		close(exited)
	}()
	t.Cleanup(func() { <-exited })

	s := server{"http://127.0.0.1:" + port}
	deadline := time.After(time.Minute)
	for !s.isHealthy() {
		select {
		case <-time.After(20 * time.Millisecond):
			continue
		case <-exited:
		case <-deadline:
		}
		t.Fatalf("the server did not start:\n%s", testkit.Must(os.ReadFile(log.Name())))
	}
	return s
}

func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { _ = listener.Close() }()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

func (s server) isHealthy() bool {
	res, err := client.Get(s.url + "/health")
	if err != nil {
		return false
	}
	defer func() { _ = res.Body.Close() }()
	return res.StatusCode == http.StatusOK
}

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
