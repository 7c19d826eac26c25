package scrub

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A control token is known in one of three ways:
//   - It has a shape, such as <|name|>, <|name>, <name|>, <｜name｜> or ]<]name[>[.
//   - It belongs to a family, as <start_of_turn>, <fim_prefix>, <unused7>, [control_17]
//     and <acme:tool_call> do.
//   - It has a listed name, such as <think>, </tool_call>, <function=, [INST] or
//     <<SYS>>.
//
// Honest markup is left alone: </s>, <user>, <end_of_month>, <wsdl:parameter>, [INFO]
// and List<ToolCall>. The tests hold this file to testdata/cases/control-tokens.json.
//
// The mark that breaks a token is a middle dot. If an added token or a secret holds
// that character, another mark is used.

// findTokens returns where a mark goes: after the first character of each
// control token. veiled asks it to look through blank characters.
func (f Filter) findTokens(s string, veiled bool) []stretch {
	if f.Raw {
		return nil
	}
	text := s
	if veiled || f.hasTokens || f.Tag != "" {
		text, _ = visible.of(s)
	}
	found := f.findVisibleTokens(text)
	if len(text) < len(s) {
		visible.back(s, found)
	}
	return found
}

func (f Filter) findVisibleTokens(s string) (found []stretch) {
	for i := opener.next(s, 0); i < len(s); i = opener.next(s, i+1) {
		if isToken(s[i:]) || f.Tag != "" && isEnvelopeTag(s[i:], f.Tag) {
			_, n := utf8.DecodeRuneInString(s[i:])
			found = add(found, i+n, i+n)
		}
	}
	if !f.hasTokens {
		return found // they are in order already
	}
	for _, added := range f.additions {
		for _, token := range added.tokens {
			_, n := utf8.DecodeRuneInString(token)
			for i := range occurrences(s, token) {
				if n == len(token) {
					found = add(found, i, i+n) // one character cannot be broken
				} else {
					found = add(found, i+n, i+n)
				}
			}
		}
	}
	return merge(found)
}

// opener holds the bytes that a built-in token can start with. The last three
// begin the full-width bar and the two wide angle brackets.
var opener = byteSet{'<': 1, '[': 1, ']': 1, 0xEF: 1, 0xE3: 1, 0xE2: 1}

// inTokens reports whether r is among the characters of the published tokens.
func inTokens(r rune) bool {
	return ' ' <= r && r < utf8.RuneSelf || strings.ContainsRune("｜▁\u3008\u3009\u2329\u232A", r)
}

// isToken reports whether s starts with a control token. No shape reads past
// the next character that could open the same shape, so a scan is linear.
func isToken(s string) bool {
	if len(s) < len("<a|>") {
		return false
	}
	switch s[0] {
	case '<':
		name := strings.TrimPrefix(s[1:], "/")
		if isWord(name[0]) {
			return isControlTag(name)
		}
		return isPiped(name) || hasAnyPrefix(s, "<<SYS>>", "<</SYS>>")
	case '[':
		return (isLetter(s[1]) || s[1] == '/') && (isBracketed(s[1:]) || strings.HasPrefix(s, "[e~["))
	case ']':
		if rest, ok := strings.CutPrefix(s, "]<]"); ok {
			return strings.HasPrefix(rest[wordLen(rest):], "[>[")
		}
		return s[1] == '~' && hasAnyPrefix(s, "]~!b[", "]~b]")
	default:
		return strings.HasPrefix(s, "｜DSML｜") || hasAnyPrefix(s, "\u3008|", "\u2329|") && isPiped(s[3:])
	}
}

