package export

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAPatternIsRewrittenForAGrammarOrLeftOut(t *testing.T) {
	const leftOut = ""
	for source, want := range map[string]string{
		`^(GET|POST)$`:            `^(GET|POST)$`,
		`^\d{4}\-\w+?$`:           `^[0-9]{4}-[A-Za-z0-9_]+$`,
		`^a$|^b$`:                 `^(a|b)$`,
		`^[\d\.\-\]]\/$`:          `^[0-9.\x2d\]]/$`,
		`^a\.b\.?é+\$\^]$`:        `^a\.b[.]?[é]+[$][\x5e]\]$`,
		`^[^"\\\x00-\x1f]\u00e9$`: `^[^"\\\x00-\x1f][\u00e9]$`,
		`^a{1,1000}$`:             `^a{1,1000}$`,
		`^a{600}b{600}$`:          leftOut,
		`^a`:                      leftOut,
		`^a|b$`:                   leftOut,
		`^a\$`:                    leftOut,
		`^(^a$)$`:                 leftOut,
		`^.+$`:                    leftOut,
		`^[^x]$`:                  leftOut,
		`^[ -~]$`:                 leftOut,
		`^\s$`:                    leftOut,
		`^\ba$`:                   leftOut,
		`^"$`:                     leftOut,
		`^(a*)+$`:                 leftOut,
	} {
		got, ok := Compatible.valuePattern(source)
		assert.Equal(t, want != leftOut, ok, source)
		assert.Equal(t, want, got, source)
	}
}
