package conn

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolreg/toolreg/internal/mcp/process"
)

// maxMessage bounds one message from a server. The SDK's own 16 MiB is too
// little for a file of 9 MiB, which servers send as text and as structure.
const maxMessage = 64 << 20

var errTooLarge = fmt.Errorf("the server sent a message of more than %d MiB", maxMessage>>20)

// A Target is a server: a process, a URL or a transport.
type Target struct {
	Process process.Spec
	Stderr  io.Writer

	URL        string
	Headers    map[string]string
	HTTPClient *http.Client
	SSE        bool
	OAuth      auth.OAuthHandler

	Transport func(context.Context) (mcp.Transport, error)
}

// These are net/http's rules for a header, which it applies only as it sends one.
var (
	headerName       = regexp.MustCompile("^[-!#$%&'*+.^_`|~0-9A-Za-z]+$")
	controlCharacter = regexp.MustCompile(`[\x00-\x08\x0a-\x1f\x7f]`)
)

// check returns what is wrong with t, in the words of the public configuration.
func (t *Target) check() error {
	ways := 0
	for _, given := range []bool{t.Process.Command != "", t.URL != "", t.Transport != nil} {
		if given {
			ways++
		}
	}
	switch {
	case ways != 1:
		return errors.New("set exactly one of Command, URL and Transport")
	case t.Process.Command == "" && (len(t.Process.Args) > 0 || len(t.Process.Env) > 0 || t.Process.Dir != ""):
		return errors.New("there is no Command for Args, Env or Dir to apply to; leave them out")
	case t.URL == "" && (len(t.Headers) > 0 || t.HTTPClient != nil || t.SSE):
		return errors.New("there is no URL for Headers, HTTPClient or SSE to apply to; leave them out")
	case t.OAuth != nil && (t.URL == "" || t.SSE):
		return errors.New("OAuth is for a URL that speaks streamable HTTP, and not for a Command, a Transport or SSE; leave it out")
	case t.URL == "":
		return nil
	default:
		return t.checkHTTP()
	}
}

func (t *Target) checkHTTP() error {
	u, err := url.Parse(t.URL)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return errors.New("its URL must be a valid one that starts with http:// or https://")
	}
	if _, err := strconv.ParseUint(port(u), 10, 16); err != nil {
		return errors.New("the port in its URL must be at most 65535")
	}
	for name, value := range t.Headers {
		if !headerName.MatchString(name) {
			return errors.New("a header's name is empty or holds a space, a colon or the like; give the name and the value apart")
		}
		if controlCharacter.MatchString(value) {
			return fmt.Errorf("the value of its header %s holds a line end or another control character; take that out", name)
		}
	}
	return nil
}
