package toolreg_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// A largeFile is read whole and changed in small pieces. It records the last piece.
type largeFile struct {
	out     toolreg.Output
	written filePiece
}

type filePiece struct {
	Path string `json:"path"`
	Text string `json:"text,omitzero"`
	Old  string `json:"old_string,omitzero"`
	New  string `json:"new_string,omitzero"`
}

func (f *largeFile) registry(t *testing.T, opts ...toolreg.Option) *toolreg.Registry {
	return testkit.Holding(t, []toolreg.Tool{
		toolreg.Raw(toolreg.Definition{Name: "read", Effect: toolreg.ReadOnly}, func(context.Context, json.RawMessage) (toolreg.Output, error) {
			return f.out, nil
		}),
		toolreg.Func("write", "", func(_ context.Context, piece filePiece) (string, error) {
			f.written = piece
			return "written", nil
		}),
	}, append(opts, toolreg.WithPaging(), toolreg.WithMaxOutputBytes(2000))...)
}

// A pagedFile is a largeFile of which a model has been shown the ends.
type pagedFile struct {
	*testing.T
	ctx      context.Context
	file     *largeFile
	registry *toolreg.Registry
	ref      string
}

func readLarge(t *testing.T, out toolreg.Output, opts ...toolreg.Option) pagedFile {
	p := pagedFile{T: t, ctx: toolreg.InConversation(t.Context(), "chat"), file: &largeFile{out: out}}
	p.registry = p.file.registry(t, opts...)
	p.ref = testkit.RefIn(t, readDisk(p.ctx, p.registry).Text())
	return p
}

// find returns the lines of the string at a path that have a text.
func (p pagedFile) find(path, text string) string {
	res := readResult(p.ctx, p.registry, p.ref, fmt.Sprintf(`"path":%q,"find":%q`, path, text))
	var lines string
	require.NoError(p, json.Unmarshal(testkit.PageIn(p, res.Text()).Value, &lines))
	require.NotEmpty(p, lines)
	return lines
}

func (p pagedFile) send(piece filePiece) toolreg.Result {
	piece.Path = "a.py"
	return p.registry.Dispatch(p.ctx, testkit.Must(toolreg.NewCall("", "write", piece)))
}

// write returns what the handler gets for a text.
func (p pagedFile) write(text string) string {
	p.Helper()
	require.NoError(p, p.send(filePiece{Text: text}).Err, text)
	return p.file.written.Text
}

func (p pagedFile) refusal(text string) string {
	p.Helper()
	return testkit.Refused(p.T, p.send(filePiece{Text: text})).Message
}

// numberedLines returns the lines of a format for the numbers from..to.
func numberedLines(format string, from, to int) string {
	var b strings.Builder
	for i := from; i < to; i++ {
		fmt.Fprintf(&b, format, i)
	}
	return b.String()
}

// inTheMiddle returns 1.4 MB of text, with lines in its middle.
func inTheMiddle(lines ...string) string {
	const row = "row_%05d = a value, with a comment\n"
	return numberedLines(row, 0, 20_000) + strings.Join(lines, "") + numberedLines(row, 20_000, 40_000)
}

