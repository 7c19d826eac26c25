package toolreg

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolreg/toolreg/internal/mcp/config"
)

// An MCPConfig says how to reach an MCP server. Exactly one of Command, URL and
// Transport is set.
//
// Successful results and definitions lose the configured values that surely are credentials:
// those of 12 bytes or more under a name such as API_KEY or Authorization, other than paths
// and URLs. To keep any other out of them, give it to [WithSecrets].
//
// Errors, the server's own included, lose all that may be a credential:
//   - values of 8 bytes or more in Env, Headers and the URL's query or user, and of 4 or more under such a name;
//   - the token alone, from "Bearer …";
//   - an argument after a flag such as --token, and the value in one such as API_KEY=…;
//   - a segment of 20 bytes or more in the URL's path.
type MCPConfig struct {
	// Name names the server in errors. If it is set, Name + "_" is the default [Prefix], exactly as given.
	Name string

	// Command is a program to run as a child process, without a shell.
	//
	// A line on its stdout that is not JSON-RPC counts as stderr. A broken JSON-RPC message ends the connection.
	//
	// A reply may share its line of stdout with what was printed before it. It arrives at once
	// after terminal escapes, or straight after "..." or "%". After a word and a space, an equals
	// sign, a ">" or a quote, it is taken for a log's quotation. After any other text, it counts
	// if no other reply comes within 1 s.
	//
	// An older process or SSE server that exits on server/discover is started again, and gets
	// initialize. One that is silent gets initialize after 3 s, and is started again after 2 s
	// more. On Linux that count begins once the process has read the request. A newer server
	// that is as slow may be started three times. Reconnecting begins with the way that last worked.
	Command string
	Args    []string
	// Env is the child's environment. Beside it the child inherits only PATH, HOME, USER,
	// LOGNAME, SHELL, TERM, TMPDIR, TZ, LANG, LC_ALL, LC_CTYPE and their like on Windows.
	// A PATH in Env is searched for the command.
	Env map[string]string
	Dir string
	// Stderr, if set, gets the child's standard error as it is, not redacted.
	Stderr io.Writer

	// URL is a server that speaks streamable HTTP. Connecting waits only 0.1 s for the
	// headers of the server's own stream of events, and later events still count. Until
	// that stream has opened, it is asked for again after a 401, a 408, a 429 or a 5xx but 501.
	URL string
	// Headers are sent to the URL's origin, and to no other. A redirect to another
	// origin is refused, and if your CheckRedirect follows it, the headers stay behind.
	Headers map[string]string
	// HTTPClient should have no Timeout, which would cut streams short.
	//
	// net/http resends a POST after an HTTP/2 PROTOCOL_ERROR, and after a broken connection if it
	// has an Idempotency-Key, so a write could run twice. A connection stops that. Behind your own
	// RoundTripper it can do so only if that keeps the request's context, retries no POST, and
	// does not replace GetBody beside that header.
	//
	// Nothing stops it under [Registry.RegisterMCP], or if a type of your own wraps the SDK's HTTP
	// transport. There, set GetBody to nil in a RoundTripper. With OAuth, also follow no 302 or 303
	// there, since the SDK resends the call after signing in.
	//
	// A call that HTTP/2 says was not processed is sent again only if the client's Transport
	// is nil or an *http.Transport. Behind any other, such a write is in doubt.
	HTTPClient *http.Client
	// SSE selects the older HTTP+SSE transport.
	SSE bool
	// OAuth signs in to a URL that speaks streamable HTTP, when the server answers 401,
	// or 403 with insufficient_scope. With SSE, Command or Transport, the connection fails.
	//
	// One sign-in runs at a time, under a context that ends with Close, and its time does not
	// count as connecting. Its tokens are redacted. An error of Authorize counts as declined,
	// and this connection does not ask again, unless the error holds a *url.Error or a 5xx of
	// the token endpoint, or the SDK could not read the authorization server's metadata. If the
	// server refuses a new token, the connection does not ask again until it has accepted a request.
	OAuth auth.OAuthHandler

	// Transport returns any other transport. It is called for each attempt to connect,
	// with a context that ends when that connection does. A message may have only the
	// SDK's 16 MiB unless you raise that, and server-filesystem needs 18 for a file of 9.
	//
	// Streamable HTTP reopens a stream at least once, even if its MaxRetries is negative.
	//
	// A type of your own around the SDK's streamable HTTP transport hides its messages.
	// The limits of [Registry.RegisterMCP] on lists, results and HTTP then apply, except
	// that a round of a call which follows a question is known to be a later one.
	Transport func(context.Context) (mcp.Transport, error)

	// IncludeTools, unless it is nil, names the only tools to take: by the server's own
	// names, exactly, or "*" for all. ExcludeTools names those never to take, with or
	// without the prefix, by patterns that are matched as those of [Permissions.Deny].
	// ExcludeTools wins. A tool whose _meta.ui.visibility lacks "model", or that runs
	// only as a task, is never taken.
	IncludeTools, ExcludeTools []string

	// Client sets handlers for elicitation, sampling and the like. Those for
	// progress and list changes run beside the registry's own.
	Client *mcp.ClientOptions
	// OnError gets an [*Error] for each skipped tool and each fault in the
	// background, with secrets redacted from its text. It may be called
	// concurrently. The default logs with slog.
	OnError func(error)
}

