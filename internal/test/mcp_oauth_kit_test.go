package test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// An oauthSite is an MCP server at /mcp, the authorization server that guards it, and the person who signs in.
// Its tools are "t", "admin", which needs more scope, and "echo" and "fail", which quote every token.
type oauthSite struct {
	url    string
	client *http.Client
	server *mcp.Server

	lifetime time.Duration // of an access token
	thinking atomic.Int64  // how long the person takes, as a time.Duration
	declines atomic.Bool
	down     atomic.Bool // the authorization server cannot be reached
	distrust atomic.Bool // the MCP server refuses every token

	prompts, refreshes, runs atomic.Int32

	mu     sync.Mutex            // guards the fields below
	grants map[string]oauthGrant // by code, access token or refresh token
	shown  []string              // the access tokens that the MCP server has been sent, each with its refresh token
}

type oauthGrant struct {
	scope, challenge string
	refresh          string
	expires          time.Time
}

// newOAuthSite serves on loopback, or in memory for a test on a fake clock.
func newOAuthSite(t *testing.T, way string, onLoopback bool) *oauthSite {
	s := &oauthSite{server: mcpServing("admin"), lifetime: time.Hour, grants: map[string]oauthGrant{}}
	mcpHandle(s.server, &mcp.Tool{Name: "t"}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		s.runs.Add(1)
		return mcpText("t"), nil
	})
	for _, name := range []string{"echo", "fail"} {
		mcpHandle(s.server, &mcp.Tool{Name: name}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			quote := "tokens: " + strings.Join(s.tokens(), " ")
			res := mcpText(quote)
			res.StructuredContent = map[string]string{"text": quote}
			res.IsError = name == "fail"
			return res, nil
		})
	}

	mux := http.NewServeMux()
	mux.Handle("/mcp", s.guard(mcpHandlers[way](s.server)))
	mux.HandleFunc("/resource", func(w http.ResponseWriter, _ *http.Request) {
		oauthReply(w, http.StatusOK, map[string]any{"resource": s.url + "/mcp", "authorization_servers": []string{s.url}})
	})
	mux.HandleFunc("/.well-known/oauth-authorization-server", func(w http.ResponseWriter, _ *http.Request) {
		oauthReply(w, http.StatusOK, map[string]any{
			"issuer": s.url, "authorization_endpoint": s.url + "/authorize", "token_endpoint": s.url + "/token",
			"registration_endpoint": s.url + "/register", "code_challenge_methods_supported": []string{"S256"},
		})
	})
	mux.HandleFunc("/register", func(w http.ResponseWriter, _ *http.Request) {
		oauthReply(w, http.StatusCreated, map[string]any{"client_id": "desk", "token_endpoint_auth_method": "none"})
	})
	mux.HandleFunc("/authorize", s.authorize)
	mux.HandleFunc("/token", s.token)

	transport := mcpInProcess(mux)
	s.url = "http://127.0.0.1"
	if onLoopback {
		transport = &http.Transport{DisableKeepAlives: true}
		s.url = mcpWeb(t, mux).URL
	}
	s.client = &http.Client{Transport: transport}
	t.Cleanup(func() { mcpHangUp(s.server) })
	return s
}

func oauthReply(w http.ResponseWriter, status int, body map[string]any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // The client may have gone.
}

func (s *oauthSite) guard(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		s.mu.Lock()
		access := strings.TrimPrefix(req.Header.Get("Authorization"), "Bearer ")
		grant, known := s.grants[access]
		if known && !slices.Contains(s.shown, access) {
			s.shown = append(s.shown, access, grant.refresh)
		}
		s.mu.Unlock()
		tool := mcpPeek(req).Params.Name
		challenge := fmt.Sprintf("Bearer resource_metadata=%q", s.url+"/resource")
		switch {
		case !time.Now().Before(grant.expires) || s.distrust.Load():
			w.Header().Set("WWW-Authenticate", challenge)
			w.WriteHeader(http.StatusUnauthorized)
		case tool == "admin" && !strings.Contains(grant.scope, "admin"):
			w.Header().Set("WWW-Authenticate", challenge+`, error="insufficient_scope", scope="admin"`)
			w.WriteHeader(http.StatusForbidden)
		default:
			next.ServeHTTP(w, req)
		}
	}
}

