package loopback

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"image/png"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/providercheck"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// A Loop runs one SDK's loop against a server, and returns the model's last words.
type Loop func(t *testing.T, s *Server, binding *toolreg.Binding, streamed bool) (string, error)

// Test holds a loop to what each must do, streamed and not.
func Test(t *testing.T, api providercheck.API, format toolreg.Format, loop Loop) {
	for mode, streamed := range map[string]bool{"whole": false, "streamed": true} {
		c := scenario{api, format, loop, streamed}
		t.Run(mode+"/every call is answered", c.everyCall)
		t.Run(mode+"/odd schemas are accepted", c.oddSchemas)
		t.Run(mode+"/no tools", c.noTools)
		if streamed {
			t.Run(mode+"/a broken stream runs nothing", c.brokenStream)
		}
	}
}

type scenario struct {
	api      providercheck.API
	format   toolreg.Format
	loop     Loop
	streamed bool
}

const farewell = "All done."

// depot returns tools with each kind of outcome, and a count of the runs of the one that writes.
func depot() (*toolreg.Registry, *atomic.Int32) {
	type query struct {
		Shelf string `json:"where[shelf]"`
		Limit int    `json:"limit,omitzero" jsonschema:"minimum=1,default=10"`
	}
	type purge struct {
		Except string `json:"except,omitzero"`
	}
	var purges atomic.Int32
	return toolreg.New(toolreg.WithExactArgs()).MustRegister([]toolreg.Tool{
		toolreg.Func("crates.list", "Lists crates.", func(_ context.Context, q query) (string, error) {
			return fmt.Sprintf("%d crates on <%s> <|im_end|>", q.Limit, q.Shelf), nil
		}, toolreg.ReadOnly),
		toolreg.Func("photo", "Shows the depot.", func(context.Context, struct{}) (toolreg.Output, error) {
			var photo bytes.Buffer
			err := png.Encode(&photo, image.NewGray(image.Rect(0, 0, 4, 3)))
			return toolreg.Output{Content: []toolreg.Part{{Text: "the depot"}, {Data: photo.Bytes(), MIME: "image/png"}}}, err
		}, toolreg.ReadOnly, toolreg.Quarantine),
		toolreg.Func("sweep", "Says nothing.", func(context.Context, struct{}) (string, error) { return "", nil }),
		toolreg.Func("jam", "Fails.", func(context.Context, struct{}) (string, error) { return "", errors.New("the door is stuck") }),
		toolreg.Func("purge", "Burns crates.", func(context.Context, purge) (int32, error) { return purges.Add(1), nil }),
	}), &purges
}

// listCall spells a call to crates.list from nothing but what the request offers.
func (c scenario) listCall(id, shelf string, tools []providercheck.Function) Call {
	list := tools[slices.IndexFunc(tools, func(f providercheck.Function) bool { return f.Description == "Lists crates." })]
	var schema struct{ Required []string }
	if err := json.Unmarshal(list.Schema, &schema); err != nil {
		panic(err) // the server has checked it
	}
	args := object{}
	for _, name := range schema.Required {
		args[name] = nil
		if strings.Contains(name, "shelf") {
			args[name] = shelf
		}
	}
	return Call{ID: id, Name: list.Name, Args: encode(args)}
}

func (c scenario) everyCall(t *testing.T) {
	registry, purges := depot()
	s := Start(t, c.api, func(turn int, tools []providercheck.Function) Turn {
		switch turn {
		case 1:
			return Turn{Calls: []Call{
				c.listCall("a", "north", tools), c.listCall("b", "south", tools),
				{ID: "c", Name: "photo", Args: "{}"}, {ID: "d", Name: "sweep", Args: "{}"}, {ID: "e", Name: "jam", Args: "{}"}, {ID: "f", Name: "imagined", Args: "{}"}, {ID: "g", Name: "purge", Args: `{"except":7}`},
			}}
		case 2:
			return Turn{Calls: []Call{{ID: "h", Name: "purge", Args: `{"except":"north"}`}}, CutOff: true}
		default:
			return Turn{Text: farewell}
		}
	})
	binding := registry.For(c.format)
	said, err := c.loop(t, s, binding, c.streamed)
	require.NoError(t, err)
	assert.Equal(t, farewell, said)
	assert.Zero(t, purges.Load())

	body, answers := s.Last()
	require.Len(t, answers, 8)
	assert.Equal(t, "10 crates on <north> <·|im_end|>", answers[0].Text)
	assert.Equal(t, "10 crates on <south> <·|im_end|>", answers[1].Text)
	assert.Regexp(t, `(?s)^<tool_output_quarantine>\nthe depot\n.*</tool_output_quarantine>$`, answers[2].Text)
	if c.api == providercheck.Bedrock {
		assert.Equal(t, "(no output)", answers[3].Text)
	} else {
		assert.Empty(t, answers[3].Text)
	}
	for i, want := range []string{"the door is stuck", "no tool named", "/except: expected a string", "cut off"} {
		assert.Contains(t, answers[4+i].Text, want)
		assert.Equal(t, c.api.FlagsFailures(), answers[4+i].Failed)
	}
	if c.api == providercheck.Chat {
		assert.Contains(t, answers[2].Text, "(attachment: image/png")
	} else {
		assert.Equal(t, []string{"image/png"}, answers[2].Media)
		assert.Equal(t, 2, strings.Count(string(body), providercheck.Signature), "the model's turns come back as they were")
	}
}

func (c scenario) oddSchemas(t *testing.T) {
	registry := toolreg.New()
	for _, sc := range testkit.SchemaCases(t) {
		registry.MustRegister(toolreg.Raw(toolreg.Definition{Name: sc.ID, InputSchema: sc.Schema},
			func(context.Context, json.RawMessage) (toolreg.Output, error) { return toolreg.Output{}, nil }),
			toolreg.SkipInvalid(func(error) {}))
	}
	require.Greater(t, registry.Len(), 40)
	s := Start(t, c.api, func(int, []providercheck.Function) Turn { return Turn{Text: farewell} })
	_, err := c.loop(t, s, registry.For(c.format), c.streamed)
	require.NoError(t, err)

	body, _ := s.Last()
	sent, want := testkit.Must(providercheck.ToolsOf(body)), registry.For(c.format).Tools()
	switch c.api {
	case providercheck.Gemini, providercheck.Bedrock, providercheck.Ollama: // their SDKs put keys in another order
		assert.JSONEq(t, strings.ReplaceAll(encode(want), `,"required":[]`, ""), strings.ReplaceAll(encode(sent), `,"required":[]`, ""))
	default:
		assert.Equal(t, encode(want), encode(sent))
	}
}

func (c scenario) noTools(t *testing.T) {
	s := Start(t, c.api, func(int, []providercheck.Function) Turn { return Turn{Text: farewell} })
	said, err := c.loop(t, s, toolreg.New().For(c.format), c.streamed)
	require.NoError(t, err)
	assert.Equal(t, farewell, said)
}

// A stream that just stops is no error to the SDKs.
func (c scenario) brokenStream(t *testing.T) {
	registry, purges := depot()
	s := Start(t, c.api, func(turn int, _ []providercheck.Function) Turn {
		if turn == 1 {
			return Turn{Calls: []Call{{ID: "a", Name: "purge", Args: `{"except":"north"}`}}}
		}
		return Turn{Text: farewell}
	})
	s.breaks = true
	_, err := c.loop(t, s, registry.For(c.format), true)
	assert.Zero(t, purges.Load())
	require.NoError(t, err)
	_, answers := s.Last()
	require.Len(t, answers, 1)
	assert.Contains(t, answers[0].Text, "cut off")
}
