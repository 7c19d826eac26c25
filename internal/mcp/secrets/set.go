// Package secrets knows the credentials of one MCP server: those in its
// configuration, and the tokens of its sign-ins.
package secrets

import (
	"slices"
	"sync"

	"github.com/toolreg/toolreg/internal/credential"
	"github.com/toolreg/toolreg/internal/mcp/config"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// maxTokens bounds the OAuth tokens that are remembered. Older ones have long been replaced.
const maxTokens = 64

// A Set is what must not be shown of one server. An error loses all that may be
// a credential. A successful result, which is data, loses only what surely is one.
type Set struct {
	// These hold the registry's secrets and the configured ones.
	possible, sure *scrub.Rules

	mu                  sync.Mutex // guards the fields below, which add the tokens
	tokens              []string
	inErrors, inResults *scrub.Rules
}

// New adds the configured credentials of a server to a registry's rules.
func New(registry *scrub.Rules, server config.Server) *Set {
	values := find(server)
	s := &Set{possible: registry.With(nil, values.possible), sure: registry.With(nil, values.sure)}
	s.inErrors = s.possible
	s.inResults = s.sure
	return s
}

// AddTokens adds the tokens of a sign-in. It passes over empty ones.
func (s *Set) AddTokens(tokens ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, token := range tokens {
		if !credential.MayBe("token", token) {
			continue
		}
		if i := slices.Index(s.tokens, token); i >= 0 {
			s.tokens = append(slices.Delete(s.tokens, i, i+1), token) // One that is in use is never the oldest.
			continue
		}
		s.tokens = append(s.tokens, token)
		s.tokens = s.tokens[max(0, len(s.tokens)-maxTokens):]
		s.inErrors = s.possible.With(nil, s.tokens)
		s.inResults = s.sure.With(nil, s.tokens)
	}
}

// HasTokens reports whether there are any tokens.
func (s *Set) HasTokens() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.tokens) > 0
}

// InErrors returns the filter for the text of errors.
func (s *Set) InErrors() scrub.Filter {
	s.mu.Lock()
	defer s.mu.Unlock()
	return scrub.Filter{Rules: s.inErrors}
}

// InResults returns the filter for all other text.
func (s *Set) InResults() scrub.Filter {
	s.mu.Lock()
	defer s.mu.Unlock()
	return scrub.Filter{Rules: s.inResults}
}
