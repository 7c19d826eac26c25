package args

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/lazyregexp"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// Repair mends the slips that models make in arguments, where only one
// reading is possible and nothing is lost. It never completes cut-off text.
//
// General JSON repair libraries guess: they close open strings and brackets,
// which turns half a file into a successful write.

const blanks = " \t\r\n"

var (
	openingFence = lazyregexp.New("^```(?i:json[5c]?|javascript|js|python|py)?")
	leadingEmpty = lazyregexp.New(`^\{\s*\}\s*\{`)
	oneToken     = lazyregexp.New(`^(?:<[^<>=\s]{1,64}>|\[/?[A-Za-z_]{1,64}\])`)
)

// closers end a call in some templates, yet are too common in honest text for
// the sanitizer to count them as tokens.
var closers = []string{"</s>", "</function>", "</invoke>", "</parameter>", "</arguments>"}

var errEscape = errors.New("invalid escape in a string")

// repairSyntax rewrites a text that is not JSON and says what it did. What it
// cannot mend it leaves for the parser to refuse, unless the fault lies around
// the object or in a mix of languages. mended is "" if the text holds no object.
func repairSyntax(text string, tokens scrub.Filter) (mended string, done []string, err *jsontree.ParseError) {
	t := transcoder{text: text}
	fenced, ok := t.open()
	if !ok {
		return "", nil, nil
	}
	t.value()
	if len(t.nesting) == 0 {
		err = t.close(fenced, tokens)
	}
	if at := t.foreignEscape(); at > 0 {
		err = &jsontree.ParseError{Offset: int64(at), Err: errEscape}
	}
	return t.out.String(), t.done, err
}

// asWritten makes an error in the mended form of text name the place and the
// character that it came from.
func asWritten(err *jsontree.ParseError, text, mended string) *jsontree.ParseError {
	t := transcoder{text: text, watched: int(err.Offset)}
	t.open()
	t.value()
	invalid := func(s string) string {
		r, _ := utf8.DecodeRuneInString(s)
		return "invalid character " + strconv.QuoteRune(r)
	}
	if rest, ok := strings.CutPrefix(err.Err.Error(), invalid(mended[err.Offset:])); ok {
		err.Err = errors.New(invalid(text[t.origin:]) + rest)
	}
	err.Offset = int64(t.origin)
	return err
}

// parseLiteral returns the array or object that s holds with slips in its syntax, or nil.
func parseLiteral(s string, arena *jsontree.Arena) *jsontree.Node {
	if rest := strings.TrimLeft(s, blanks); rest == "" || strings.IndexByte("[{(", rest[0]) < 0 {
		return nil
	}
	t := transcoder{text: s}
	t.skipBlanks()
	t.value()
	t.skipBlanks()
	if t.rest() != "" || t.foreignEscape() > 0 {
		return nil
	}
	return arena.Try(t.out.String())
}

// open reads what stands before the object, and reports whether there is one.
func (t *transcoder) open() (fenced, ok bool) {
	t.skipBlanks()
	if fence := openingFence().FindString(t.rest()); fence != "" {
		t.at, fenced = t.at+len(fence), true
		t.skipBlanks()
		t.did("removed a code fence")
	}
	if empty := leadingEmpty().FindString(t.rest()); empty != "" {
		t.at += len(empty) - 1
		t.did("removed an empty object before the arguments")
	}
	return fenced, strings.HasPrefix(t.rest(), "{")
}

// close reads what follows the object.
func (t *transcoder) close(fenced bool, tokens scrub.Filter) *jsontree.ParseError {
	t.skipBlanks()
	switch {
	case !fenced:
	case strings.HasPrefix(t.rest(), "```"):
		t.at += len("```")
	case strings.Trim(t.rest(), "`") == "":
		return &jsontree.ParseError{Offset: int64(t.at), Err: jsontree.ErrCutOff}
	default:
		return &jsontree.ParseError{Offset: int64(t.at), Err: jsontree.ErrTrailing}
	}
	for t.skipBlanks(); t.rest() != ""; t.skipBlanks() {
		token := oneToken().FindString(t.rest())
		if !slices.Contains(closers, token) && tokens.Clean(token) == token {
			return &jsontree.ParseError{Offset: int64(t.at), Err: jsontree.ErrTrailing}
		}
		t.at += len(token)
		t.did("removed a template token after the arguments")
	}
	return nil
}
