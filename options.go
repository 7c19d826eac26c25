package toolreg

import (
	"context"
	"slices"
	"time"

	"github.com/toolreg/toolreg/internal/journal"
	"github.com/toolreg/toolreg/internal/paging"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
	"github.com/toolreg/toolreg/internal/sanitize/writeback"
)

// An Option configures a registry, in [New] or [Registry.Subset].
type Option interface{ applyRegistry(*settings) }

// settings do not change once their registry is made.
type settings struct {
	floor          *Sanitization // as an option gave it; the registry holds the current one
	timeout        time.Duration
	maxParallel    int
	maxRepeats     int
	maxArgsBytes   int
	maxOutputBytes int
	maxDataBytes   int
	maxBatchBytes  int
	exactArgs      bool
	rules          *scrub.Rules
	spill          spillFunc
	memory         *writeback.Memory     // which a registry shares with its subsets
	shown          func(Definition) bool // nil without WithSearch
	ranker         func(context.Context, string, []Definition) ([]Definition, error)

	// These are pointers, so that a route can tell which of them a subset shares with its origin.
	middleware []*Middleware
	observers  []*Observer
	scopes     []*scopeFunc

	journal      Journal
	ownJournal   Journal // in memory, for resumed calls where there is no other
	wantsJournal bool    // WithJournal was given, if only a nil one
	permissions  permissions

	paging    bool
	ownPages  *paging.Shelf // for the results that were cut where there is no journal
	openPages *paging.Shelf // for those that were read from a journal

	tokens, secrets []string // as options give them, until they are all added to rules at once
}

var defaults = &settings{maxParallel: 16, maxArgsBytes: 8 << 20, maxOutputBytes: 128 << 10, rules: scrub.Builtin}

// ownJournalBytes bounds what a registry without a journal remembers.
const ownJournalBytes = 64 << 20

// newSettings returns the settings of a registry that is no subset.
func newSettings(opts []Option) *settings {
	s := defaults.with(opts)
	s.ownJournal = &journal.Memory{MaxBytes: ownJournalBytes}
	s.ownPages = paging.NewShelf(ownPagesBytes)
	s.openPages = paging.NewShelf(openPagesBytes)
	s.memory = new(writeback.Memory)
	return s
}

// with returns a copy of s that has the options too.
func (s settings) with(opts []Option) *settings {
	s.floor = nil
	s.middleware = slices.Clip(s.middleware)
	s.observers = slices.Clip(s.observers)
	for _, opt := range opts {
		if opt != nil {
			opt.applyRegistry(&s)
		}
	}
	s.rules = s.rules.With(s.tokens, s.secrets)
	s.tokens = nil
	s.secrets = nil
	return &s
}

func (s *settings) filter() scrub.Filter { return scrub.Filter{Rules: s.rules} }

// tighter returns the lower of two limits, where zero or less is no limit.
func tighter[N ~int | ~int64](a, b N) N {
	if a <= 0 || b <= 0 {
		return max(a, b)
	}
	return min(a, b)
}

type option func(*settings)

func (o option) applyRegistry(s *settings) { o(s) }

// WithOutputFloor sets the floor, which is the weakest sanitizing that any tool gets.
// The default is [SanitizeTokens]. In a subset it can only raise the floor.
func WithOutputFloor(floor Sanitization) Option {
	return option(func(s *settings) { s.floor = &floor })
}

// WithTimeout bounds each run of a handler whose tool has no timeout of its own.
// The default is none, except that an MCP tool gets five minutes. A negative d
// lifts that too.
//
// A call that times out is [ErrTimeout]. The model also reads any output that the
// handler returns within the next 100 ms.
func WithTimeout(d time.Duration) Option { return option(func(s *settings) { s.timeout = d }) }

// WithMaxParallel sets how many calls of a batch run together. The default is
// 16; zero or less means no limit.
func WithMaxParallel(n int) Option { return option(func(s *settings) { s.maxParallel = n }) }

