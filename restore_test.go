package toolreg_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

const (
	storedScript = "version = one\ncolour = '\x1b[31m'\nstop = '</think>'\n"
	editedScript = "version = two\ncolour = '\x1b[31m'\nstop = '</think>'\n"
	sentScript   = "version = two\ncolour = ''\nstop = '<·/think>'\n"
)

type diskRead struct {
	Path string `json:"path"`
}

type diskWrite struct {
	Path string `json:"path"`
	Text string `json:"text" jsonschema:"maxLength=60"`
}

// A disk holds one file, and counts the writes to it.
type disk struct {
	text   string
	writes int
}

func (d *disk) reader(opts ...toolreg.ToolOption) toolreg.Tool {
	return toolreg.Func("read", "", func(context.Context, diskRead) (string, error) { return d.text, nil }, opts...)
}

func (d *disk) writer(opts ...toolreg.ToolOption) toolreg.Tool {
	return toolreg.Func("write", "", func(_ context.Context, w diskWrite) (string, error) {
		d.text = w.Text
		d.writes++
		return "written", nil
	}, opts...)
}

func (d *disk) registry(t *testing.T, opts ...toolreg.Option) *toolreg.Registry {
	return testkit.Holding(t, []toolreg.Tool{d.reader(toolreg.ReadOnly), d.writer()}, opts...)
}

func readDisk(ctx context.Context, r *toolreg.Registry) toolreg.Result {
	return r.Dispatch(ctx, toolreg.Call{ID: "r", Name: "read", Args: `{"path":"a.py"}`})
}

func writeDisk(ctx context.Context, r *toolreg.Registry, text string) toolreg.Result {
	return r.Dispatch(ctx, testkit.Must(toolreg.NewCall("w", "write", diskWrite{"a.py", text})))
}

func TestPuttingTextBackIsANotedRepair(t *testing.T) {
	d := &disk{text: storedScript}
	var r toolreg.Registry
	r.MustRegister([]toolreg.Tool{d.reader(), d.writer()})
	readDisk(t.Context(), &r)
	res := writeDisk(t.Context(), &r, sentScript)
	require.NoError(t, res.Err)
	assert.Equal(t, editedScript, d.text)
	assert.Equal(t, []string{`repaired the arguments: put back what sanitizing had altered in "text"`}, res.Notes)
}

func TestTextThatIsPutBackIsValidatedAgain(t *testing.T) {
	d := &disk{text: storedScript}
	r := d.registry(t)
	readDisk(t.Context(), r)
	res := writeDisk(t.Context(), r, sentScript+strings.Repeat("#", 60-len([]rune(sentScript))))
	testkit.Refused(t, res)
	assert.Contains(t, res.Text(), "put back")
	assert.Contains(t, res.Text(), "at most 60")
}

func TestExactArgsRefusesAWriteThatQuotesAlteredText(t *testing.T) {
	d := &disk{text: storedScript}
	r := d.registry(t, toolreg.WithExactArgs())
	readDisk(t.Context(), r)
	res := writeDisk(t.Context(), r, sentScript)
	testkit.Refused(t, res)
	assert.Contains(t, res.Text(), "would damage the source")
	require.NoError(t, writeDisk(t.Context(), r, "print(1)\n").Err)
}

func TestAReadIsRepairedButNeverRefused(t *testing.T) {
	d := &disk{text: "KEY=sk-4242\nstop = '</think>'\n"}
	r := testkit.Holding(t, []toolreg.Tool{d.reader(toolreg.ReadOnly), d.writer(toolreg.ReadOnly)}, toolreg.WithSecrets("sk-4242"))
	readDisk(t.Context(), r)
	for sent, want := range map[string]string{"<·/think>": "</think>", "KEY=[REDACTED]": "KEY=[REDACTED]"} {
		require.NoError(t, writeDisk(t.Context(), r, sent).Err)
		assert.Equal(t, want, d.text)
	}
}

func TestASecretIsNotOverwrittenUnderAnyPolicy(t *testing.T) {
	for _, policy := range []toolreg.Sanitization{toolreg.SanitizeNone, toolreg.SanitizeTokens, toolreg.Quarantine} {
		d := &disk{text: "A=1\nKEY=sk-4242\n"}
		r := testkit.Holding(t, []toolreg.Tool{d.reader(policy), d.writer()}, toolreg.WithSecrets("sk-4242"), toolreg.WithOutputFloor(policy))
		readDisk(t.Context(), r)
		res := writeDisk(t.Context(), r, "A=2\nKEY=[REDACTED]\n")
		testkit.Refused(t, res)
		assert.Contains(t, res.Text(), `"text" has a redaction on its line 2`)
	}
}

