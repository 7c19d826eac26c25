package fastpath

import (
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Decoder says how JSON maps onto a type made of plain structs, maps, slices,
// pointers, scalars and times. Like a Plan it can only succeed: whatever it gives
// up on, such as a number that may not fit, is for the full decoder.
type Decoder struct {
	Elem   *Decoder // of a pointer, a slice or a map
	Fields []Field  // of a struct; at most MaxFields
	Time   bool     // the type is time.Time
}

// MaxFields is how many fields the set of those that were given has room for.
const MaxFields = 256

// A Field is the key of a struct's field, and the way to it.
type Field struct {
	*Decoder
	Name   string
	Index  []int
	Absent string // the JSON that stands in if it is not given, with its own defaults filled in
}

// Decode is Accepts, and in the same pass decodes text into the zero value that
// into points to. If it reports false, that is zero again. A nil Plan accepts any value.
func (p *Plan) Decode(text string, d *Decoder, into any) bool {
	v := reflect.ValueOf(into).Elem()
	ok := p.read(text, target{d, v})
	if !ok {
		v.SetZero()
	}
	return ok
}

// A target is where a value goes. The zero target is nowhere.
type target struct {
	*Decoder
	v reflect.Value
}

// pointee returns the target at the end of t's pointers, which it makes.
func (t target) pointee() target {
	for t.v.Kind() == reflect.Pointer {
		t.v.Set(reflect.New(t.v.Type().Elem()))
		t = target{t.Elem, t.v.Elem()}
	}
	return t
}

func (t target) setBool(b bool) bool {
	if t.v.Kind() == reflect.Bool {
		t.v.SetBool(b)
		return true
	}
	return t.Decoder == nil
}

// setNumber takes a number, and the float64 nearest to it.
func (t target) setNumber(literal string, plain bool, rounded float64) bool {
	switch v := t.v; {
	case t.Decoder == nil:
		return true
	case v.CanInt() && plain:
		n, err := int64(rounded), error(nil)
		if len(literal) > maxExactDigits {
			n, err = strconv.ParseInt(literal, 10, 64)
		}
		v.SetInt(n)
		return err == nil && !v.OverflowInt(n)
	case v.CanUint() && plain:
		n, err := strconv.ParseUint(literal, 10, 64)
		v.SetUint(n)
		return err == nil && !v.OverflowUint(n)
	case v.CanFloat():
		if v.Kind() != reflect.Float64 {
			rounded, _ = strconv.ParseFloat(literal, 32) // an infinity, if it is too large
		}
		v.SetFloat(rounded)
		// Below 2^24 even a float32 holds every integer. Zero may be an underflow.
		return math.Abs(rounded) < 1<<24 && (rounded != 0 || strings.Trim(literal, "0.") == "")
	default:
		return false
	}
}

// parseTime reads a time that is spelled as every reader of RFC 3339 takes it.
// By itself, time.Parse also takes an hour of one digit, a comma, and a zone of 24:60.
func parseTime(s string) (time.Time, bool) {
	at, err := time.Parse(time.RFC3339, s)
	if err != nil || s[13] != ':' || s[19] == ',' {
		return at, false
	}
	zone := s[len(s)-5:]
	return at, s[len(s)-1] == 'Z' || zone[:2] < "24" && zone[3:] < "60"
}

// item returns the target of the next item of a slice. The n before it took read
// bytes of the text, and left are still to come.
func (t target) item(n, read, left int) target {
	if t.Decoder == nil {
		return t
	}
	if n == t.v.Cap() {
		room := max(n, min(3*n, 24), 2) // much at first, where each step costs more than it copies
		if n > 0 && n < 32 {
			room = min(room, 1+n*left/read) // but for no more such items than the text can hold
		}
		t.v.Grow(room)
	}
	t.v.SetLen(n + 1)
	return target{t.Elem, t.v.Index(n)}
}

// A fieldSet holds the fields of a struct that were given.
type fieldSet [MaxFields / 64]uint64

// field returns the number of the named field, or -1. It is most often that of the key.
func (t target) field(name string, guess int) int {
	if 0 <= guess && guess < len(t.Fields) && t.Fields[guess].Name == name {
		return guess
	}
	return slices.IndexFunc(t.Fields, func(f Field) bool { return f.Name == name })
}

// at returns the target of a field, and makes the embedded structs on the way to it.
func (t target) at(f *Field) target {
	v := t.v.Field(f.Index[0])
	for _, i := range f.Index[1:] {
		if v.Kind() == reflect.Pointer && v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		v = reflect.Indirect(v).Field(i)
	}
	return target{f.Decoder, v}
}

// member reads the value of a key into a struct or a map. index is the key's
// number in the schema, or -1.
func (c *check) member(r *rule, into target, name string, index int, given *fieldSet) bool {
	switch into.v.Kind() {
	case reflect.Struct:
		i := into.field(name, index)
		if i < 0 {
			return false
		}
		given[i/64] |= 1 << (i % 64)
		return c.value(r, 0, into.at(&into.Fields[i]))
	case reflect.Map:
		key, elem := reflect.New(into.v.Type().Key()).Elem(), reflect.New(into.v.Type().Elem()).Elem()
		key.SetString(strings.Clone(name))
		ok := c.value(r, 0, target{into.Elem, elem})
		into.v.SetMapIndex(key, elem)
		return ok
	default:
		return c.value(r, 0, into)
	}
}

// fill gives the fields that were not given their defaults.
func (c *check) fill(into target, given *fieldSet) bool {
	for i := 0; !c.filling && i < len(into.Fields); i++ {
		if f := &into.Fields[i]; f.Absent != "" && given[i/64]&(1<<(i%64)) == 0 {
			outer := *c // a second check would be an allocation
			*c = check{scanner: scanner{s: f.Absent}, Plan: anyValue, fuel: spareFuel, filling: true}
			ok := c.own(anything, into.at(f))
			if *c = outer; !ok {
				return false
			}
		}
	}
	return true
}
