package format

import (
	"strings"
	"time"
)

// The validator knows the calendar, leap seconds and the order of units. The
// functions below first refuse what it misreads, or pays too much to refuse.
var (
	isValidatorDate     = validatorCheck("date")
	isValidatorTime     = validatorCheck("time")
	isValidatorDuration = validatorCheck("duration")
)

func isDate(s string) bool { return len(s) == len(time.DateOnly) && isValidatorDate(s) }

// hasTimeForm refuses a sign in place of a digit, which the validator takes, as in +9:30:00Z.
var hasTimeForm = grammar(`\d\d:\d\d:\d\d(?:\.\d+)?(?:[Zz]|[+-]\d\d:\d\d)`)

func isTime(s string) bool { return hasTimeForm(s) && isValidatorTime(s) }

func isDateTime(s string) bool {
	t := strings.IndexAny(s, "Tt")
	return t >= 0 && isDate(s[:t]) && isTime(s[t+1:])
}

// isDuration counts each T first, because the validator splits the value there.
func isDuration(s string) bool { return strings.Count(s, "T") <= 1 && isValidatorDuration(s) }

func isPeriod(s string) bool {
	start, end, _ := strings.Cut(s, "/")
	if isDuration(start) {
		return isDateTime(end)
	}
	return isDateTime(start) && (isDuration(end) || isDateTime(end))
}
