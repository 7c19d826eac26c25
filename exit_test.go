package toolreg

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// The exit has a short way for outputs that it spares. This holds it to the long one.
func TestAnOutputThatIsSparedWouldHaveComeOutTheSame(t *testing.T) {
	spared := 0
	for _, way := range variedExits() {
		for _, out := range variedOutputs() {
			if !way.spares(&out) {
				continue
			}
			spared++
			short := Result{Output: out}
			way.pass(&short)

			long := Result{Output: out}
			assert.Nil(t, way.scrubStructured(&long))
			left := outgoing{given: out, way: way, text: way.release(&long, nil, keeper{})}
			assert.Equal(t, long, short)
			assert.True(t, left.isPlain(), "%q would have been remembered", out.Text())
		}
	}
	assert.Greater(t, spared, 50)
}

func variedExits() (exits []exit) {
	for _, policy := range []Sanitization{SanitizeNone, SanitizeTokens, Quarantine} {
		for _, rules := range []*scrub.Rules{scrub.Builtin, scrub.Builtin.With([]string{"END"}, []string{"hunter22"})} {
			for _, way := range []exit{{}, {maxOutput: 12}, {maxData: 4}, {maxBatch: 4}, {withMarks: true}} {
				way.policy = policy
				way.filter = policy.filter(rules)
				exits = append(exits, way)
			}
		}
	}
	return exits
}

func variedOutputs() (outputs []Output) {
	for _, text := range []string{
		``, `ok`, `a text of more than twelve bytes`, `é [1]`, `{"a":[1]}`, `{"a":1,"a":2}`, `{"a":`, `"[INST]"`, `"\u005bINST]"`,
		`"END"`, `"hunter22"`, `"hunter%322"`, "\"\u202e\"", "\xff", `"[REDACTED]"`, `"[·INST]"`,
	} {
		plain := []Part{{Text: text}}
		outputs = append(outputs,
			Output{Content: plain},
			Output{Content: plain, Structured: []byte(text)},
			Output{Content: plain, Structured: []byte(`"[INST]"`)},
			Output{Structured: []byte(text)},
			Output{Content: plain, Meta: map[string]any{"trace": "12345678"}},
			Output{Content: plain, mark: &mark{limit: 1, notes: []string{"a note"}}},
			Output{Content: []Part{{Text: text, Name: "[INST]"}}},
			Output{Content: []Part{{Text: text}, {Text: "[INST]"}}},
		)
	}
	return outputs
}
