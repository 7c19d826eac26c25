package test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// fileShell returns a deed that serves "cat a.txt", and a here-document that overwrites that file.
func fileShell(file *string) deed {
	return func(_ context.Context, j job) (string, error) {
		if text, writes := strings.CutPrefix(j.Text, "a.txt <<\n"); writes {
			*file = text
			return "written", nil
		}
		return *file, nil
	}
}

// rewrite has the model read a.txt, change a word and write it back. It returns what the model is told of the write.
func (c cell) rewrite(way wayIn) string {
	send := func(text string) string {
		return way.send(c.Context(), jobs(string(testkit.Must(json.Marshal(job{N: 1, Text: text}))))...)[0]
	}
	shown := send("a.txt")
	assert.NotRegexp(c, "</think>|\x1b|sk-4242", shown)
	return send("a.txt <<\n" + strings.Replace(shown, "one", "two", 1))
}

func TestPromiseTextThatComesBackIsWhole(t *testing.T) {
	holdEverywhere(t, func(c cell) {
		file := "version = one\ncolour = '\x1b[31m'\nstop = '</think>'\n"
		want := strings.Replace(file, "one", "two", 1)
		assert.Equal(c, "written", c.rewrite(c.open(fileShell(&file))))
		assert.Equal(c, want, file)
	})
}

func TestPromiseARedactionIsNotWrittenBack(t *testing.T) {
	holdEverywhere(t, func(c cell) {
		const stored = "version = one\nKEY = sk-4242\n"
		file := stored
		assert.Contains(c, c.rewrite(c.open(fileShell(&file), toolreg.WithSecrets("sk-4242"))), "has a redaction")
		assert.Equal(c, stored, file)
	})
}

func TestTextComesBackThroughEveryProvider(t *testing.T) {
	const stored = "version = one\r\ncolour = '\x1b[31m'\r\nstop = '<|im_end|>' \u202e# end\r\n"
	type readArgs struct {
		Path string `json:"path"`
	}
	type writeArgs struct {
		Path string `json:"path"`
		Text string `json:"text"`
		Mode string `json:"file mode,omitempty"` // Some providers need an alias for it, and some a null.
	}
	inEachFormat(t, func(t *testing.T, f wireFormat) {
		for _, inSteps := range []bool{false, true} {
			file := stored
			r := testkit.Holding(t, []toolreg.Tool{
				toolreg.Func("fs.read", "", func(context.Context, readArgs) (string, error) { return file, nil }, toolreg.ReadOnly),
				toolreg.Func("fs.write", "", func(_ context.Context, w writeArgs) (string, error) {
					file = w.Text
					return "written", nil
				}),
			})
			b := r.For(f.Format)
			send := func(tool string, args any) string {
				name, _ := b.Name(tool)
				call := toolreg.Call{ID: "id", Name: name, Args: marshaled(t, args)}
				if !inSteps {
					return f.run(t, r, call)[0].Text
				}
				results := b.DispatchBatch(t.Context(), testkit.Must(b.Calls(f.reply(call))), toolreg.ParallelReads)
				return f.answers(t, b.Messages(results), call)[0].Text
			}
			shown := send("fs.read", readArgs{"a.py"})
			assert.NotRegexp(t, "<\\|im_end|\x1b|\u202e", shown)
			assert.Equal(t, "written", send("fs.write", writeArgs{Path: "a.py", Text: strings.Replace(shown, "one", "two", 1)}))
			assert.Equal(t, strings.Replace(stored, "one", "two", 1), file)
		}
	})
}
