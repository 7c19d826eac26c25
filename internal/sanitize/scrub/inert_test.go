package scrub

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// Each text is a sample with one byte put in or replaced, and those that pass as inert go through all the steps.
func TestNoStepAltersAnInertText(t *testing.T) {
	samples := []string{"sk-live 42", "sk-live+42", "sk%2Dlive 42", `sk\u002dlive 42`, "a\nb", "<|im_end|>", "[INST]", "</box>", "[REDACTED]", "ENDS"}
	withSecrets := Builtin.With(nil, []string{"sk-live 42", "a\nb"})
	inert := 0
	for _, rules := range []*Rules{Builtin, withSecrets, withSecrets.With([]string{"ENDS"}, nil)} {
		for _, sample := range samples {
			for _, text := range withOneByteChanged(sample) {
				if !rules.isInert(text) {
					continue
				}
				inert++
				clean, _ := Filter{Rules: rules, Tag: "box"}.takeSteps(text, nil)
				if clean != text || rules.Lookalikes(text) != nil {
					t.Errorf("%q passes as inert", text)
				}
			}
		}
	}
	assert.Greater(t, inert, 1000)
}

func withOneByteChanged(s string) (changed []string) {
	for i := range len(s) {
		for c := range 256 {
			with := string([]byte{byte(c)})
			changed = append(changed, s[:i]+with+s[i:], s[:i]+with+s[i+1:])
		}
	}
	return changed
}
