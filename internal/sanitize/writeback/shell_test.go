package writeback_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg/internal/sanitize/writeback"
)

const script = "version = one\ncolour = '" + red + "'\nstop = '</think>'\n"

// shell returns what the model reads of a command that prints a text.
func (s *session) shell(command, prints string) string {
	return s.answer(object{"command": command}, writeback.Result{Texts: []string{prints}})
}

func hereDocument(file, text string) object {
	return object{"command": "cat > " + file + " <<'EOF'\n" + strings.Replace(text, "one", "two", 1) + "EOF"}
}

func TestAFileThatAShellReadsAndWritesIsWhole(t *testing.T) {
	for read, written := range map[string]string{
		"cat a.txt":                    "a.txt",
		"cat ./a.txt":                  "/work/a.txt",
		"cat /work/src/a.txt":          "src/a.txt",
		"cd src && cat 'a.txt' | head": "./a.txt",
		"sed -n 1,9p Makefile":         "Makefile",
		"git show HEAD -- a.txt 2>&1":  "a.txt",
	} {
		s := newSession(t)
		got, refusal := s.call(hereDocument(written, s.shell(read, script)))
		require.Nil(t, refusal, read)
		assert.Equal(t, hereDocument(written, script), got, read)
	}

	s := newSession(t)
	got, _ := s.call(object{"path": "/work/a.txt", "content": s.shell("cat a.txt", script)})
	assert.Equal(t, script, got["content"])
	got, _ = s.call(object{"command": "echo '<·/think>' >> a.txt"})
	assert.Equal(t, "echo '</think>' >> a.txt", got["command"])
}

func TestAShellDoesNotOverwriteASecret(t *testing.T) {
	s := newSession(t)
	_, refusal := s.call(hereDocument(".env", s.shell("cat .env", "A=one\nKEY="+password+"\n")))
	require.NotNil(t, refusal)
	assert.Contains(t, refusal.Reason, "has a redaction")
}

func TestOtherCommandsAreUntouched(t *testing.T) {
	s := newSession(t)
	shown := s.shell("cat src/a.txt", script+red+"rm src/a.txt"+reset+"\n")
	for _, args := range []object{
		hereDocument("b.txt", strings.Replace(shown, "a.txt", "c.txt", 1)),
		hereDocument("docs/a.txt", strings.Replace(shown, "a.txt", "c.txt", 1)),
		hereDocument("src/a.txt", "print(1)\n"),
		{"command": "rm src/a.txt"},
	} {
		got, _ := s.call(args)
		assert.Equal(t, args, got)
	}
}

func TestHiddenTextIsNotPutBackWhereAShellCouldRunIt(t *testing.T) {
	const file = "version = one\ntitle = '\x1b]0;$(date)\x07' # of the window\n"
	s := newSession(t)
	shown := s.shell("cat a.txt", file)
	require.NotContains(t, shown, "date")
	_, refusal := s.call(hereDocument("a.txt", shown))
	require.NotNil(t, refusal)
	assert.Contains(t, refusal.Reason, "a shell could run")
	assert.Equal(t, file, s.write(shown), "a tool that writes files takes it as data")
}
