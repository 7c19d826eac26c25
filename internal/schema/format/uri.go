package format

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// plain is the inside of a class of the characters that RFC 3986 allows in a host,
// a path and the other parts alike. hasOnlyURIChars judges the percent signs and
// what is beyond ASCII.
const plain = `\w.~!$&'()*+,;=%\x80-\u{10FFFF}\-`

var (
	isScheme   = grammar(`[A-Za-z][A-Za-z\d+.-]*`)
	isUserInfo = grammar(`[:` + plain + `]*`)
	isHostPort = grammar(`[` + plain + `]*(?::\d*)?`)
	isPort     = grammar(`(?::\d*)?`)
	isIPFuture = grammar(`[vV][[:xdigit:]]+\.[\w.~!$&'()*+,;=:-]+`)
	isPath     = grammar(`[:@/` + plain + `]*`)

	// isQuery also checks a fragment. RFC 3986 keeps brackets for the host, and this
	// departs from it on purpose. Browsers and net/url send them in a query as they
	// are, and APIs document ?page[size]=10 and ?ids[]=7, so honest callers write
	// them, and they mean the same escaped or not. In a path they stay refused: there
	// they are most often a placeholder, as in /orders/[id].
	isQuery = grammar(`[:@/?\[\]` + plain + `]*`)
)

// isURI reports whether s is a URI reference that has a scheme.
func isURI(s string) bool {
	_, hasScheme := cutScheme(s)
	return hasScheme && isURIReference(s)
}

// isURIReference follows RFC 3986. It also takes characters beyond ASCII, as an
// IRI does, because browsers show them and models copy what is shown.
func isURIReference(s string) bool {
	if !hasOnlyURIChars(s) {
		return false
	}
	s, fragment, _ := strings.Cut(s, "#")
	s, query, _ := strings.Cut(s, "?")
	if !isQuery(query) || !isQuery(fragment) {
		return false
	}
	s, hasScheme := cutScheme(s)
	if rest, hasAuthority := strings.CutPrefix(s, "//"); hasAuthority {
		authority, path, _ := strings.Cut(rest, "/")
		return isAuthority(authority) && isPath(path)
	}
	firstSegment, _, _ := strings.Cut(s, "/")
	if !hasScheme && strings.Contains(firstSegment, ":") {
		return false
	}
	return isPath(s)
}

// cutScheme returns s without its scheme, and reports whether it had one.
func cutScheme(s string) (rest string, found bool) {
	scheme, rest, found := strings.Cut(s, ":")
	if !found || !isScheme(scheme) {
		return s, false
	}
	return rest, true
}

func isAuthority(s string) bool {
	if user, host, found := strings.Cut(s, "@"); found {
		if !isUserInfo(user) {
			return false
		}
		s = host
	}
	literal, isLiteral := strings.CutPrefix(s, "[")
	if !isLiteral {
		return isHostPort(s)
	}
	address, port, closed := strings.Cut(literal, "]")
	return closed && isPort(port) && (isIPv6(address) || isIPFuture(address))
}

// hasOnlyURIChars reports whether s has valid escapes, and no space or control
// character beyond ASCII.
func hasOnlyURIChars(s string) bool {
	isForbidden := func(c rune) bool { return c >= utf8.RuneSelf && (unicode.IsSpace(c) || unicode.IsControl(c)) }
	return hasValidEscapes(s) && !strings.ContainsFunc(s, isForbidden)
}

// hasValidEscapes reports whether two hexadecimal digits follow each percent sign.
var hasValidEscapes = grammar(`(?:[^%]|%[[:xdigit:]]{2})*`)

// These are the parts of RFC 6570's grammar. They leave percent signs to hasValidEscapes.
const (
	literal    = `[^\x00-\x20"<>\\^\x60{|}\x7F-\x9F]`
	variable   = `[\w%]+(?:\.[\w%]+)*(?::[1-9]\d{0,3}|\*)?`
	expression = `\{[+#./;?&=,!@|]?` + variable + `(?:,` + variable + `)*\}`
)

var hasTemplateForm = grammar(`(?:` + literal + `|` + expression + `)*`)

func isURITemplate(s string) bool { return hasValidEscapes(s) && hasTemplateForm(s) }
