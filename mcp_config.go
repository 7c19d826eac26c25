package toolreg

import (
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolreg/toolreg/internal/mcp/config"
)

// An MCPConfig says how to reach an MCP server. Exactly one of Command, URL and
// Transport is set.
//
// Values in Env, Headers and the URL that may be credentials are redacted from
// errors, the server's own included. To keep one out of successful results too,
// give it to [WithSecrets].
type MCPConfig struct {
	// Name names the server in errors. If it is set, Name + "_" is the default [Prefix].
	Name string

	// Command is a program to run as a child process, without a shell.
	Command string
	Args    []string
	// Env is the child's environment, with a few harmless variables such as PATH
	// and HOME. It inherits no others.
	Env map[string]string
	Dir string
	// Stderr, if set, gets the child's standard error as it is, not redacted.
	Stderr io.Writer

	// URL is a server that speaks streamable HTTP.
	URL string
	// Headers are sent to the URL's origin, and to no other.
	Headers map[string]string
	// HTTPClient should have no Timeout, which would cut streams short.
	HTTPClient *http.Client
	// SSE selects the older HTTP+SSE transport.
	SSE bool

	// Transport returns any other transport, such as one with OAuth. It is called
	// for each attempt to connect, with a context that ends when that connection does.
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