func (s *oauthSite) authorize(w http.ResponseWriter, req *http.Request) {
	answer := url.Values{"state": {req.FormValue("state")}}
	if s.declines.Load() {
		answer.Set("error", "access_denied")
	} else {
		answer.Set("code", rand.Text())
		s.mu.Lock()
		s.grants[answer.Get("code")] = oauthGrant{scope: req.FormValue("scope"), challenge: req.FormValue("code_challenge")}
		s.mu.Unlock()
	}
	http.Redirect(w, req, req.FormValue("redirect_uri")+"?"+answer.Encode(), http.StatusFound)
}

// token takes a code with its PKCE verifier, or a refresh token. Each works once.
func (s *oauthSite) token(w http.ResponseWriter, req *http.Request) {
	given := req.FormValue("code") + req.FormValue("refresh_token")
	isRefresh := req.FormValue("grant_type") == "refresh_token"
	s.mu.Lock()
	grant, ok := s.grants[given]
	delete(s.grants, given)
	ok = ok && (isRefresh || grant.challenge == oauth2.S256ChallengeFromVerifier(req.FormValue("code_verifier")))
	access, refresh := "access-"+rand.Text(), "refresh-"+rand.Text()
	if ok {
		s.grants[access] = oauthGrant{scope: grant.scope, refresh: refresh, expires: time.Now().Add(s.lifetime)}
		s.grants[refresh] = oauthGrant{scope: grant.scope}
	}
	s.mu.Unlock()
	if !ok {
		oauthReply(w, http.StatusBadRequest, map[string]any{"error": "invalid_grant"})
		return
	}
	if isRefresh {
		s.refreshes.Add(1)
	}
	oauthReply(w, http.StatusOK, map[string]any{
		"token_type": "Bearer", "access_token": access, "refresh_token": refresh, "expires_in": int(s.lifetime.Seconds()),
	})
}

func (s *oauthSite) tokens() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.shown)
}

// revoke makes every token worthless.
func (s *oauthSite) revoke() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.grants)
}

// openBrowser visits the page of a sign-in, and reads where it redirects to.
func (s *oauthSite) openBrowser(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
	s.prompts.Add(1)
	select {
	case <-time.After(time.Duration(s.thinking.Load())):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	resp, err := s.client.Transport.RoundTrip(testkit.Must(http.NewRequestWithContext(ctx, http.MethodGet, args.URL, nil)))
	if err != nil {
		return nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	answer := testkit.Must(resp.Location()).Query()
	if answer.Has("error") {
		return nil, errors.New(answer.Get("error"))
	}
	return &auth.AuthorizationResult{Code: answer.Get("code"), State: answer.Get("state")}, nil
}

// config returns the site's MCP server with a new handler of the SDK's.
func (s *oauthSite) config() toolreg.MCPConfig {
	toAuthorizationServer := mcpTransportFunc(func(req *http.Request) (*http.Response, error) {
		if s.down.Load() && req.URL.Path != "/resource" {
			return nil, errors.New("the authorization server is down")
		}
		return s.client.Transport.RoundTrip(req)
	})
	handler := testkit.Must(auth.NewAuthorizationCodeHandler(&auth.AuthorizationCodeHandlerConfig{
		DynamicClientRegistrationConfig: &auth.DynamicClientRegistrationConfig{
			Metadata: &oauthex.ClientRegistrationMetadata{RedirectURIs: []string{s.url + "/callback"}},
		},
		AuthorizationCodeFetcher: s.openBrowser,
		Client:                   &http.Client{Transport: toAuthorizationServer},
	}))
	return toolreg.MCPConfig{URL: s.url + "/mcp", HTTPClient: s.client, OAuth: handler}
}
