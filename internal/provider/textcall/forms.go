package textcall

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolreg/toolreg/internal/jsontree"
)

// A markup is one element, which holds one call or a list of them.
type markup struct {
	calls    []Call
	finished bool
	faulty   bool   // it has its closing tag, but what it holds cannot be read
	rest     string // the text after it, if it is finished
}

const closingTag = "</tool_call>"

var (
	functionTag  = regexp.MustCompile(`^<function=([^<>\s]+)>`)
	parameterTag = regexp.MustCompile(`^<parameter=([^<>\n]+)>`)
	// A value may quote its closing tag, so what follows the tag counts too.
	parameterEnd = regexp.MustCompile(`</parameter>\s*(<parameter=|</function>)`)
	mistralHead  = regexp.MustCompile(`^([^\s\[\]{}]+)(?:\[CALL_ID\][^\s\[]*)?(?:\[ARGS\]\s*|\s*\{)`)
	nameInJSON   = regexp.MustCompile(`^[\s\[]*\{\s*["']name["']\s*:\s*["']([^"']+)["']`)
)

// readMarkup reads the element that text begins with, and reports whether there is one.
func (r Reader) readMarkup(text string) (markup, bool) {
	if inside, ok := strings.CutPrefix(text, "<tool_call>"); ok {
		return r.readToolCall(trimLeft(inside))
	}
	if inside, ok := strings.CutPrefix(text, "[TOOL_CALLS]"); ok {
		return readMistral(trimLeft(inside))
	}
	m, ok := r.readFunction(text)
	m.rest = strings.TrimPrefix(trimLeft(m.rest), closingTag) // Some models often leave out the opening tag alone.
	return m, ok
}

// readToolCall reads what follows <tool_call>.
func (r Reader) readToolCall(text string) (markup, bool) {
	if m, ok := r.readFunction(text); ok {
		rest, closed := strings.CutPrefix(trimLeft(m.rest), closingTag)
		m.rest = rest
		m.finished = m.finished && closed
		return m, true
	}
	if !strings.HasPrefix(text, "{") && !strings.HasPrefix(text, "[") {
		return markup{}, text == "" // The tag alone ends a turn that was cut off.
	}
	return r.readTaggedJSON(text), true
}

// readTaggedJSON reads the object or the list in a <tool_call>, and the closing tag.
func (r Reader) readTaggedJSON(text string) markup {
	value, rest, valid := cutValue(text)
	rest, closed := strings.CutPrefix(trimLeft(rest), closingTag)
	switch {
	case closed:
	case valid && rest != "" && !strings.ContainsAny(rest[:1], "<{}]"):
		return markup{finished: true, rest: rest} // The text goes on, so it only mentions a call.
	case valid && (rest == "" || rest[0] == '<'):
		return unfinished(value)
	default:
		value, rest, closed = strings.Cut(text, closingTag)
		if !closed {
			return unfinished(text)
		}
		if text[0] == '{' {
			value = r.Mend(value)
		}
	}
	calls, named := callsIn(value)
	if !named {
		element := text[:len(text)-len(rest)]
		return markup{calls: unfinished(element).calls, finished: true, faulty: true, rest: rest}
	}
	return markup{calls: calls, finished: true, rest: rest}
}

// readFunction reads <function=…>, which holds parameters or one JSON object.
func (r Reader) readFunction(text string) (markup, bool) {
	tag := functionTag.FindStringSubmatch(text)
	if tag == nil {
		return markup{}, false
	}
	name := tag[1]
	text = trimLeft(text[len(tag[0]):])
	var args string
	switch {
	case strings.HasPrefix(text, "{"):
		args, text, _ = cutValue(text)
	case text == "" || text[0] == '<':
		args, text = r.readParameters(name, text)
	default:
		return markup{}, false // The text only mentions the tag.
	}
	rest, closed := strings.CutPrefix(trimLeft(text), "</function>")
	return markup{calls: []Call{{Name: name, Args: args}}, finished: closed, rest: rest}, true
}

