package providerllama

import (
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

var client = &http.Client{Timeout: time.Minute, Transport: &http.Transport{DisableKeepAlives: true}}

// Start runs llama-server on the tiny model until the test ends, and returns its URL,
// which has no path. Without LLAMA_SERVER it skips the test, or fails it if CI is true.
func Start(t *testing.T, model Model) string {
	program := os.Getenv("LLAMA_SERVER")
	if program == "" {
		const help = `LLAMA_SERVER is not set; at the repository's root, run: eval "$(.ci/llama)"`
		require.NotEqual(t, "true", os.Getenv("CI"), help)
		t.Skip(help)
	}
	dir := t.TempDir()
	modelFile := filepath.Join(dir, "noise.gguf")
	require.NoError(t, writeModel(modelFile, model))
	log := testkit.Must(os.Create(filepath.Join(dir, "log")))
	defer func() { _ = log.Close() }()

	port := freePort(t)
	// The Anthropic endpoint drops a request's seed, so the server has one.
	cmd := exec.CommandContext(t.Context(), program, "-m", modelFile, "--jinja", "--host", "127.0.0.1", "--port", port, "--offline", "--no-webui",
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

	url := "http://127.0.0.1:" + port
	deadline := time.After(time.Minute)
	for !isHealthy(url) {
		select {
		case <-time.After(20 * time.Millisecond):
			continue
		case <-exited:
		case <-deadline:
		}
		t.Fatalf("the server did not start:\n%s", testkit.Must(os.ReadFile(log.Name())))
	}
	return url
}

func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { _ = listener.Close() }()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

func isHealthy(url string) bool {
	res, err := client.Get(url + "/health")
	if err != nil {
		return false
	}
	defer func() { _ = res.Body.Close() }()
	return res.StatusCode == http.StatusOK
}