// WithMaxArgsBytes sets the size above which a call's arguments are refused.
// The default is 8 MiB; zero or less means no limit. Nesting is limited to 128
// levels either way.
func WithMaxArgsBytes(n int) Option { return option(func(s *settings) { s.maxArgsBytes = n }) }

// WithMaxOutputBytes caps the text that a model reads of one result. JSON is shortened
// and stays JSON, and other text loses its middle. [WithPaging] lets the model read the rest.
// The default is 128 KiB; zero or less means no limit. A quarantine's envelope comes on top.
func WithMaxOutputBytes(n int) Option { return option(func(s *settings) { s.maxOutputBytes = n }) }

// WithMaxDataBytes limits all that a result holds besides its text, as a workflow engine's
// payload may need: Structured and media, the names and URIs of parts, an error's Fields,
// and Meta. What does not fit is dropped, with a note, and the text stays. The default is
// no limit, as is zero or less.
func WithMaxDataBytes(n int) Option { return option(func(s *settings) { s.maxDataBytes = n }) }

// WithExactArgs turns repairs off: arguments must be valid as they were sent,
// and a [Binding] takes only exact names.
func WithExactArgs() Option { return option(func(s *settings) { s.exactArgs = true }) }

// WithControlTokens adds tokens to those that [SanitizeTokens] neutralises.
// They are matched exactly.
func WithControlTokens(tokens ...string) Option {
	return option(func(s *settings) { s.tokens = append(s.tokens, tokens...) })
}

// WithSecrets replaces each secret with [REDACTED] in all that leaves the
// registry, under every policy. A secret is found as it is, JSON-escaped or
// URL-encoded, with any line ends, and when hidden characters or the end of a text
// part split it. It is not found in other encodings, such as base64. Empty ones
// are ignored.
//
// # Credentials in errors
//
// These are redacted in the text of an error even without this option:
//
//   - Any URL loses its password, a user name that looks like a token, and a parameter named
//     like a key, such as api_key, sig or appid. It also loses 16 or more letters and digits
//     under any name but an id's or a sign-in's, such as client_id and state.
//   - The URL of a failed request, as in Get "…", GET … or for url: …, also loses every
//     parameter of 8 bytes or more, and a long segment of its path that mixes digits and
//     both letter cases.
//   - A connection string loses the password in user:password@tcp(…) and user:password@/db,
//     and settings such as password= and AccountKey=.
//   - Oracle's user/password@host loses its password if the address has a port or one of
//     Oracle's forms, the line has a code such as ORA-, or words such as "connect to" come
//     first. Alone it reads like actions/checkout@v4, and stays.
//   - A quoted header loses the value after Authorization: Bearer or another scheme, and
//     a key after Bearer or X-Api-Key.
//   - Quoted JSON or a Python dict loses the value of a field such as password, client_secret,
//     api_key or access_token, unless that is a placeholder or a complaint such as "is required".
//
// A password with spaces is found in a quoted URL, under the scheme of a database or a
// broker, and before a host that has a port or a path. One that begins like a port and a
// path, as 1234/ does, is found only under such a scheme. A link to documentation stays whole.
//
// An MCP result with isError loses the same in its structured content, links and text
// attachments. A signed link stays there, since it may be the part of a write that worked.
func WithSecrets(secrets ...string) Option {
	return option(func(s *settings) { s.secrets = append(s.secrets, secrets...) })
}

// WithMiddleware adds middleware. The first one given is the outermost.
func WithMiddleware(middleware ...Middleware) Option {
	return option(func(s *settings) { s.middleware = appendMiddleware(s.middleware, middleware) })
}

// WithObserver adds observers. The first one given starts first and finishes last.
func WithObserver(observers ...Observer) Option {
	return option(func(s *settings) {
		for _, o := range observers {
			if o != nil {
				s.observers = append(s.observers, &o)
			}
		}
	})
}
