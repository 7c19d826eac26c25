package test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// secretsShown returns what a model reads of a result with the given text parts.
func secretsShown(t *testing.T, policy toolreg.Sanitization, secrets []string, texts ...string) string {
	t.Helper()
	var out toolreg.Output
	for _, text := range texts {
		out.Content = append(out.Content, toolreg.Part{Text: text})
	}
	r := testkit.Holding(t, testkit.Returning("t", out, nil, policy), toolreg.WithOutputFloor(policy), toolreg.WithSecrets(secrets...))
	return testkit.Send(r, "").Text()
}

func TestHiddenWhiteSpaceNeitherSplitsNorMakesASecret(t *testing.T) {
	for _, c := range []struct {
		secret string
		parts  []string
		want   string
	}{
		// The secret shows only once bytes that are not UTF-8 are replaced.
		{"key\x8b", []string{"a ke\fy\xff\vz"}, "a [REDACTED] z"},
		{"key\uFFFD", []string{"\\u00\v6bey\xbd"}, "[REDACTED]"},
		// A terminal escape takes some of it while the parts are read as one.
		{"key", []string{"k\u009b", "e\fy"}, "[REDACTED]\n"},
		{"key", []string{"\x1b]ke", "\u0085y\a\fz"}, "][REDACTED]\n\fz"},
		{"key", []string{"\x1b", "[ke\f", "y"}, "\n[[REDACTED]\n"},
		// It reaches beyond a string of JSON.
		{`key"`, []string{"\"ke\u0085y\""}, `"[REDACTED]`},
		{`"id":"key"`, []string{`{"id":"ke\fy"}`}, `{[REDACTED]}`},
		// The space completes it.
		{"one two", []string{"one\vtwo"}, "[REDACTED]"},
		{"one two", []string{"one\v", "two"}, "[REDACTED]\n"},
	} {
		assert.Equal(t, c.want, secretsShown(t, toolreg.SanitizeTokens, []string{c.secret}, c.parts...), "%q", c.parts)
	}
}

func TestRemovalLeavesNoPieceOfASecret(t *testing.T) {
	for _, c := range []struct {
		secrets    []string
		text, want string
	}{
		{[]string{"sk-4242"}, "a \x1b[sk-4242 z", "a [REDACTED] z"},
		{[]string{"sk-4242"}, "\xff\x1b[0m \u009bsk-4242\x00 z \x1b[1sk-4242", "\uFFFD [REDACTED]␀ z [REDACTED]"},
		{[]string{"Dk-4242"}, "\x1bDk-4242", "[REDACTED]"},
		{[]string{"key\x1b]"}, "key\x1b]\a z", "········ z"},
		{[]string{"clé-42"}, "cl\xc3%A9-42", "[REDACTED]"},
		{[]string{"clé-42"}, "cl\xc3\x00\xa9-42", "[REDACTED]"},
		// One secret shows before removal, and another that overlaps it only afterwards.
		{[]string{"abcd", "cdef\x80"}, "abcd\fef\xfe", "[REDACTED]"},
		{[]string{"abcd", "cdef"}, "\x1b[abcd\x00ef", "[REDACTED]"},
		// Redaction brings back nothing that removal takes.
		{[]string{"sk-4242"}, "\x1b]8;;https://example.com/sk-4242\alink", "link"},
		{[]string{"]"}, "a\f\x1b]hidden\a", "a\f"},
		// What is left is text, though the secret is not.
		{[]string{"\xa8key"}, "\u2028key", "·[REDACTED]"},
	} {
		assert.Equal(t, c.want, secretsShown(t, toolreg.SanitizeTokens, c.secrets, c.text), "%q", c.text)
	}
}

func TestASecretIsFoundWithoutWhatIsHiddenInIt(t *testing.T) {
	for _, c := range []struct{ secret, text, want string }{
		{"key\n\x00", "a key z", "a [REDACTED] z"},
		{"\ufeff key", "a=key z", "a=[REDACTED] z"},
		{"\x1b\tkey\u00a0\u200b", "key", "[REDACTED]"},
		{"one two\xc2", "one+two\uFFFD", "[REDACTED]"},
		{"one two\xc2", "one+two%EF%BF%BD", "[REDACTED]"},
	} {
		for _, policy := range []toolreg.Sanitization{toolreg.SanitizeNone, toolreg.SanitizeTokens} {
			assert.Equal(t, c.want, secretsShown(t, policy, []string{c.secret}, c.text), "%q under %v", c.secret, policy)
		}
	}
	assert.Equal(t, "\x1b[[REDACTED]", secretsShown(t, toolreg.SanitizeNone, []string{"one\ufeff\r\ntwo"}, "\x1b[one\r\ntwo"))
}

func TestRemovalLeavesNoSecretInStructuredOrInAnError(t *testing.T) {
	for _, text := range []string{"\x1b[sk-4242\uFFFD", "sk-\f4242\xff"} {
		doc := `["` + strings.NewReplacer("\x1b", `\u001b`, "\f", `\f`).Replace(text) + `"]`
		inner := testkit.Holding(t, testkit.Returning("t", toolreg.Output{Structured: json.RawMessage(doc)}, errors.New(text), toolreg.SanitizeNone),
			toolreg.WithOutputFloor(toolreg.SanitizeNone), toolreg.WithSecrets("sk-4242\uFFFD"))
		res := testkit.Send(testkit.Holding(t, inner), "")
		assert.Equal(t, `["[REDACTED]"]`, string(res.Structured), "%q", text)
		assert.Equal(t, "[REDACTED]", testkit.Failure(t, res.Err, toolreg.ErrToolFailed).Message, "%q", text)
	}
}

func TestSecretsAmongHiddenCharactersCostWhatTheirInputDoes(t *testing.T) {
	for _, unit := range []string{"\x1b[0mline\\n%20 ", "page\\n%20\f", "page\\n%20\v", "text\\n%20 \xff"} {
		text := strings.Repeat(unit, 1<<20/len(unit)) + "sk-4242"
		r := testkit.Holding(t, testkit.Returning("t", text, nil), toolreg.WithSecrets("sk-4242"))
		assert.Less(t, allocatedBy(func() { assert.NotContains(t, testkit.Send(r, "").Text(), "sk-4242") }), 15*len(text), "%q", unit)
	}
}
