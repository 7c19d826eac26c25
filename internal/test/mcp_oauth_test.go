package test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// onOAuthSites runs a test on a fake clock, against a server with sessions and one without.
func onOAuthSites(t *testing.T, test func(*testing.T, *oauthSite)) {
	for _, way := range []string{"streamable", "stateless"} {
		t.Run(way, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				t.Cleanup(func() { time.Sleep(time.Minute) }) // net/http lingers over a closed connection.
				test(t, newOAuthSite(t, way, false))
			})
		})
	}
}

func TestMCPSignsInAndRefreshesOnLoopback(t *testing.T) {
	for _, way := range []string{"streamable", "stateless"} {
		site := newOAuthSite(t, way, true)
		site.lifetime = 9 * time.Second // oauth2 refreshes a token that has less than ten seconds left.
		registry, url, callback, openBrowser := toolreg.New(), site.url+"/mcp", site.url+"/callback", site.openBrowser

		handler, err := auth.NewAuthorizationCodeHandler(&auth.AuthorizationCodeHandlerConfig{
			DynamicClientRegistrationConfig: &auth.DynamicClientRegistrationConfig{
				Metadata: &oauthex.ClientRegistrationMetadata{RedirectURIs: []string{callback}},
			},
			AuthorizationCodeFetcher: openBrowser, // shows the page, and returns the code
		})
		if err != nil {
			t.Fatal(err)
		}
		conn := registry.StartMCP(toolreg.MCPConfig{URL: url, OAuth: handler})

		mcpAwaitState(t, conn, toolreg.MCPReady)
		before := site.refreshes.Load()
		assert.Equal(t, "t", testkit.Send(registry, "").Text())
		assert.Greater(t, site.refreshes.Load(), before)
		assert.EqualValues(t, 1, site.prompts.Load())
		for _, tool := range []string{"echo", "fail"} {
			res := testkit.SendTo(registry, tool, "")
			assert.Contains(t, res.Text(), "tokens: [REDACTED] [REDACTED]")
			assert.NotRegexp(t, "access-|refresh-", fmt.Sprint(res.Text(), string(res.Structured), res.Err))
		}
		require.NoError(t, conn.Close())
	}
}

func TestMCPSignInThatIsDeclinedOnLoopbackFailsConnectMCP(t *testing.T) {
	site := newOAuthSite(t, "streamable", true)
	site.declines.Store(true)
	_, err := toolreg.New().ConnectMCP(t.Context(), site.config())
	assert.ErrorContains(t, testkit.Failure(t, err, toolreg.ErrUnavailable), "access_denied")
	assert.EqualValues(t, 1, site.prompts.Load(), "initialize does not ask again after server/discover")
}

func TestMCPSignInDoesNotCountTowardsTheTimeToConnect(t *testing.T) {
	onOAuthSites(t, func(t *testing.T, site *oauthSite) {
		site.thinking.Store(int64(10 * time.Minute))
		r := toolreg.New()
		cfg := site.config()
		cfg.OnError = func(err error) { t.Error(err) }
		conn := mcpStarted(t, r, cfg)
		time.Sleep(9 * time.Minute)
		assert.Equal(t, toolreg.MCPNeedsAuth, conn.Status().State)
		assert.ErrorContains(t, conn.Status().Err, "has not been finished")
		time.Sleep(time.Minute + time.Second)
		assert.Equal(t, toolreg.MCPReady, conn.Status().State)

		mcpConnect(t, toolreg.New(), site.config())
		assert.EqualValues(t, 2, site.prompts.Load())

		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		_, err := toolreg.New().ConnectMCP(ctx, site.config())
		testkit.Failure(t, err, toolreg.ErrTimeout) // The caller's own deadline holds.
	})
}

func TestMCPDeclinedSignInIsNotRepeated(t *testing.T) {
	t.Parallel()
	onOAuthSites(t, func(t *testing.T, site *oauthSite) {
		r := toolreg.New()
		signedIn := mcpConnect(t, r, site.config())
		site.declines.Store(true)
		fresh := mcpStarted(t, toolreg.New(), site.config())
		site.revoke()
		for range 3 {
			res := testkit.Send(r, "")
			assert.Regexp(t, "was not run.*HTTP 401", res.Text())
			assert.NotErrorIs(t, res.Err, toolreg.ErrInDoubt)
			time.Sleep(10 * time.Minute)
		}
		assert.EqualValues(t, 3, site.prompts.Load(), "one was accepted, and each connection had one declined")
		for _, conn := range []*toolreg.MCPConn{signedIn, fresh} {
			assert.Equal(t, toolreg.MCPNeedsAuth, conn.Status().State)
			assert.ErrorContains(t, conn.Status().Err, "access_denied")
		}

		site.declines.Store(false)
		require.NoError(t, signedIn.Close())
		mcpAwaitState(t, mcpStarted(t, r, site.config()), toolreg.MCPReady)
		assert.Equal(t, "t", testkit.Send(r, "").Text())
	})
}

