// Package preview closes the beginning of a JSON object, so that it can be shown
// while the rest arrives.
package preview

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// longestCharacter is the length of a surrogate pair's two escapes.
const longestCharacter = len(`\ud83d\ude00`)

// Object returns an object of all that is certain in text, up to its end or its
// first fault. It takes linear time.
func Object(text string) []byte {
	text = strings.TrimLeft(text, blanks)
	if !strings.HasPrefix(text, "{") {
		return []byte("{}")
	}
	dec := jsontext.NewDecoder(bytes.NewBufferString(text))
	var closers []byte
	certain := 0 // where the last bracket or whole value ends
	for certain == 0 || len(closers) > 0 {
		kind, n := dec.StackIndex(dec.StackDepth())
		isKey, from := kind == '{' && n%2 == 0, int(dec.InputOffset())
		token, err := dec.ReadToken()
		if err != nil {
			if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok && !isKey {
				if end := openString(text, from, int(syntax.ByteOffset), kind, n); end > 0 {
					certain, closers = end, append(closers, '"')
				}
			}
			break
		}
		end := int(dec.InputOffset())
		switch k := token.Kind(); {
		case k == '{':
			closers = append(closers, '}')
		case k == '[':
			closers = append(closers, ']')
		case k == '}', k == ']':
			closers = closers[:len(closers)-1]
		case isKey:
			continue
		case k == '0' && (end == len(text) || strings.IndexByte(blanks+",]}", text[end]) < 0):
			return closed(text[:certain], closers)
		}
		certain = end
	}
	return closed(text[:certain], closers)
}

const blanks = " \t\r\n"

func closed(text string, closers []byte) []byte {
	slices.Reverse(closers)
	return append(append(make([]byte, 0, len(text)+len(closers)), text...), closers...)
}

// openString returns where the whole characters end of a string that is the next
// value after from and breaks off at fault, or 0 if there is no such string. The
// value would follow n tokens of an object or an array.
func openString(text string, from, fault int, within jsontext.Kind, n int64) int {
	var separator string
	if within == '{' {
		separator = ":"
	} else if n > 0 {
		separator = ","
	}
	rest, ok := strings.CutPrefix(strings.TrimLeft(text[from:], blanks), separator)
	if rest = strings.TrimLeft(rest, blanks); !ok || !strings.HasPrefix(rest, `"`) {
		return 0
	}
	start := len(text) - len(rest)
	for end := min(fault, len(text)); end > start && end >= fault-longestCharacter; end-- {
		if jsontext.Value(text[start:end] + `"`).IsValid() {
			return end
		}
	}
	return 0
}
