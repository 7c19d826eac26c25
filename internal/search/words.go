package search

import (
	"hash/maphash"
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"golang.org/x/text/unicode/norm"
)

// A term is the hash of something that a query and a tool can have in common,
// with its kind in the lowest bits.
type term uint64

type kind uint8

const (
	stem     kind = iota // of a word
	pair                 // of neighbouring stems
	fragment             // four letters, which find compounds and misspellings
	filler               // a word such as "on", which counts in names alone and finds nothing by itself
	spelling             // a whole name, apart from case and separators
	exact                // a whole name
	kinds    = 8
)

var seed = maphash.MakeSeed()

func newTerm(k kind, text string) term { return term(maphash.String(seed, text))*kinds + term(k) }

func (t term) kind() kind { return kind(t % kinds) }

func pairOf(first, second term) term {
	return term(maphash.Comparable(seed, [2]term{first, second}))*kinds + term(pair)
}

// A token is a run of letters or of digits, such as getUserName.
type token struct {
	words     []term // stems and fillers, in order
	whole     []term // the stem of a token of several words, so that "github" finds "GitHub"
	fragments []term
}

// A lexicon remembers tokens, since a catalogue says the same few again and again.
type lexicon map[string]*token

// read yields the tokens of text, each with the pairs that end in it. A pair
// reaches over fillers. The slice is used again.
func (l lexicon) read(text string) iter.Seq2[*token, []term] {
	return func(yield func(*token, []term) bool) {
		var last term
		var pairs []term
		for run := range runs(unaccented(text)) {
			t := l[run]
			if t == nil {
				t = newToken(run)
				l[run] = t
			}
			pairs = pairs[:0]
			for _, word := range t.words {
				if word.kind() == stem {
					if last != 0 {
						pairs = append(pairs, pairOf(last, word))
					}
					last = word
				}
			}
			if !yield(t, pairs) {
				return
			}
		}
	}
}

const (
	fragmentRunes = 4
	maxTokenRunes = 256 // more than any word or name has
)

func newToken(run string) *token {
	t, letters := new(token), []rune(run)
	if classOf(letters[0]) == unspaced {
		// Pairs of characters stand in for words, and an ideograph means something alone.
		for i, r := range letters {
			if i+1 < len(letters) || i == 0 {
				t.words = append(t.words, newTerm(stem, string(letters[i:min(i+2, len(letters))])))
			}
			if unicode.Is(unicode.Han, r) {
				t.fragments = append(t.fragments, newTerm(fragment, string(r)))
			}
		}
		return t
	}

	letters = letters[:min(len(letters), maxTokenRunes)]
	for word := range humps(letters) {
		t.words = append(t.words, wordTerm(word))
	}
	lower := strings.Map(fold, string(letters))
	if len(t.words) > 1 {
		t.whole = []term{wordTerm(lower)}
	}
	if classOf(letters[0]) == letter && !fillers[lower] {
		padded := []rune(" " + lower + " ")
		for i := range len(padded) - fragmentRunes + 1 {
			t.fragments = append(t.fragments, newTerm(fragment, string(padded[i:i+fragmentRunes])))
		}
	}
	return t
}

func wordTerm(word string) term {
	if fillers[word] {
		return newTerm(filler, word)
	}
	env := snowballstem.NewEnv(word)
	english.Stem(env)
	return newTerm(stem, env.Current())
}

// spellingOf returns the term that a name shares with its other spellings.
func spellingOf(name string) term {
	return newTerm(spelling, strings.Map(fold, strings.Join(slices.Collect(runs(unaccented(name))), "")))
}

type class uint8

const (
	separator class = iota
	letter
	digit
	unspaced // a letter of a script that does not set its words apart
)

var unspacedScripts = []*unicode.RangeTable{
	unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar,
}

func classOf(r rune) class {
	switch {
	case unicode.IsDigit(r):
		return digit
	case !unicode.IsLetter(r) && (r < utf8.RuneSelf || !unicode.IsMark(r)):
		return separator
	case r >= utf8.RuneSelf && (r == 'ー' || unicode.In(r, unspacedScripts...)): // Unicode gives the long vowel of kana no script
		return unspaced
	default:
		return letter
	}
}

// runs yields the stretches of text that are of one class, without the separators.
func runs(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		from, current := 0, separator
		for i, r := range text {
			if c := classOf(r); c != current {
				if current != separator && !yield(text[from:i]) {
					return
				}
				from, current = i, c
			}
		}
		if current != separator {
			yield(text[from:])
		}
	}
}

// humps yields the words of camelCase, folded. "getHTTPStatus" has three, and "listURLs" two.
func humps(letters []rune) iter.Seq[string] {
	return func(yield func(string) bool) {
		lower := func(i int) bool { return i < len(letters) && unicode.IsLower(letters[i]) }
		for from, i := 0, 1; i <= len(letters); i++ {
			if i == len(letters) || unicode.IsUpper(letters[i]) && (lower(i-1) || lower(i+1) && (letters[i+1] != 's' || lower(i+2))) {
				if !yield(strings.Map(fold, string(letters[from:i]))) {
					return
				}
				from = i
			}
		}
	}
}

func fold(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }

// unaccented returns text without accents, ligatures and full-width forms.
func unaccented(text string) string {
	return norm.NFC.String(strings.Map(func(r rune) rune {
		if 0x300 <= r && r <= 0x36f {
			return -1
		}
		return r
	}, norm.NFKD.String(text)))
}

// fillers are English words that say nothing of a task.
var fillers = func() map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(`a about after all also am an and any are as at be been before being both but by
		can could d did do does each for from had has have he her here him his how i if in into is it its just ll m may me might
		more most must my no nor not of off on once only or other our out over please re s shall she should so some such t than that
		the their them then there these they this those through to too up us ve very was we were what when where which while who
		whom whose why will with would you your`) {
		set[word] = true
	}
	return set
}()