func TestALineFromTheMiddleOfALargeResultIsPutBack(t *testing.T) {
	const (
		token   = "stop = '<|im_end|>' # one\n"
		hidden  = "colour = '\x1b[31m' # one\n"
		twin    = "row_77777 = a \u202evalue, with a comment\n"
		genuine = "hint = 'a token becomes <·|im_end|>'\n"
	)
	text := inTheMiddle(token, hidden, twin)
	document := testkit.Must(json.Marshal(map[string]string{"content": text}))
	for name, c := range map[string]struct {
		out  toolreg.Output
		path string
	}{
		"text":       {toolreg.Text(text), ""},
		"JSON text":  {toolreg.Text(string(document)), "/content"},
		"structured": {toolreg.Output{Structured: document}, "/content"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, line := range []string{token, hidden} {
				p := readLarge(t, c.out)
				shown := p.find(c.path, line[:6])
				require.NotEqual(t, line, shown)
				assert.Equal(t, strings.Replace(line, "one", "two", 1), p.write(strings.Replace(shown, "one", "two", 1)))
				assert.Equal(t, line, p.write(shown))

				require.NoError(t, p.send(filePiece{Old: shown, New: "my_" + shown}).Err)
				assert.Equal(t, filePiece{Path: "a.py", Old: line, New: "my_" + line}, p.file.written)
			}

			p := readLarge(t, c.out)
			for _, honest := range []string{p.find(c.path, "row_20001"), p.find(c.path, "row_1999"), "import os\n\nprint(os.name)\n"} {
				assert.Equal(t, honest, p.write(honest))
			}
			require.NoError(t, p.send(filePiece{Old: "row_20001 = a value", New: "row_20001 = a number"}).Err)
			assert.Equal(t, filePiece{Path: "a.py", Old: "row_20001 = a value", New: "row_20001 = a number"}, p.file.written)
			assert.Equal(t, "row_20001 = a value, with a remark\n", p.write("row_20001 = a value, with a remark\n"))
			remark := strings.NewReplacer("comment", "remark")
			assert.Equal(t, remark.Replace(twin), p.write(remark.Replace(p.find(c.path, "row_77777"))))
		})
	}

	t.Run("beside a mark of the source's own", func(t *testing.T) {
		p := readLarge(t, toolreg.Text(inTheMiddle(token, genuine)))
		assert.Equal(t, genuine, p.write(p.find("", "hint")))
		assert.Equal(t, token, p.write(p.find("", "stop")))
	})
	t.Run("beside a line that reads the same", func(t *testing.T) {
		p := readLarge(t, toolreg.Text(inTheMiddle(hidden, "colour = '' # one\n")))
		assert.Contains(t, p.refusal("colour = '' # one\n"), "not clear where")
	})
	t.Run("on another replica", func(t *testing.T) {
		shared := toolreg.WithJournal(toolreg.NewMemoryJournal(), nil)
		p := readLarge(t, toolreg.Text(text), shared)
		p.registry = p.file.registry(t, shared)
		assert.Equal(t, token+hidden, p.write(p.find("", "# one")))
	})
	t.Run("in small JSON whose escapes only a page decodes", func(t *testing.T) {
		padding := numberedLines("line %d\n", 0, 500)
		p := readLarge(t, toolreg.Text(string(testkit.Must(json.Marshal([]string{padding + token + hidden + padding})))))
		assert.Equal(t, token+hidden, p.write(p.find("/0", "# one")))
	})
}

func TestAMiddleWithTooManyAlterationsIsRefusedOnlyWhereItHasThem(t *testing.T) {
	const coloured = "\x1b[32mok\x1b[0m test %05d has passed\n"
	const plain = "-- test 30000 was skipped\n"
	log := numberedLines(coloured, 0, 30_000) + plain + "stop = '</think>'\n\x1b[1m}\x1b[0m\n" + numberedLines(coloured, 30_001, 60_000)
	for name, text := range map[string]string{"many lines": log, "one line": strings.ReplaceAll(log, "\n", "; ")} {
		t.Run(name, func(t *testing.T) {
			shared := toolreg.WithJournal(toolreg.NewMemoryJournal(), nil)
			p := readLarge(t, toolreg.Text(text), shared)
			p.registry = p.file.registry(t, shared)
			require.Contains(t, p.find("", "test 30500"), "ok test 30500 has passed")
			quote := "ok test 30500 has passed\nok test 30501 has passed\n"
			if name == "one line" {
				quote = strings.ReplaceAll(quote, "\n", "; ")
			}
			assert.Contains(t, p.refusal(quote), "read just that part")
			assert.Equal(t, "end = '</think>'", p.write("end = '<·/think>'"))
			for _, honest := range []string{plain, "a note of the model's own\n", "func main() {\n}\n"} {
				assert.Equal(t, honest, p.write(honest))
			}

			line := fmt.Sprintf(coloured, 30_500)
			p.file.out = toolreg.Text(line)
			shown := p.registry.Dispatch(p.ctx, toolreg.Call{Name: "read", Args: `{"path":"a.py","line":30500}`}).Text()
			assert.Equal(t, line, p.write(shown), "the model has done as it was told")
		})
	}
}

func TestAnItemFromTheMiddleOfLargeJSONDoesNotLoseWhatWasHidden(t *testing.T) {
	const row = `{"id":%d,"name":"a customer"},`
	rows := "[" + numberedLines(row, 0, 20_000) + `{"id":77777,"name":"Ada \u001b[1mLovelace"},` + numberedLines(row, 20_000, 40_000) + "{}]"
	p := readLarge(t, toolreg.Output{Structured: []byte(rows)})
	item := func(id string) string {
		return string(testkit.PageIn(t, readResult(p.ctx, p.registry, p.ref, `"find":"`+id+`"`).Text()).Value)
	}
	assert.Contains(t, p.refusal(item("77777")), "read just that part")
	assert.Equal(t, item("20001"), p.write(item("20001")))
	assert.Equal(t, "Ada \x1b[1mLovelace", p.write("Ada Lovelace"))
}

