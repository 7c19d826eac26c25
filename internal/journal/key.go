package journal

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/toolreg/toolreg/internal/jsontree"
)

// Keys stand in users' databases, so all in this file is frozen. A golden file pins it.

// Digest returns a name for a list of texts, which no other list shares.
func Digest(texts ...string) string {
	input := make([]byte, 0, 512)
	for _, text := range texts {
		input = append(binary.BigEndian.AppendUint64(input, uint64(len(text))), text...)
	}
	sum := sha256.Sum256(input)
	return string(hex.AppendEncode(input[:0], sum[:]))
}

// Canonical returns a text that two JSON values share exactly when they are equal,
// whatever the order of their keys and the spelling of their strings and numbers.
func Canonical(v *jsontree.Node) string { return string(appendCanonical(make([]byte, 0, 256), v)) }

func appendCanonical(dst []byte, v *jsontree.Node) []byte {
	switch v.Kind {
	case jsontree.Number:
		return append(dst, jsontree.ParseDecimal(v.Text).String()...)
	case jsontree.Array:
		dst = append(dst, '[')
		for _, item := range v.Items {
			dst = append(appendCanonical(dst, item), ',')
		}
		return append(dst, ']')
	case jsontree.Object:
		members := append(make([]jsontree.Member, 0, 8), v.Members...)
		slices.SortFunc(members, func(a, b jsontree.Member) int { return strings.Compare(a.Name, b.Name) })
		dst = append(dst, '{')
		for _, m := range members {
			dst = append(appendCanonical(jsontree.AppendQuote(dst, m.Name), m.Value), ',')
		}
		return append(dst, '}')
	default:
		return v.Append(dst)
	}
}

// CanonicalText is Canonical for a value as text. What is not JSON stands for itself.
func CanonicalText(text string) string {
	v, err := jsontree.ParseLean(text)
	if err != nil {
		return "!" + text
	}
	return string(appendCanonical(make([]byte, 0, len(text)+16), v))
}
