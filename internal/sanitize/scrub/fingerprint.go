package scrub

import (
	"crypto/sha256"
	"fmt"
)

// A Fingerprint is the same for two filters that were made alike, such as those of the
// subsets that a host makes for each request of one user. It must stay in the process,
// since a short secret could be guessed from it.
type Fingerprint [sha256.Size]byte

// Fingerprint returns the filter's fingerprint.
func (f Filter) Fingerprint() Fingerprint {
	h := sha256.New()
	fmt.Fprintf(h, "%t %q", f.Raw, f.Tag)
	for _, a := range f.additions {
		fmt.Fprintf(h, " %q %q", a.tokens, a.secrets.sorted)
	}
	return Fingerprint(h.Sum(nil))
}
