package credential

import (
	"strings"

	"github.com/toolreg/toolreg/internal/lazyregexp"
)

// An error often quotes the request that failed, with its headers and its body. It as often
// names a header or a field to say what is wrong with it, and those words must stay.

const (
	// secretField matches the end of a name under which nothing but a credential is sent.
	secretField = `(?:password|passwd|passphrase|pwd|secret|(?:api|secret|access|private)[_-]?key|(?:access|refresh|auth|api|id|session)[_-]?token)`

	// headerColon matches what parts a header from its value in HTTP, in JSON and in a printed Go map.
	headerColon = `\\?["']?\s*[:=]\s*\[?\\?["']?`
	headerValue = `([\w~+/=-]+(?:[.:|][\w~+/=-]+)*)`
)

var (
	secretFieldName = lazyregexp.New(`(?i)` + secretField + `$`)
	fieldClues      = []string{"ass", "ASS", "pwd", "Pwd", "PWD", "ecret", "ECRET", "key", "Key", "KEY", "oken", "OKEN"}
)

var inFields = []place{
	// An Authorization header names its scheme first.
	{
		clues:      []string{"uthorization", "UTHORIZATION"},
		expression: lazyregexp.New(`(?i)(authorization` + headerColon + `(?:bearer|basic|token|bot|api-?key) +)` + headerValue),
		clean:      cleanHeader,
	},
	// Without a scheme, or without the header's name, the value has to look like a key.
	{
		clues:      []string{"uthorization", "UTHORIZATION", "earer ", "key", "Key", "KEY", "oken", "OKEN"},
		expression: lazyregexp.New(`(?i)((?:authorization|api-key|auth-token|private-token)` + headerColon + `|\bbearer )` + headerValue),
		clean:      cleanKey,
	},
	// This is a member of JSON.
	{
		clues:      fieldClues,
		expression: lazyregexp.New(`(?i)(` + secretField + `"\s*:\s*")((?:[^"\\]|\\.)+)`),
		clean:      cleanField,
	},
	// This is one of JSON that has been quoted.
	{
		clues:      fieldClues,
		expression: lazyregexp.New(`(?i)(` + secretField + `\\"\s*:\s*\\")((?:[^"\\]|\\\\\\"|\\[^"])+)`),
		clean:      cleanField,
	},
	// This is one of a Python dict.
	{
		clues:      fieldClues,
		expression: lazyregexp.New(`(?i)(` + secretField + `'\s*:\s*')((?:[^'\\]|\\.)+)`),
		clean:      cleanField,
	},
	// A password may be a number.
	{
		clues:      fieldClues,
		expression: lazyregexp.New(`(?i)(["'](?:password|passwd|pwd)\\?["']\s*:\s*)(\d{4,})`),
		clean:      cleanAny,
	},
}

// placeholder matches what stands for a credential in advice, or has been masked already.
var placeholder = lazyregexp.New(`^(?:(?i:your[\w-]*|(?:(?:api|access|auth)[_-]?)?(?:token|key)|string|null|none|x+)|[*.]+|<[^<>]*>|\$\{\w+\}|\$[A-Z_]+)$`)

// wordAfterScheme matches the words by which a sentence goes on after "Authorization: Bearer".
var wordAfterScheme = lazyregexp.New(`(?i)^(?:headers?|scheme|auth[a-z]*|tokens|credentials?|prefix|format|value|with|followed|instead|undefined)$`)

func cleanHeader(_, value string) string {
	if len(value) < minNamed || placeholder().MatchString(value) || wordAfterScheme().MatchString(value) || isComplaint(value) {
		return value
	}
	return redaction
}

// complaintWord matches the words by which a server says what is wrong with a field.
var complaintWord = lazyregexp.New(`(?i)(?:^|[ _])(?:required|must|should|cannot|can't|not|invalid|incorrect|wrong|missing|empty|blank|` +
	`expired|expected|too|least|needs?|weak|mismatch)(?:$|[ _.,:])`)

func isComplaint(value string) bool { return complaintWord().MatchString(value) }

func cleanField(lead, value string) string {
	isFolder := strings.HasPrefix(strings.ToLower(lead), "pwd") && strings.HasPrefix(value, "/")
	if value == "" || isFolder || placeholder().MatchString(value) || isComplaint(value) {
		return value
	}
	return redaction
}

// RemoveFromMember is [RemoveFromOutput] for a string of decoded JSON, which stands under a name.
func RemoveFromMember(name, value string) string {
	value = RemoveFromOutput(value)
	if secretFieldName().MatchString(name) {
		return cleanField(name, value)
	}
	// A header is known by its name and its value together.
	lead := name + ": "
	if header, ok := strings.CutPrefix(remove(lead+value, inFields), lead); ok {
		return header
	}
	return value
}
