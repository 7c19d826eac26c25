package export

import (
	"slices"
	"strings"

	"github.com/toolreg/toolreg/internal/jsontree"
)

// A Dialect is what one provider takes, in one mode.
type Dialect struct {
	// only lists the keywords that a narrow dialect takes. Such a dialect also wants
	// one type in a schema, and a union or a reference on its own. nil: any keyword.
	only    []string
	formats []string // nil: any
	refuses patternFeatures

	strict      bool // every object is closed and every value has a type
	allRequired bool // so null stands for an absent property
	aliases     bool // property names are restricted
	recursion   recursion
	typedItems  bool
	compatible  bool // it is for the servers that imitate Chat too
	bareRoot    bool // it takes no description
	minItems01  bool // "minItems" may only be 0 or 1
	choice      func(*jsontree.Node) bool
	limits      *limits
	quota       *Quota

	fallback *Dialect // for a schema that cannot be strict
}

type recursion uint8

const (
	anywhere recursion = iota
	underOptional
	nowhere
	unrolled // it takes no reference, so each is written out once
)

// limits are those of one strict schema.
type limits struct {
	properties, depth, choices, characters int
	longEnum, longEnumCharacters           int // an enum of more members may have only so many characters
}

var (
	basics  = []string{"type", "title", "description", "enum", "anyOf", "properties", "required", "additionalProperties", "items", "minItems"}
	formats = []string{"date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"}
)

// The dialects.
var (
	OpenAI = &Dialect{refuses: lookaround | backreference | extension}

	Compatible = &Dialect{refuses: OpenAI.refuses, compatible: true}

	OpenAIStrict = &Dialect{
		only: slices.Concat(basics, []string{"pattern", "format", "maxItems",
			"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}),
		formats:     formats,
		refuses:     lookaround | backreference | extension,
		strict:      true,
		allRequired: true,
		choice:      func(v *jsontree.Node) bool { return isScalar(v) && isPlainLiteral(v.Str()) },
		limits:      &limits{properties: 5000, depth: 10, choices: 1000, characters: 120_000, longEnum: 250, longEnumCharacters: 15_000},
		fallback:    OpenAI,
	}

	Anthropic = &Dialect{aliases: true}

	AnthropicStrict = &Dialect{
		only:       slices.Concat(basics, []string{"pattern", "format", "default"}),
		formats:    slices.Concat(formats, []string{"uri"}),
		refuses:    lookaround | backreference | extension | wordBoundary | largeCount,
		strict:     true,
		aliases:    true,
		recursion:  nowhere,
		minItems01: true,
		choice:     isScalar,
		quota:      &Quota{Tools: 20, Optional: 24, Unions: 16},
		fallback:   Anthropic,
	}

	Gemini = &Dialect{
		only:       slices.Concat(basics, []string{"format", "prefixItems", "maxItems", "minimum", "maximum"}),
		recursion:  underOptional,
		typedItems: true,
		choice:     func(v *jsontree.Node) bool { return v.Is(jsontree.Number) || v.Str() != "" },
	}

	// Ollama's server decodes a schema into structs that have only these keywords,
	// and its numbers into floats.
	Ollama = &Dialect{
		only:      []string{"type", "description", "enum", "anyOf", "properties", "required", "items"},
		recursion: unrolled,
		bareRoot:  true,
		choice: func(v *jsontree.Node) bool {
			return isScalar(v) && (!v.Is(jsontree.Number) || len(v.Text) <= maxFloatDigits)
		},
	}
)

// maxFloatDigits is how many a float64 keeps of any number.
const maxFloatDigits = 15

func (d *Dialect) narrow() bool { return d.only != nil }

func (d *Dialect) lacks(keyword string) bool { return d.narrow() && !slices.Contains(d.only, keyword) }

func isScalar(v *jsontree.Node) bool { return !v.Is(jsontree.Array) && !v.Is(jsontree.Object) }

// isPlainLiteral reports whether OpenAI's grammar can hold a key or an enum member.
func isPlainLiteral(s string) bool { return !strings.ContainsAny(s, "\"\n") }
