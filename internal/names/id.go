package names

import "github.com/toolreg/toolreg/internal/lazyregexp"

var idName = lazyregexp.New(`(^|[_-])(?i:ids?|number)$|[a-z](I[dD]s?|Number)$`)

// IsID reports whether a key is like id, order_ids, userId or issue_number. A number
// under such a key says which thing a call is about.
func IsID(key string) bool {
	const longestEnding = len("_number")
	return idName().MatchString(key[max(len(key)-longestEnding, 0):])
}