// isPiped matches what follows the bracket in <|name|>, <|name> and <｜name｜>.
func isPiped(s string) bool {
	if body, ok := strings.CutPrefix(s, "｜"); ok {
		end := strings.IndexAny(body, "｜<\n")
		return end > 0 && strings.HasPrefix(body[end:], "｜>")
	}
	body, ok := strings.CutPrefix(s, "|")
	if !ok {
		return false
	}
	rest := strings.TrimLeftFunc(body, func(r rune) bool {
		return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(`_-:./▁"\`, r)
	})
	return len(rest) < len(body) && hasAnyPrefix(rest, "|>", ">", "|\u3009", "|\u232A")
}

// isControlTag matches what follows the bracket in <name|>, and in a tag that
// looks like XML but has a name that chat templates reserve.
func isControlTag(s string) bool {
	n := wordLen(s)
	name, rest := s[:n], s[n:]
	switch {
	case strings.HasPrefix(rest, "|>"):
		return true
	case strings.HasPrefix(rest, "="):
		return name == "function" || name == "parameter"
	case strings.HasPrefix(rest, ":"):
		local := rest[1 : 1+wordLen(rest[1:])]
		return local != "" && isReservedPair(name, local) && endsTag(rest[1+len(local):])
	default:
		return isReserved(name) && endsTag(rest)
	}
}

// isReservedPair reports whether chat templates use a tag name with a colon. The
// names that XML vocabularies have too count only after a template's own prefix.
func isReservedPair(prefix, local string) bool {
	switch local {
	case "invoke", "parameter", "bos", "eos", "pad", "cot_budget_reflect":
		return prefix == "antml" || prefix == "atem" || prefix == "minimax" || prefix == "mm" || prefix == "seed"
	}
	return len(prefix) > len("eos") && isReserved(prefix) || len(local) > len("eos") && isReserved(local)
}

// endsTag reports whether s goes on as a tag would, and not as a comparison.
func endsTag(s string) bool {
	rest := strings.TrimLeft(s, " \t\f\r\n")
	if hasAnyPrefix(rest, ">", "/>") {
		return true
	}
	n := wordLen(rest)
	return len(rest) < len(s) && n > 0 && strings.HasPrefix(rest[n:], "=")
}

// isReserved reports whether chat templates use a tag name. They write it in
// one case throughout, which tells <TOOLCALL> from the type in List<ToolCall>.
func isReserved(name string) bool {
	var buf [48]byte
	if len(name) < 3 || len(name) > len(buf) {
		return false
	}
	upper, lower := name[0] < 'a', buf[:len(name)]
	for i := range lower {
		lower[i] = name[i]
		if isLetter(name[i]) {
			if (name[i] < 'a') != upper {
				return false
			}
			lower[i] |= 0x20
		}
	}
	switch string(lower) {
	case "think", "thinking", "bos", "eos", "sop", "eop", "toolcall", "available_tools", "use_mcp_tool",
		"tool_call", "tool_calls", "tool_response", "tool_responses", "tool_result", "tool_results",
		"tool_output", "tool_outputs", "tool_use", "tool_sep", "function_call", "function_calls",
		"function_result", "function_results", "function_response", "arg_key", "arg_value",
		"end_message", "start_assistant", "file_sep", "im_start", "im_end", "im_patch", "so_embedding":
		return true
	}
	if len(lower) < len("unused0") {
		return false
	}
	return isInFamily(lower)
}

// What chat templates mark the start and the end of. An element such as
// <end_of_month> has the same shape.
var (
	spans = []string{
		"turn", "text", "sentence", "sequence", "utterance", "document", "message", "conversation", "prompt", "response", "answer",
		"thought", "think", "thinking", "reasoning", "image", "img", "audio", "speech", "video", "tool", "tool_call", "system", "user", "assistant",
	}
	functionSpans = []string{"call", "declaration", "response"}
)

// families are the names that come in series, by how they start: <start_of_turn>,
// <unused7>. One without members is numbered.
var families = []struct {
	prefix  string
	members []string
}{
	{"start_of_", spans}, {"begin_of_", spans}, {"beginning_of_", spans}, {"end_of_", spans},
	{"start_function_", functionSpans}, {"end_function_", functionSpans},
	{"fim_", []string{"prefix", "middle", "suffix", "pad", "begin", "hole", "end"}},
	{"unused", nil}, {"special_", nil}, {"extra_id_", nil},
}

func isInFamily(name []byte) bool {
	for _, family := range families {
		if n := len(family.prefix); len(name) > n && name[0] == family.prefix[0] && string(name[:n]) == family.prefix {
			if family.members == nil {
				return isNumber(name[n:])
			}
			return slices.ContainsFunc(family.members, func(member string) bool { return member == string(name[n:]) })
		}
	}
	return bytes.HasSuffix(name, []byte("_soft_token")) || bytes.HasSuffix(name, []byte("_img_token"))
}

func isNumber[T string | []byte](s T) bool {
	for i := range len(s) {
		if !isDigit(s[i]) {
			return false
		}
	}
	return len(s) > 0
}

// isBracketed matches what follows the bracket in [INST] and its kin. These
// have no shape that [INFO] and [FILE] lack, so they go by name.
func isBracketed(s string) bool {
	s = strings.TrimPrefix(s, "/")
	n := wordLen(s)
	if !strings.HasPrefix(s[n:], "]") {
		return hasAnyPrefix(s, "BEGIN FINAL RESPONSE]", "END FINAL RESPONSE]")
	}
	switch name := s[:n]; name {
	case "INST", "THINK", "SYSTEM_PROMPT", "MODEL_SETTINGS", "AVAILABLE_TOOLS", "TOOL_CALL", "TOOL_CALLS",
		"TOOL_CONTENT", "TOOL_RESULT", "TOOL_RESULTS", "CALL_ID", "IMG_BREAK", "IMG_END", "gMASK", "sMASK":
		return true
	default:
		series := name[:strings.LastIndexByte(name, '_')+1]
		return (series == "control_" || series == "REFERENCE_DOC_") && isNumber(name[len(series):])
	}
}

// isEnvelopeTag reports whether s starts with what a lenient reader could take
// for the envelope's opening or closing tag.
func isEnvelopeTag(s, tag string) bool {
	if s[0] != '<' {
		return false
	}
	s = strings.TrimLeft(s[1:], "/\\ \t\f\r\n")
	return len(s) >= len(tag) && strings.EqualFold(s[:len(tag)], tag) && (len(s) == len(tag) || !isWord(s[len(tag)]))
}

func hasAnyPrefix(s string, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if len(s) >= len(prefix) && s[0] == prefix[0] && s[:len(prefix)] == prefix {
			return true
		}
	}
	return false
}

func wordLen(s string) int {
	n := 0
	for n < len(s) && isWord(s[n]) {
		n++
	}
	return n
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isWord(c byte) bool   { return isLetter(c) || isDigit(c) || c == '_' }
