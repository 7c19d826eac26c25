package toolreg

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"reflect"
	"runtime"
	"slices"

	"github.com/toolreg/toolreg/internal/schema/fromtype"
)

// TypeSchema gives T a JSON Schema, wherever T occurs in a tool's arguments or
// result, and leaves decoding to T. Beside [MapType] it describes the wire type.
// A result that breaks it is [ErrInvalidOutput]. Its formats are enforced on arguments,
// and its defaults are filled in.
//
// The schema may refer within itself. It is read as draft 2020-12, with the mends that
// [Raw] lists, and is [ErrInvalidSchema] if it does not compile. It replaces the schema
// of a struct, and so is open unless it says otherwise. A call with a key that is no
// field is refused all the same.
//
// In a result, what an interface holds is not checked, nor is a slice of a uint8 type,
// which is base64. A type that has an unmarshal method and no marshal method keeps its
// own schema there, if it is a struct or is written as another JSON type.
//
// # Type options
//
// Like [Enum], [MapType], [SQLNulls] and [DocComments], it is for tools from [Func] and
// from tags. These options hold at any depth and for the keys of maps. They take effect
// before any [Edit], whatever their order.
//
// Given to [Func], they hold in a direct call, behind a wrapper and in any registry.
// Given to [Registry.Register], they add to the tool's own in that registry: the schemas
// are derived again, and an Edit that was given to Func runs again on them. They leave
// alone a tool that has no Go types, such as one from [Raw] or an MCP server. They cannot
// reach through a wrapper or into another registry, so the registration fails if they
// would change a tool there, or if the wrapper keeps its tool in an unexported field.
//
// Options that cannot hold are [ErrInvalidTool], with their file and line:
//   - two of one kind that differ for one type;
//   - an empty Enum, or a value that the type's schema or decoder refuses;
//   - a MapType that leads back to itself;
//   - an option for a type that a struct embeds;
//   - source that does not parse.
func TypeSchema[T any](schema string) ToolOption {
	return newTypeOption(fromtype.SchemaOption[T](schema))
}

// Enum limits T to the values, as they are written in JSON, wherever T occurs in
// a tool's arguments or result. A result with another is [ErrInvalidOutput].
func Enum[T any](values ...T) ToolOption { return newTypeOption(fromtype.EnumOption(values)) }

// MapType shows, reads and writes T as Wire, wherever T occurs in a tool's
// arguments or result. If Wire is a pointer, null is admitted and read gets nil
// for it, and a field of type T is optional. An absent field stays zero, without
// a call of read. A nil T is written as null, without a call of write.
// The defaults of Wire's fields are filled in. What an interface holds is mapped in
// a result, and not in arguments.
//
// An error from read is [ErrInvalidArgs], and the model reads it with the field's
// path. One from write is [ErrInvalidOutput]. Both may be called concurrently, and
// more than once for a value.
//
// Two MapTypes for one type contradict each other unless they have the very same
// functions, so make one and share it.
func MapType[T, Wire any](read func(Wire) (T, error), write func(T) (Wire, error)) ToolOption {
	return newTypeOption(fromtype.MapOption(read, write))
}

// SQLNulls shows, reads and writes each nullable database type as its value or
// null, wherever one occurs in a tool's arguments or result. Such a type is a struct
// that has a field Valid bool and implements [database/sql.Scanner], as
// sql.NullString, sql.Null[T], sqlc's nullable enums and most of pgx's pgtype do.
//
// A field of such a type is required, since leaving it out would write NULL, unless
// it is a pointer or has omitempty, omitzero or a default. A pointer is nil only
// where the field is absent. In its tag, default=null means NULL.
//
// A type that has JSON methods keeps its own form, and its schema has the JSON type
// that those write. To learn that, the registration calls MarshalJSON and Value on a
// few samples. Arguments take no NaN and no infinity unless a [TypeSchema] admits
// them; a result may hold them.
//
// A type with no JSON form and no single field for its value, such as pgtype's
// Interval, Time, Range or Array, is [ErrInvalidTool], and in an interface of a result
// [ErrInvalidOutput]. Give it a [MapType], which takes the place of this option for
// its type. A struct whose method Value does not give NULL for its zero value is
// left as it is.
func SQLNulls() ToolOption { return newTypeOption(fromtype.SQLNullsOption()) }