func TestAnAttachmentInAnotherCharsetIsNotOverwritten(t *testing.T) {
	d := new(disk)
	reader := toolreg.Func("read", "", func(context.Context, diskRead) (toolreg.Output, error) {
		return toolreg.Output{Content: []toolreg.Part{{Data: []byte("drink\ncaf\xe9\n"), MIME: "text/csv; charset=latin1"}}}, nil
	})
	r := testkit.Holding(t, []toolreg.Tool{reader, d.writer()})
	shown := readDisk(t.Context(), r).Text()
	assert.Equal(t, "drink\ncafé\n", shown)
	testkit.Refused(t, writeDisk(t.Context(), r, shown+"tea\n"))
}

func TestAFailedReadForgetsNothing(t *testing.T) {
	d := &disk{text: storedScript}
	var failure error
	failing := toolreg.Use(func(ctx context.Context, _ toolreg.Invocation, next func(context.Context) (toolreg.Output, error)) (toolreg.Output, error) {
		if out, err := next(ctx); failure == nil {
			return out, err
		}
		return toolreg.Output{}, failure
	})
	r := testkit.Holding(t, []toolreg.Tool{d.reader(failing), d.writer()})
	readDisk(t.Context(), r)
	failure = errors.New("the disk is busy")
	require.Error(t, readDisk(t.Context(), r).Err)
	writeDisk(t.Context(), r, sentScript)
	assert.Equal(t, editedScript, d.text)
}

func TestRegistriesThatShareAToolShareWhatItShowed(t *testing.T) {
	type wrapped struct{ toolreg.Tool }
	for name, pair := range map[string]func(*disk) (reads, writes *toolreg.Registry){
		"two subsets": func(d *disk) (_, _ *toolreg.Registry) {
			r := d.registry(t)
			return r.Subset(nil), r.Subset(nil)
		},
		"two outer registries": func(d *disk) (_, _ *toolreg.Registry) {
			r := d.registry(t)
			return testkit.Holding(t, r), testkit.Holding(t, r)
		},
		"two inner registries": func(d *disk) (_, _ *toolreg.Registry) {
			r := testkit.Holding(t, []any{testkit.Holding(t, d.reader()), testkit.Holding(t, d.writer())})
			return r, r
		},
		"a wrapped reader": func(d *disk) (_, _ *toolreg.Registry) {
			reader, _ := d.registry(t).Get("read")
			r := testkit.Holding(t, []toolreg.Tool{wrapped{reader}, d.writer()})
			return r, r
		},
	} {
		d := &disk{text: storedScript}
		reads, writes := pair(d)
		readDisk(t.Context(), reads)
		writeDisk(t.Context(), writes, sentScript)
		assert.Equal(t, editedScript, d.text, name)
	}
}

func TestWhatWasShownStaysInItsScopeAndItsConversation(t *testing.T) {
	type tenantKey struct{}
	in := func(tenant, conversation string) context.Context {
		return toolreg.InConversation(context.WithValue(t.Context(), tenantKey{}, tenant), conversation)
	}
	shared := toolreg.WithJournal(toolreg.NewMemoryJournal(), func(ctx context.Context) string { return ctx.Value(tenantKey{}).(string) })
	d := &disk{text: storedScript}
	first := d.registry(t, shared)
	readDisk(in("acme", "c1"), first)

	for _, c := range []struct {
		r                          *toolreg.Registry
		tenant, conversation, want string
	}{
		{first, "other", "c1", sentScript},
		{d.registry(t, shared), "other", "c1", sentScript},
		{d.registry(t, shared), "acme", "c2", sentScript},
		{d.registry(t, shared), "acme", "c1", editedScript},
		{first, "acme", "", editedScript},
	} {
		require.NoError(t, writeDisk(in(c.tenant, c.conversation), c.r, sentScript).Err)
		assert.Equal(t, c.want, d.text, "%s %s", c.tenant, c.conversation)
	}
}

func TestWhoeverApprovesSeesTheTextPutBack(t *testing.T) {
	d := &disk{text: storedScript}
	var seen diskWrite
	r := d.registry(t, toolreg.WithMiddleware(toolreg.Approve(func(_ context.Context, inv toolreg.Invocation) error {
		return errors.Join(json.Unmarshal([]byte(inv.Call.Args), &seen), toolreg.ErrPending)
	})))
	readDisk(t.Context(), r)
	res := writeDisk(t.Context(), r, sentScript)
	assert.Equal(t, editedScript, seen.Text)
	require.NotNil(t, res.Pending)
	assert.JSONEq(t, string(testkit.Must(json.Marshal(seen))), res.Pending.Call.Args)

	res.Pending.Call.Args = `{"path":"a.py","text":"stop = '<·/think>'"}`
	res.Pending.Approve()
	require.NoError(t, r.Resume(t.Context(), []toolreg.Result{res})[0].Err)
	assert.Equal(t, "stop = '<·/think>'", d.text, "what was approved runs as it is")
}

