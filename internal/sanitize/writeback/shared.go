package writeback

import (
	"context"
	"errors"
	"slices"

	json "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolreg/toolreg/internal/journal"
)

// A Shared is the readings of one conversation in a journal. Key holds a short list
// of them, which each call reads. Each reading has a key that begins with Key, and is
// read only by a call that names its source.
type Shared struct {
	Store journal.Store
	Key   string
}

// The stored forms. One of another version, or one that cannot be read, counts as absent.
type (
	listRecord struct {
		Version int     `json:"version"`
		Entries []entry `json:"readings"`
	}
	readingRecord struct {
		Version int      `json:"version"`
		Call    string   `json:"call"`
		Texts   []text   `json:"texts"`
		Notice  string   `json:"notice,omitempty"`
		Survey  *survey  `json:"survey,omitempty"`
		Usages  []usage  `json:"usages,omitempty"`
		Tokens  []string `json:"tokens,omitempty"`
	}
)

const recordVersion = 1

// maxRaces bounds the retries of a swap, which is lost only when another call has made progress.
const maxRaces = 64

var errRaces = errors.New("the journal refuses each swap of what it has just returned")

func (r *Reading) record() ([]byte, error) {
	record := readingRecord{
		Version: recordVersion, Call: r.call, Texts: r.texts, Notice: r.notice,
		Survey: r.survey, Usages: r.usages, Tokens: r.tokens,
	}
	return json.Marshal(record, jsontext.AllowInvalidUTF8(true)) // raw output may not be UTF-8
}

func (s *Shared) keyOf(e entry) string { return s.Key + ":" + e.Key }

// entries returns the list, as it is stored and as it is read.
func (s *Shared) entries(ctx context.Context) (stored []byte, entries []entry, err error) {
	stored, err = journal.Read(ctx, s.Store, s.Key)
	if err != nil || stored == nil {
		return nil, nil, err
	}
	var record listRecord
	if json.Unmarshal(stored, &record) != nil || record.Version != recordVersion {
		return stored, nil, nil
	}
	return stored, record.Entries, nil
}

// load returns the reading of an entry, or nil if it has been pruned or cannot be read.
func (s *Shared) load(ctx context.Context, e entry) (*Reading, error) {
	stored, err := journal.Read(ctx, s.Store, s.keyOf(e))
	if err != nil {
		return nil, err
	}
	var record readingRecord
	if json.Unmarshal(stored, &record) != nil || record.Version != recordVersion {
		return nil, nil
	}
	texts := slices.DeleteFunc(record.Texts, func(t text) bool { return !t.isSound() })
	return &Reading{
		key: e.Key, call: e.Call, names: e.Names, texts: texts, notice: record.Notice,
		survey: record.Survey, usages: record.Usages, tokens: record.Tokens,
	}, nil
}

// Remember stores a reading, lists it, and deletes those that the list drops.
func (s *Shared) Remember(ctx context.Context, r *Reading) error {
	e := entryOf(r)
	record, err := r.record()
	if err != nil {
		return err
	}
	if _, err := journal.Replace(ctx, s.Store, s.keyOf(e), nil, record); err != nil {
		return err
	}
	for range maxRaces {
		stored, entries, err := s.entries(ctx)
		if err != nil {
			return err
		}
		kept, dropped := withEntry(entries, e)
		next, err := json.Marshal(listRecord{Version: recordVersion, Entries: kept})
		if err != nil {
			return err
		}
		won, err := journal.Replace(ctx, s.Store, s.Key, stored, next)
		if err != nil {
			return err
		}
		if won {
			s.delete(ctx, dropped)
			return nil
		}
	}
	return errRaces
}

// delete removes the readings of entries. One that stays does no harm, and goes when the journal is pruned.
func (s *Shared) delete(ctx context.Context, entries []entry) {
	for _, e := range entries {
		if stored, err := journal.Read(ctx, s.Store, s.keyOf(e)); err == nil && stored != nil {
			_, _ = journal.Replace(ctx, s.Store, s.keyOf(e), stored, nil)
		}
	}
}
