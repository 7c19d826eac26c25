// Package credential recognises credentials that no one has listed, by their
// names and by where they stand in the text of an error.
package credential

import (
	"strings"

	"github.com/toolreg/toolreg/internal/lazyregexp"
)

// Shorter values are left alone, or "1" and "true" would vanish from every message.
const (
	minUnnamed = 8
	minNamed   = 4  // under a name that says it is one
	minSure    = 12 // to be hidden from a successful result, where a password such as "postgres" is also a word
)

var (
	sureName = lazyregexp.New(`(?i)(token|secret|passw(or)?d|credential|cookie|bearer|jwt|authorization|signature` +
		`|^(x.?)?(auth|key)|auth.?header|(api|access|auth|private|secret).?key)s?(.?(header|value))?$`)

	// possibleName also matches names that often say who is calling, such as tenant_key and auth_user.
	possibleName = lazyregexp.New(`(?i)key|pass|pwd|auth|cred|token|secret|cookie|bearer|jwt|signature|^sig$|app_?id`)

	// plainWords hold one of those by chance.
	plainWords = lazyregexp.New(`(?i)keyword|passenger|credit|tokenizer|secretar|authors?($|[^ia-z]|id)`)

	// sureEnding matches the names of settings such as DB_PASS, and GITHUB_PAT for a personal access token.
	sureEnding = lazyregexp.New(`(?i)((^|[_-])(pat|pass|pwd)|passphrase)$`)

	// location matches a URL, a path or the name of a file. A key in base64 may begin with
	// a slash too, but is unlikely to go on with a word and another slash. A password may have
	// dots, so a name without a folder counts only with an extension that credentials are kept under.
	location = lazyregexp.New(`://|^(~|\.\.?|[A-Za-z]:|\\)[/\\]|^/[A-Z]?[a-z0-9_.-]+(/|$)|[/\\].*\.[a-z][a-z0-9]{1,3}$` +
		`|\.(json|ya?ml|toml|ini|conf|cfg|xml|env|txt|dat|db|pem|key|pub|crt|cer|der|p8|p12|pfx|jks|gpg|asc|enc)$`)
)

// IsName reports whether a variable, a header or a parameter may be named as a credential is.
// It is for hiding a value, where a wrong yes does little harm.
func IsName(name string) bool {
	return possibleName().MatchString(plainWords().ReplaceAllString(name, " "))
}

// IsSureName reports whether a name can only be a credential's, as access_token can and
// token_owner cannot. It is for where a wrong yes would lift a guard.
func IsSureName(name string) bool { return sureName().MatchString(name) }

// MayBe reports whether a value that the host has set may be a credential.
func MayBe(name, value string) bool {
	return len(value) >= minUnnamed || len(value) >= minNamed && IsName(name)
}

// IsSure reports whether a value that the host has set is so surely a credential that it may be
// hidden from any text. A short value is not, and neither is the place where a credential is kept.
func IsSure(name, value string) bool {
	if len(value) < minSure || location().MatchString(value) {
		return false
	}
	return IsSureName(name) || sureEnding().MatchString(name) || IsName(name) && looksRandom(strings.ReplaceAll(value, "+", ""))
}

// In returns the strings within a decoded JSON value that are named as
// credentials, or look like keys.
func In(name string, value any) (found []string) {
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			found = append(found, In(name+" "+key, member)...)
		}
	case []any:
		for _, item := range value {
			found = append(found, In(name, item)...)
		}
	case string:
		token := strings.TrimPrefix(value, "Bearer ")
		isPath := strings.HasPrefix(token, "/")
		if len(token) >= minNamed && IsName(name) || looksRandom(token) && !isPath {
			found = append(found, token)
		}
	}
	return found
}