// DocComments makes the doc comment of a tagged method, a type or a field its
// description, where no tag gives one. source holds the Go files, most often by
// //go:embed *.go, and is parsed once, with all its folders, however many tools use it.
//
// A tagged function's comment serves too, and so does one at the end of a field's line.
// A field's comment wins over its type's.
//
// A type is matched by the name of its package, its own name and the names of its
// fields. One that is defined as another, as in "type Args db.Row", has its own comment
// and the other's for its fields. If two declarations match, their tags and then their
// folders decide; failing that, neither is used.
func DocComments(source fs.FS) ToolOption { return newTypeOption(fromtype.DocsOption(source)) }

// A typeOption takes part in deriving the schemas, and so has no edit to make afterwards.
type typeOption struct{ option *fromtype.Option }

func (typeOption) applyTool(*Definition)           {}
func (o typeOption) applyRegister(r *registration) { r.types = append(r.types, o.option) }

func newTypeOption(o *fromtype.Option) typeOption {
	_, file, line, _ := runtime.Caller(2)
	o.Place = fmt.Sprintf("%s:%d", path.Base(file), line)
	return typeOption{o}
}

// typesAmong returns the type options of opts, and then more.
func typesAmong(opts []ToolOption, more []*fromtype.Option) (types []*fromtype.Option) {
	for _, opt := range opts {
		if o, ok := opt.(typeOption); ok {
			types = append(types, o.option)
		}
	}
	return append(types, more...)
}

// underivable returns the error of a tool whose schemas cannot be derived.
func underivable(name string, err error) *Error {
	if errors.Is(err, fromtype.ErrGivenSchema) {
		return invalid(ErrInvalidSchema, name, err)
	}
	return invalid(ErrInvalidTool, name, err)
}

// retype returns a tool and its definition under the registration's type options.
func (reg *registration) retype(tool Tool, def Definition) (Tool, Definition) {
	if reg.types == nil {
		return tool, def
	}
	if t, ok := tool.(*typedTool); ok {
		t = t.fn.withTypes(reg.types)
		return t, t.def.clone()
	}
	if _, err := fromtype.NewRules(reg.types); err != nil {
		def.unusable = underivable(def.Name, err)
	} else if reg.misses(tool, 0) {
		def.unusable = invalid(ErrInvalidTool, def.Name, errOutOfReach)
	}
	return tool, def
}

var errOutOfReach = errors.New("a type option given to Register cannot reach its Go types, which are behind a wrapper or in another registry; " +
	"give the option where the tool is made or first registered, and register this one without it")

// maxWrappers stops a wrapper that holds itself.
const maxWrappers = 32

// misses reports whether the registration's type options would change a typed
// tool that tool stands for, or may where a wrapper keeps its tool private.
func (reg *registration) misses(tool Tool, depth int) bool {
	switch t := tool.(type) {
	case *registeredTool:
		return reg.misses(t.entry.tool, depth)
	case *typedTool:
		u := t.fn.withTypes(slices.Concat(t.added, reg.types))
		return t.output == nil || u.output == nil || t.def.Description != u.def.Description ||
			t.input.Mapped != u.input.Mapped || !bytes.Equal(t.input.Schema, u.input.Schema) ||
			t.output.Mapped != u.output.Mapped || !bytes.Equal(t.output.Schema, u.output.Schema)
	}
	wrapper := reflect.Indirect(reflect.ValueOf(tool))
	if wrapper.Kind() != reflect.Struct {
		return false
	}
	for field, v := range wrapper.Fields() {
		if field.Type.Implements(reflect.TypeFor[Tool]()) && !v.IsZero() &&
			(!v.CanInterface() || depth == maxWrappers || reg.misses(v.Interface().(Tool), depth+1)) {
			return true
		}
	}
	return false
}
