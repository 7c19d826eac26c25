package message

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strconv"
	"sync"

	"github.com/toolreg/toolreg/internal/provider/alias"
)

// A spelling says which ids, or which names, an API takes in a conversation.
// The zero spelling takes any.
type spelling struct {
	form     *regexp.Regexp // nil: any characters
	most     int            // bytes; 0: any number
	optional bool           // a call needs no id, so one that was made up is left out
}

var (
	plainWord   = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)
	geminiNames = spelling{form: regexp.MustCompile(`\S`)} // Its stricter rule is for declarations.
	madeUpID    = regexp.MustCompile(`^toolreg_[0-9a-f]{24}$`)
)

func (s spelling) takes(word string) bool {
	return (s.most == 0 || len(word) <= s.most) && (s.form == nil || s.form.MatchString(word))
}

// TakesID reports whether the API's own provider takes a call's id as it is.
func (api *API) TakesID(id string) bool { return api.ids.takes(id) }

// WriteID returns a call's id as the API is given it, in the call and in its answer.
func (api *API) WriteID(id string) string {
	switch {
	case api.ids.optional && madeUpID.MatchString(id):
		return ""
	case id == "" || api.ids.takes(id):
		return id
	default:
		return makeID(id)
	}
}

// WriteName returns a call's name as the API is given it, in the call and in its answer.
func (api *API) WriteName(name string) string {
	if api.names.takes(name) {
		return name
	}
	return alias.Tool(name)
}

// makeID returns an id that every API takes. Ids stand in stored conversations,
// so the scheme is frozen.
func makeID(seed string) string {
	sum := sha256.Sum256([]byte(seed))
	return "toolreg_" + hex.EncodeToString(sum[:12])
}

// OwnIDs returns a function that is given the id of each call of a turn, in order, and
// returns one that no other has. An absent or repeated id is derived from the call's place
// and from what digest says of the turn.
func OwnIDs(digest func() string) func(id string) string {
	digest = sync.OnceValue(digest)
	used := map[string]bool{"": true}
	place := -1
	return func(id string) string {
		place++
		if used[id] {
			id = makeID(digest() + strconv.Itoa(place))
		}
		used[id] = true
		return id
	}
}

// NameCalls gives each call an id of its own.
func (r *Reply) NameCalls() {
	ownID := OwnIDs(r.digest)
	for i := range r.Calls {
		r.Calls[i].ID = ownID(r.Calls[i].ID)
	}
}

func (r *Reply) digest() string {
	hash := sha256.New()
	for _, piece := range r.body.pieces {
		hash.Write([]byte(normalized(string(piece))))
	}
	return string(hash.Sum(nil))
}