func TestMCPSignInThatDoesNotHelpIsNotRepeated(t *testing.T) {
	onOAuthSites(t, func(t *testing.T, site *oauthSite) {
		site.distrust.Store(true)
		conn := mcpStarted(t, toolreg.New(), site.config())
		time.Sleep(10 * time.Minute)
		assert.Equal(t, toolreg.MCPNeedsAuth, conn.Status().State)
		site.distrust.Store(false)
		mcpAwaitState(t, conn, toolreg.MCPReady)
		assert.EqualValues(t, 1, site.prompts.Load())
	})
}

func TestMCPSignInIsTriedAgainAfterAnOutage(t *testing.T) {
	onOAuthSites(t, func(t *testing.T, site *oauthSite) {
		site.down.Store(true)
		r := toolreg.New()
		conn := mcpStarted(t, r, site.config())
		time.Sleep(time.Minute)
		site.down.Store(false)
		mcpAwaitState(t, conn, toolreg.MCPReady)

		time.Sleep(2 * site.lifetime)
		site.down.Store(true)
		assert.Regexp(t, "was not sent$", testkit.Send(r, "").Text())
		site.down.Store(false)
		time.Sleep(time.Minute)
		assert.Equal(t, "t", testkit.Send(r, "").Text())
		assert.EqualValues(t, 1, site.prompts.Load())
		assert.EqualValues(t, 1, site.refreshes.Load())
	})
}

func TestMCPSignsInAgainWhenItsRefreshTokenIsRefused(t *testing.T) {
	onOAuthSites(t, func(t *testing.T, site *oauthSite) {
		r := toolreg.New()
		mcpConnect(t, r, site.config())
		time.Sleep(2 * site.lifetime)
		site.revoke()
		assert.Equal(t, "t", testkit.Send(r, "").Text())
		assert.EqualValues(t, 2, site.prompts.Load())
		assert.EqualValues(t, 1, site.runs.Load())
	})
}

func TestMCPCallsShareOneSignInAndEachRunsOnce(t *testing.T) {
	onOAuthSites(t, func(t *testing.T, site *oauthSite) {
		r := toolreg.New(toolreg.WithJournal(toolreg.NewMemoryJournal(), nil))
		conn := mcpConnect(t, r, site.config())
		mcpSettle()
		site.revoke()
		site.thinking.Store(int64(2 * time.Minute))

		turn := toolreg.InTurn(t.Context(), "turn")
		hurried, cancel := context.WithTimeout(turn, time.Second)
		defer cancel()
		res := r.Dispatch(hurried, toolreg.Call{ID: "1", Name: "t"})
		assert.Regexp(t, "was not run.*HTTP 401", res.Text())
		assert.NotErrorIs(t, res.Err, toolreg.ErrInDoubt)
		assert.Equal(t, toolreg.MCPNeedsAuth, conn.Status().State)

		var callers sync.WaitGroup
		for range 5 {
			callers.Go(func() { assert.Equal(t, "t", testkit.Send(r, "").Text()) })
		}
		callers.Wait()
		assert.Equal(t, "t", r.Dispatch(turn, toolreg.Call{ID: "1", Name: "t"}).Text(), "its key was freed")
		assert.EqualValues(t, 6, site.runs.Load())
		assert.EqualValues(t, 2, site.prompts.Load())
		assert.Equal(t, toolreg.MCPReady, conn.Status().State)
	})
}

func TestMCPCallThatIsCanceledDuringASignInLeavesTheSession(t *testing.T) {
	onOAuthSites(t, func(t *testing.T, site *oauthSite) {
		r := toolreg.New()
		cfg := site.config()
		cfg.OnError = func(err error) { t.Error(err) }
		mcpConnect(t, r, cfg)
		site.thinking.Store(int64(time.Minute))
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		testkit.Failure(t, r.Dispatch(ctx, toolreg.Call{Name: "admin"}).Err, toolreg.ErrCanceled)
		assert.Equal(t, "t", testkit.Send(r, "").Text())
		assert.Equal(t, "admin", testkit.SendTo(r, "admin", "").Text())
		assert.EqualValues(t, 2, site.prompts.Load())
	})
}

