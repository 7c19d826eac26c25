package conn

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/toolreg/toolreg/internal/mcp/process"
)

// Shorter values are left alone, or "1" and "true" would vanish from every message.
const (
	minSecret      = 8
	minNamedSecret = 4  // under a name that says it is one
	minPathSecret  = 20 // some services put a key in the path
)

var (
	secretName = regexp.MustCompile(`(?i)key|token|secret|pass|pwd|auth|cred|cookie`)

	// setting matches a variable or a header in an argument, as docker and mcp-remote take them.
	setting = regexp.MustCompile(`(?s)^([\w.-]+)[=:] *(.+)$`)
)

// Secrets returns the values in t that may be credentials.
func (t *Target) Secrets() []string {
	var s secrets
	s.addURL(t.URL)
	for name, value := range t.Headers {
		s.addCredential(name, value)
	}
	for name, value := range t.Process.Env {
		if !process.IsHarmless(name) {
			s.add(name, value)
			s.addSetting(name, value)
		}
	}
	flag := ""
	for _, arg := range t.Process.Args {
		if name, value, ok := strings.Cut(arg, "="); ok && strings.HasPrefix(name, "-") {
			flag, arg = name, value
		}
		if !strings.HasPrefix(flag, "-") || strings.HasPrefix(arg, "-") {
			flag = ""
		}
		s.addSetting(flag, arg)
		if m := setting.FindStringSubmatch(arg); m != nil {
			s.addSetting(m[1], m[2])
		}
		flag = arg
	}
	return s
}

type secrets []string

func (s *secrets) add(name, value string) {
	if len(value) >= minSecret || len(value) >= minNamedSecret && secretName.MatchString(name) {
		*s = append(*s, value)
	}
}

// addCredential adds a value, and what follows a scheme such as "Bearer" in it.
func (s *secrets) addCredential(name, value string) {
	s.add(name, value)
	if _, credential, ok := strings.Cut(value, " "); ok {
		s.add(name, credential)
	}
}

// addSetting adds a value if its name says that it is secret, and the secrets of a URL.
func (s *secrets) addSetting(name, value string) {
	if secretName.MatchString(name) {
		s.addCredential(name, value)
	}
	s.addURL(value)
}

func (s *secrets) addURL(text string) {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" {
		return
	}
	password, _ := u.User.Password()
	s.add("password", password)
	s.add("", u.User.Username())
	// Not u.Query, which passes over a pair with a semicolon or a stray percent sign.
	for pair := range strings.SplitSeq(u.RawQuery, "&") {
		name, value, _ := strings.Cut(pair, "=")
		if strings.Trim(value, "=") == "" { // a key by itself, perhaps in base64
			name, value = "", pair
		}
		s.add(name, value)
		if plain, err := url.QueryUnescape(value); err == nil && plain != value {
			s.add(name, plain)
		}
	}
	for segment := range strings.SplitSeq(u.Path, "/") {
		if len(segment) >= minPathSecret {
			s.add("", segment)
		}
	}
}