// readParameters returns the parameters that text begins with as a JSON object.
func (r Reader) readParameters(tool, text string) (args, rest string) {
	object := jsontree.NewObject()
	for {
		tag := parameterTag.FindStringSubmatch(text)
		if tag == nil {
			return object.String(), text
		}
		text = text[len(tag[0]):]
		end := parameterEnd.FindStringSubmatchIndex(text)
		if end == nil || lacksClosingTag(text[:end[0]]) {
			return object.String(), ""
		}
		// The template puts one line end on each side of a value.
		written := strings.TrimSuffix(strings.TrimPrefix(text[:end[0]], "\n"), "\n")
		value := jsontree.NewString(written)
		if parsed, err := jsontree.Parse(written); err == nil && !r.TakesString(tool, tag[1]) {
			value = parsed
		}
		object.Members = append(object.Members, jsontree.Member{Name: tag[1], Value: value})
		text = text[end[2]:]
	}
}

// lacksClosingTag reports whether a parameter's value runs on into the next parameter.
func lacksClosingTag(value string) bool {
	return strings.Count(value, "\n<parameter=") > strings.Count(value, "</parameter>")
}

// readMistral reads what follows [TOOL_CALLS]: a list of calls, or a name and its arguments.
func readMistral(text string) (markup, bool) {
	if strings.HasPrefix(text, "[") {
		return readList(text), true
	}
	head := mistralHead.FindStringSubmatch(text)
	if head == nil {
		return markup{}, !strings.ContainsAny(text, space) // A lone word may be a name that was cut off.
	}
	args, rest, ok := cutValue(text[len(strings.TrimSuffix(head[0], "{")):])
	return markup{calls: []Call{{Name: head[1], Args: args}}, finished: ok, rest: rest}, true
}

func readList(text string) markup {
	value, rest, _ := cutValue(text)
	calls, named := callsIn(value)
	if !named {
		return unfinished(text)
	}
	return markup{calls: calls, finished: true, rest: rest}
}

// callsIn returns the calls in an object or a list of objects. It reports false if any is no call.
func callsIn(value string) (calls []Call, ok bool) {
	var items []json.RawMessage
	if json.Unmarshal([]byte(value), &items) != nil {
		items = []json.RawMessage{json.RawMessage(value)}
	}
	for _, item := range items {
		call, named := callIn(item)
		if !named {
			return nil, false
		}
		calls = append(calls, call)
	}
	return calls, true
}

// unfinished returns the markup of JSON that cannot be read, with its call if that has a name.
func unfinished(text string) markup {
	if name := nameInJSON.FindStringSubmatch(text); name != nil {
		return markup{calls: []Call{{Name: name[1]}}}
	}
	if call, named := callIn([]byte(text)); named { // The name comes after the arguments.
		return markup{calls: []Call{{Name: call.Name}}}
	}
	return markup{}
}

// cutValue splits text after the JSON value that it begins with.
func cutValue(text string) (value, rest string, ok bool) {
	// A duplicate key is let by here, so that dispatch can tell the model about it.
	decoder := jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true))
	raw, err := decoder.ReadValue()
	if err != nil {
		return "", "", false
	}
	return string(raw), text[decoder.InputOffset():], true
}

// callIn returns the call in an object that has a name and arguments. An object with other
// keys and no arguments is refused, since those keys may have been meant as the arguments.
func callIn(object []byte) (call Call, ok bool) {
	var fields map[string]json.RawMessage
	if json.Unmarshal(object, &fields) != nil || json.Unmarshal(fields["name"], &call.Name) != nil {
		return Call{}, false
	}
	call.Args = cmp.Or(string(fields["arguments"]), string(fields["parameters"]))
	if bytes.HasPrefix(fields["arguments"], []byte(`"`)) {
		_ = json.Unmarshal(fields["arguments"], &call.Args) // It is a valid string.
	}
	delete(fields, "id")
	ok = call.Name != "" && (call.Args != "" || fields["arguments"] != nil || len(fields) == 1)
	call.Args = cmp.Or(call.Args, "{}")
	return call, ok
}
