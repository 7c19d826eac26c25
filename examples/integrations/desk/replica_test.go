//go:build unix

package main

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg/examples/integrations/internal/postgres"
)

// asProgram is set in the environment of a test binary that is to be the desk.
const asProgram = "DESK_TEST_AS_PROGRAM"

var postgresServer *postgres.Server

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		go func() {
			_, _ = io.Copy(io.Discard, os.Stdin) // It closes even if the tests crash.
			os.Exit(1)
		}()
		main()
		return
	}
	postgresServer = postgres.Start()
	defer postgresServer.Remove()
	m.Run()
}

// program returns the command that runs the desk.
func program(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Env = append(os.Environ(), asProgram+"=1", "GORACE=halt_on_error=1",
		"DESK_FIRST_KEY=first-key", "DESK_SECOND_KEY=second-key", "DESK_BILLING_KEY=billing-key")
	_, err := cmd.StdinPipe()
	require.NoError(t, err)
	return cmd
}

// A replica is a process that serves the desk.
type replica struct {
	t       *testing.T
	process *os.Process
	url     string
}

// startReplicas starts two replicas at the same moment, and waits until both listen.
func startReplicas(t *testing.T, args ...string) (a, b *replica) {
	launch := func() (*replica, io.Reader) {
		cmd := program(t, append(args, "-listen", "127.0.0.1:0")...)
		cmd.Stderr = t.Output()
		stdout, err := cmd.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		t.Cleanup(func() { _ = cmd.Wait() })
		return &replica{t: t, process: cmd.Process}, stdout
	}
	a, aOut := launch()
	b, bOut := launch()
	a.url = readURL(t, aOut)
	b.url = readURL(t, bOut)
	return a, b
}

func readURL(t *testing.T, stdout io.Reader) string {
	first, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	return strings.TrimSpace(strings.TrimPrefix(first, "listening on "))
}

// send makes a request such as "GET /doubts". The status is zero if no reply came.
func (r *replica) send(token, route, body string) (status int, reply string) {
	method, path, _ := strings.Cut(route, " ")
	req, err := http.NewRequestWithContext(r.t.Context(), method, r.url+path, strings.NewReader(body))
	if err != nil {
		return 0, err.Error()
	}
	req.Header.Set("Authorization", "Bearer "+token)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0, err.Error()
	}
	defer func() { _ = resp.Body.Close() }()
	data, err := io.ReadAll(resp.Body)
	assert.NoError(r.t, err)
	for _, fromResult := range []string{"coffee beans", "The box was dented", "res_", "requested_by"} {
		assert.NotContains(r.t, string(data), fromResult, "a stored result has reached a client")
	}
	return resp.StatusCode, string(data)
}

// expect makes a request, and checks its status. Any goroutine may call it.
func (r *replica) expect(want int, token, route, body string) string {
	r.t.Helper()
	status, reply := r.send(token, route, body)
	assert.Equal(r.t, want, status, "%s, %s: %s", token, route, reply)
	return reply
}

func (r *replica) view(token, route, body string) (view ticketView) {
	r.t.Helper()
	require.NoError(r.t, json.Unmarshal([]byte(r.expect(http.StatusOK, token, route, body)), &view))
	return view
}

func (r *replica) doubts(token string) (doubts []doubt) {
	r.t.Helper()
	require.NoError(r.t, json.Unmarshal([]byte(r.expect(http.StatusOK, token, "GET /doubts", "")), &doubts))
	return doubts
}
