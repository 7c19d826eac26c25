package style

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	stduritemplate "github.com/std-uritemplate/std-uritemplate/go/v2"

	"github.com/toolreg/toolreg/openapi/internal/tree"
)

// Query writes each pair as name=value, for a query, a form or a cookie.
func (s Style) Query(pairs []Pair) []string {
	var written []string
	for _, p := range pairs {
		value := s.escapeValues(p)
		if s.AllowReserved {
			value = unescapeReserved(value)
		}
		written = append(written, Escape(p.Name)+"="+value)
	}
	return written
}

// Path writes pairs as a part of one segment of a path.
func (s Style) Path(pairs []Pair) string {
	var written []string
	for _, p := range pairs {
		value := s.escapeValues(p)
		switch {
		case s.Matrix && value == "":
			value = Escape(p.Name)
		case s.Matrix, p.Keyed:
			value = Escape(p.Name) + "=" + value
		}
		written = append(written, value)
	}
	switch {
	case written == nil:
		return ""
	case s.Matrix:
		return ";" + strings.Join(written, ";")
	case s.Label:
		return "." + strings.Join(written, ".")
	default:
		return strings.Join(written, ",")
	}
}

// Header writes pairs as the value of a header, in which nothing is escaped.
func (s Style) Header(pairs []Pair) (string, error) {
	var written []string
	for _, p := range pairs {
		value := s.Plain(p)
		if p.Keyed {
			value = p.Name + "=" + value
		}
		written = append(written, value)
	}
	header := strings.Join(written, ",")
	if !FitsHeader(header) {
		return "", errors.New("it is sent as a header, so it must not hold a line break or another control character")
	}
	return header, nil
}

// quotedString matches text in quotes, within which a comma does not end an item of a header.
var quotedString = regexp.MustCompile(`"(\\.|[^"\\])*"`)

// CheckHeaderItems refuses a list or an object with a key or a string that a header would show as several.
func (s Style) CheckHeaderItems(value tree.Node) error {
	if s.Whole || s.JSON || s.delimiter() != "," {
		return nil
	}
	var texts []string
	items := slices.Collect(value.Items())
	for key, member := range value.Members() {
		texts = append(texts, key)
		items = append(items, member)
		if s.Explode {
			items = slices.AppendSeq(items, member.Items())
		}
	}
	for _, item := range items {
		if item.Kind() == tree.String {
			texts = append(texts, item.Text())
		}
	}
	for _, text := range texts {
		if strings.Contains(quotedString.ReplaceAllString(text, ""), ",") {
			return errors.New("it is sent as a header, where a comma stands between the items, so an item must not hold one outside quotes")
		}
	}
	return nil
}

// Plain joins the values of a pair without escaping them.
func (s Style) Plain(p Pair) string { return strings.Join(p.Values, s.delimiter()) }

// FitsHeader reports whether text can be the value of a header.
func FitsHeader(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f })
}

func (s Style) escapeValues(p Pair) string {
	if s.delimiter() == "," {
		return Escape(p.Values...)
	}
	return Escape(s.Plain(p))
}

// Escape is the simple expansion of RFC 6570: it escapes all but the unreserved
// characters of each value, and joins the values with commas.
//
// The package expands one pair at a time, since a template can keep neither the
// order of an object's keys nor a name such as filter[a-b].
func Escape(values ...string) string {
	// Expand fails only for a malformed template or a value of another type.
	escaped, _ := stduritemplate.Expand("{values}", stduritemplate.Substitutions{"values": values})
	return escaped
}

var (
	// harmless are the reserved characters but & ; = + # [ and ], which could end a value or change it.
	harmless = strings.NewReplacer("%3A", ":", "%2F", "/", "%3F", "?", "%40", "@", "%21", "!", "%24", "$",
		"%27", "'", "%28", "(", "%29", ")", "%2A", "*", "%2C", ",")

	escapedTwice = regexp.MustCompile(`%25([0-9A-Fa-f]{2})`)
)

// unescapeReserved undoes the escaping that allowReserved does without.
func unescapeReserved(escaped string) string {
	return escapedTwice.ReplaceAllString(harmless.Replace(escaped), "%$1")
}