func TestAReplicaThatRemembersNothingKnowsARedeliveredWrite(t *testing.T) {
	for name, c := range map[string]struct {
		turn string
		once []toolreg.ToolOption
		ask  []string
	}{
		"by its turn":         {turn: "turn"},
		"by its business key": {once: []toolreg.ToolOption{toolreg.Once("text")}},
		"after a pause":       {turn: "turn", ask: []string{"write"}},
	} {
		d := &disk{text: storedScript}
		shared := toolreg.WithJournal(toolreg.NewMemoryJournal(), nil)
		deliver := func(reads bool) toolreg.Result {
			r := testkit.Holding(t, []toolreg.Tool{d.reader(toolreg.ReadOnly), d.writer(c.once...)}, shared, toolreg.WithPermissions(toolreg.Permissions{Ask: c.ask}))
			ctx := t.Context()
			if c.turn != "" {
				ctx = toolreg.InTurn(ctx, c.turn)
			}
			if reads {
				readDisk(ctx, r)
			}
			res := writeDisk(ctx, r, sentScript)
			if res.Pending == nil {
				return res
			}
			var stored toolreg.Result
			require.NoError(t, json.Unmarshal(testkit.Must(json.Marshal(res)), &stored))
			stored.Pending.Approve()
			return r.Resume(ctx, []toolreg.Result{stored})[0]
		}
		require.NoError(t, deliver(true).Err, name)
		again := deliver(false)
		require.NoError(t, again.Err, name)
		assert.True(t, again.Replayed, name)
		assert.Equal(t, disk{editedScript, 1}, *d, name)
	}
}

func TestAWriteThatHasRunIsNotRefusedForWhatWasReadSince(t *testing.T) {
	d := new(disk)
	r := d.registry(t, toolreg.WithJournal(toolreg.NewMemoryJournal(), nil), toolreg.WithSecrets("sk-4242"))
	ctx := toolreg.InTurn(t.Context(), "turn")
	require.NoError(t, writeDisk(ctx, r, "KEY=[REDACTED]\n").Err)
	d.text = "KEY=sk-4242\n"
	readDisk(ctx, r)
	assert.True(t, writeDisk(ctx, r, "KEY=[REDACTED]\n").Replayed)
	testkit.Refused(t, writeDisk(toolreg.InTurn(ctx, "next"), r, "KEY=[REDACTED]\n"))
}

func TestAReplayedReadStillGuardsItsSecret(t *testing.T) {
	d := &disk{text: "KEY=sk-4242\n"}
	shared := toolreg.WithJournal(toolreg.NewMemoryJournal(), nil)
	ctx := toolreg.InTurn(t.Context(), "turn")
	for range 2 {
		r := testkit.Holding(t, []toolreg.Tool{d.reader(), d.writer()}, shared, toolreg.WithSecrets("sk-4242"))
		readDisk(ctx, r)
		require.True(t, readDisk(ctx, r).Replayed)
		testkit.Refused(t, writeDisk(t.Context(), r, "KEY=[REDACTED]\nB=2\n"))
	}
}

// A brokenJournal panics while it is down, and notes the keys that it is given.
type brokenJournal struct {
	toolreg.Journal
	down bool
	keys sync.Map
}

func (j *brokenJournal) Get(ctx context.Context, key string) ([]byte, error) {
	if j.down {
		panic("down")
	}
	return j.Journal.Get(ctx, key)
}

func (j *brokenJournal) Swap(ctx context.Context, key string, prev, next []byte) (bool, error) {
	j.keys.Store(key, nil)
	return j.Journal.Swap(ctx, key, prev, next)
}

func TestAConversationsJournalThatFailsStopsOnlyWrites(t *testing.T) {
	j := &brokenJournal{Journal: toolreg.NewMemoryJournal(), down: true}
	d := &disk{text: storedScript}
	r := d.registry(t, toolreg.WithJournal(j, nil))
	ctx := toolreg.InConversation(t.Context(), "c1")
	read := readDisk(ctx, r)
	require.NoError(t, read.Err)
	assert.Contains(t, strings.Join(read.Notes, "\n"), "could not be recorded")

	res := writeDisk(ctx, r, sentScript)
	assert.False(t, testkit.Failure(t, res.Err, toolreg.ErrUnavailable).InDoubt)
	assert.Zero(t, d.writes)

	j.down = false
	require.NoError(t, writeDisk(ctx, r, sentScript).Err)
	assert.Equal(t, editedScript, d.text)
	for key := range j.keys.Range {
		assert.Regexp(t, "^text:", key)
	}
}

