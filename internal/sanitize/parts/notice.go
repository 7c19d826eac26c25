package parts

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// The fixed words of the notice that stands for a cut.
const (
	noticeStart = "(… "
	noticeUnit  = " bytes cut"
	noticeRef   = "; the whole output is at "
	noticeEnd   = " …)"
)

// maxRefLen is the most characters that a spill's reference has, its ellipsis included.
const maxRefLen = 1025

// notice returns what stands for cut bytes. It gives ref, if any, as the place of the whole.
func notice(cut int, ref string) string {
	if ref != "" {
		ref = noticeRef + ref
	}
	return noticeStart + strconv.Itoa(cut) + noticeUnit + ref + noticeEnd
}

// IsAllCut reports whether parts are nothing but the notice of Cap, which would
// only lose what it says by being cut again.
func IsAllCut[P Part](parts []P) bool {
	return len(parts) == 1 && isNotice(part(parts[0]).render())
}

// isNotice reports whether notice could have written text.
func isNotice(text string) bool {
	count, rest, _ := strings.Cut(strings.TrimPrefix(text, noticeStart), noticeUnit)
	cut, err := strconv.Atoi(count)
	if err != nil || cut < 0 {
		return false
	}
	ref := strings.TrimSuffix(strings.TrimPrefix(rest, noticeRef), noticeEnd)
	if strings.Contains(ref, "\n") || utf8.RuneCountInString(ref) > maxRefLen {
		return false
	}
	return text == notice(cut, ref)
}
