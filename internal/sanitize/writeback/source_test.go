package writeback_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg/internal/sanitize/writeback"
)

func TestANumberNamesOnlyItsOwnKindOfSource(t *testing.T) {
	manyIDs := make([]int, 100)
	for i := range manyIDs {
		manyIDs[i] = i
	}
	for _, c := range []struct {
		read, write object
		same        bool
	}{
		{object{"issue_number": 1}, object{"issueId": 1}, true},
		{object{"issue_ids": []int{1, 2}}, object{"parent_issue_id": 2}, true},
		{object{"id": 1}, object{"issue_id": 1}, true},
		{object{"page_id": 1}, object{"page_id": 1}, true},
		{object{"pipeline_number": 1}, object{"pipeline_number": 1}, true},
		{object{"ids": manyIDs, "path": "a.txt"}, object{"path": "a.txt"}, true},
		{object{"issue_number": 1}, object{"customer_id": 1}, false},
		{object{"project_id": 1, "issue_id": 2}, object{"project_id": 2, "issue_id": 1}, false},
		{object{"page_number": 1}, object{"id": 1}, false},
		{object{"path": "a.txt", "startLineNumber": 1}, object{"path": "b.txt", "startLineNumber": 1}, false},
	} {
		s := newSession(t)
		c.write["text"] = s.answer(c.read, writeback.Result{Texts: []string{"key = " + password}})
		_, refusal := s.call(c.write)
		assert.Equal(t, c.same, refusal != nil, "%v, then %v", c.read, c.write)
	}
}

func TestACommandGetsNoColoursBesideAnotherName(t *testing.T) {
	for _, c := range []struct{ read, write object }{
		{object{"session_id": 1, "command": "ls"}, object{"session_id": 1, "command": "cd my_directory"}},
		{object{"cwd": "/work", "command": "ls"}, object{"cwd": "/work", "command": "cd my_directory"}},
		{object{"session_id": 1, "input": "ls"}, object{"session_id": 1, "input": "ls my_directory"}},
	} {
		s := newSession(t)
		s.answer(c.read, writeback.Result{Texts: []string{"\x1b[34mmy_directory\x1b[0m\n\x1b[34mother\x1b[0m\n"}})
		got, refusal := s.call(c.write)
		require.Nil(t, refusal)
		assert.JSONEq(t, asJSON(c.write), asJSON(got))
	}
}
