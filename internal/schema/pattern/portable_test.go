package pattern

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPortable(t *testing.T) {
	for source, want := range map[string]string{
		`^[^[\]]+$`:           `^[^\[\]]+$`,
		`^[^\0]*\012$`:        `^[^\x00]*\x0A$`,
		`\u{41}\x{20AC}\cJ`:   `\x41\u20AC\x0A`,
		`[\w-.][a-c-e][\b]`:   `[\w\-.][a-c-e][\x08]`,
		`[+--][--/][a&&b~~]`:  `[+-\-][\--/][a&\x26b~\x7E]`,
		`\_\-\@\<[\_\-]`:      `_-@<[_\-]`,
		`{a}]x{,5}`:           `\{a\}\]x\{,5\}`,
		`[^][]`:               `[\s\S][^\s\S]`,
		`\A(?P<x>a)(?<y>b)\z`: `^(a)(b)$`,
	} {
		got, ok := Portable(source)
		assert.True(t, ok, source)
		assert.Equal(t, want, got)
	}
	for _, source := range []string{
		``, `^[-a-z_][\w.-]{0,63}?$`, `[\u4e00-\u9fa5é]\x41\/`, `^(?!\.)(?=.*\d)(?:a|b)+\b`, `(?<![a-z]{2})x`, `(['"]).*\1`,
	} {
		got, ok := Portable(source)
		assert.True(t, ok, source)
		assert.Equal(t, source, got)
	}
	for _, source := range []string{
		`\p{L}`, `[\P{L}]`, `\u{1F600}`, `\uD83D\uDE00`, `(?i)a`, `(?>a)`, `a++`, `(?=a)*`, `[[:alpha:]]`, `\Qa\E`, `a\Z`, `a{01}`,
		`(?<=a+)b`, `(?<=a|bc)d`, `\1(a)`, `(a\1)`, `(?<x>a)\k<x>`, `[a-\d]`, `[a`, `(a`, `a)`, `a\`,
	} {
		_, ok := Portable(source)
		assert.False(t, ok, source)
	}
}

func TestPortableWithoutFlag(t *testing.T) {
	got, ok := PortableWithoutFlag(`\:\<[\_[]{a}]`)
	assert.True(t, ok)
	assert.Equal(t, `\:<[\_\[]\{a}]`, got)
}