func TestWhatOnlyASubsetAltersOnAPageIsNotWrittenBack(t *testing.T) {
	const secret = "sk-live-4242"
	out := toolreg.Text(inTheMiddle("key = "+secret+"\n", "stop = '@@END@@'\n"))
	t.Run("a secret", func(t *testing.T) {
		p := readLarge(t, out)
		origin := p
		p.registry = p.registry.Subset(nil, toolreg.WithSecrets(secret))
		require.NoError(t, readDisk(p.ctx, origin.registry).Err, "the source may have been read again since")
		shown := p.find("", "key =")
		require.Equal(t, "key = [REDACTED]\n", shown)
		assert.Contains(t, p.refusal(shown), "has a redaction")
		assert.Contains(t, origin.refusal(shown), "has a redaction")
		assert.Equal(t, "key = a new one\n", p.write("key = a new one\n"))
	})
	t.Run("a secret, on other replicas", func(t *testing.T) {
		shared := toolreg.WithJournal(toolreg.NewMemoryJournal(), nil)
		p := readLarge(t, out, shared)
		p.registry = p.file.registry(t, shared).Subset(nil, toolreg.WithSecrets(secret))
		shown := p.find("", "key =")
		p.registry = p.file.registry(t, shared)
		assert.Contains(t, p.refusal(shown), "has a redaction")
	})
	t.Run("a token", func(t *testing.T) {
		p := readLarge(t, out)
		p.registry = p.registry.Subset(nil, toolreg.WithControlTokens("@@END@@"))
		assert.Equal(t, "stop = '@@END@@'\n", p.write(p.find("", "stop =")))
	})
	t.Run("a secret that the source lacks", func(t *testing.T) {
		p := readLarge(t, out)
		p.registry = p.registry.Subset(nil, toolreg.WithSecrets("another-77"))
		p.find("", "key =")
		assert.Equal(t, "mask = [REDACTED]\n", p.write("mask = [REDACTED]\n"))
	})
}

func TestAnEditInTheMiddleOfALargeResultKeepsItsCarriageReturns(t *testing.T) {
	const lines = "colour = '\x1b[31m' # one\r\nplain = 'a line' # one\r\n"
	p := readLarge(t, toolreg.Text(inTheMiddle(lines)))
	shown := p.find("", "# one")
	require.NoError(t, p.send(filePiece{Old: shown, New: strings.Replace(shown, "one", "two", 1)}).Err)
	assert.Equal(t, filePiece{Path: "a.py", Old: lines, New: strings.Replace(lines, "one", "two", 1)}, p.file.written)

	withoutReturns := strings.NewReplacer("\r", "")
	assert.Equal(t, withoutReturns.Replace(lines), p.write(withoutReturns.Replace(shown)))
}

func TestATokenIsPutBackByAWriterThatDoesNotKnowIt(t *testing.T) {
	const token = "@@END@@"
	padding := numberedLines("line %d\n", 0, 500)
	out := toolreg.Text(padding + "stop = '" + token + "'\n" + padding)
	for _, reader := range []string{"reads", "pages"} {
		t.Run("a subset "+reader, func(t *testing.T) {
			shared := toolreg.WithJournal(toolreg.NewMemoryJournal(), nil)
			p := readLarge(t, out, shared)
			p.registry = p.registry.Subset(nil, toolreg.WithControlTokens(token))
			if reader == "reads" {
				p.ref = testkit.RefIn(t, readDisk(p.ctx, p.registry).Text())
			}
			shown := strings.TrimPrefix(p.find("", "stop ="), "stop = ")
			require.NotContains(t, shown, token)
			p.registry = p.file.registry(t, shared)
			assert.Equal(t, "print(x) if y else z is '"+token+"'\n", p.write("print(x) if y else z is "+shown))
		})
	}
}

func TestAChangedLineBorrowsNothingHiddenFromOneThatIsOnlyLikeIt(t *testing.T) {
	// The lines are few, but have more alterations than an excerpt holds.
	crowded := "filler " + strings.Repeat("a\u202e", 100) + " %d\n"
	const early = "item100 = word a\u202end more text\n"
	const late = "\x1b[32mitem200 = word and more text\n"
	filling := numberedLines(crowded, 0, 400) + numberedLines("%d\u202e\n", 0, 100)
	text := early + strings.Replace(early, "100", "101", 1) + filling + late + numberedLines(crowded, 400, 800)
	p := readLarge(t, toolreg.Text(text))
	change := strings.NewReplacer("word", "verb")
	assert.Contains(t, p.refusal(change.Replace(p.find("", "item200"))), "read just that part")
	assert.Equal(t, change.Replace(early), p.write(change.Replace(p.find("", "item100"))))
}
