// Package style writes a JSON value as a parameter, by OpenAPI's style and explode
// or by Swagger's collectionFormat.
package style

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/toolreg/toolreg/openapi/internal/tree"
)

// A Style says how a value is written. The zero Style joins a list with commas,
// as "simple" does, and "form" without explode.
type Style struct {
	Label, Matrix, Deep bool

	// Explode makes each item or member a parameter of its own.
	Explode bool
	// Delimiter stands between items. Empty means a comma.
	Delimiter string
	// Inner has the delimiters of the lists within a list, outermost first.
	Inner []string
	// AllowReserved leaves those reserved characters unescaped that cannot end the value.
	AllowReserved bool

	// Whole writes an array or an object as JSON, and JSON writes a string so too.
	Whole, JSON bool
}

// A Pair is a name and its values, not yet escaped.
type Pair struct {
	Name   string
	Values []string
	// Keyed says that the name comes from a key of the value, and so from the model.
	Keyed bool
}

// Pairs takes a value apart. Null, and an empty array or object, give no pairs.
func (s Style) Pairs(name string, value tree.Node) ([]Pair, error) {
	switch {
	case !value.Exists():
		return nil, nil
	case s.JSON:
		return []Pair{{Name: name, Values: []string{value.JSON()}}}, nil
	case s.Whole, value.IsScalar():
		return []Pair{{Name: name, Values: []string{text(value, nil)}}}, nil
	case s.Deep:
		var w deepWriter
		err := w.write(name, value)
		return w.pairs, err
	case s.Explode:
		return s.explode(name, value), nil
	default:
		return s.join(name, value)
	}
}

func (s Style) explode(name string, value tree.Node) []Pair {
	var pairs []Pair
	for item := range value.Items() {
		if item.Exists() {
			pairs = append(pairs, Pair{Name: name, Values: []string{text(item, s.Inner)}})
		}
	}
	for key, member := range value.Members() {
		if member.Kind() == tree.Array {
			for _, p := range s.explode(key, member) {
				p.Keyed = true
				pairs = append(pairs, p)
			}
		} else if member.Exists() {
			pairs = append(pairs, Pair{Name: key, Values: []string{text(member, nil)}, Keyed: true})
		}
	}
	return pairs
}

func (s Style) join(name string, value tree.Node) ([]Pair, error) {
	var values []string
	for item := range value.Items() {
		if item.Exists() {
			values = append(values, text(item, s.Inner))
		}
	}
	for key, member := range value.Members() {
		if member.Exists() {
			values = append(values, key, text(member, nil))
		}
	}
	if values == nil {
		return nil, nil
	}
	// A comma within an item is escaped and one between items is not. Any other delimiter looks the same in both places.
	for _, v := range values {
		if s.delimiter() != "," && strings.Contains(v, s.delimiter()) {
			return nil, fmt.Errorf("an item must not hold %q, which stands between the items", s.delimiter())
		}
	}
	return []Pair{{Name: name, Values: values}}, nil
}

func (s Style) delimiter() string { return cmp.Or(s.Delimiter, ",") }

// text returns a scalar as it is, and a list joined by the first of the delimiters.
// OpenAPI has no style for anything else within a value, so that is JSON.
func text(value tree.Node, delimiters []string) string {
	if value.IsScalar() {
		return value.Text()
	}
	if value.Kind() != tree.Array || len(delimiters) == 0 {
		return value.JSON()
	}
	var items []string
	for item := range value.Items() {
		items = append(items, text(item, delimiters[1:]))
	}
	return strings.Join(items, delimiters[0])
}

// maxDeepNames bounds the names of a deepObject together. Each repeats the keys
// above it, so they could take far more memory than the value does.
const maxDeepNames = 16 << 20

// A deepWriter writes a[b][0]=c. OpenAPI defines one level, and servers read the others so.
type deepWriter struct {
	pairs []Pair
	size  int
}

func (w *deepWriter) write(name string, value tree.Node) error {
	w.size += len(name)
	if w.size > maxDeepNames {
		return fmt.Errorf("its keys come to more than %d MiB in the request; send fewer or shorter ones", maxDeepNames>>20)
	}
	if value.IsScalar() {
		w.pairs = append(w.pairs, Pair{Name: name, Values: []string{value.Text()}, Keyed: true})
	}
	index := 0
	for item := range value.Items() {
		if err := w.write(name+"["+strconv.Itoa(index)+"]", item); err != nil {
			return err
		}
		index++
	}
	for key, member := range value.Members() {
		if strings.ContainsAny(key, "[]") {
			return fmt.Errorf("the key %q must not hold a square bracket; nest an object instead", tree.Shorten(key, 100))
		}
		if err := w.write(name+"["+key+"]", member); err != nil {
			return err
		}
	}
	return nil
}
