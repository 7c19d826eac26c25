package toolreg

import (
	"cmp"
	"strings"

	"github.com/toolreg/toolreg/internal/sanitize/parts"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// A Sanitization is a policy for text on its way to a model. It stops forged turns and
// hidden text. It does not stop instructions written in plain words.
//
// Policies are comparable, and the zero value is [SanitizeTokens]. A Sanitization is
// also a [ToolOption]. A registry raises each tool's policy to its floor, which is the
// weakest policy that it allows. The policy then covers:
//   - each string of a [Part], and its Data if the MIME type is text;
//   - the keys and strings of Structured, once decoded. Keys that then collide are
//     [ErrInvalidOutput].
//   - errors, progress messages and spill references;
//   - descriptions, titles and other annotations in definitions, which are not wrapped
//     in a quarantine's tags.
//
// A property name, enum, const or pattern that sanitizing would change is
// [ErrInvalidSchema], because the model could not write what validation asks for.
//
// Data whose MIME type declares a charset, as in "text/csv; charset=iso-8859-1", is
// decoded first under every policy, and its type then says charset=utf-8. The charsets
// are those of the WHATWG Encoding Standard, which browsers read. Data in any other is
// taken as UTF-8.
type Sanitization struct {
	level       level
	tag, notice string // of a quarantine; the default tag is kept as ""
}

type level int8

const (
	levelNone level = iota - 1
	levelTokens
	levelQuarantine
)

const defaultTag = "tool_output_quarantine"

// The policies, from weakest to strongest. Assigning to these variables changes
// nothing in this package.
var (
	// SanitizeNone passes text on as it is. It takes effect only where both the
	// tool and the floor have it. Secrets and the cap still apply.
	SanitizeNone = Sanitization{level: levelNone}

	// SanitizeTokens makes text valid UTF-8, removes hidden characters, and
	// breaks each chat-template control token with a middle dot: <·|im_end|>.
	// Honest text comes through byte for byte. What was altered is put back
	// when the model writes that text to the source that it came from.
	SanitizeTokens = Sanitization{}

	// Quarantine does what SanitizeTokens does, and wraps the text in
	// <tool_output_quarantine>. Anything inside that looks like that tag is broken like a
	// control token. A result has one such envelope, around all its parts and its error.
	//
	// Nested registries wrap once. They know a wrapped [Output] by a private mark and
	// never by its text, so output that a wrapper has edited is wrapped again.
	Quarantine = Sanitization{level: levelQuarantine}
)

// QuarantineAs is [Quarantine] with another tag, and with a notice on the line
// after it. Either may be empty. A character that a tag cannot hold (anything
// but ASCII letters, digits and "_-.:") becomes an underscore.
func QuarantineAs(tag, notice string) Sanitization {
	tag = strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune("-.:", r) {
			return r
		}
		return '_'
	}, tag)
	if tag == defaultTag {
		tag = ""
	}
	return Sanitization{levelQuarantine, tag, notice}
}

// AtLeast returns the stronger of s and floor. All quarantines are equally
// strong, and s wins a tie.
func (s Sanitization) AtLeast(floor Sanitization) Sanitization {
	if floor.level > s.level {
		return floor
	}
	return s
}

// Apply returns text as the policy passes it on. A quarantine wraps whatever it
// is given, even text that looks wrapped already.
func (s Sanitization) Apply(text string) string {
	f := s.filter(scrub.Builtin)
	text = f.Clean(text)
	if s.wraps() {
		return s.envelope(f).Around(text)
	}
	return text
}

// String returns "none", "tokens" or "quarantine", the last with its tag if that
// is not the default.
func (s Sanitization) String() string {
	name := [...]string{"none", "tokens", "quarantine"}[s.level-levelNone]
	if s.tag != "" {
		return name + " <" + s.tag + ">"
	}
	return name
}

func (s Sanitization) wraps() bool { return s.level == levelQuarantine }

// filter returns what applies the policy, together with a registry's tokens and secrets.
func (s Sanitization) filter(rules *scrub.Rules) scrub.Filter {
	f := scrub.Filter{Rules: rules, Raw: s.level == levelNone}
	if s.wraps() {
		f.Tag = cmp.Or(s.tag, defaultTag)
	}
	return f
}

func (s Sanitization) envelope(f scrub.Filter) parts.Envelope {
	return parts.NewEnvelope(f.Tag, f.Clean(s.notice))
}

// OutputFloor returns the weakest policy that any of the registry's tools gets.
func (r *Registry) OutputFloor() Sanitization {
	if floor := r.floor.Load(); floor != nil {
		return *floor
	}
	return Sanitization{}
}

// SetOutputFloor sets the floor for the calls that start from now on, and for
// the definitions that are read from now on.
//
// A wrapper around a tool from [Registry.Get] keeps the quarantine that held when it
// called Definition. A floor that is raised later still covers its results.
func (r *Registry) SetOutputFloor(floor Sanitization) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.floor.Store(&floor)
	r.changed()
}

// EffectiveSanitization returns the policy that a tool's output gets. That is the
// tool's own, raised to the floor of this registry and of any that it was taken from.
// Of two quarantines, the tool's wins.
func (r *Registry) EffectiveSanitization(name string) (Sanitization, bool) {
	e := r.entry(name)
	if e == nil {
		return Sanitization{}, false
	}
	return e.policy(r.OutputFloor()), true
}