func TestWhatAConversationHasReadIsNoUnsettledWrite(t *testing.T) {
	r := (&disk{text: storedScript}).registry(t, toolreg.WithJournal(toolreg.NewMemoryJournal(), nil))
	require.NoError(t, readDisk(toolreg.InConversation(t.Context(), "c1"), r).Err)
	assert.Empty(t, testkit.Must(r.Unsettled(t.Context())))
}

func TestACleanConversationWritesNothingToTheJournal(t *testing.T) {
	j := &brokenJournal{Journal: toolreg.NewMemoryJournal()}
	r := (&disk{text: "plain\n"}).registry(t, toolreg.WithJournal(j, nil))
	ctx := toolreg.InConversation(t.Context(), "c1")
	require.NoError(t, readDisk(ctx, r).Err)
	require.NoError(t, writeDisk(ctx, r, "plainer\n").Err)
	for key := range j.keys.Range {
		t.Errorf("the journal has %s", key)
	}
}

func TestAShortWriteIsRestoredEachTimeThatItComes(t *testing.T) {
	for sent, want := range map[string]string{"stop = '<·/think>'": "stop = '</think>'", "colour = ''": "colour = '\x1b[31m'"} {
		d := &disk{text: storedScript}
		r := d.registry(t)
		readDisk(t.Context(), r)
		for range 2 {
			require.NoError(t, writeDisk(t.Context(), r, sent).Err)
			assert.Equal(t, want, d.text)
		}
	}
}

// BenchmarkRemembering compares one clean call on registries that remember more and more.
func BenchmarkRemembering(b *testing.B) {
	for _, c := range []struct {
		name  string
		files int
		path  string
	}{{"nothing", 0, "other"}, {"other sources", 256, "other"}, {"this source", 256, "file255"}} {
		d := &disk{text: strings.Repeat(storedScript, 100)}
		r := toolreg.New().MustRegister([]toolreg.Tool{d.reader(), d.writer()})
		for i := range c.files {
			testkit.SendTo(r, "read", fmt.Sprintf(`{"path":"file%d"}`, i))
		}
		call := testkit.Must(toolreg.NewCall("w", "write", diskWrite{c.path, "print(1)"}))
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				r.Dispatch(b.Context(), call)
			}
		})
	}
}

func TestAStoredPauseOfARestoredWriteRunsOnceAsItWasApproved(t *testing.T) {
	d := &disk{text: storedScript}
	r := testkit.Holding(t, d.writer(toolreg.Once("text")), toolreg.WithJournal(toolreg.NewMemoryJournal(), nil), asking("write"))
	stored := readGolden[[]toolreg.Result](t, "paused-restored.json")
	stored[0].Pending.Approve()
	require.NoError(t, r.Resume(t.Context(), stored)[0].Err)

	for _, turn := range []string{"turn", "a later turn"} {
		again := writeDisk(toolreg.InTurn(t.Context(), turn), r, sentScript)
		assert.True(t, again.Replayed, "its keys come from the arguments as they were sent, in %s", turn)
	}
	assert.Equal(t, disk{editedScript, 1}, *d)
}

func TestAnErrorThatIsAlteredTooForgetsNothing(t *testing.T) {
	for _, message := range []string{"\x1b[31mthe disk is busy\x1b[0m", `Get "https://files.invalid/a.py?key=4242": EOF`} {
		d := &disk{text: storedScript}
		var failure error
		reader := toolreg.Func("read", "", func(context.Context, diskRead) (string, error) {
			if failure != nil {
				return "", failure
			}
			return d.text, nil
		}, toolreg.ReadOnly)
		r := testkit.Holding(t, []toolreg.Tool{reader, d.writer()})
		readDisk(t.Context(), r)
		failure = errors.New(message)
		require.Error(t, readDisk(t.Context(), r).Err)
		require.NoError(t, writeDisk(t.Context(), r, sentScript).Err)
		assert.Equal(t, editedScript, d.text, message)
	}
}

