package toolreg

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"

	"github.com/toolreg/toolreg/internal/names"
)

// Permissions say which tools a registry admits, and which of those wait for a
// person. Each pattern is one of:
//   - a registered name, in which * matches any run of characters;
//   - tag:x, with * too;
//   - effect:read_only, effect:mutating or effect:destructive. In Ask and Deny,
//     effect:mutating covers destructive tools too.
//
// Allow matches exactly. Ask and Deny also match a name without its prefix, and
// apart from letter case, separators and plurals, so that a slip lets nothing run.
type Permissions struct {
	// Allow admits only the tools that it matches. If it is empty, it admits all.
	Allow []string `json:"allow,omitempty"`
	// Ask makes each call pending until it is approved, even of a [ReadOnly] tool.
	// It admits nothing by itself.
	Ask []string `json:"ask,omitempty"`
	// Deny keeps tools out, whatever Allow says.
	Deny []string `json:"deny,omitempty"`
}

// WithPermissions holds a registry to p. A tool that is not admitted never enters
// it, so it can be neither seen, found nor called; [Registry.Register] passes over
// it. Permissions add up: those of a subset can only tighten its origin's.
//
// A pattern that cannot be read fails closed. Register returns an error that
// names it, and a subset is empty.
func WithPermissions(p Permissions) Option {
	rules := p.compile()
	return option(func(s *settings) { s.permissions = append(slices.Clip(s.permissions), rules) })
}

// UnmarshalJSON refuses a pattern that cannot be read and any unknown key, since
// a misspelt rule would admit what it was written to keep out.
func (p *Permissions) UnmarshalJSON(data []byte) error {
	type fields Permissions
	read := fields(*p)
	if string(data) == "null" {
		return nil
	}
	if err := jsonv2.Unmarshal(data, &read, jsonv2.RejectUnknownMembers(true)); err != nil {
		return fmt.Errorf(`toolreg: permissions are lists of strings under "allow", "ask" and "deny": %w`, err)
	}
	if err := Permissions(read).compile().err; err != nil {
		return fmt.Errorf("toolreg: %w", err)
	}
	*p = Permissions(read)
	return nil
}

// permissions are the rules of each WithPermissions that a registry is under.
type permissions []permissionRules

type permissionRules struct {
	allow, ask, deny []toolPattern
	err              error
}

// A candidate is a tool as permissions see it.
type candidate struct {
	def     *Definition
	aliases []names.Alias
	effect  Effect // may be graver than the definition's
}

// A toolPattern tests a tool.
type toolPattern func(candidate) bool

func (p Permissions) compile() (rules permissionRules) {
	list := func(patterns []string, restricts bool) (compiled []toolPattern) {
		for _, text := range patterns {
			pattern, err := parsePattern(text, restricts)
			if err != nil {
				rules.err = fmt.Errorf("the permission %q cannot be read; %w", text, err)
				continue
			}
			compiled = append(compiled, pattern)
		}
		return compiled
	}
	rules.allow = list(p.Allow, false)
	rules.ask = list(p.Ask, true)
	rules.deny = list(p.Deny, true)
	return rules
}

var errPattern = errors.New("write a tool's name, tag:x, effect:read_only, effect:mutating or effect:destructive")

// parsePattern reads a pattern that allows tools, or one that restricts them.
func parsePattern(text string, restricts bool) (toolPattern, error) {
	kind, rest, _ := strings.Cut(text, ":")
	misspelt := strings.TrimSuffix(strings.ToLower(strings.TrimSpace(kind)), "s")
	var named Effect
	switch {
	case text == "" || strings.TrimSpace(text) != text || strings.TrimSpace(rest) != rest || strings.ContainsAny(text, "\r\n"):
		return nil, errPattern
	case kind == "effect" && named.UnmarshalText([]byte(rest)) == nil:
		coversGraver := restricts && named == Mutating
		return func(c candidate) bool { return c.effect == named || coversGraver && c.effect > named }, nil
	case kind == "tag" && rest != "":
		return tagPattern(names.NewPattern(rest), restricts), nil
	case kind != text && (misspelt == "tag" || misspelt == "effect"):
		return nil, errPattern
	default:
		return namePattern(text, restricts)
	}
}

func tagPattern(pattern names.Pattern, restricts bool) toolPattern {
	matches := pattern.Allows
	if restricts {
		matches = pattern.Restricts
	}
	return func(c candidate) bool { return slices.ContainsFunc(c.def.Tags, matches) }
}

func namePattern(text string, restricts bool) (toolPattern, error) {
	pattern := names.NewPattern(text)
	switch err := names.CheckRestriction(text); {
	case errors.Is(err, names.ErrArguments):
		return nil, fmt.Errorf("%w; name the tool alone, and leave conditions on its arguments to rules", err)
	case !restricts:
		return func(c candidate) bool { return pattern.Allows(c.def.Name) }, nil
	case err != nil:
		return nil, err
	default:
		return func(c candidate) bool {
			return pattern.Restricts(c.def.Name) || slices.ContainsFunc(c.aliases, pattern.RestrictsAlias)
		}, nil
	}
}

func matchesAny(patterns []toolPattern, c candidate) bool {
	return slices.ContainsFunc(patterns, func(matches toolPattern) bool { return matches(c) })
}

func (ps permissions) err() error {
	for _, p := range ps {
		if p.err != nil {
			return p.err
		}
	}
	return nil
}

// admit reports whether a tool may enter the registry.
func (ps permissions) admit(def *Definition, aliases []names.Alias) bool {
	c := candidate{def, aliases, def.Effect}
	return !slices.ContainsFunc(ps, func(p permissionRules) bool {
		return p.err != nil || matchesAny(p.deny, c) || p.allow != nil && !matchesAny(p.allow, c)
	})
}

// ask reports whether a call needs approval, given the effect that its route has for the tool.
func (ps permissions) ask(tool *entry, effect Effect) bool {
	own := candidate{&tool.raw, tool.aliases, tool.raw.Effect}
	raised := candidate{&tool.raw, tool.aliases, effect}
	return slices.ContainsFunc(ps, func(p permissionRules) bool {
		return matchesAny(p.ask, own) || effect != own.effect && matchesAny(p.ask, raised)
	})
}
