package secrets

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/toolreg/toolreg/internal/credential"
	"github.com/toolreg/toolreg/internal/mcp/config"
	"github.com/toolreg/toolreg/internal/mcp/process"
)

// minPathSecret is the length from which a segment of a path may be a key, as some services have it.
const minPathSecret = 20

// setting matches a variable or a header in an argument, as docker and mcp-remote take them.
var setting = regexp.MustCompile(`(?s)^([\w.-]+)[=:] *(.+)$`)

// bearer matches a token within a longer value, such as a variable that holds headers as JSON.
var bearer = regexp.MustCompile(`\bBearer +([\w.~+/=-]+)`)

// find returns the credentials in a configuration.
func find(c config.Server) (s found) {
	s.addURL(c.URL)
	for name, value := range c.Headers {
		s.addCredential(name, value)
		if strings.EqualFold(name, "Cookie") {
			s.addCookies(value)
		}
	}
	for name, value := range c.Env {
		if !process.IsHarmless(name) {
			s.add(name, value)
			s.addSetting(name, value)
		}
	}
	flag := ""
	for _, arg := range c.Args {
		if name, value, ok := strings.Cut(arg, "="); ok && strings.HasPrefix(name, "-") {
			flag = name
			arg = value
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

// found holds the values that may be credentials, and those of them that surely are.
type found struct{ possible, sure []string }

func (s *found) add(name, value string) {
	if credential.MayBe(name, value) {
		s.possible = append(s.possible, value)
	}
	if credential.IsSure(name, value) {
		s.sure = append(s.sure, value)
	}
}

// addCredential adds a value, and what follows a scheme such as "Bearer" in it.
func (s *found) addCredential(name, value string) {
	s.add(name, value)
	if _, token, ok := strings.Cut(value, " "); ok {
		s.add(name, token)
	}
	s.addBearer(value)
}

// addCookies adds each cookie that is long enough to name a session, since a server may quote one alone.
func (s *found) addCookies(header string) {
	cookies, _ := http.ParseCookie(header) // The whole of a malformed header has been added.
	for _, cookie := range cookies {
		if credential.IsSure("cookie", cookie.Value) {
			s.add("cookie", cookie.Value)
		}
	}
}

func (s *found) addBearer(text string) {
	for _, m := range bearer.FindAllStringSubmatch(text, -1) {
		s.add("token", m[1])
	}
}

// addSetting adds a value if its name says that it is secret, and the secrets of a URL.
func (s *found) addSetting(name, value string) {
	if credential.IsName(name) {
		s.addCredential(name, value)
	}
	s.addBearer(value)
	s.addURL(value)
}

func (s *found) addURL(text string) {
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
		if strings.Trim(value, "=") == "" { // This is a key by itself, perhaps in base64.
			name = ""
			value = pair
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
