//go:build unix

package test

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// The test binary is a stdio server when it is started with this argument.
const mcpChildArg = "serve-mcp"

func init() {
	if len(os.Args) < 2 || os.Args[1] != mcpChildArg {
		return
	}
	fmt.Println("[INFO] a banner, where it should not be")
	server := mcpServing("t")
	mcpStalling(context.Background(), server)
	for name, act := range map[string]func() string{
		"pid": func() string { return strconv.Itoa(os.Getpid()) },
		"env": func() string { dir, _ := os.Getwd(); return dir + "\n" + strings.Join(os.Environ(), "\n") },
		"die": func() string {
			fmt.Fprintln(os.Stderr, "dying with", os.Getenv("API_KEY"))
			os.Exit(3)
			return ""
		},
		"log": func() string {
			fmt.Println(`{"level":"debug","got":{"jsonrpc":"2.0","id":1,"method":"tools/call"}}`)
			fmt.Println(`{"level":"info","id":7,"protocol":"jsonrpc"}`)
			return "logged"
		},
		"garble": func() string { fmt.Println(`{"jsonrpc":"2.0","id":`); select {} },
		"flood": func() string {
			for chunk := bytes.Repeat([]byte("x"), 1<<20); ; {
				_, _ = os.Stdout.Write(chunk)
			}
		},
	} {
		mcpHandle(server, &mcp.Tool{Name: name}, func(ctx context.Context, _ *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			text := make(chan string, 1)
			go func() { text <- act() }()
			select {
			case text := <-text:
				return mcpText(text), nil
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		})
	}
	_ = server.Run(context.Background(), &mcp.StdioTransport{})
	os.Exit(0)
}

func mcpChild(tb testing.TB) toolreg.MCPConfig {
	tb.Helper()
	self, err := os.Executable()
	require.NoError(tb, err)
	return toolreg.MCPConfig{Command: self, Args: []string{mcpChildArg}, Env: map[string]string{"API_KEY": "key-12345", "GORACE": "atexit_sleep_ms=0"}}
}

func mcpPID(tb testing.TB, text string) int {
	tb.Helper()
	pid, err := strconv.Atoi(strings.TrimSpace(text))
	require.NoError(tb, err)
	return pid
}

// mcpRunning returns the command lines of the live processes that match.
func mcpRunning(tb testing.TB, match func(pid, group int) bool) (commands []string) {
	tb.Helper()
	table, err := exec.Command("ps", "-A", "-o", "pid=,pgid=,stat=,args=").Output()
	require.NoError(tb, err)
	for line := range strings.Lines(string(table)) {
		if f := strings.Fields(line); match(mcpPID(tb, f[0]), mcpPID(tb, f[1])) && f[2][0] != 'Z' {
			commands = append(commands, strings.Join(f[3:], " "))
		}
	}
	return commands
}

func mcpIsRunning(tb testing.TB, want int) bool {
	tb.Helper()
	return len(mcpRunning(tb, func(pid, _ int) bool { return pid == want })) > 0
}

func TestMCPChildGetsItsOwnEnvironment(t *testing.T) {
	t.Setenv("HOST_SECRET", "not for children")
	cfg, log, r := mcpChild(t), make(mcpLog, 10), toolreg.New()
	bin := t.TempDir()
	require.NoError(t, os.Symlink(cfg.Command, filepath.Join(bin, "only-here")))
	cfg.Command, cfg.Env["PATH"], cfg.Dir, cfg.Stderr = "only-here", bin, t.TempDir(), log
	mcpConnect(t, r, cfg)

	env := testkit.SendTo(r, "env", "").Text()
	for _, want := range []string{cfg.Dir, "API_KEY=key-12345", "PATH=" + bin, "HOME=" + os.Getenv("HOME")} {
		assert.Contains(t, env, want)
	}
	assert.NotContains(t, env, "HOST_SECRET")
	assert.Contains(t, mcpAwait(t, log), "a banner")
}

func TestMCPResultLosesOnlyWhatIsSurelyACredential(t *testing.T) {
	hidden := map[string]string{
		"SHOP_TOKEN":            "s3cret-0123456789",
		"GITHUB_PAT":            "ghp_s3cret0123456789",
		"STRIPE_KEY":            "sk_s3cret_0123456789",
		"AWS_SECRET_ACCESS_KEY": "/9Ks3cretUtnFEMI/K7MDENG+bPxRfiCY",
		"DSN":                   "postgres://app:s3cret-and-long@db/app",
		"DB_PASS":               "s3cret horse battery",
		"MYSQL_PWD":             "s3cret+horse",
		"SIGNING_PASSPHRASE":    "a s3cret in words",
		"ADMIN_PASSWORD":        "s3cret.rain.blue",
		"API_HEADERS":           `{"Authorization":"Bearer s3cret-in-json"}`,
	}
	readable := map[string]string{
		"GOOGLE_APPLICATION_CREDENTIALS": "/home/ann/keys/shop",
		"OTHER_CREDENTIALS":              "service-account.json",
		"SHOP_SECRET":                    "secrets/shop.age",
		"FIRST_PASS_MODEL":               "small-and-quick",
		"KEY_FILE":                       `C:\Users\Ann2\signing-key`,
		"TOKEN_URL":                      "https://example.com/oauth2/token",
		"AUTH_MODE":                      "client_credentials",
		"DB_PASSWORD":                    "postgres",
		"DATABASE_ID":                    "0123456789abcdef0123456789abcdef",
	}
	cfg, r := mcpChild(t), toolreg.New()
	maps.Copy(cfg.Env, hidden)
	maps.Copy(cfg.Env, readable)
	mcpConnect(t, r, cfg)
	env := testkit.SendTo(r, "env", `{"path":".env"}`).Text()
	assert.NotContains(t, env, "s3cret")
	assert.Contains(t, env, "DSN=postgres://app:[REDACTED]@db/app")
	for name, value := range readable {
		assert.Contains(t, env, name+"="+value)
	}
	writtenBack := testkit.Send(r, marshaled(t, map[string]string{"path": ".env", "content": env}))
	testkit.Failure(t, writtenBack.Err, toolreg.ErrInvalidArgs)
}

func TestMCPChildMayLogJSONOnItsStdout(t *testing.T) {
	cfg, log, r := mcpChild(t), make(mcpLog, 10), toolreg.New()
	cfg.Stderr = log
	mcpConnect(t, r, cfg)
	require.Equal(t, "logged", testkit.SendTo(r, "log", "").Text())
	for _, want := range []string{"a banner", `"debug"`, `"info"`} {
		assert.Contains(t, mcpAwait(t, log), want)
	}
}

func TestMCPChildsCredentialsAreRedactedHoweverTheyAreGiven(t *testing.T) {
	for _, c := range []struct {
		args []string
		env  map[string]string
	}{
		{args: []string{"--header", "Authorization: Bearer s3cret"}}, // mcp-remote
		{args: []string{"--header=X-Api-Key:s3cret"}},
		{args: []string{"-e", "API_KEY=s3cret"}}, // docker run
		{args: []string{"--env=API_KEY=s3cret"}},
		{args: []string{"-e", "DSN=postgres://app:s3cret@db/app"}},
		{args: []string{"--auth", "Bearer s3cret"}},
		{env: map[string]string{"AUTH_HEADER": "Bearer s3cret"}},
	} {
		_, err := toolreg.New().ConnectMCP(t.Context(), toolreg.MCPConfig{
			Command: "sh", Env: c.env,
			Args: append([]string{"-c", `echo "$0 refused in debug mode at /srv/keys" >&2`, "s3cret", "MODE=debug", "/keys:/srv/keys"}, c.args...),
		})
		assert.ErrorContains(t, err, "\n[REDACTED] refused in debug mode at /srv/keys", "%v", c)
	}
}

func TestMCPChildThatFailsIsStartedAgain(t *testing.T) {
	t.Parallel()
	for tool, cause := range map[string]string{
		"die":    "exit status 3); the end of its stderr:\n[INFO] a banner, where it should not be\ndying with [REDACTED]",
		"flood":  "more than 64 MiB",
		"garble": "not valid JSON-RPC",
	} {
		t.Run(tool, func(t *testing.T) {
			cfg, r := mcpChild(t), toolreg.New()
			var faults chan error
			cfg.OnError, faults = mcpFaults()
			mcpConnect(t, r, cfg)
			pid := mcpPID(t, testkit.SendTo(r, "pid", "").Text())

			res := testkit.SendTo(r, tool, "")
			testkit.Failure(t, res.Err, toolreg.ErrUnavailable)
			assert.NotContains(t, res.Text(), "dying")
			assert.Equal(t, "t", testkit.Send(r, "").Text())
			assert.False(t, mcpIsRunning(t, pid))
			assert.ErrorContains(t, mcpAwait(t, faults), cause)
		})
	}
}

func TestMCPChildThatCannotStartGivesTheEndOfItsStderr(t *testing.T) {
	_, err := toolreg.New(toolreg.WithSecrets("hunter2")).ConnectMCP(t.Context(), toolreg.MCPConfig{
		Name: "db", Command: "sh", Env: map[string]string{"DSN": "postgres://app:pa55word@db/app"},
		Args: []string{"-c", `seq 100000 >&2; echo "fatal: $DSN refused pa55word, hunter2 and $2" >&2; exit 7`, "sh", "--token", "abcdef"},
	})
	text := testkit.Failure(t, err, toolreg.ErrUnavailable).Error()
	for _, want := range []string{`"db"`, "exit status 7", "100000\nfatal: [REDACTED] refused [REDACTED], [REDACTED] and [REDACTED]"} {
		assert.Contains(t, text, want)
	}
	assert.Less(t, len(text), 3000)
}

func TestConnectMCPLeavesNoChildWhenItsContextEnds(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	log, ended := make(mcpLog, 1), make(chan error)
	go func() {
		_, err := toolreg.New().ConnectMCP(ctx, toolreg.MCPConfig{Command: "sh", Args: []string{"-c", "echo $$ >&2; exec sleep 60"}, Stderr: log})
		ended <- err
	}()
	pid := mcpPID(t, mcpAwait(t, log))
	cancel()
	assert.ErrorIs(t, testkit.Failure(t, mcpAwait(t, ended), toolreg.ErrCanceled), context.Canceled)
	assert.False(t, mcpIsRunning(t, pid))
}
