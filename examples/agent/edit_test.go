package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// toolsBeside returns the tools on the folder that holds a file.
func toolsBeside(t *testing.T, path string) *toolreg.Registry {
	t.Helper()
	root, err := os.OpenRoot(filepath.Dir(path))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, root.Close()) })
	return toolreg.New().MustRegister(&files{root: root})
}

func editCall(oldText, newText string) toolreg.Call {
	return call("edit_file", `{"path": "file", "old_text": %s, "new_text": %s}`, quote(oldText), quote(newText))
}

func writeCall(path, text string) toolreg.Call {
	return call("write_file", `{"path": %s, "text": %s}`, quote(path), quote(text))
}

func textOf(path string) string { return string(testkit.Must(os.ReadFile(path))) }

func TestAnEditReplacesOneExactPiece(t *testing.T) {
	for name, c := range map[string]struct{ file, oldText, newText, want, refusal string }{
		"once":            {file: "a\nb\nc", oldText: "b", newText: "x\ny", want: "a\nx\ny\nc"},
		"removal":         {file: "a\nb\n", oldText: "a\n", want: "b\n"},
		"LF in CRLF":      {file: "a\r\nb\r\n", oldText: "a\nb", newText: "a\nx\nb", want: "a\r\nx\r\nb\r\n"},
		"CRLF in CRLF":    {file: "a\r\nb\r\n", oldText: "a\r\nb", newText: "x\r\ny", want: "x\r\ny\r\n"},
		"mixed line ends": {file: "a\r\nb\nc\n", oldText: "b\nc", newText: "x\ny", want: "a\r\nx\ny\n"},
		"not UTF-8":       {file: "caf\xe9 a", oldText: " a", newText: " b", want: "caf\xe9 b"},
		"absent":          {file: "a", oldText: "b", refusal: "old_text is not in file"},
		"twice":           {file: "a b a", oldText: "a", refusal: "more than once"},
		"overlapping":     {file: "aaa", oldText: "aa", refusal: "more than once"},
		"empty":           {file: "a", newText: "b", refusal: "/old_text"},
		"binary":          {file: "a\x00", oldText: "a", refusal: "not a text file"},
	} {
		t.Run(name, func(t *testing.T) {
			path := fileWith(t, c.file)
			res := toolsBeside(t, path).Dispatch(t.Context(), editCall(c.oldText, c.newText))
			if c.refusal != "" {
				assert.ErrorContains(t, res.Err, c.refusal)
				assert.Equal(t, c.file, textOf(path))
				return
			}
			require.NoError(t, res.Err)
			assert.Equal(t, c.want, textOf(path))
		})
	}
}

func TestAFileIsReplacedInOneStepAndKeepsItsMode(t *testing.T) {
	for _, change := range []toolreg.Call{editCall("old", "new"), writeCall("file", "new")} {
		path := fileWith(t, "old")
		require.NoError(t, os.Chmod(path, 0o775))
		earlier := filepath.Join(t.TempDir(), "earlier")
		require.NoError(t, os.Link(path, earlier))

		require.NoError(t, toolsBeside(t, path).Dispatch(t.Context(), change).Err)
		assert.Equal(t, "new", textOf(path))
		assert.Equal(t, "old", textOf(earlier), "the old file is never written to")
		assert.Equal(t, os.FileMode(0o775), testkit.Must(os.Stat(path)).Mode())
		assert.Len(t, testkit.Must(os.ReadDir(filepath.Dir(path))), 1, "no draft is left")
	}
}

func TestAWriteMakesFoldersAndReplacesOnlyFiles(t *testing.T) {
	path := fileWith(t, "")
	dir := filepath.Dir(path)
	tools := toolsBeside(t, path)
	require.NoError(t, tools.Dispatch(t.Context(), writeCall("a/b/new", "text")).Err)
	assert.Equal(t, "text", textOf(filepath.Join(dir, "a", "b", "new")))

	require.NoError(t, os.Symlink("file", filepath.Join(dir, "link")))
	for _, name := range []string{"a", "link"} {
		assert.ErrorContains(t, tools.Dispatch(t.Context(), writeCall(name, "text")).Err, "is a folder or a link")
	}
}

func TestAFileSurvivesAReadAndAnEditByteForByte(t *testing.T) {
	const original = "stop = \"<|im_end|>\" # one\r\nred = \"\x1b[31m\" </think>\r\nlast\r\n"
	renumber := strings.NewReplacer("one", "two").Replace
	for name, change := range map[string]func(seen string) toolreg.Call{
		"edit":        func(seen string) toolreg.Call { return editCall(seen, renumber(seen)) },
		"edit beside": func(string) toolreg.Call { return editCall("one", "two") },
		"write":       func(seen string) toolreg.Call { return writeCall("file", renumber(seen)) },
		"edit with LF": func(seen string) toolreg.Call {
			seen = strings.ReplaceAll(seen, "\r\n", "\n")
			return editCall(seen, renumber(seen))
		},
	} {
		t.Run(name, func(t *testing.T) {
			flags := serve(t, func(r chatRequest) json.RawMessage {
				switch len(r.Messages) {
				case 1:
					return calling(call("read_file", `{"path": "file"}`))
				case 3:
					assert.NotContains(t, r.lastText(), "<|im_end|>")
					assert.NotContains(t, r.lastText(), "\x1b")
					return calling(change(r.lastText()))
				}
				return calling()
			})
			path := fileWith(t, original)
			require.NoError(t, os.Chmod(path, 0o700))
			text, _, err := transcriptOf(t, "y\n", append(flags, filepath.Dir(path))...)
			require.NoError(t, err)

			changed := filepath.Join(keptCopy(t, text), "file")
			assert.Equal(t, renumber(original), textOf(changed))
			assert.Equal(t, os.FileMode(0o700), testkit.Must(os.Stat(changed)).Mode())
			assert.NotContains(t, text, "\x1b", "the question shows the escape, and does not send it to the terminal")
		})
	}
}

func TestAReadPastTheEndSaysWhereTheFileEnds(t *testing.T) {
	readFrom := func(text string, line int) toolreg.Result {
		return toolsBeside(t, fileWith(t, text)).Dispatch(t.Context(), call("read_file", `{"path": "file", "from": %d}`, line))
	}
	assert.Equal(t, "b\n", readFrom("a\nb\n", 2).Text())
	assert.ErrorContains(t, readFrom("a\nb\n", 3).Err, "ends at line 2")
	assert.NoError(t, readFrom("", 1).Err)
}
