package restore

import (
	"slices"
	"strings"

	"github.com/toolreg/toolreg/internal/jsontree"
)

// The limits of a walk. They are looser than those of validation.
const (
	baseSteps     = 4_000_000
	stepsPerValue = 16
	maxHops       = 32 // from a schema to another for the same value
)

// Undo makes arguments, in place, what the tool's own schema describes, and
// reports whether that changed them. It is done if no repair can give it more to do.
func (p *Plan) Undo(doc *jsontree.Node) (changed, done bool) {
	w := walk{Plan: p, steps: baseSteps + stepsPerValue*doc.Count()}
	if w.value(doc, []reading{{p.root, true}}); !w.spend(0) {
		w.renameAll(doc, p.names)
	} else if len(p.told) > 0 {
		w.renameAll(doc, p.told)
	}
	return w.changes > 0, !p.maySpell(doc)
}

// maySpell reports whether v holds an alias, a null that may mean absent, or a string
// that may be a literal with an object in it, if only behind an escape.
func (p *Plan) maySpell(v *jsontree.Node) bool {
	for _, m := range v.Members {
		if _, alias := p.names[m.Name]; alias || m.Value.Is(jsontree.Null) && p.optional[m.Name] || p.maySpell(m.Value) {
			return true
		}
	}
	if text := strings.TrimSpace(v.Str()); text != "" {
		return strings.ContainsAny(text[:1], "{[(") && strings.ContainsAny(text, `{\`)
	}
	return slices.ContainsFunc(v.Items, p.maySpell)
}

// A walk goes down a document once, with all the shapes that may describe each value.
type walk struct {
	*Plan
	steps   int // that are left
	changes int
}

// A reading is a shape that may describe a value. It is likely unless it came
// through an alternative that the value does not fit, while it fits another.
type reading struct {
	*shape
	likely bool
}

func (w *walk) spend(n int) bool {
	w.steps = max(w.steps-n, -1)
	return w.steps >= 0
}

// renameAll undoes aliases without regard to their place. One that was left
// would pass validation as an undeclared key, and its value be lost.
func (w *walk) renameAll(v *jsontree.Node, names map[string]string) {
	for i, m := range v.Members {
		if name, ok := names[m.Name]; ok {
			v.Members[i].Name = name
			w.changes++
		}
		w.renameAll(m.Value, names)
	}
	for _, item := range v.Items {
		w.renameAll(item, names)
	}
}

func (w *walk) value(v *jsontree.Node, given []reading) {
	switch {
	case len(given) == 0:
	case v.Is(jsontree.Object):
		w.object(v, w.readings(v, given))
	case v.Is(jsontree.Array):
		w.array(v, w.readings(v, given))
	}
}

// readings returns the given ones and all that they lead to for the same value.
func (w *walk) readings(v *jsontree.Node, given []reading) []reading {
	if len(given) == 1 && given[0].unions == nil && given[0].parts == nil {
		return given
	}
	var all []reading
	seen := map[reading]bool{}
	var add func(reading)
	add = func(r reading) {
		if seen[r] || !r.kinds.has(v.Kind) || !w.spend(1) {
			return
		}
		seen[r], all = true, append(all, r)
		for _, part := range r.parts {
			add(reading{part, r.likely})
		}
		for _, union := range r.unions {
			fits := make([]bool, len(union))
			for i, alt := range union {
				fits[i] = w.fits(alt, v, true, 0)
			}
			none := !slices.Contains(fits, true)
			for i, alt := range union {
				add(reading{alt, r.likely && (fits[i] || none)})
			}
		}
	}
	for _, r := range given {
		add(r)
	}
	return all
}

// fits reports whether v has a type and a value that s allows, and with members
// whether its keys and their values do. That tells the alternatives of a union apart.
func (w *walk) fits(s *shape, v *jsontree.Node, members bool, hops int) bool {
	if !s.kinds.has(v.Kind) || hops > maxHops || !w.spend(1) {
		return false
	}
	if s.choices != nil && !v.Is(jsontree.Object) && !v.Is(jsontree.Array) &&
		(!w.spend(len(v.Text)/64) || !s.choices[jsontree.Canonical(v.Value())]) {
		return false
	}
	for _, part := range s.parts {
		if !w.fits(part, v, members, hops+1) {
			return false
		}
	}
	for _, union := range s.unions {
		if !slices.ContainsFunc(union, func(alt *shape) bool { return w.fits(alt, v, members, hops+1) }) {
			return false
		}
	}
	return !members || !v.Is(jsontree.Object) || w.membersFit(s, v)
}

func (w *walk) membersFit(s *shape, v *jsontree.Node) bool {
	present := map[string]bool{}
	for _, m := range v.Members {
		name := w.name(m.Name)
		switch f := s.fields[name]; {
		case !w.spend(1), f == nil && s.closed:
			return false
		case f == nil:
			continue
		case f.shape == nil, f.absent && m.Value.Is(jsontree.Null):
		case !w.fits(f.shape, m.Value, false, 0):
			return false
		}
		present[name] = true
	}
	return !slices.ContainsFunc(s.required, func(name string) bool { return !present[name] })
}

func (w *walk) object(v *jsontree.Node, readings []reading) {
	absent := map[*jsontree.Node]bool{}
	renamed := false
	var inner []reading
	for i, m := range v.Members {
		if !w.spend(len(readings)) {
			return
		}
		name := w.name(m.Name)
		var known, meansAbsent, meansNull bool
		inner = inner[:0]
		for _, r := range readings {
			f := r.fields[name]
			known = known || f != nil
			if f == nil || f.shape == nil {
				for _, rest := range r.rest {
					inner = append(inner, reading{rest, r.likely})
				}
				continue
			}
			inner = append(inner, reading{f.shape, r.likely})
			meansAbsent, meansNull = meansAbsent || r.likely && f.absent, meansNull || r.likely && !f.absent
		}
		if known && name != m.Name {
			v.Members[i].Name, renamed = name, true
			w.changes++
		}
		if m.Value.Is(jsontree.Null) && meansAbsent && !meansNull {
			absent[m.Value] = true
		}
		w.value(m.Value, inner)
	}

	// A property sent under both its names stays twice, and is refused as any duplicate is.
	if len(absent) > 0 && (!renamed || !hasDuplicates(v)) {
		v.Members = slices.DeleteFunc(v.Members, func(m jsontree.Member) bool { return absent[m.Value] })
		w.changes++
	}
}

func hasDuplicates(v *jsontree.Node) bool {
	names := make(map[string]bool, len(v.Members))
	for _, m := range v.Members {
		names[m.Name] = true
	}
	return len(names) < len(v.Members)
}

func (w *walk) array(v *jsontree.Node, readings []reading) {
	var inner []reading
	for i, item := range v.Items {
		if !w.spend(len(readings)) {
			return
		}
		inner = inner[:0]
		for _, r := range readings {
			if i < len(r.tuple) {
				inner = append(inner, reading{r.tuple[i], r.likely})
			} else if r.items != nil {
				inner = append(inner, reading{r.items, r.likely})
			}
		}
		w.value(item, inner)
	}
}
