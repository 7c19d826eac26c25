package tree

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// MaxBytes is the size of the largest document.
	MaxBytes = 128 << 20

	// maxTokens bounds the index. Published documents have a key or a value for every 12 bytes or more.
	maxTokens = 20_000_000

	// maxDepth is the nesting at which jsontext stops.
	maxDepth = 10_000

	// A step is a visit to one member or item, or the reading of bytesPerStep bytes of text.
	bytesPerStep  = 8
	baseSteps     = 20_000_000
	stepsPerToken = 30
)

// ErrMultiplies is the error of a document that is small only because it refers to the same parts again and again.
var ErrMultiplies = errors.New("its references multiply into too much to read")

// A Document is a parsed text. It is not safe for concurrent use.
//
// References let a small document send its reader over the same values without
// end, so a document counts the steps of its readers. Once they have taken far more
// than its size warrants, every node reads as empty, and [Document.Err] says so.
type Document struct {
	text   []byte
	tokens []token
	steps  int // how many are left
}

// A token is a key, a scalar, or the start of an array or an object.
type token struct {
	start uint32 // an offset in the text
	end   uint32 // for a scalar, an offset too; otherwise the index of the token after its contents
}

// Root returns the document's value.
func (d *Document) Root() Node { return Node{d, 0} }

// Err returns [ErrMultiplies] if the steps have run out. What was read is then incomplete.
func (d *Document) Err() error {
	if d.steps < 0 {
		return ErrMultiplies
	}
	return nil
}

func (d *Document) spend(steps int) bool {
	d.steps -= steps
	return d.steps >= 0
}

// startOfJSON tells JSON from YAML, whose keys in braces usually have no quotes.
var startOfJSON = regexp.MustCompile(`^\s*\{\s*["}/]`)

// Parse reads a file of JSON or YAML.
func Parse(file []byte) (*Document, error) {
	if len(file) > MaxBytes {
		return nil, fmt.Errorf("it has %d bytes, and the limit is 128 MiB; split it", len(file))
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), file)
	if err != nil {
		return nil, err
	}
	if !utf8.Valid(text) {
		return nil, fmt.Errorf("line %d is not UTF-8; save the file as UTF-8", firstInvalidLine(text))
	}
	if !startOfJSON.Match(text) {
		text, err = yamlToJSON(text)
		if err != nil {
			return nil, err
		}
	}
	return ParseJSON(text)
}

func firstInvalidLine(text []byte) int {
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if !utf8.Valid(line) {
			break
		}
	}
	return number
}

// ParseJSON reads one JSON value. The document goes on using text.
func ParseJSON(text []byte) (*Document, error) {
	d := &Document{text: text}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	var open []int // the tokens of the arrays and objects that have not ended
	for len(d.tokens) == 0 || len(open) > 0 {
		start := decoder.InputOffset()
		read, err := decoder.ReadToken()
		if err != nil {
			return nil, syntaxError(text, err)
		}
		switch read.Kind() {
		case '}', ']':
			d.tokens[open[len(open)-1]].end = uint32(len(d.tokens))
			open = open[:len(open)-1]
			continue
		case '{', '[':
			open = append(open, len(d.tokens))
		}
		if len(d.tokens) == maxTokens {
			return nil, errors.New("it has more than 20 million keys and values; split it")
		}
		for text[start] <= ' ' || text[start] == ',' || text[start] == ':' {
			start++
		}
		if len(d.tokens) == cap(d.tokens) { // append grows a large slice in small steps, and leaves four times the garbage.
			d.tokens = slices.Grow(d.tokens, min(len(d.tokens), maxTokens-len(d.tokens)))
		}
		d.tokens = append(d.tokens, token{uint32(start), uint32(decoder.InputOffset())})
	}
	end := decoder.InputOffset()
	if len(bytes.TrimSpace(text[end:])) > 0 {
		return nil, fmt.Errorf("the JSON ends on line %d, and more text follows it", lineAt(text, end))
	}
	d.steps = baseSteps + stepsPerToken*len(d.tokens) + len(text)
	return d, nil
}

func syntaxError(text []byte, err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the JSON ends too early")
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("line %d cannot be read as JSON: %w", lineAt(text, syntax.ByteOffset), syntax.Err)
	}
	return err
}

func lineAt(text []byte, offset int64) int {
	return 1 + bytes.Count(text[:min(int(offset), len(text))], []byte("\n"))
}
