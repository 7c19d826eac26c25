package toolreg

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/toolreg/toolreg/internal/names"
)

// Permissions say which tools a registry admits, and which of those wait for a
// person. Each pattern is one of:
//   - a registered name, in which * matches any run of characters;
//   - tag:x, with * too;
//   - effect:read_only, effect:mutating or effect:destructive. In Ask and Deny,
//     effect:mutating covers destructive tools too.
//
// Allow matches exactly. Ask and Deny match loosely, so that a slip lets nothing run.
// They ignore letter case, separators and plurals, so delete_file covers deleteFile and
// delete_files. They also look past a [Prefix] or a server's name, even in an inner
// registry. A separator beside a * still ends a word, so git_* does not cover
// github_merge. To keep out one of two tools that are named alike, use a [Filter] or a
// tag.
//
// Ask and Deny also know a server's tool by the names that other agents' settings use,
// such as mcp__files__delete_file, or mcp__files for all the tools of that server.
//
// Another program's syntax would match nothing, so it is refused. That means arguments
// in brackets, as in bash(rm *), and in Ask and Deny a name with ".+" or any of
// "|,?[{".
type Permissions struct {
	// Allow admits only the tools that it matches. If it is empty, it admits all.
	Allow []string `json:"allow,omitempty"`
	// Ask makes each call pending until it is approved, even a call to a [ReadOnly] tool.
	// It admits nothing by itself.
	Ask []string `json:"ask,omitempty"`
	// Deny keeps tools out, whatever Allow says.
	Deny []string `json:"deny,omitempty"`
	// Rules refuse a call or make it pending, by its arguments and its conversation.
	Rules []Rule `json:"rules,omitempty"`
}

// WithPermissions applies p to a registry. A tool that p does not admit never enters
// the registry, so it cannot be listed, found or called. [Registry.Register] passes
// over such a tool, and so does an MCP server that adds one later. Permissions add up,
// so those of a subset can only tighten its origin's.
//
// If a pattern or a rule cannot be read, nothing is admitted. Register returns an error
// that names it, and a subset is empty.
func WithPermissions(p Permissions) Option {
	rules := p.compile()
	return option(func(s *settings) { s.permissions = append(slices.Clip(s.permissions), rules) })
}

// permissions are the rules of each WithPermissions that a registry is under.
type permissions []permissionRules

type permissionRules struct {
	allow, ask, deny []toolPattern
	rules            []*rule
	err              error
}

// A candidate is a tool as permissions see it.
type candidate struct {
	def     *Definition
	aliases []names.Alias
	effect  Effect // may be graver than the definition's
}

func (e *entry) candidate() candidate { return candidate{&e.raw, e.aliases, e.raw.Effect} }

// A toolPattern is a pattern that has been read.
type toolPattern struct {
	text    string
	matches toolTest
}

type toolTest func(candidate) bool

func (p Permissions) compile() (compiled permissionRules) {
	var errs [3]error
	compiled.allow, errs[0] = parsePatterns("the permission", p.Allow, false)
	compiled.ask, errs[1] = parsePatterns("the permission", p.Ask, true)
	compiled.deny, errs[2] = parsePatterns("the permission", p.Deny, true)
	compiled.err = errors.Join(errs[:]...)
	for i, given := range p.Rules {
		r, err := compileRule(given, i+1)
		if err != nil {
			compiled.err = errors.Join(compiled.err, err)
			continue
		}
		compiled.rules = append(compiled.rules, r)
	}
	tellApart(compiled.rules)
	return compiled
}

// parsePatterns reads a list of patterns. what names one of them in an error.
func parsePatterns(what string, texts []string, restricts bool) (patterns []toolPattern, _ error) {
	for _, text := range texts {
		matches, err := parsePattern(text, restricts)
		if err != nil {
			return nil, fmt.Errorf("%s %q cannot be read; %w", what, text, err)
		}
		patterns = append(patterns, toolPattern{text, matches})
	}
	return patterns, nil
}

var errPattern = errors.New("write a tool's name, tag:x, effect:read_only, effect:mutating or effect:destructive")

// parsePattern reads a pattern that allows tools, or one that restricts them.
func parsePattern(text string, restricts bool) (toolTest, error) {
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

func tagPattern(pattern names.Pattern, restricts bool) toolTest {
	matches := pattern.Allows
	if restricts {
		matches = pattern.Restricts
	}
	return func(c candidate) bool { return slices.ContainsFunc(c.def.Tags, matches) }
}

func namePattern(text string, restricts bool) (toolTest, error) {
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
	return slices.ContainsFunc(patterns, func(p toolPattern) bool { return p.matches(c) })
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
	own := tool.candidate()
	raised := candidate{&tool.raw, tool.aliases, effect}
	return slices.ContainsFunc(ps, func(p permissionRules) bool {
		return matchesAny(p.ask, own) || effect != own.effect && matchesAny(p.ask, raised)
	})
}

// checkRules returns why the rules of a registry cannot hold for a tool, if they cannot.
func (s *settings) checkRules(tool *entry) error {
	for _, p := range s.permissions {
		for _, r := range p.rules {
			if err := r.checkAgainst(tool); err != nil {
				return err
			}
			if r.remembers() && s.journal == nil && (r.covers(tool.candidate()) || matchesAny(r.after, tool.candidate())) {
				return fmt.Errorf(`%s: "after" and "beyond" need a journal; give the registry one with WithJournal`, r.name)
			}
		}
	}
	return nil
}
