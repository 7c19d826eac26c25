package tree

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

const (
	// The YAML parser takes about 200 bytes for each key and value. A document may have
	// baseNodes of them, and one more for every bytesPerNode bytes.
	baseNodes    = 2_000_000
	bytesPerNode = 16

	// Aliases may grow a document by aliasFactor, and by aliasBytes besides.
	aliasFactor = 8
	aliasBytes  = 16 << 20
)

var errAliases = errors.New("its aliases multiply into too much to read; use $ref in their place")

// yamlToJSON writes a YAML document as JSON, with its aliases and merge keys expanded.
func yamlToJSON(text []byte) ([]byte, error) {
	if mostNodes(text) > baseNodes+len(text)/bytesPerNode {
		return nil, errors.New("it has too many values to be read as YAML; save it as JSON")
	}
	root, err := parseYAML(text)
	if err != nil {
		return nil, err
	}
	w := yamlWriter{budget: min(aliasBytes+aliasFactor*len(text), aliasBytes+MaxBytes)}
	if err := w.value(root, 0); err != nil {
		return nil, err
	}
	return w.json, nil
}

// mostNodes returns how many keys and values a text can have at most. It counts the
// marks that can begin an item or a pair, without parsing.
func mostNodes(text []byte) int {
	count := 0
	for i, c := range text {
		endsWord := i+1 == len(text) || text[i+1] <= ' ' || text[i+1] >= utf8.RuneSelf
		switch {
		case c == ',', c == '{', c == '[', endsWord && (c == ':' || c == '?'):
			count += 2
		case endsWord && c == '-':
			count++
		}
	}
	return count
}

// versionDirective matches "%YAML 1.2" at the top of a file. The parser reads that version, but refuses its name.
var versionDirective = regexp.MustCompile(`^(?:\s*#.*\n)*\s*%YAML[ \t]+(1\.2)\s`)

// parseYAML returns the one document of a text. Empty ones, as after a last "---", do not count.
func parseYAML(text []byte) (*yaml.Node, error) {
	if found := versionDirective.FindSubmatchIndex(text); found != nil {
		text = slices.Concat(text[:found[2]], []byte("1.1"), text[found[3]:])
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var root *yaml.Node
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, errors.New("it is empty")
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, fmt.Errorf("it does not begin as a JSON object does, and is not valid YAML: %w", err)
		case len(document.Content) == 0 || document.Content[0].ShortTag() == "!!null":
		case root != nil:
			return nil, fmt.Errorf("a second YAML document begins on line %d; give one at a time", document.Line)
		default:
			root = document.Content[0]
		}
	}
}

type yamlWriter struct {
	json   []byte
	budget int // the bytes that json may have, less the work of merging
}

func (w *yamlWriter) check(n *yaml.Node, depth int) error {
	if len(w.json) > w.budget {
		return errAliases
	}
	if depth > maxDepth {
		return fmt.Errorf("line %d is nested more than %d levels deep, or is inside its own anchor", n.Line, maxDepth)
	}
	return nil
}

func (w *yamlWriter) value(n *yaml.Node, depth int) error {
	if err := w.check(n, depth); err != nil {
		return err
	}
	n = withoutAlias(n)
	switch n.Kind {
	case yaml.MappingNode:
		w.json = append(w.json, '{')
		if err := w.members(n, map[string]bool{}, false, depth); err != nil {
			return err
		}
		w.json = append(w.json, '}')
	case yaml.SequenceNode:
		w.json = append(w.json, '[')
		for _, item := range n.Content {
			w.json = AppendComma(w.json)
			if err := w.value(item, depth+1); err != nil {
				return err
			}
		}
		w.json = append(w.json, ']')
	default:
		w.budget -= len(n.Value) / bytesPerStep // A long scalar may be written as a short one.
		w.json = appendScalar(w.json, n)
	}
	return nil
}

// members writes the pairs of a mapping, with those of its merge key in that key's place.
// A mapping's own keys win over merged ones, and earlier merged ones over later.
func (w *yamlWriter) members(n *yaml.Node, taken map[string]bool, merged bool, depth int) error {
	if err := w.check(n, depth); err != nil {
		return err
	}
	const costOfVisit = 8
	w.budget -= costOfVisit
	hidden := map[int]bool{}
	for i := 0; i < len(n.Content); i += 2 {
		key := withoutAlias(n.Content[i])
		if merged {
			w.budget -= costOfVisit + len(key.Value)
		}
		if merged && taken[key.Value] {
			hidden[i] = true
		}
		taken[key.Value] = true
	}

	for i := 0; i < len(n.Content); i += 2 {
		key := withoutAlias(n.Content[i])
		var err error
		switch {
		case key.ShortTag() == "!!merge":
			err = w.merge(n.Content[i+1], taken, depth+1)
		case !hidden[i]:
			// A key is a string whatever it looks like, as the status code 200 is.
			w.json = AppendName(w.json, key.Value)
			err = w.value(n.Content[i+1], depth+1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *yamlWriter) merge(n *yaml.Node, taken map[string]bool, depth int) error {
	n = withoutAlias(n)
	sources := []*yaml.Node{n}
	if n.Kind == yaml.SequenceNode {
		sources = n.Content
	}
	for _, source := range sources {
		source = withoutAlias(source)
		if source.Kind != yaml.MappingNode {
			return fmt.Errorf("line %d is merged with <<, but is no mapping", source.Line)
		}
		if err := w.members(source, taken, true, depth); err != nil {
			return err
		}
	}
	return nil
}

func withoutAlias(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// leadingZero matches 007 and its like, which YAML 1.1 reads as octal and YAML 1.2 as
// decimal. They stay strings, and the type in the schema decides what they are.
var leadingZero = regexp.MustCompile(`^[-+]?0[0-9_]`)

// appendScalar appends a scalar. Dates, and numbers that JSON lacks such as .inf, are strings.
func appendScalar(b []byte, n *yaml.Node) []byte {
	switch n.ShortTag() {
	case "!!null":
		return append(b, "null"...)
	case "!!bool":
		return strconv.AppendBool(b, strings.EqualFold(n.Value, "true"))
	case "!!int", "!!float":
		number, ok := SpellNumber(n.Value)
		if ok && !leadingZero.MatchString(n.Value) {
			return append(b, number...)
		}
	}
	return AppendString(b, n.Value)
}

var decimal = regexp.MustCompile(`^(?:\+|(-))?([0-9]*)(?:\.([0-9]*))?([eE][-+]?[0-9]+)?$`)

// SpellNumber returns the JSON for a number as YAML may write it, such as +1, .5 or 0x1F.
func SpellNumber(text string) (string, bool) {
	const longest = 400
	if len(text) > longest {
		return "", false
	}
	text = strings.ReplaceAll(text, "_", "")
	match := decimal.FindStringSubmatch(text)
	if match == nil || match[2]+match[3] == "" {
		integer, ok := new(big.Int).SetString(text, 0)
		if !ok {
			return "", false
		}
		return integer.String(), true
	}
	whole := strings.TrimLeft(match[2], "0")
	if whole == "" {
		whole = "0"
	}
	if match[3] != "" {
		whole += "." + match[3]
	}
	return match[1] + whole + match[4], true
}
