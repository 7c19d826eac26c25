package toolreg

import (
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolreg/toolreg/internal/mcp/config"
)

// An MCPConfig says how to reach an MCP server. Exactly one of Command, URL and
// Transport is set.
//
// Values in Env, Headers and the URL that may be credentials are redacted from
// errors, the server's own included. Successful results and definitions lose those
// that surely are: values of 12 bytes or more under a name such as API_KEY, other than
// paths and URLs. To keep any other out of them, give it to [WithSecrets].
type MCPConfig struct {
	// Name names the server in errors. If it is set, Name + "_" is the default [Prefix].
	Name string

	// Command is a program to run as a child process, without a shell.
	//
	// A reply may share its line of stdout with what was printed before it. It arrives at once
	// after terminal escapes, or straight after "..." or "%". After a word and a space, an equals
	// sign, a ">" or a quote, it is taken for a log's quotation. After any other text, it counts
	// if no other reply comes within 1 s.
	//
	// An older process or SSE server that exits on server/discover is started again, and gets
	// initialize. One that is silent gets initialize after 3 s, and is started again after 2 s
	// more. On Linux that count begins once the process has read the request.
	Command string
	Args    []string
	// Env is the child's environment, with a few harmless variables such as PATH
	// and HOME. It inherits no others.
	Env map[string]string
	Dir string
	// Stderr, if set, gets the child's standard error as it is, not redacted.
	Stderr io.Writer

	// URL is a server that speaks streamable HTTP. Connecting waits only 0.1 s for the
	// headers of the server's own stream of events, and later events still count.
	URL string
	// Headers are sent to the URL's origin, and to no other.
	Headers map[string]string
	// HTTPClient should have no Timeout, which would cut streams short. A call that HTTP/2
	// says was not processed is sent again only if its Transport is nil or an *http.Transport.
	// Behind any other, such a write is in doubt.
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
	// with a context that ends when that connection does.
	//
	// A type of your own around the SDK's streamable HTTP transport hides its messages.
	// The limits of [Registry.RegisterMCP] on lists, results and HTTP then apply, except
	// that a round of a call which follows a question is known to be a later one.
	Transport func(context.Context) (mcp.Transport, error)

	// IncludeTools, unless it is nil, names the only tools to take: by the server's own
	// names, exactly, or "*" for all. ExcludeTools names those never to take, with or
	// without the prefix, by patterns that are matched as those of [Permissions.Deny].
	IncludeTools, ExcludeTools []string

	// Client sets handlers for elicitation, sampling and the like. Those for
	// progress and list changes run beside the registry's own.
	Client *mcp.ClientOptions
	// OnError gets an [*Error] for each skipped tool and each fault in the
	// background, with secrets redacted from its text. It may be called
	// concurrently. The default logs with slog.
	OnError func(error)
}

// LoadMCPConfig reads the servers, sorted by name, from a configuration file of
// Claude Desktop, Claude Code, Cursor, Gemini CLI, VS Code or Windsurf. It expands
// their variables and leaves out the disabled ones. It starts nothing, but the file
// names programs to run: connect only to servers from a file that you trust.
//
// A server that cannot be honoured, such as one that needs an unset variable or
// a sandbox, is left out and named in the error, and the others are still returned.
//
// Of two keys for a URL, httpUrl comes first, and is streamable HTTP unless type says
// otherwise. Numbers and booleans in args, env and headers are taken as written. Gemini
// CLI's settings.json is known by its folder: .gemini, gemini-cli or GeminiCli. There an
// unset $VAR with a small letter in its name stays as it is.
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
