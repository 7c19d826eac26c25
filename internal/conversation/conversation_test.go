package conversation

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestARecordStaysSmallHoweverManyCallsItHas(t *testing.T) {
	m, err := Parse(nil)
	require.NoError(t, err)
	for call := range 10_000 {
		id := strconv.Itoa(call)
		rule := strconv.Itoa(call % 100)
		m.Add(ID("count", rule), id)
		m.Mark([]string{ID("after", rule)})
		m.AddResult(ID("call", id), id, ID("result", id), false)
	}
	assert.Less(t, len(m.Record()), 16<<10)

	read, err := Parse(m.Record())
	require.NoError(t, err)
	assert.Equal(t, 100, read.Others(ID("count", "7"), "a new call"))
	assert.Equal(t, 99, read.Others(ID("count", "99"), "9999"))
}

func TestADamagedOrNewerRecordIsNotTakenForAnEmptyOne(t *testing.T) {
	for _, record := range []string{``, `null`, `{}`, `{"version":2}`, `{"version":1,"counts":[]}`} {
		_, err := Parse([]byte(record))
		assert.ErrorIs(t, err, errUnreadable, record)
	}
}

func TestAReleaseThatComesTwiceLeavesTheNextRunCounted(t *testing.T) {
	m, _ := Parse(nil)
	m.Add("count", "call")
	first := m.EntryOf("count", "call")
	m.Release(first, "call")
	require.True(t, m.Add("count", "call"))

	m.Release(first, "call")
	assert.Equal(t, 1, m.Others("count", "another"))
	m.Release(m.EntryOf("count", "call"), "call")
	assert.Zero(t, m.Others("count", "another"))
}
