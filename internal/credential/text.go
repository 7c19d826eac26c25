package credential

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/toolreg/toolreg/internal/lazyregexp"
)

const redaction = "[REDACTED]"

// Remove returns the text of an error without the credentials in its URLs, connection
// strings, headers and fields. It is not for results, where a signed link is the very point.
func Remove(text string) string { return remove(text, placesInErrors) }

// RemoveFromOutput is [Remove] for what a server sends beside its error. That may be
// the part of a write that worked, so a signed link stays whole.
func RemoveFromOutput(text string) string { return remove(text, placesInOutput) }

var (
	placesInErrors = slices.Concat(inURLs, inLinks(cleanLink), inSettings, inLogins, inFields)
	placesInOutput = slices.Concat(inURLs, inLinks(cleanUnsignedLink), inSettings, inLogins, inFields)
)

func remove(text string, places []place) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		for _, place := range places {
			if place.mayBeIn(line) {
				line = place.removeFrom(line)
			}
		}
		b.WriteString(line)
	}
	return b.String()
}

// A place is where a credential may stand. Its expression has two groups: what
// leads up to a value, and the value.
type place struct {
	clues      []string // of which a line that matches has one; they spare a long log the expression
	expression func() *regexp.Regexp
	clean      func(lead, value string) string
}

func (p place) mayBeIn(line string) bool {
	return slices.ContainsFunc(p.clues, func(clue string) bool { return strings.Contains(line, clue) })
}

func (p place) removeFrom(text string) string {
	var b strings.Builder
	done := 0
	for _, at := range p.expression().FindAllStringSubmatchIndex(text, -1) {
		b.WriteString(text[done:at[4]])
		b.WriteString(p.clean(text[at[2]:at[3]], text[at[4]:at[5]]))
		done = at[5]
	}
	return b.String() + text[done:]
}

var inURLs = []place{
	// A URL's password may hold any character, since that is why it failed to parse.
	{
		clues:      []string{"@"},
		expression: lazyregexp.New(`(\w*://[^\s:/?"\[]*:)([^\s"]*)@`),
		clean:      cleanPassword,
	},
	// A password with spaces is told from a sentence that ends in a mail address by the port or path after it.
	{
		clues:      []string{"@"},
		expression: lazyregexp.New(`(://[^\s:/?"\[@]*:)(` + spacedPassword + `)@[\w.-]+(?::\d+\b|/)`),
		clean:      cleanSpacedPassword,
	},
	// The scheme of a database tells it too.
	{
		clues:      []string{"@"},
		expression: lazyregexp.New(`(` + serviceScheme + `[^\s:/?"\[@]*:)(` + spacedPassword + `)@\w`),
		clean:      cleanSpacedPassword,
	},
	// Between the quotes of net/url's error, it may hold a space too.
	{
		clues:      []string{"parse "},
		expression: lazyregexp.New(`(\bparse \\?"[\w+]+://[^:/?"\[]*:)([^"]*)@`),
		clean:      cleanPassword,
	},
	// That error takes the start of a password with a slash for a port, and quotes it again.
	{
		clues:      []string{"invalid port"},
		expression: lazyregexp.New(`(@[^"]*": invalid port \\?":)([^"\\]+)`),
		clean:      cleanAny,
	},
	// A token may stand in place of the user, as in a Git remote.
	{
		clues:      []string{"@"},
		expression: lazyregexp.New(`(://)([^\s:/@"?]+)(?::[^\s/@"]*)?@`),
		clean:      cleanKey,
	},
	// This is the form of go-sql-driver/mysql.
	{
		clues:      []string{"@tcp", "@unix"},
		expression: lazyregexp.New(`(\w:)([^\s"]+)@(?:tcp[46]?|unix)\(`),
		clean:      cleanAny,
	},
	// That form may leave out the protocol, or the whole address.
	{
		clues:      []string{"@/", "@("},
		expression: lazyregexp.New(`((?:^|[\s"'=])\w+:)([^\s"/][^\s"]*)@[/(]`),
		clean:      cleanAny,
	},
	// A query that was put together by hand may hold a space or an apostrophe before its key.
	{
		clues:      []string{"?"},
		expression: lazyregexp.New(`(\b(?:Get|Head|Post|Put|Patch|Delete|Options|parse) \\?")([^\s"]*/[^"]*)"`),
		clean:      cleanRequest,
	},
	// These are the words in which net/http, Python and Node name a request that failed.
	{
		clues:      []string{"?", "://"},
		expression: lazyregexp.New(`(\b(?:(?i:get|head|post|put|patch|delete|options|parse) \\?"|(?:GET|HEAD|POST|PUT|PATCH|DELETE) |url:? '?|request to ))([^\s"']+)`),
		clean:      cleanRequest,
	},
}

// inLinks returns the place of the query of any other link, which keeps what is needed to follow it.
func inLinks(clean func(lead, query string) string) []place {
	return []place{{
		clues:      []string{"://"},
		expression: lazyregexp.New(`(://[^\s"'?#]*)([?#][^\s"'<>]+)`),
		clean:      clean,
	}}
}

var inSettings = []place{
	// Between the semicolons of ODBC and ADO.NET, a password needs no quotes around a space.
	{
		clues:      []string{";"},
		expression: lazyregexp.New(`(?i)(;(?:password|pwd)=)([^\s;"'{][^;"]*);`),
		clean:      cleanAny,
	},
	// These are the settings of libpq, ODBC and ADO.NET.
	{
		clues:      []string{"assw", "ASSW", "pwd", "Pwd", "PWD", "ecret", "ECRET", "key", "Key", "KEY"},
		expression: lazyregexp.New(`(?i)((?:password|passwd|pwd|secret|accountkey|accesskey) ?= ?)('(?:[^'\\]|\\.)*'|"[^"]*"|\{[^}]*\}|[^\s;&"'\\=][^\s;&"'\\]*)`),
		clean:      cleanSetting,
	},
}

