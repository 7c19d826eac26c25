package providerllama

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

var (
	atoms = strings.Fields(`a b 7 - / é _ ] } \d \w \. \- \/ \$ \^ \( \[ \] \{ \* \| \x41 \u00e9 \< \:
		[a-c] [\d_] [\w-] [-a] [a\-c] [\]\[] [.^$] [\^a] [é] [\x41-\x43] [(|)] [{}] [^\x00-\x60] . \s [^a]`)
	quantifiers = []string{"", "", "", "?", "{2}", "{0,2}", "{1,3}?", "??", "{0}"}
)

func randomSequence(dice *rand.Rand, depth int) string {
	var text strings.Builder
	for range 1 + dice.IntN(3) {
		if depth > 0 && dice.IntN(4) == 0 {
			text.WriteString([]string{"(", "(?:"}[dice.IntN(2)] + randomSequence(dice, depth-1) + "|" + randomSequence(dice, depth-1) + ")")
		} else {
			text.WriteString(atoms[dice.IntN(len(atoms))])
		}
		text.WriteString(quantifiers[dice.IntN(len(quantifiers))])
	}
	return text.String()
}

func TestRandomPatternsCompileAndHoldTheModel(t *testing.T) {
	s := start(t)
	rounds := 60
	if *sweep {
		rounds = 1000
	}
	dice := rand.New(rand.NewPCG(1, 2))
	kept := 0
	for range rounds {
		pattern := "^" + randomSequence(dice, 2) + "$"
		b := taking(t, matching(pattern)).For(toolreg.OpenAIChat)
		if len(b.Warnings()) > 0 {
			continue
		}
		kept++
		shown := string(testkit.Must(json.Marshal(b.Definitions()[0].InputSchema)))
		if assert.NoError(t, s.compiles(t, b), "%s as %s", pattern, shown) {
			_, ran := s.draw(t, b, 1)
			assert.Equal(t, 1, ran, "%s as %s", pattern, shown)
		}
	}
	assert.Greater(t, kept, rounds/2)
}
