package exchange

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"regexp"
	"strings"
)

var (
	credentialName = regexp.MustCompile(`(?i)key|token|secret|auth($|[^o]|ori)|passw|pwd|credential|session|signature|jwt|bearer|^sig$|sid$|app_?id`)

	// randomValue matches what may be a key under any name. It may as well be a tenant's id.
	randomValue = regexp.MustCompile(`^[-A-Za-z0-9_.+/=~:]{12,}$`)
)

// Shorter values are left alone, or "1" and "true" would vanish from every response.
const (
	minInResults  = 8
	minInFailures = 4
)

// credentials returns the secrets among the host's settings. The sure ones are taken
// out of every response. The possible ones are taken only out of failures, where a server
// quotes what it was sent, since to take a tenant's id out of a result would corrupt it.
func credentials(base *url.URL, headers http.Header) (sure, possible []string) {
	add := func(name, value string) {
		isNamed := credentialName.MatchString(name)
		switch {
		case isNamed && len(value) >= minInResults:
			sure = append(sure, value)
		case isNamed && len(value) >= minInFailures, randomValue.MatchString(value) && strings.ContainsAny(value, "0123456789"):
			possible = append(possible, value)
		}
	}
	for name := range headers {
		value := headers.Get(name)
		if name == "Cookie" {
			for cookie := range strings.SplitSeq(value, ";") {
				cookieName, content, _ := strings.Cut(strings.TrimSpace(cookie), "=")
				add(cookieName, content)
				if len(content) >= minInResults {
					possible = append(possible, content)
				}
			}
			continue
		}
		scheme, token, hasScheme := strings.Cut(value, " ")
		if hasScheme {
			add(name+" "+scheme, strings.TrimSpace(token))
		} else {
			add(name, value)
		}
		if decoded, err := base64.StdEncoding.DecodeString(token); err == nil && strings.EqualFold(scheme, "Basic") {
			add("password", basicSecret(string(decoded)))
		}
	}
	for name, values := range base.Query() {
		add(name, values[0])
	}
	if base.User != nil {
		password, _ := base.User.Password()
		pair := base.User.Username() + ":" + password
		add("password", basicSecret(pair))
		add("password", base64.StdEncoding.EncodeToString([]byte(pair)))
	}
	return sure, possible
}

// basicSecret returns the password of user:password, or the user where that is an API key and the password is a filler.
func basicSecret(pair string) string {
	user, password, _ := strings.Cut(pair, ":")
	if len(password) < minInFailures {
		return user
	}
	return password
}
