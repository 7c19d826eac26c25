package paging

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/toolreg/toolreg/internal/journal"
)

// A kept result is two records of a journal. Its label is small, and is read for each
// page, so that a result which has been pruned is gone on every replica. Its body is the
// text as it is, and is read once.

// A Label says what a kept result is, and whose. It is the stored form too.
type Label struct {
	Version int             `json:"version"`
	Tool    string          `json:"tool"`
	Scope   string          `json:"scope,omitempty"` // a digest
	Policy  json.RawMessage `json:"policy"`
	Limit   int             `json:"limit,omitzero"` // the cap on the tool's results
	IsJSON  bool            `json:"json,omitzero"`
	Partial bool            `json:"partial,omitzero"`
	Call    string          `json:"call,omitempty"` // a digest of the tool's name and arguments

	// Tokens are the control tokens of the registries that a wrapper hides from a reader.
	Tokens []string `json:"tokens,omitempty"`
}

const labelVersion = 1

// ErrExpired is the error of a reference that leads to no result.
var ErrExpired = errors.New("there is no result with that reference: it has expired, or the reference is mistyped; call the tool again")

// NewRef returns a reference that cannot be guessed. If job names a recorded write, it is the
// same for each replay of that, so that a replay reads as the first answer did.
func NewRef(job string, label Label, t Text) string {
	seed := rand.Text()
	if job != "" {
		seed = fmt.Sprintf("%s %q %s %s %d %s", job, label.Tool, label.Scope, label.Policy, label.Limit, journal.Digest("body", t.Body))
	}
	return "res_" + journal.Digest("reference", seed)[:refDigits]
}

// refDigits is the length of a reference in hexadecimal digits: 96 bits.
const refDigits = 24

// labelKey returns the key of a result's label. It is a digest, so that a model's text is never
// a key. Only the keys of writes begin with a hexadecimal digit.
func labelKey(ref string) string { return "page:" + journal.Digest("page", ref) }

func bodyKey(ref string) string { return labelKey(ref) + ":body" }

// write puts the records of a result in a store, unless it has them.
func write(ctx context.Context, store journal.Store, ref string, label Label, t Text) error {
	label.Version = labelVersion
	label.IsJSON = t.IsJSON
	label.Partial = t.Partial
	record, err := json.Marshal(label)
	if err != nil {
		return err
	}
	if _, err := journal.Replace(ctx, store, bodyKey(ref), nil, []byte(t.Body)); err != nil {
		return err
	}
	_, err = journal.Replace(ctx, store, labelKey(ref), nil, record)
	return err
}

// readLabel returns the label of a reference, or ErrExpired.
func readLabel(ctx context.Context, store journal.Store, ref string) (Label, error) {
	record, err := journal.Read(ctx, store, labelKey(ref))
	if err != nil {
		return Label{}, err
	}
	var label Label
	if json.Unmarshal(record, &label) != nil || label.Version != labelVersion {
		return Label{}, ErrExpired
	}
	return label, nil
}

// readText returns the text that has a label, or ErrExpired.
func readText(ctx context.Context, store journal.Store, ref string, label Label) (Text, error) {
	body, err := journal.Read(ctx, store, bodyKey(ref))
	if err != nil {
		return Text{}, err
	}
	if body == nil {
		return Text{}, ErrExpired
	}
	return Text{Body: string(body), IsJSON: label.IsJSON, Partial: label.Partial}, nil
}
