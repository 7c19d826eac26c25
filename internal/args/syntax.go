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
	"github.com/toolreg/toolreg/internal/schema/validate"
)

// Repair mends the slips that models make in arguments, where only one
// reading is possible and nothing is lost. It never completes cut-off text.
//
// General JSON repair libraries guess: they close open strings and brackets,
// which turns half a file into a successful write.

var (
	openingFence = lazyregexp.New("^```(?i:json[5c]?|javascript|js|python|py)?")
	leadingEmpty = lazyregexp.New(`^\{` + spacing + `\}` + spacing + `\{`)
	oneToken     = lazyregexp.New(`^(?:<[^<>=\s]{1,64}>|\[/?[A-Za-z_]{1,64}\])`)
)

// closers end a call in some templates, yet are too common in honest text for
// the sanitizer to count them as tokens.
var closers = []string{"</s>", "</function>", "</invoke>", "</parameter>", "</arguments>"}

var (
	errEscape     = errors.New("invalid escape in a string")
	errSpareBrace = errors.New("there is one closing brace too many, and an inner object may have been closed early")
)

// A syntaxRepair is a text that was not JSON, rewritten. What could not be mended
// is left in it for the parser to refuse.
type syntaxRepair struct {
	mended     string
	done       []string             // what was repaired; nil if nothing was, or the text holds no object
	around     *jsontree.ParseError // a fault that lies around the object, or in a mix of languages
	spareBrace int                  // the place of the first one after the object, or 0
}

// repairSyntax rewrites a text that is not JSON, and says what it did.
func repairSyntax(text string, tokens scrub.Filter) (repair syntaxRepair) {
	t := transcoder{text: text}
	fenced, ok := t.open()
	if !ok {
		return syntaxRepair{}
	}
	t.value()
	if len(t.nesting) == 0 {
		repair.spareBrace = t.skipSpareClosers()
		repair.around = t.close(fenced, tokens)
	}
	if at := t.foreignEscape(); at > 0 {
		repair.around = &jsontree.ParseError{Offset: int64(at), Err: errEscape}
	}
	repair.mended = t.out.String()
	repair.done = t.done
	return repair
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
	rest := trimSpacing(s)
	if rest == "" || strings.IndexByte("[{(", rest[0]) < 0 {
		return nil
	}
	t := transcoder{text: s}
	t.skipBlanks()
	t.value()
	spareBrace := 0
	if rest[0] == '{' {
		spareBrace = t.skipSpareClosers()
	}
	t.skipBlanks()
	if t.rest() != "" || t.foreignEscape() > 0 {
		return nil
	}
	literal := arena.Try(t.out.String())
	if literal != nil && spareBrace > 0 && validate.MayCloseEarly(literal) {
		return nil
	}
	return literal
}

// open reads what stands before the object, and reports whether there is one.
func (t *transcoder) open() (fenced, ok bool) {
	t.skipBlanks()
	if fence := openingFence().FindString(t.rest()); fence != "" {
		t.at += len(fence)
		fenced = true
		t.skipBlanks()
		t.did("removed a code fence")
	}
	if empty := leadingEmpty().FindString(t.rest()); empty != "" {
		t.at += len(empty) - 1
		t.did("removed an empty object before the arguments")
	}
	return fenced, strings.HasPrefix(t.rest(), "{")
}

// skipSpareClosers reads the closing braces and brackets that follow a whole object.
// It returns the place of the first brace among them, or 0.
func (t *transcoder) skipSpareClosers() (firstBrace int) {
	for t.skipBlanks(); t.rest() != ""; t.skipBlanks() {
		c := t.rest()[0]
		if c != '}' && c != ']' {
			break
		}
		if c == '}' && firstBrace == 0 {
			firstBrace = t.at
		}
		t.at++
		t.did("removed a spare closing bracket")
	}
	return firstBrace
}

// close reads what follows the object and its spare closers.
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
