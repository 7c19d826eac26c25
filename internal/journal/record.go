package journal

import (
	"time"

	json "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// The states of a record.
const (
	started  = "started" // running while its lease holds, and otherwise in doubt
	handedOn = "handed_on"
	done     = "done"
	released = "released"

	// These two are never stored.
	absent     = ""
	unreadable = "unreadable"
)

// A record is what a key holds. It is a stored form, so no field is renamed or given
// another meaning. Legacy records have only Version, State, Digest, Holder and Outcome.
type record struct {
	Version int    `json:"version"`
	State   string `json:"state"`
	Digest  string `json:"call"`

	Job      string `json:"job,omitempty"`      // names the write, through all runs that repeat it
	Holder   string `json:"run,omitempty"`      // names the delivery that may end it
	Lease    int64  `json:"lease,omitzero"`     // when it lapses, in Unix milliseconds
	Owner    string `json:"owner,omitempty"`    // the call key, in a home under a business key
	Business string `json:"business,omitempty"` // the home, in a link
	Caller   string `json:"caller,omitempty"`
	Settled  bool   `json:"settled,omitzero"` // an operator gave the outcome
	Refusal  bool   `json:"refusal,omitzero"` // the outcome says that nothing was done

	Scope  string `json:"scope,omitempty"`
	Tool   string `json:"tool,omitempty"`
	TurnID string `json:"turn,omitempty"`
	CallID string `json:"id,omitempty"`
	Since  int64  `json:"since,omitzero"` // in Unix milliseconds

	Outcome jsontext.Value `json:"outcome,omitzero"`

	key  string
	text []byte // as stored; nil if the key is absent
}

// finishedStart is how the text of each done record begins, and doubtMark is in the
// outcome of one that may be in doubt all the same. A store may select by them.
const (
	finishedStart = `{"version":1,"state":"done",`
	doubtMark     = `"in_doubt":true`
)

// parse returns the record that a key's text stands for.
func parse(key string, text []byte) record {
	if text == nil {
		return record{key: key}
	}
	var r record
	err := json.Unmarshal(text, &r)
	hasOutcome := r.State == done || r.State == handedOn || r.State == released
	if err != nil || r.Version != 1 || r.State != started && (!hasOutcome || r.Outcome == nil) {
		r = record{State: unreadable}
	}
	r.key = key
	r.text = text
	return r
}

// encoded returns r with its text, ready to be stored.
func (r record) encoded() record {
	r.text = nil
	if r.State != absent {
		r.Version = 1
		r.text, _ = json.Marshal(&r, jsontext.AllowInvalidUTF8(true)) // Each field can be written.
	}
	return r
}

func (r *record) exists() bool { return r.State != absent }
func (r *record) isLink() bool { return r.State == started && r.Business != "" }

// isLegacy reports whether the record is from before there were jobs, and untouched since.
func (r *record) isLegacy() bool {
	return r.exists() && r.State != unreadable && r.Job == "" && r.Tool == "" && r.Business == "" && !r.Settled
}

func (r *record) isRunning(now time.Time) bool {
	return r.State == started && now.UnixMilli() < r.Lease
}

// isInDoubt reports whether it is unknown if the write was made. running says
// whether the record's lease holds.
func (r *record) isInDoubt(running bool) bool {
	switch r.State {
	case unreadable:
		return true
	case started:
		return !running
	case done: // A legacy record kept a handler's doubt in its outcome.
		var outcome struct {
			Error struct {
				InDoubt bool `json:"in_doubt"`
			} `json:"error"`
		}
		return r.isLegacy() && json.Unmarshal(r.Outcome, &outcome) == nil && outcome.Error.InDoubt
	default:
		return false
	}
}

// in returns the record in another state, with no lease.
func (r record) in(state string, outcome []byte) record {
	r.State = state
	r.Outcome = outcome
	r.Lease = 0
	return r.encoded()
}

// link returns what the owner's call key holds while the home is unfinished.
func (r *record) link() record {
	return record{key: r.Owner, State: started, Digest: r.Digest, Job: r.Job, Holder: r.Holder, Business: r.key}.encoded()
}

// copyFor returns the home's outcome as a done record under a call key.
func (r record) copyFor(key string) record {
	r.key = key
	r.Owner = ""
	return r.in(done, r.Outcome)
}
