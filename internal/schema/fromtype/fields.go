package fromtype

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// A field is a struct field that JSON sees, in the struct itself or in one that it embeds.
type field struct {
	reflect.StructField
	owner    reflect.Type
	name     string
	named    bool // by its tag
	options  []string
	path     []int
	indirect bool // reached through an embedded pointer
	leftOut  bool // of arguments, by its own tag or that of a struct on the way
	withheld bool // from results, likewise
}

func (f field) has(option string) bool { return slices.Contains(f.options, option) }

func (f field) errorf(format string, args ...any) error {
	return fmt.Errorf("field %s of %s: %w", f.Name, typeName(f.owner), fmt.Errorf(format, args...))
}

func typeName(t reflect.Type) string {
	if t.Name() == "" && t.Kind() == reflect.Struct {
		return "the struct"
	}
	return t.String()
}

// fieldsOf returns the fields of a struct as the JSON packages resolve them:
// the shallowest of a name wins, then the tagged one, and a tie hides both.
// rest is the embedded map that takes all other keys, if there is one.
func fieldsOf(t reflect.Type, dir direction) (fields []field, rest *field, err error) {
	var rests []field
	seen := map[reflect.Type]bool{}
	for level := []field{{StructField: reflect.StructField{Type: t}}}; len(level) > 0; {
		var next []field
		for i, outer := range level {
			owner := indirect(outer.Type)
			if seen[owner] {
				continue
			}
			// A struct that is embedded twice ties with itself, but what it embeds is met once.
			again := slices.ContainsFunc(level[:i], func(f field) bool { return indirect(f.Type) == owner })
			for sf := range owner.Fields() {
				f, ok := newField(outer, sf, dir)
				switch embeds := sf.Anonymous && !f.named || dir == input && f.has("embed"); {
				case !ok:
				case dir == input && strings.ContainsAny(f.name, "'\"`\\"):
					return nil, nil, f.errorf("its json name holds a quote or a backslash, which decoders read differently; rename it")
				case dir == input && !sf.IsExported() && sf.Type.Kind() == reflect.Pointer:
					return nil, nil, f.errorf("an embedded pointer to an unexported struct cannot be set; embed it by value")
				case embeds && indirect(sf.Type).Kind() == reflect.Struct:
					f.indirect = f.indirect || sf.Type.Kind() == reflect.Pointer
					if !again {
						next = append(next, f)
					}
				case dir == input && f.has("embed"):
					rests = append(rests, f)
				default:
					fields = append(fields, f)
				}
			}
		}
		for _, outer := range level {
			seen[indirect(outer.Type)] = true
		}
		level = next
	}
	if len(rests) == 1 || len(rests) > 1 && len(rests[0].path) < len(rests[1].path) {
		rest = &rests[0]
	}
	return dominant(fields), rest, nil
}

func newField(outer field, sf reflect.StructField, dir direction) (field, bool) {
	tag := sf.Tag.Get("json")
	name, options, _ := strings.Cut(tag, ",")
	if dir == output && strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("!#$%&()*+-./:;<=>?@[]^_{|}~ ", r)
	}) {
		name = "" // encoding/json passes over such a name
	}
	f := field{
		StructField: sf,
		owner:       indirect(outer.Type),
		name:        cmp.Or(name, sf.Name),
		named:       name != "",
		options:     strings.Split(options, ","),
		path:        slices.Concat(outer.path, sf.Index),
		indirect:    outer.indirect,
		leftOut:     outer.leftOut || sf.Tag.Get("jsonschema") == "-",
		withheld:    dir == output && (outer.withheld || isWithheld(sf.Tag)),
	}
	return f, tag != "-" && (sf.IsExported() || sf.Anonymous && indirect(sf.Type).Kind() == reflect.Struct)
}

func dominant(fields []field) []field {
	rank := func(f field) int {
		if f.named {
			return 2 * len(f.path)
		}
		return 2*len(f.path) + 1
	}
	slices.SortStableFunc(fields, func(a, b field) int { return cmp.Or(strings.Compare(a.name, b.name), rank(a)-rank(b)) })
	var kept []field
	for i, f := range fields {
		beaten := i > 0 && fields[i-1].name == f.name
		tied := i+1 < len(fields) && fields[i+1].name == f.name && rank(fields[i+1]) == rank(f)
		if !beaten && !tied {
			kept = append(kept, f)
		}
	}
	slices.SortFunc(kept, func(a, b field) int { return slices.Compare(a.path, b.path) })
	return kept
}

// indirect returns the type at the end of t's pointers. A pointer type that
// leads back to itself is returned as it is.
func indirect(t reflect.Type) reflect.Type {
	for hops := 0; t.Kind() == reflect.Pointer && hops < 8; hops++ {
		t = t.Elem()
	}
	return t
}

var tagPair = regexp.MustCompile(`^ *([^\x00-\x20:"\x7F]+):("(?:[^"\\]|\\.)*")`)

// Lookup is StructTag.Lookup, except that it reports a key which is there twice
// or cannot be read. The standard library takes that for no key at all.
func Lookup(tag reflect.StructTag, key string) (value string, ok bool, err error) {
	rest, count := string(tag), 0
	for pair := tagPair.FindStringSubmatch(rest); pair != nil; pair = tagPair.FindStringSubmatch(rest) {
		// A key that follows a comma has that comma in its name.
		if strings.TrimLeft(pair[1], ",;") == key || strings.HasSuffix(pair[2], " "+key+`:"`) && !strings.HasPrefix(rest[len(pair[0]):]+" ", " ") {
			count++
		}
		rest = rest[len(pair[0]):]
	}
	value, ok = tag.Lookup(key)
	if count > 1 || count == 1 && !ok || strings.Contains(rest, key+":") {
		return "", false, fmt.Errorf(`its %s tag cannot be read; write %[1]s:"…" once, with one space between tags and each backslash doubled`, key)
	}
	return value, ok, nil
}