// server returns the settings that are plain data. It shares no map or slice with the caller.
func (cfg *MCPConfig) server() config.Server {
	return config.Server{
		Name: cfg.Name, Command: cfg.Command, Args: slices.Clone(cfg.Args), Env: maps.Clone(cfg.Env), Dir: cfg.Dir,
		URL: cfg.URL, Headers: maps.Clone(cfg.Headers), SSE: cfg.SSE,
		IncludeTools: slices.Clone(cfg.IncludeTools), ExcludeTools: slices.Clone(cfg.ExcludeTools),
	}
}

// LoadMCPConfig reads the servers, sorted by name, from a configuration file of
// Claude Desktop, Claude Code, Cursor, Gemini CLI, VS Code or Windsurf. It expands
// their variables and leaves out the disabled ones. It starts nothing, but the file
// names programs to run: connect only to servers from a file that you trust.
//
// A server that cannot be honoured, such as one that needs an unset variable or
// a sandbox, is left out and named in the error, and the others are still returned.
// Errors give the line, and quote no credential.
//
// A file may have comments and trailing commas, and be in UTF-8 or UTF-16. The files
// of opencode, Zed and Codex are refused by name. The workspace is the project's
// folder, the one above .vscode, .cursor or .gemini, or else the file's own.
//
// # Keys
//
//   - mcpServers, servers and mcp.servers hold the servers by name. A file without them must hold only servers.
//   - Of the projects in ~/.claude.json, only the nearest around the working directory counts.
//     Its servers replace the user's of the same name.
//   - command, args, env, url and headers set the fields of [MCPConfig]. Numbers and booleans in them
//     are taken as written. httpUrl and serverUrl mean url. Of two, httpUrl comes first, and
//     is streamable HTTP unless type says otherwise.
//   - type is stdio, http, streamable-http or sse. Without it, a url that ends in /sse is SSE.
//   - A tool must be in each of includeTools, tools and enabledTools, where "*" is all and [] is none.
//     If tools describes the tools, it excludes only those marked disabled.
//   - In excludeTools and disabledTools, an entry such as shell(rm) excludes the whole tool.
//     A top-level excludeTools or tools.exclude applies to every server.
//   - cwd and envFile are relative to the workspace. Without cwd, the servers of .vscode or of
//     a project run there, and others where your program does.
//   - An envFile has NAME=value lines, with optional export, quotes and # comments. Nothing in it
//     is expanded. env overrides it, and a null there removes a name.
//   - disabled, enabled, mcp.allowed, mcp.excluded and disabledMcpServers leave a server out, with no error.
//   - sandboxEnabled, auth and headersHelper cannot be honoured.
//   - oauth, timeout and other keys are ignored.
//
// # Variables
//
//   - ${VAR} and ${env:VAR} come from the environment, and must be set. In ${VAR:-default}, the
//     default replaces an unset or empty one.
//   - $VAR counts only in Gemini CLI's settings.json, which is known by its folder: .gemini,
//     gemini-cli or GeminiCli. An unset one with a small letter in its name stays as it is.
//   - ${workspaceFolder}, ${workspaceFolderBasename}, ${userHome}, ${pathSeparator} and ${/} work
//     as in the editors. command, cwd and envFile may also begin with ~/.
//   - ${input:…} and ${command:…} need an editor, and cannot be honoured.
func LoadMCPConfig(path string) ([]MCPConfig, error) {
	servers, err := config.Load(path)
	var configs []MCPConfig
	for _, s := range servers {
		configs = append(configs, MCPConfig{
			Name: s.Name, Command: s.Command, Args: s.Args, Env: s.Env, Dir: s.Dir,
			URL: s.URL, Headers: s.Headers, SSE: s.SSE, IncludeTools: s.IncludeTools, ExcludeTools: s.ExcludeTools,
		})
	}
	if err != nil {
		err = fmt.Errorf("toolreg: %s: %w", path, err)
	}
	return configs, err
}
