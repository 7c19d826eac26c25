//go:build unix

package test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// A realFolder is a folder that server-filesystem serves.
type realFolder struct {
	*testing.T
	dir string
	r   *toolreg.Registry
}

func (f realFolder) call(tool, file string, args map[string]any) toolreg.Result {
	args["path"] = filepath.Join(f.dir, file)
	return f.r.Dispatch(f.Context(), testkit.Must(toolreg.NewCall("1", tool, args)))
}

// show stores a file, and returns what the model reads of it.
func (f realFolder) show(file, text string) string {
	writeMCPFile(f.T, f.dir, file, text)
	res := f.call("read_text_file", file, map[string]any{})
	require.NoError(f, res.Err)
	require.NotEqual(f, text, res.Text(), "sanitizing leaves %s alone", file)
	return res.Text()
}

func (f realFolder) edit(file, old, replacement string) toolreg.Result {
	return f.call("edit_file", file, map[string]any{"edits": []any{map[string]string{"oldText": old, "newText": replacement}}})
}

func (f realFolder) holds(file, want string) {
	assert.Equal(f, want, string(testkit.Must(os.ReadFile(filepath.Join(f.dir, file)))), file)
}

func TestFilesSurviveTheRealFilesystemServer(t *testing.T) {
	f := realFolder{t, t.TempDir(), toolreg.New(toolreg.WithSecrets("sk-4242"))}
	mcpConnect(t, f.r, toolreg.MCPConfig{Command: npmProgram(t, "mcp-server-filesystem"), Args: []string{f.dir}})

	for file, c := range map[string]struct{ text, word string }{
		"tokens.json": {string(testkit.Must(os.ReadFile(testkit.Case("control-tokens.json")))), "im_start"},
		"prompt.sh":   {"#!/bin/sh\nred='\x1b[31m'\noff='\x1b[0m'\n\f\nprintf '\x1b]0;%s\a' title\necho \"\x1b[1mbanner\x1b[m\"\n", "banner"},
		"ar.ftl":      {"# greetings\nhello = مرحبا \u2068{ $user }\u2069!\npath = \u202a{ $path }\u202c\n", "user"},
		"build.log":   {"step 1\r\n\x1b[32mpassed\x1b[0m 12 tests\r\nstop at <|im_end|>\r\n50%\r\x1b[K100%\r\n", "passed"},
		"orders.fix":  {"8=FIX.4.4\x0135=D\x0155=ACME\x0138=100\x01\n8=FIX.4.4\x0135=0\x01", "ACME"},
	} {
		change := func(text string) string { return strings.Replace(text, c.word, "changed", 1) }
		shown := f.show(file, c.text)
		require.NoError(t, f.call("write_file", file, map[string]any{"content": change(shown)}).Err, file)
		f.holds(file, change(c.text))

		shown = f.show(file, c.text)
		at := strings.Index(shown, c.word)
		start := strings.LastIndex(shown[:at], "\n") + 1
		old := shown[start : at+strings.Index(shown[at:], "\n")+1]
		require.NoError(t, f.edit(file, old, change(old)).Err, file)
		f.holds(file, strings.ReplaceAll(change(c.text), "\r\n", "\n")) // The server's own edit_file turns CRLF into LF.
	}

	for file, text := range map[string]string{
		".env":      "MODE=one\nKEY=sk-4242\n",
		"large.txt": "MODE=one\n" + strings.Repeat("a line of text\n", 20_000),
	} {
		shown := f.show(file, text)
		testkit.Refused(t, f.call("write_file", file, map[string]any{"content": strings.Replace(shown, "one", "two", 1)}))
		f.holds(file, text)
		require.NoError(t, f.edit(file, "MODE=one", "MODE=two").Err)
		f.holds(file, strings.Replace(text, "one", "two", 1))
	}
}
