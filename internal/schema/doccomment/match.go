package doccomment

import (
	"net/url"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

// Trees are source trees that are searched as one.
type Trees []*Tree

// Type returns the doc comment of t, or "".
func (trees Trees) Type(t reflect.Type) string {
	if trees == nil {
		return ""
	}
	return trees.ofType(symbolOf(t), t, func(d *decl) string { return d.doc })
}

// Field returns the doc comment of a struct's field, or else the comment on its line, or "".
func (trees Trees) Field(owner reflect.Type, name string) string {
	if trees == nil {
		return ""
	}
	return trees.field(symbolOf(owner), owner, name, nil)
}

// field follows a type that is defined as another to the struct that declares the field.
func (trees Trees) field(typ symbol, owner reflect.Type, name string, followed []symbol) string {
	if slices.Contains(followed, typ) {
		return ""
	}
	return trees.ofType(typ, owner, func(d *decl) string {
		if d.isStruct {
			return d.fields[name].doc
		}
		return trees.field(d.source, owner, name, append(followed, typ))
	})
}

func (trees Trees) ofType(name symbol, t reflect.Type, doc func(*decl) string) string {
	return trees.best(name, t.PkgPath(), doc, func(d *decl) int { return d.fit(t) })
}

func symbolOf(t reflect.Type) symbol {
	if t.Name() == "" {
		return symbol{}
	}
	pkg, _, _ := strings.Cut(t.String(), ".")
	name, _, _ := strings.Cut(t.Name(), "[")
	return symbol{pkg: pkg, typ: name}
}

var predeclared = regexp.MustCompile(`^(any|bool|byte|error|rune|string|uintptr|(u?int|float|complex)[0-9]*)$`)

// fit is 0 if d cannot declare t, 1 if it is defined as a type that may be a struct
// like t, 2 if it has the fields of t, and 3 if their tags agree too.
func (d *decl) fit(t reflect.Type) int {
	if t.Kind() == reflect.Struct && d.source.typ != "" && !predeclared.MatchString(d.source.typ) {
		return 1
	}
	if d.isStruct != (t.Kind() == reflect.Struct) {
		return 0
	}
	fit, names := 3, map[string]bool{}
	for i := 0; d.isStruct && i < t.NumField(); i++ {
		f := t.Field(i)
		declared, ok := d.fields[f.Name]
		if names[f.Name] = true; !ok {
			return 0
		}
		if declared.tag != string(f.Tag) {
			fit = 2
		}
	}
	if len(names) != len(d.fields) || t.Name() == "" && fit < 3 {
		return 0
	}
	return fit
}

// best returns the comment of the declaration that fits best, and then of the one
// in the package's own folder. Where that leaves two comments, it returns neither.
func (trees Trees) best(name symbol, pkgPath string, doc func(*decl) string, fit func(*decl) int) (text string) {
	top := 1
	for _, tree := range trees {
		for _, d := range tree.decls[name] {
			score := 2 * fit(d)
			if score > 0 && strings.HasSuffix("/"+pkgPath, "/"+d.dir) {
				score++
			}
			if score > top {
				top, text = score, doc(d)
			} else if score == top && doc(d) != text {
				text = ""
			}
		}
	}
	return text
}

// Method returns the doc comment of a method that t declares, or "".
func (trees Trees) Method(t reflect.Type, method string) string {
	name := symbolOf(t)
	declared, fits := false, false
	for _, tree := range trees {
		for _, d := range tree.decls[name] {
			declared, fits = true, fits || d.fit(t) > 0
		}
	}
	if name.fn = method; declared && !fits || name.typ == "" {
		return ""
	}
	return trees.ofFunc(name, t.PkgPath())
}

// linkName matches what the runtime calls a function: path.Func, path.T.Method or path.(*T[...]).Method.
var linkName = regexp.MustCompile(`^((?:.*/)?[^./]+)\.(?:\(?\*?([^.\[)]+)(?:\[\.\.\.\])?\)?\.)?([^.\[]+)(?:\[\.\.\.\])?$`)

// Func returns the doc comment of the function or method that the runtime calls
// by this name, or "". That name has the path of its package, which need not end
// in the package's name, so a type of the same package is asked for it first.
func (trees Trees) Func(linked string, param reflect.Type) string {
	m := linkName.FindStringSubmatch(linked)
	if m == nil {
		return ""
	}
	pkgPath, _ := url.PathUnescape(m[1]) // the linker escaped it
	name := symbol{pkg: path.Base(pkgPath), typ: m[2], fn: m[3]}
	if param.PkgPath() == pkgPath {
		name.pkg = symbolOf(param).pkg
	}
	return trees.ofFunc(name, pkgPath)
}

func (trees Trees) ofFunc(name symbol, pkgPath string) string {
	return trees.best(name, pkgPath, func(d *decl) string { return d.doc }, func(*decl) int { return 1 })
}
