package writeback_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg/internal/sanitize/cut"
	"github.com/toolreg/toolreg/internal/sanitize/parts"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
	"github.com/toolreg/toolreg/internal/sanitize/writeback"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

const password = "sk-live-4242"

var filter = scrub.Filter{Rules: scrub.Builtin.With(nil, []string{password})}

type part struct {
	Text            string
	Data            []byte
	MIME, URI, Name string
}

type object = map[string]any

func asJSON(v any) string { return string(testkit.Must(json.Marshal(v))) }

// A session stands for a registry: it sanitizes results, and restores the calls that follow.
type session struct {
	t      require.TestingT
	memory *writeback.Memory
	place  writeback.Place
	limit  int // of a result's text; zero for none
}

func newSession(t require.TestingT) *session { return &session{t: t, memory: new(writeback.Memory)} }

func (s *session) find(args string) []*writeback.Reading {
	readings, err := s.memory.Find(context.Background(), s.place, args)
	require.NoError(s.t, err)
	return readings
}

func (s *session) remember(r *writeback.Reading) {
	if r == nil {
		return
	}
	s.memory.Remember(s.place.Scope, r)
	if s.place.Shared != nil {
		require.NoError(s.t, s.place.Shared.Remember(context.Background(), r))
	}
}

// answer returns what the model reads of a call's result.
func (s *session) answer(args object, result writeback.Result) string {
	var given []part
	for _, text := range result.Texts {
		given = append(given, part{Text: text})
	}
	clean, _, inJSON, err := parts.ScrubJSON(given, result.Structured, true, filter)
	require.NoError(s.t, err)
	clean, changes := parts.Scrub(clean, filter)
	result.Whole = parts.Text(clean)
	if s.limit > 0 {
		clean, _ = parts.Cap(clean, s.limit, cut.Whole{}, filter)
	}
	result.Shown = parts.Text(clean)
	result.Altered = changes|inJSON != 0
	result.Filter = filter
	s.remember(writeback.Read("read", asJSON(args), result, s.find(asJSON(args)), nil))
	return result.Shown
}

// read returns what the model reads of the file a.txt.
func (s *session) read(file string) string {
	return s.answer(object{"path": "a.txt"}, writeback.Result{Texts: []string{file}})
}

// call returns the arguments that the handler of a write gets, or why it gets none.
func (s *session) call(args object) (object, *writeback.Refusal) {
	sent := asJSON(args)
	known := s.find(sent)
	repair := writeback.Restore(sent, known, filter.Rules)
	if repair == nil {
		return args, nil
	}
	if repair.Refusal != nil {
		return nil, repair.Refusal
	}
	s.remember(writeback.Read("write", sent, writeback.Result{Filter: filter}, known, repair))
	var got object
	require.NoError(s.t, json.Unmarshal([]byte(repair.Args), &got))
	return got, nil
}

// write returns what a.txt holds once the model has written it whole.
func (s *session) write(content string) string {
	got, refusal := s.call(object{"path": "a.txt", "content": content})
	require.Nil(s.t, refusal)
	return got["content"].(string)
}

// refusal returns why the model cannot write a.txt whole.
func (s *session) refusal(content string) string {
	_, refusal := s.call(object{"path": "a.txt", "content": content})
	require.NotNil(s.t, refusal, "%+q", content)
	return refusal.Reason
}

// edit returns what a.txt, which holds file, holds after an exact-string edit.
func (s *session) edit(file, old, replacement string) string {
	got, refusal := s.call(object{"path": "a.txt", "old_string": old, "new_string": replacement})
	require.Nil(s.t, refusal)
	old = got["old_string"].(string)
	require.Equal(s.t, 1, strings.Count(file, old), "%+q", old)
	return strings.Replace(file, old, got["new_string"].(string), 1)
}

// numbered returns a file with a number before each line.
func numbered(format, file string) string {
	var b strings.Builder
	n := 0
	for l := range strings.Lines(file) {
		n++
		b.WriteString(fmt.Sprintf(format, n) + l)
	}
	return b.String()
}

// rows returns lines that differ from each other.
func rows(from, to int) string {
	var b strings.Builder
	for i := from; i < to; i++ {
		fmt.Fprintf(&b, "row_%05d = value\n", i)
	}
	return b.String()
}