func cleanAny(_, _ string) string { return redaction }

// callInCode matches the start of a call, as a compiler's error may quote it.
var callInCode = lazyregexp.New(`^[A-Za-z_][\w.]*\(`)

// cleanSetting leaves alone what only looks like a setting: a line of code, and the shell's PWD.
func cleanSetting(lead, value string) string {
	isCode := strings.HasSuffix(lead, " = ") && callInCode().MatchString(value)
	isFolder := lead == "PWD=" && strings.HasPrefix(value, "/")
	if isCode || isFolder {
		return value
	}
	return redaction
}

// portAndPath matches what follows the host in https://host:8080/users/a@example.com.
var portAndPath = lazyregexp.New(`^[0-9]{1,5}[/?#]`)

// afterHost matches the part of a URL between its user and a later @ in its path or query.
var afterHost = lazyregexp.New(`@[\w-]+[.:][\w.:-]+[/?].*$`)

// serviceScheme matches the schemes of databases and brokers, whose paths have no @.
const serviceScheme = `\b(?:postgres(?:ql)?|mysql|mariadb|mongodb|srv|rediss?|amqps?|sqlserver|mssql|oracle|clickhouse|nats|smtps?)://`

var serviceURL = lazyregexp.New(serviceScheme)

// isPortAndPath reports whether what stands between a colon and an @ of a URL is no password at all.
func isPortAndPath(lead, text string) bool {
	if !portAndPath().MatchString(text) {
		return false
	}
	_, query, _ := strings.Cut(text, "?")
	return !serviceURL().MatchString(lead) || strings.Contains(query, "=")
}

// spacedPassword matches two to six words.
const spacedPassword = `[^\s"@]+(?: [^\s"@]+){1,5}`

// sentence matches what shows that words are no password: a port at their start, the end of a clause, or another URL.
var sentence = lazyregexp.New(`(?i)^(\d{1,5}\b|\W*port\b)|[,;:.] |://`)

func cleanSpacedPassword(_, password string) string {
	if sentence().MatchString(password) {
		return password
	}
	return redaction
}

func cleanPassword(lead, password string) string {
	// This is what url.URL.Redacted and net/http leave of one.
	if isPortAndPath(lead, password) || password == "" || password == "xxxxx" || password == "***" {
		return password
	}
	return redaction + afterHost().FindString(password)
}

func cleanKey(_, value string) string {
	if looksRandom(value) {
		return redaction
	}
	return value
}

// minRandom is the length from which letters and digits are taken for a key.
const minRandom = 16

func looksRandom(value string) bool {
	return len(value) >= minRandom && strings.ContainsFunc(value, unicode.IsDigit) && strings.ContainsFunc(value, unicode.IsLetter) &&
		!strings.ContainsAny(value, "%+ ")
}

// cleanRequest cleans the URL of a request that a program made. No one will follow
// it, so whatever may be a key is removed, under any name.
func cleanRequest(_, url string) string {
	path, query, hasQuery := strings.Cut(url, "?")
	segments := strings.Split(path, "/")
	for i, segment := range segments {
		if strings.Contains(path, "://") && isKeyInPath(segment) {
			segments[i] = redaction
		}
	}
	path = strings.Join(segments, "/")
	if !hasQuery {
		return path
	}
	return path + cleanQuery("?"+query, MayBe)
}

// minKeyInPath is the length of the key that ends the URL of a Slack webhook.
const minKeyInPath = 24

// isKeyInPath tells a key from an identifier or a file by its letters of both cases.
func isKeyInPath(segment string) bool {
	return len(segment) >= minKeyInPath && looksRandom(segment) && !strings.ContainsAny(segment, ".@") &&
		strings.ContainsFunc(segment, unicode.IsUpper) && strings.ContainsFunc(segment, unicode.IsLower)
}

// publicName matches the parameters whose random values a person needs, to sign in or to ask for help.
var publicName = lazyregexp.New(`(?i)(id|state|nonce|challenge|uri|ref|sha)$`)

func cleanLink(_, query string) string {
	return cleanQuery(query, func(name, value string) bool {
		if IsName(name) {
			return len(value) >= minNamed
		}
		isAnchor := name == "" && strings.Contains(query, "#"+value)
		return looksRandom(value) && !isAnchor && !publicName().MatchString(name)
	})
}

// signature matches the parameter that makes a link a signed one.
var signature = lazyregexp.New(`(?i)(?:[?&;]|\\u0026)(?:sig|token|hmac|[\w-]*signature)=`)

func cleanUnsignedLink(lead, query string) string {
	if signature().MatchString(query) {
		return query
	}
	return cleanLink(lead, query)
}

// parameter matches a separator, and then a name with its value or a value alone.
// In JSON, the separator may be escaped.
var parameter = lazyregexp.New(`((?:[?&#;]|\\u0026)(?:[^=&#;\\]*=)?)([^&#;\\]*)`)

// cleanQuery removes the values that are secret from a query, which begins with its separator.
func cleanQuery(query string, isSecret func(name, value string) bool) string {
	clean := func(lead, text string) string {
		name := strings.Trim(strings.TrimPrefix(lead, `\u0026`), "?&#;=")
		value := strings.TrimRight(text, ".,:)") // The sentence goes on after the URL.
		if value == redaction || !isSecret(name, value) {
			return text
		}
		return redaction + text[len(value):]
	}
	return place{expression: parameter, clean: clean}.removeFrom(query)
}
