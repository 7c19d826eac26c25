// Package conversation holds what rules remember of a conversation, as one record of
// the journal. The record has counts and digests, and never arguments or outputs.
package conversation

import (
	"errors"
	"slices"
	"strconv"

	json "github.com/go-json-experiment/json"

	"github.com/toolreg/toolreg/internal/journal"
)

// These keep a record under 16 KiB, with room for a hundred rules that count.
const (
	idLength   = 16
	maxCounted = 256
	maxStreaks = 64
)

// ID returns the short digest by which a record knows a list of texts.
func ID(texts ...string) string { return journal.Digest(texts...)[:idLength] }

// Key returns the key of a conversation's record. Only the keys of writes begin with a hexadecimal digit.
func Key(scope, conversation string) string {
	return "talk:" + journal.Digest("conversation", scope, conversation)
}

// A Memory is a conversation's record. It is a stored form, so no field is renamed
// or given another meaning.
type Memory struct {
	Version int            `json:"version"`
	Marks   []string       `json:"marks,omitempty"`  // of the patterns that a tool which has run matches
	Counts  map[string]int `json:"counts,omitempty"` // of the calls that have run, for each rule's conditions
	// Counted names the latest additions to a count, a mark or a streak, so that a call which
	// comes again adds nothing.
	Counted []string `json:"counted,omitempty"`
	Streaks []streak `json:"streaks,omitempty"` // the latest last
}

// A streak is how many times running a call has had one result.
type streak struct {
	Call   string `json:"call"`
	Result string `json:"result"`
	Length int    `json:"n"`
}

var errUnreadable = errors.New("the conversation's record is damaged, or from a newer version")

// Parse reads a record, which is nil for a conversation that has none.
func Parse(record []byte) (*Memory, error) {
	m := &Memory{Version: 1}
	if record == nil {
		return m, nil
	}
	m.Version = 0
	if json.Unmarshal(record, m) != nil || m.Version != 1 || !m.isSound() {
		return nil, errUnreadable
	}
	return m, nil
}

// maxCount is far more than a conversation reaches, and leaves room to count on.
const maxCount = 1 << 30

// isSound reports whether each number is one that counting can have made.
// A negative count would let more calls run than a rule allows.
func (m *Memory) isSound() bool {
	isCount := func(n int) bool { return 0 <= n && n <= maxCount }
	for _, n := range m.Counts {
		if !isCount(n) {
			return false
		}
	}
	return !slices.ContainsFunc(m.Streaks, func(s streak) bool { return !isCount(s.Length) })
}

// Record returns the memory as it is stored. An empty memory has no record.
func (m *Memory) Record() []byte {
	if len(m.Marks)+len(m.Counts)+len(m.Counted)+len(m.Streaks) == 0 {
		return nil
	}
	record, _ := json.Marshal(m, json.Deterministic(true)) // Each field can be written.
	return record
}

// Mark records that a tool has run which matches the patterns of these marks.
func (m *Memory) Mark(marks []string) {
	for _, mark := range marks {
		if !slices.Contains(m.Marks, mark) {
			m.Marks = append(m.Marks, mark)
		}
	}
}

// Claim records that a call is the first to set those of the marks that are new. They
// then do not hold against that call, if it is run again.
func (m *Memory) Claim(marks []string, callID string) {
	for _, mark := range marks {
		if !slices.Contains(m.Marks, mark) {
			m.countOnce(mark, callID)
		}
	}
}

// HasAny reports whether any of the marks has been set, and not claimed by this call.
func (m *Memory) HasAny(marks []string, callID string) bool {
	return slices.ContainsFunc(marks, func(mark string) bool { return slices.Contains(m.Marks, mark) && !m.hasCounted(mark, callID) })
}

// Others returns how many calls a count has besides this one.
func (m *Memory) Others(count, callID string) int {
	if m.hasCounted(count, callID) {
		return m.Counts[count] - 1
	}
	return m.Counts[count]
}

// Add adds a call to a count, and reports false if it was there already.
func (m *Memory) Add(count, callID string) bool {
	if !m.countOnce(count, callID) {
		return false
	}
	if m.Counts == nil {
		m.Counts = map[string]int{}
	}
	m.Counts[count]++
	return true
}

// Pin records that a call which is in a count runs again. Its first run can then no
// longer take it out, however late that comes.
func (m *Memory) Pin(count, callID string) { m.countOnce(pinOf(count), callID) }

func pinOf(count string) string { return "pin " + count }

// An Entry is one stay of a call in a count. A call that is released and then runs
// again has another, so that a release which is applied twice takes out only its own.
type Entry struct {
	Count    string
	releases int // of the call, before this stay
}

// EntryOf returns the present entry of a call in a count.
func (m *Memory) EntryOf(count, callID string) Entry {
	e := Entry{Count: count}
	for m.hasCounted(e.end(), callID) {
		e.releases++
	}
	return e
}

// end names the fact that the entry has been released.
func (e Entry) end() string { return "end " + e.Count + " " + strconv.Itoa(e.releases) }

// Release is Remove for a run that has done nothing. It leaves a call that is pinned.
func (m *Memory) Release(e Entry, callID string) {
	if !m.hasCounted(pinOf(e.Count), callID) && m.countOnce(e.end(), callID) {
		m.Remove(e.Count, callID)
	}
}

// Remove takes a call out of a count, if it is still known to be in it.
func (m *Memory) Remove(count, callID string) {
	i := slices.Index(m.Counted, ID(count, callID))
	if i < 0 {
		return
	}
	m.Counted = slices.Delete(m.Counted, i, i+1)
	if m.Counts[count] > 0 {
		m.Counts[count]--
	}
}

func (m *Memory) hasCounted(count, callID string) bool {
	return slices.Contains(m.Counted, ID(count, callID))
}

// countOnce reports whether a call is new to a count, and makes it known.
func (m *Memory) countOnce(count, callID string) bool {
	if m.hasCounted(count, callID) {
		return false
	}
	m.Counted = latest(append(m.Counted, ID(count, callID)), maxCounted)
	return true
}

func latest[T any](list []T, n int) []T { return list[max(len(list)-n, 0):] }

// streaks stands for all streaks together, as a count does for one rule.
const streaks = "streaks"

// Streak returns how many times running other deliveries than this one have had one
// result for a call. It is zero for a delivery that comes again.
func (m *Memory) Streak(call, callID string) int {
	i := slices.IndexFunc(m.Streaks, func(s streak) bool { return s.Call == call })
	if i < 0 || m.hasCounted(streaks, callID) {
		return 0
	}
	return m.Streaks[i].Length
}

// EndStreak forgets the results of a call.
func (m *Memory) EndStreak(call string) {
	m.Streaks = slices.DeleteFunc(m.Streaks, func(s streak) bool { return s.Call == call })
}

// AddResult adds to the streak of a call, or begins a new one. A call that has changed
// the world ends the streaks of all others, since their results may now differ.
func (m *Memory) AddResult(call, callID, result string, changedTheWorld bool) {
	if !m.countOnce(streaks, callID) {
		return
	}
	next := streak{call, result, 1}
	if i := slices.IndexFunc(m.Streaks, func(s streak) bool { return s.Call == call && s.Result == result }); i >= 0 {
		next.Length += m.Streaks[i].Length
	}
	m.EndStreak(call)
	if changedTheWorld {
		m.Streaks = nil
	}
	m.Streaks = latest(append(m.Streaks, next), maxStreaks)
}
