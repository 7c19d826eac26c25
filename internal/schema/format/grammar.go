package format

import "github.com/toolreg/toolreg/internal/schema/pattern"

// grammar returns the check that a whole string matches a pattern. The pattern
// must be one that cannot be slow, so that a string of any length gets a verdict.
func grammar(source string) func(string) bool {
	p, err := pattern.Compile(`^(?:` + source + `)$`)
	if err != nil {
		panic(err)
	}
	return p.MatchString
}

var isUUID = grammar(`[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}`)

const (
	number      = `(?:0|[1-9]\d*)`
	jsonPointer = `(?:/(?:[^~/]|~[01])*)*` // RFC 6901
)

var (
	isJSONPointer         = grammar(jsonPointer)
	isRelativeJSONPointer = grammar(number + `(?:#|` + jsonPointer + `)`)
)

// These are the parts of a version, as semver.org gives them.
const (
	versionCore = number + `\.` + number + `\.` + number
	preRelease  = `(?:` + number + `|\d*[A-Za-z-][\dA-Za-z-]*)`
	build       = `[\dA-Za-z-]+`
)

var isSemver = grammar(versionCore +
	`(?:-` + preRelease + `(?:\.` + preRelease + `)*)?` +
	`(?:\+` + build + `(?:\.` + build + `)*)?`)
