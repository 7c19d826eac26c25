package journal

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"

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

// Canonical returns a text that two JSON values share exactly when they are equal.
func Canonical(v *jsontree.Node) string { return jsontree.EqualText(v.String()) }

// CanonicalText is Canonical for a value as text. What is not JSON stands for itself.
func CanonicalText(text string) string {
	if _, err := jsontree.ParseLean(text); err != nil {
		return "!" + text
	}
	return jsontree.EqualText(text)
}
