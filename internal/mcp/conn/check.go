package conn

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strconv"

	"github.com/toolreg/toolreg/internal/mcp/config"
	"github.com/toolreg/toolreg/internal/names"
)

// These are net/http's rules for a header, which it applies only as it sends one.
var (
	headerName       = regexp.MustCompile("^[-!#$%&'*+.^_`|~0-9A-Za-z]+$")
	controlCharacter = regexp.MustCompile(`[\x00-\x08\x0a-\x1f\x7f]`)
)

// check returns what is wrong with the configuration, in the words of the public one.
func (c *Conn) check() error {
	return mark(cmp.Or(c.checkWay(), checkHTTP(c.Server), checkExclusions(c.Server)), ErrConfig)
}

// checkWay wants one way to reach the server, and no setting that is for another.
func (c *Conn) checkWay() error {
	s := c.Server
	ways := 0
	for _, given := range []bool{s.Command != "", s.URL != "", c.Transport != nil} {
		if given {
			ways++
		}
	}
	switch {
	case ways != 1:
		return errors.New("set exactly one of Command, URL and Transport")
	case s.Command == "" && (len(s.Args) > 0 || len(s.Env) > 0 || s.Dir != ""):
		return errors.New("there is no Command for Args, Env or Dir to apply to; leave them out")
	case s.URL == "" && (len(s.Headers) > 0 || c.HTTPClient != nil || s.SSE):
		return errors.New("there is no URL for Headers, HTTPClient or SSE to apply to; leave them out")
	case c.OAuth != nil && (s.URL == "" || s.SSE):
		return errors.New("OAuth is for a URL that speaks streamable HTTP, and not for a Command, a Transport or SSE; leave it out")
	default:
		return nil
	}
}

func checkHTTP(s config.Server) error {
	if s.URL == "" {
		return nil
	}
	u, err := url.Parse(s.URL)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return errors.New("its URL must be a valid one that starts with http:// or https://")
	}
	if _, err := strconv.ParseUint(port(u), 10, 16); err != nil {
		return errors.New("the port in its URL must be at most 65535")
	}
	for name, value := range s.Headers {
		if !headerName.MatchString(name) {
			return errors.New("a header's name is empty or holds a space, a colon or the like; give the name and the value apart")
		}
		if controlCharacter.MatchString(value) {
			return fmt.Errorf("the value of its header %s holds a line end or another control character; take that out", name)
		}
	}
	return nil
}

// checkExclusions refuses one that could match no tool.
func checkExclusions(s config.Server) error {
	for _, text := range s.ExcludeTools {
		if err := names.CheckRestriction(text); err != nil {
			return fmt.Errorf("ExcludeTools has %q, but %w", text, err)
		}
	}
	return nil
}
