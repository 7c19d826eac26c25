package alias

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"
)

var (
	toolName     = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]{0,63}$`)
	propertyName = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,64}$`)
	refused      = regexp.MustCompile(`[^A-Za-z0-9_-]+`)
)

// A stem of 55 leaves room for the hash. A long name tends to begin with its
// server and end with what it does, so most of what is kept is its end.
const (
	headBytes = 8
	tailBytes = 46
)

// Tool returns name if every provider takes it for a tool, and otherwise its alias.
func Tool(name string) string {
	if toolName.MatchString(name) {
		return name
	}
	return derive(name)
}

// Property returns name if Anthropic takes it for a property, and otherwise its alias.
func Property(name string) string {
	if propertyName.MatchString(name) {
		return name
	}
	return derive(name)
}

func derive(name string) string {
	stem := strings.Trim(refused.ReplaceAllString(name, "_"), "_")
	if stem != "" && (stem[0] == '-' || '0' <= stem[0] && stem[0] <= '9') {
		stem = "_" + stem
	}
	if len(stem) > headBytes+1+tailBytes {
		stem = stem[:headBytes] + "_" + stem[len(stem)-tailBytes:]
	}
	sum := sha256.Sum256([]byte(name))
	return stem + "_" + hex.EncodeToString(sum[:4])
}
