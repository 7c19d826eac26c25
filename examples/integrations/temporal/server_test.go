//go:build unix

package tooltemporal_test

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	sdklog "go.temporal.io/sdk/log"
)

// patience bounds every wait. A passing test comes nowhere near it.
const patience = time.Minute

var quiet = sdklog.NewStructuredLogger(slog.New(slog.DiscardHandler))

// server is the development server that the tests share, if it could be started.
var server struct {
	client  client.Client
	address string
	err     error
}

var errNoCLI = errors.New(`the Temporal CLI is neither at $TEMPORAL_CLI nor on PATH; at the repository's root, run: eval "$(.ci/temporal)"`)

func TestMain(m *testing.M) {
	if config := os.Getenv(workerEnv); config != "" {
		if err := serve(config); err != nil {
			fmt.Fprintln(os.Stderr, "worker:", err)
			os.Exit(1)
		}
		return
	}
	// The tests mostly wait for Temporal's timers, so more can run at once than there are cores.
	// m.Run reads the command line later, so -parallel still overrides this.
	if err := flag.Set("test.parallel", "4"); err != nil {
		panic(err)
	}
	stop, err := startServer()
	server.err = err
	defer stop()
	m.Run()
}

func needServer(t *testing.T) {
	if errors.Is(server.err, errNoCLI) && os.Getenv("CI") != "true" {
		t.Skip(server.err)
	}
	require.NoError(t, server.err)
}

// untilEOF runs a command until stdin closes, which it does even if the tests crash.
const untilEOF = `"$@" & read -r _; kill -9 $!; wait`

func startServer() (stop func(), err error) {
	stop = func() {}
	cli, err := exec.LookPath(cmp.Or(os.Getenv("TEMPORAL_CLI"), "temporal"))
	if err != nil {
		return stop, errNoCLI
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return stop, err
	}
	server.address = free.Addr().String()
	if err := free.Close(); err != nil {
		return stop, err
	}

	cmd := exec.Command("sh", "-c", untilEOF, "sh", cli, "server", "start-dev",
		"--ip", "127.0.0.1", "--port", strconv.Itoa(free.Addr().(*net.TCPAddr).Port), "--headless",
		"--dynamic-config-value", "frontend.enableServerVersionCheck=false",
		"--disable-config-file", "--disable-config-env", "--log-level", "never")
	cmd.Env, cmd.Stderr = append(os.Environ(), "TEMPORAL_VERSION_CHECK_DISABLED=1"), os.Stderr
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return stop, err
	}
	if err := cmd.Start(); err != nil {
		return stop, err
	}
	stop = func() {
		if server.client != nil {
			server.client.Close()
		}
		_ = stdin.Close()
		_ = cmd.Wait()
	}

	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for ticks := time.Tick(100 * time.Millisecond); ; <-ticks {
		if err = connect(ctx); err == nil || ctx.Err() != nil {
			return stop, err
		}
	}
}

// connect succeeds once the server is up and has its namespace.
func connect(ctx context.Context) (err error) {
	if server.client == nil {
		if server.client, err = client.DialContext(ctx, client.Options{HostPort: server.address, Logger: quiet}); err != nil {
			return err
		}
	}
	_, err = server.client.DescribeTaskQueue(ctx, "any", enums.TASK_QUEUE_TYPE_WORKFLOW)
	return err
}
