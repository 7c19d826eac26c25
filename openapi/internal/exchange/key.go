package exchange

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/toolreg/toolreg"
)

var separators = strings.NewReplacer("-", "", "_", "")

// IsIdempotencyKey reports whether a header is Idempotency-Key, in any of its spellings.
func IsIdempotencyKey(header string) bool {
	plain := separators.Replace(strings.ToLower(header))
	return strings.TrimPrefix(plain, "x") == "idempotencykey"
}

// A KeyHeader is an Idempotency-Key header as an operation declares it.
type KeyHeader struct {
	Name      string
	UUID      bool
	MaxLength int // zero for no limit
}

// Value returns the key of the call that ctx serves, or a random one. A key that does
// not fit the header is replaced by its digest, so every delivery of a call still has the same.
func (h KeyHeader) Value(ctx context.Context) string {
	const uuidLength = 36
	key := toolreg.IdempotencyKey(ctx)
	fits := func(length int) bool { return h.MaxLength == 0 || length <= h.MaxLength }
	if key != "" && !h.UUID && fits(len(key)) {
		return key
	}
	if key == "" {
		key = rand.Text()
	}
	sum := sha256.Sum256([]byte(key))
	if !fits(uuidLength) {
		return hex.EncodeToString(sum[:])[:h.MaxLength]
	}
	sum[6] = sum[6]&0x0f | 0x40 // Servers that ask for a UUID ask for version 4.
	sum[8] = sum[8]&0x3f | 0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}
