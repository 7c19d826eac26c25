package names

import (
	"strings"

	"github.com/toolreg/toolreg/internal/lazyregexp"
)

var idName = lazyregexp.New(`(^|[_-])(?i:ids?|number)$|[a-z](I[dD]s?|Number)$`)

// IsID reports whether a key is like id, order_ids, userId or issue_number. A number
// under such a key says which thing a call is about.
func IsID(key string) bool {
	const longestEnding = len("_number")
	return idName().MatchString(key[max(len(key)-longestEnding, 0):])
}

var (
	positionName = lazyregexp.New(`(^|[_-])(?i:(page|line|column)[_-]?number)$|(Page|Line|Column)Number$`)
	idEnding     = lazyregexp.New(`(ids?|number)$`)
	separators   = strings.NewReplacer("_", "", "-", "")
)

// IsPosition reports whether a key is like page_number or startLineNumber. A number
// under such a key is a place that any source has.
func IsPosition(key string) bool {
	const longestEnding = len("_column_number")
	return positionName().MatchString(key[max(len(key)-longestEnding, 0):])
}

// MayShareIDs reports whether one number could mean the same thing under two keys of ids.
// That holds for issue_number, parentIssueId and id, but not for issue_id and user_id.
func MayShareIDs(a, b string) bool {
	a = thingOf(a)
	b = thingOf(b)
	return strings.HasSuffix(a, b) || strings.HasSuffix(b, a)
}

// thingOf returns what a key is the id of, or "" if the key does not say.
func thingOf(key string) string {
	plain := separators.Replace(strings.ToLower(key))
	return idEnding().ReplaceAllString(plain, "")
}