func TestMCPWriteThatWaitsForASignInWasNotRunWhenItsConnectionCloses(t *testing.T) {
	onOAuthSites(t, func(t *testing.T, site *oauthSite) {
		r := toolreg.New(toolreg.WithJournal(toolreg.NewMemoryJournal(), nil))
		conn := mcpConnect(t, r, site.config())
		mcpSettle()
		site.revoke()
		site.thinking.Store(int64(time.Hour))
		time.AfterFunc(time.Second, func() { assert.NoError(t, conn.Close()) })
		turn := toolreg.InTurn(t.Context(), "turn")
		res := r.Dispatch(turn, toolreg.Call{Name: "t"})
		testkit.Failure(t, res.Err, toolreg.ErrUnavailable)
		assert.NotErrorIs(t, res.Err, toolreg.ErrInDoubt)

		site.thinking.Store(0)
		mcpConnect(t, r, site.config())
		assert.Equal(t, "t", r.Dispatch(turn, toolreg.Call{Name: "t"}).Text())
		assert.EqualValues(t, 1, site.runs.Load())
	})
}

func TestMCPDeclinedScopeLeavesTheOtherTools(t *testing.T) {
	onOAuthSites(t, func(t *testing.T, site *oauthSite) {
		r := toolreg.New()
		conn := mcpConnect(t, r, site.config())
		site.declines.Store(true)
		for range 2 {
			assert.Regexp(t, "was not run.*HTTP 403", testkit.SendTo(r, "admin", "").Text())
		}
		assert.Equal(t, toolreg.MCPReady, conn.Status().State)

		site.declines.Store(false)
		site.revoke()
		assert.Equal(t, "t", testkit.Send(r, "").Text())
		assert.EqualValues(t, 3, site.prompts.Load())
	})
}

func TestMCPCredentialsAreInNoPageSpillOrRecord(t *testing.T) {
	const session = "s3cret-0123456789"
	site := newOAuthSite(t, "streamable", true)
	mcpHandle(site.server, &mcp.Tool{Name: "dump"}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return mcpText(strings.Repeat("padding\n", 500) + "sent: " + session + " " + strings.Join(site.tokens(), " ")), nil
	})
	var spilled string
	journal := toolreg.NewMemoryJournal()
	r := toolreg.New(toolreg.WithPaging(), toolreg.WithMaxOutputBytes(1000), toolreg.WithJournal(journal, nil),
		toolreg.WithSpill(func(_ context.Context, _ toolreg.Call, full string) (string, error) {
			spilled = full
			return "dump.txt", nil
		}))
	cfg := site.config()
	cfg.Headers = map[string]string{"Cookie": "session=" + session + "; theme=padding"}
	mcpConnect(t, r, cfg)

	res := r.Dispatch(toolreg.InTurn(t.Context(), "turn"), toolreg.Call{Name: "dump"})
	ref := testkit.RefIn(t, res.Text())
	page := testkit.SendTo(r, "read_result", `{"ref":"`+ref+`","find":"sent:"}`)
	for _, text := range []string{spilled, page.Text()} {
		assert.Contains(t, text, "sent: [REDACTED] [REDACTED] [REDACTED]")
	}
	assert.Contains(t, spilled, "padding")
	require.NoError(t, journal.(toolreg.ListableJournal).List(t.Context(), "", func(_ string, record []byte) error {
		assert.NotRegexp(t, "s3cret|access-|refresh-", string(record))
		return nil
	}))
}

func TestMCPTokenIsRedactedInEarlierSubsetsAndIsNotWrittenBack(t *testing.T) {
	onOAuthSites(t, func(t *testing.T, site *oauthSite) {
		r := toolreg.New(toolreg.WithJournal(toolreg.NewMemoryJournal(), nil))
		mcpConnect(t, r, site.config())
		rebuild := func(ctx context.Context, _ toolreg.Invocation, next func(context.Context) (toolreg.Output, error)) (toolreg.Output, error) {
			out, err := next(ctx)
			return toolreg.Output{Content: out.Content, Structured: out.Structured}, err
		}
		ways := []*toolreg.Registry{testkit.Holding(t, r, toolreg.WithMiddleware(rebuild)), r, r.Subset(nil), testkit.Holding(t, r)}
		time.Sleep(2 * site.lifetime)
		const redacted = "tokens: [REDACTED] [REDACTED] [REDACTED] [REDACTED]"
		for i, way := range ways {
			for range 2 { // The second is a replay.
				res := way.Dispatch(toolreg.InTurn(t.Context(), fmt.Sprint(i)), toolreg.Call{Name: "echo", Args: `{"path":"notes.txt"}`})
				assert.Equal(t, redacted, res.Text())
				assert.JSONEq(t, `{"text":"`+redacted+`"}`, string(res.Structured))
				testkit.Failure(t, testkit.Send(way, `{"path":"notes.txt","content":"`+redacted+`"}`).Err, toolreg.ErrInvalidArgs)
			}
		}
		assert.Zero(t, site.runs.Load())
	})
}