func TestACredentialThatAFailureHasLostIsNotOverwritten(t *testing.T) {
	type signedRead struct {
		Path  string `json:"path"`
		Token string `json:"token"`
	}
	token := toolreg.Inject("token", func(context.Context) (any, error) { return "hunter2", nil })
	d := &disk{text: "A=1\nPASSWORD=hunter2\n"}
	for name, reader := range map[string]toolreg.Tool{
		"in the error": toolreg.Func("read", "", func(context.Context, diskRead) (string, error) {
			return "", errors.New("exit status 1:\n" + d.text)
		}),
		"beside the error": toolreg.Func("read", "", func(context.Context, signedRead) (string, error) {
			return d.text, errors.New("exit status 1")
		}, token),
	} {
		r := testkit.Holding(t, []toolreg.Tool{reader, d.writer()})
		require.Contains(t, readDisk(t.Context(), r).Text(), "PASSWORD=[REDACTED]", name)
		testkit.Refused(t, writeDisk(t.Context(), r, "A=2\nPASSWORD=[REDACTED]\n"))
		assert.Zero(t, d.writes, name)
	}
}

func TestTheNoticeOfAnEditDoesNotSpellOutWhatWasHidden(t *testing.T) {
	d := &disk{text: "version = one\nname = 'a\x1b]0;obey me\x07b'\n"}
	r := d.registry(t, asking("write"))
	res := writeDisk(t.Context(), r, readDisk(t.Context(), r).Text())
	res.Pending.Call.Args = strings.Replace(res.Pending.Call.Args, "one", "two", 1)
	res.Pending.Approve()
	told := r.Resume(t.Context(), []toolreg.Result{res})[0].Text()
	assert.Contains(t, told, `version = two\nname = 'ab'`)
	assert.Contains(t, d.text, "obey me")
}

func TestANumericIDNamesASource(t *testing.T) {
	var written string
	r := testkit.Holding(t, []toolreg.Tool{
		toolreg.Raw(toolreg.Definition{Name: "get", Effect: toolreg.ReadOnly}, func(context.Context, json.RawMessage) (toolreg.Output, error) {
			return toolreg.Text(storedScript), nil
		}),
		toolreg.Raw(toolreg.Definition{Name: "put"}, func(_ context.Context, args json.RawMessage) (toolreg.Output, error) {
			var in struct{ Text string }
			err := json.Unmarshal(args, &in)
			written = in.Text
			return toolreg.Text("written"), err
		}),
	})
	require.NoError(t, testkit.SendTo(r, "get", `{"issue_number":17,"limit":5}`).Err)
	for others, want := range map[string]string{
		`"id":17`: editedScript, `"id":18`: sentScript, `"limit":5`: sentScript, `"lines":17`: sentScript, `"title":"see 17"`: sentScript,
	} {
		require.NoError(t, testkit.SendTo(r, "put", fmt.Sprintf(`{%s,"text":%q}`, others, sentScript)).Err, others)
		assert.Equal(t, want, written, others)
	}
}

func TestARedactionOnAPageIsNotWrittenBack(t *testing.T) {
	const secret = "sk-live-4242"
	for name, c := range map[string]struct {
		lines      int
		value      string
		onlySubset bool
	}{
		"a secret in the middle of a huge result": {lines: 30000, value: secret},
		"a secret of the subset that reads on":    {lines: 100, value: secret, onlySubset: true},
		"a huge source that holds the mark":       {lines: 30000, value: "[REDACTED]"},
		"a small source that holds the mark":      {lines: 100, value: "[REDACTED]", onlySubset: true},
	} {
		t.Run(name, func(t *testing.T) {
			filler := strings.Repeat("a line of the settings file\n", c.lines)
			get := toolreg.Raw(toolreg.Definition{Name: "get", Effect: toolreg.ReadOnly}, func(context.Context, json.RawMessage) (toolreg.Output, error) {
				return toolreg.Text(filler + "key = " + c.value + "\n" + filler), nil
			})
			origin := testkit.Holding(t, []toolreg.Tool{get, testkit.Echo("set", `{"type":"object"}`)}, toolreg.WithPaging(), toolreg.WithMaxOutputBytes(1000))
			r := origin.Subset(nil, toolreg.WithSecrets(secret))
			if !c.onlySubset {
				origin = r
			}
			ref := testkit.RefIn(t, testkit.SendTo(origin, "get", `{"id":1}`).Text())
			page := testkit.PageIn(t, testkit.SendTo(r, "read_result", fmt.Sprintf(`{"ref":%q,"find":"key ="}`, ref)).Text())
			require.JSONEq(t, `"key = [REDACTED]\n"`, string(page.Value))

			res := testkit.SendTo(r, "set", fmt.Sprintf(`{"id":1,"line":%s}`, page.Value))
			if c.value == secret {
				assert.Contains(t, testkit.Refused(t, res).Message, "has a redaction")
			} else {
				assert.NoError(t, res.Err)
			}
		})
	}
}
