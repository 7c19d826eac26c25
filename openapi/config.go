package openapi

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/toolreg/toolreg/openapi/internal/style"
)

// The errors in this file quote no value, since one may hold a credential.

func (cfg Config) parseBaseURL() (*url.URL, error) {
	if cfg.BaseURL == "" {
		return nil, errors.New("Config.BaseURL is required, as the document's own servers are never used")
	}
	base, err := url.Parse(cfg.BaseURL)
	if err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Hostname() == "" {
		return nil, errors.New("Config.BaseURL must be an http or https URL with a host, such as https://shop.example/v1")
	}
	base.Fragment = ""
	return base, nil
}

// headerName matches a token of RFC 9110.
var headerName = regexp.MustCompile("^[-A-Za-z0-9!#$%&'*+.^_`|~]+$")

func (cfg Config) parseHeaders() (http.Header, error) {
	headers := http.Header{}
	for _, name := range slices.Sorted(maps.Keys(cfg.Headers)) {
		value := strings.TrimSpace(cfg.Headers[name])
		switch {
		case !headerName.MatchString(name):
			return nil, errors.New("Config.Headers has a name that is empty, or holds a space, a colon or their like")
		case !style.FitsHeader(value):
			return nil, fmt.Errorf("the value of %s in Config.Headers holds a control character", name)
		case headers.Values(name) != nil:
			return nil, fmt.Errorf("Config.Headers has %s twice, in different letter case", name)
		}
		headers.Set(name, value)
	}
	return headers, nil
}
