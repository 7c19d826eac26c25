package spec

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/toolreg/toolreg/openapi/internal/tree"
)

// A server is a Server Object, with the defaults of its variables filled in.
type server struct {
	host string // with any port but the usual ones; empty if the URL is relative
	path string // without a final slash
}

var (
	variable = regexp.MustCompile(`\{[^{}]*\}`)

	// serverURL also reads the URLs that net/url refuses, such as one with a variable that has no default.
	serverURL = regexp.MustCompile(`^(?:(?:[^/]*:)?//([^/?#]*))?([^?#]*)`)
)

func readServers(list tree.Node) []server {
	const (
		mostServers = 100
		longestURL  = 2 << 10
	)
	var servers []server
	for node := range list.Items() {
		address := variable.ReplaceAllStringFunc(node.Get("url").Excerpt(longestURL), func(name string) string {
			value := node.Get("variables").Get(strings.Trim(name, "{}")).Get("default")
			if !value.Exists() {
				return name
			}
			return value.Excerpt(maxQuoted)
		})
		match := serverURL.FindStringSubmatch(address)
		servers = append(servers, server{host: plainHost(match[1]), path: strings.TrimRight(match[2], "/")})
		if len(servers) == mostServers {
			break
		}
	}
	return servers
}

func plainHost(host string) string {
	host = strings.TrimSuffix(host, ":443")
	host = strings.TrimSuffix(host, ":80")
	return strings.ToLower(host)
}

// BasePath returns the escaped path that goes before an operation's own, given the
// URL that stands for the document's servers. It is that URL's path, unless the
// operation has a server of its own on the same host. One on another host is an error,
// since its requests would go to the wrong place.
func (d *Document) BasePath(e Entry, base *url.URL) (string, error) {
	basePath := strings.TrimRight(base.EscapedPath(), "/")
	own := readServers(e.operation.Get("servers"))
	if own == nil {
		own = readServers(d.shared(e, "servers"))
	}
	if own == nil || slices.ContainsFunc(own, func(s server) bool { return slices.Contains(d.servers, s) }) {
		return basePath, nil
	}

	namesHost := slices.ContainsFunc(d.servers, func(s server) bool { return s.host != "" })
	for _, s := range own {
		sameHost := slices.ContainsFunc(d.servers, func(other server) bool { return other.host == s.host })
		if sameHost || s.host == "" || !namesHost && s.host == plainHost(base.Host) {
			return d.swapPath(basePath, s.path), nil
		}
	}
	return "", fmt.Errorf("it has a server of its own, on the host %q, which BaseURL does not stand for", tree.Shorten(own[0].host, maxQuoted))
}

// swapPath puts an operation's own base path in the place of the document's, at the end of basePath.
func (d *Document) swapPath(basePath, own string) string {
	if own != "" && !strings.HasPrefix(own, "/") || strings.HasSuffix(basePath, own) && own != "" {
		return basePath
	}
	for _, s := range d.servers {
		if prefix, ok := strings.CutSuffix(basePath, s.path); ok {
			return prefix + own
		}
	}
	if d.servers == nil {
		return basePath + own
	}
	return basePath
}
