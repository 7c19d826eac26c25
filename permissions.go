package toolreg

import (
	"fmt"
	"slices"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
)

// Permissions say which tools a registry admits, and which of those wait for a
// person. Each pattern is one of:
//   - a registered name, in which * matches any run of characters;
//   - tag:x, with * too;
//   - effect:read_only, effect:mutating or effect:destructive. In Ask and Deny,
//     effect:mutating covers destructive tools too.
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

// A toolPattern tests a tool, which is taken to have the given effect.
type toolPattern func(*Definition, Effect) bool

func (p Permissions) compile() (rules permissionRules) {
	list := func(patterns []string, orGraver bool) (compiled []toolPattern) {
		for _, text := range patterns {
			pattern := parsePattern(text, orGraver)
			compiled = append(compiled, pattern)
			if pattern == nil {
				rules.err = fmt.Errorf("the permission %q cannot be read; write a tool's name, tag:x, "+
					"effect:read_only, effect:mutating or effect:destructive", text)
			}
		}
		return compiled
	}
	rules.allow = list(p.Allow, false)
	rules.ask = list(p.Ask, true)
	rules.deny = list(p.Deny, true)
	return rules
}

// parsePattern returns nil for a pattern that cannot be read.
func parsePattern(text string, orGraver bool) toolPattern {
	kind, rest, _ := strings.Cut(text, ":")
	misspelt := strings.TrimSuffix(strings.ToLower(strings.TrimSpace(kind)), "s")
	var named Effect
	switch {
	case text == "" || strings.TrimSpace(text) != text || strings.TrimSpace(rest) != rest || strings.ContainsAny(text, "\r\n"):
		return nil
	case kind == "effect" && named.UnmarshalText([]byte(rest)) == nil:
		return func(_ *Definition, e Effect) bool { return e == named || orGraver && named == Mutating && e > named }
	case kind == "tag" && rest != "":
		return func(def *Definition, _ Effect) bool {
			return slices.ContainsFunc(def.Tags, func(tag string) bool { return matchesGlob(rest, tag) })
		}
	case kind != text && (misspelt == "tag" || misspelt == "effect"):
		return nil
	default:
		return func(def *Definition, _ Effect) bool { return matchesGlob(text, def.Name) }
	}
}

// matchesGlob knows * alone. To path.Match, the slashes and brackets of a name mean more.
func matchesGlob(glob, name string) bool {
	head, glob, starred := strings.Cut(glob, "*")
	name, ok := strings.CutPrefix(name, head)
	for ok && starred {
		head, glob, starred = strings.Cut(glob, "*")
		if !starred {
			return strings.HasSuffix(name, head)
		}
		_, name, ok = strings.Cut(name, head)
	}
	return ok && name == ""
}

func matchesAny(patterns []toolPattern, def *Definition, effect Effect) bool {
	return slices.ContainsFunc(patterns, func(matches toolPattern) bool { return matches(def, effect) })
}

func (ps permissions) err() error {
	for _, p := range ps {
		if p.err != nil {
			return p.err
		}
	}
	return nil
}

func (ps permissions) admit(def *Definition) bool {
	return !slices.ContainsFunc(ps, func(p permissionRules) bool {
		return p.err != nil || matchesAny(p.deny, def, def.Effect) || p.allow != nil && !matchesAny(p.allow, def, def.Effect)
	})
}

func (ps permissions) ask(def *Definition, effect Effect) bool {
	return slices.ContainsFunc(ps, func(p permissionRules) bool {
		return matchesAny(p.ask, def, def.Effect) || matchesAny(p.ask, def, effect)
	})
}
