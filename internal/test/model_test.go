package test

import (
	"maps"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// A modelled registry comes with the plain map that it must behave as: from each
// name to what its tool answers.
type modelled struct {
	*toolreg.Registry
	answers map[string]string
}

func TestARegistryBehavesAsAPlainMap(t *testing.T) {
	t.Parallel()
	someNames := []string{"a", "b", "B", "c", "x_a", "é"}
	name := rapid.SampledFrom(someNames)
	testkit.Property(t, func(t *rapid.T) {
		all := []modelled{{toolreg.New(), map[string]string{}}}
		pick := func(t *rapid.T) modelled { return all[rapid.IntRange(0, len(all)-1).Draw(t, "registry")] }
		made := 0

		// register adds src, whose tools have the given names and answers, in order.
		register := func(t *rapid.T, src any, tools [][2]string, hasInvalid bool) {
			m, prefix := pick(t), rapid.SampledFrom([]string{"", "x_"}).Draw(t, "prefix")
			overwrite, skip := rapid.Bool().Draw(t, "overwrite"), rapid.Bool().Draw(t, "skip")
			opts := []toolreg.RegisterOption{toolreg.Prefix(prefix)}
			if overwrite {
				opts = append(opts, toolreg.Overwrite())
			}
			if skip {
				opts = append(opts, toolreg.SkipInvalid(nil))
			}
			added, faulty := map[string]string{}, hasInvalid
			for _, tool := range tools {
				if name := prefix + tool[0]; overwrite || m.answers[name]+added[name] == "" {
					added[name] = tool[1]
				} else {
					faulty = true
				}
			}
			n, err := m.Register(src, opts...)
			if faulty && !skip {
				require.Error(t, err)
				clear(added)
			} else {
				require.NoError(t, err)
			}
			require.Len(t, added, n)
			maps.Copy(m.answers, added)
		}

		t.Repeat(map[string]func(*rapid.T){
			"register tools": func(t *rapid.T) {
				var src []toolreg.Tool
				var tools [][2]string
				for _, name := range rapid.SliceOfN(name, 0, 3).Draw(t, "names") {
					made++
					src, tools = append(src, testkit.Returning(name, strconv.Itoa(made), nil)), append(tools, [2]string{name, strconv.Itoa(made)})
				}
				invalid := rapid.IntRange(0, 3).Draw(t, "invalid") == 0
				if invalid {
					src = append(src, testkit.Echo("invalid", "["))
				}
				register(t, src, tools, invalid)
			},
			"register a registry": func(t *rapid.T) {
				from := pick(t)
				var tools [][2]string
				for name, answer := range from.answers {
					tools = append(tools, [2]string{name, answer})
				}
				if len(tools) < 20 {
					register(t, from.Registry, tools, false)
				}
			},
			"remove": func(t *rapid.T) {
				m, name := pick(t), name.Draw(t, "name")
				require.Equal(t, m.answers[name] != "", m.Remove(name))
				delete(m.answers, name)
			},
			"clear": func(t *rapid.T) {
				m := pick(t)
				m.Clear()
				clear(m.answers)
			},
			"subset": func(t *rapid.T) {
				m, without := pick(t), name.Draw(t, "without")
				sub := modelled{m.Subset(func(d toolreg.Definition) bool { return d.Name != without }), maps.Clone(m.answers)}
				delete(sub.answers, without)
				all = append(all[:min(len(all), 3)], sub)
			},
			"dispatch": func(t *rapid.T) {
				m, mode := pick(t), rapid.SampledFrom(testkit.Modes[:3]).Draw(t, "mode")
				for _, res := range m.DispatchBatch(t.Context(), testkit.CallsTo(append(testkit.Names(m.Registry), someNames...)...), mode) {
					if want := m.answers[res.Name]; want == "" {
						require.ErrorIs(t, res.Err, toolreg.ErrNotRegistered)
					} else {
						require.Equal(t, want, res.Text())
					}
				}
			},
			"": func(t *rapid.T) {
				for _, m := range all {
					require.Equal(t, slices.Sorted(maps.Keys(m.answers)), testkit.Names(m.Registry))
					require.Len(t, m.answers, m.Len())
					require.Len(t, m.For(toolreg.Anthropic).Tools(), m.Len())
					for _, name := range someNames {
						require.Equal(t, m.answers[name] != "", m.Contains(name))
					}
				}
			},
		})
	})
}
