// Package doccomment finds the doc comments of types, fields and functions in Go source.
package doccomment

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"reflect"
	"strconv"
	"strings"
	"sync"
)

// A Tree holds the declarations of a source tree. It is read-only.
type Tree struct{ decls map[symbol][]*decl }

// A symbol names a declaration. A struct without a name has the zero symbol.
type symbol struct{ pkg, typ, fn string }

type decl struct {
	dir, doc string
	isStruct bool
	fields   map[string]fieldDecl
	source   symbol // the named type that it is defined as, if any
}

type fieldDecl struct{ tag, doc string }

type file struct{ name, text string }

// trees holds a func() (*Tree, error) for each source, or each digest of one.
var trees sync.Map

// Load parses the Go files in source and its folders, once in the life of the
// program. A source that cannot be compared, such as a map, is known by its contents.
func Load(source fs.FS) (*Tree, error) {
	if source == nil {
		return nil, errors.New("its source is nil; pass an embed.FS filled by //go:embed *.go")
	}
	var key any = source
	files := sync.OnceValues(func() ([]file, error) { return read(source) })
	if !reflect.ValueOf(source).Comparable() {
		contents, _ := files() // an error is reported below
		key = sha256.Sum256(fmt.Appendf(nil, "%q", contents))
	}
	load, _ := trees.LoadOrStore(key, sync.OnceValues(func() (*Tree, error) {
		contents, err := files()
		if err != nil {
			return nil, err
		}
		return parse(contents)
	}))
	tree, err := load.(func() (*Tree, error))()
	if err != nil {
		trees.Delete(key)
	}
	return tree, err
}

func read(source fs.FS) (files []file, err error) {
	err = fs.WalkDir(source, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || path.Ext(name) != ".go" {
			return err
		}
		text, err := fs.ReadFile(source, name)
		files = append(files, file{name, string(text)})
		return err
	})
	switch {
	case err != nil:
		return nil, fmt.Errorf("its source cannot be read: %w; embed it with //go:embed *.go", err)
	case files == nil:
		return nil, errors.New("its source has no Go files; embed them with //go:embed *.go")
	default:
		return files, nil
	}
}

func parse(files []file) (*Tree, error) {
	tree := &Tree{decls: map[symbol][]*decl{}}
	for _, f := range files {
		syntax, err := parser.ParseFile(token.NewFileSet(), f.name, f.text, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return nil, fmt.Errorf("its source does not parse: %w; mend the file, or leave it out of the //go:embed pattern", err)
		}
		tree.add(path.Dir(f.name), syntax)
	}
	return tree, nil
}

// add takes in the declarations of a file, those inside functions too.
func (t *Tree) add(dir string, syntax *ast.File) {
	declare := func(name symbol, doc *ast.CommentGroup, typ ast.Expr) {
		d := &decl{dir: dir, doc: textOf(doc)}
		if s, ok := typ.(*ast.StructType); ok {
			d.isStruct, d.fields = true, fieldsOf(s)
		} else {
			d.source = symbolIn(name.pkg, typ)
		}
		t.decls[name] = append(t.decls[name], d)
	}
	named := map[ast.Expr]bool{}
	ast.Inspect(syntax, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.FuncDecl:
			name := symbol{pkg: syntax.Name.Name, fn: n.Name.Name}
			if n.Recv.NumFields() > 0 {
				name.typ = nameOf(n.Recv.List[0].Type)
			}
			declare(name, n.Doc, nil)
		case *ast.GenDecl:
			for _, spec := range n.Specs {
				if spec, ok := spec.(*ast.TypeSpec); ok && !spec.Assign.IsValid() {
					if spec.Doc == nil && len(n.Specs) == 1 {
						spec.Doc = n.Doc
					}
					named[spec.Type] = true
					declare(symbol{pkg: syntax.Name.Name, typ: spec.Name.Name}, spec.Doc, spec.Type)
				}
			}
		case *ast.StructType:
			if !named[n] {
				declare(symbol{}, nil, n)
			}
		}
		return true
	})
}

func fieldsOf(s *ast.StructType) map[string]fieldDecl {
	fields := map[string]fieldDecl{}
	for _, f := range s.Fields.List {
		field := fieldDecl{doc: textOf(f.Doc)}
		if field.doc == "" {
			field.doc = textOf(f.Comment)
		}
		if f.Tag != nil {
			field.tag, _ = strconv.Unquote(f.Tag.Value) // the parser has checked it
		}
		if f.Names == nil {
			fields[nameOf(f.Type)] = field
		}
		for _, name := range f.Names {
			fields[name.Name] = field
		}
	}
	return fields
}

// symbolIn returns the type that an expression in a package names, or the zero symbol.
func symbolIn(pkg string, typ ast.Expr) symbol {
	switch typ := ast.Unparen(typ).(type) {
	case *ast.Ident:
		return symbol{pkg: pkg, typ: typ.Name}
	case *ast.SelectorExpr:
		return symbol{pkg: nameOf(typ.X), typ: typ.Sel.Name}
	case *ast.IndexExpr:
		return symbolIn(pkg, typ.X)
	case *ast.IndexListExpr:
		return symbolIn(pkg, typ.X)
	default:
		return symbol{}
	}
}

// nameOf returns the bare name of a receiver's or an embedded field's type.
func nameOf(typ ast.Expr) string {
	switch typ := ast.Unparen(typ).(type) {
	case *ast.Ident:
		return typ.Name
	case *ast.SelectorExpr:
		return typ.Sel.Name
	case *ast.StarExpr:
		return nameOf(typ.X)
	case *ast.IndexExpr:
		return nameOf(typ.X)
	case *ast.IndexListExpr:
		return nameOf(typ.X)
	default:
		return ""
	}
}

func textOf(comments *ast.CommentGroup) string { return strings.TrimSpace(comments.Text()) }
