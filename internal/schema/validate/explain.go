package validate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// The sizes of an explanation. They keep a whole error under 2 KiB.
const (
	maxReport  = 1600
	maxFields  = 64
	maxMessage = 480
	maxPath    = 160
)

// A Field is a fault in words.
type Field struct{ Path, Message string }

// String returns the field's line in a list.
func (f Field) String() string {
	if f.Path == "" {
		return "\n- " + f.Message
	}
	return "\n- " + f.Path + ": " + f.Message
}

// A Report is the first faults of a document, ordered by their paths.
type Report struct {
	Fields []Field
	More   int  // how many did not fit
	Unread bool // the check stopped early, so there may be more still
}

// String returns the report as a list, each line led by a line end.
func (r Report) String() string {
	var b strings.Builder
	for _, f := range r.Fields {
		b.WriteString(f.String())
	}
	if r.More > 0 {
		fmt.Fprintf(&b, "\n- and %d more", r.More)
	}
	if r.Unread {
		b.WriteString("\n- the rest was not checked")
	}
	return b.String()
}

// Explain puts faults into words. All that it quotes goes through clean before
// it is shortened, so that no part of a secret is left.
func Explain(faults []Fault, clean func(string) string) Report { return ExplainAs(faults, clean, nil) }

// ExplainAs is Explain for a reader who knows each property as spell gives it.
func ExplainAs(faults []Fault, clean, spell func(string) string) Report {
	var report Report
	if report.Unread = isCutShort(faults); report.Unread {
		faults = faults[:len(faults)-1]
	}
	faults = narrow(faults)
	slices.SortFunc(faults, func(a, b Fault) int { return a.Path.Compare(b.Path) })

	w := wording{clean: clean, spell: spell}
	size := 0
	for len(faults) > 0 {
		n := 1
		for n < len(faults) && faults[n].Path.Compare(faults[0].Path) == 0 {
			n++
		}
		if report.More == 0 {
			field := Field{w.pointer(faults[0].Path), scrub.Clip(w.all(faults[:n]), maxMessage)}
			if size += len(field.String()); size <= maxReport && len(report.Fields) < maxFields {
				report.Fields, faults = append(report.Fields, field), faults[n:]
				continue
			}
		}
		report.More, faults = report.More+1, faults[n:]
	}
	return report
}

// Pointer returns a path as a JSON Pointer that is fit to show.
func Pointer(path Path, clean func(string) string) string {
	return (&wording{clean: clean}).pointer(path)
}

func (w *wording) pointer(path Path) string {
	ptr := path.pointer(func(token string) string { return w.clean(w.name(token)) })
	return scrub.Clip(w.clean(string(ptr)), maxPath)
}

func (w *wording) name(property string) string {
	if w.spell == nil {
		return property
	}
	return w.spell(property)
}

// narrow replaces the fault of a union by the faults of the alternative that
// was evidently meant, wherever there is one.
func narrow(faults []Fault) []Fault {
	if !slices.ContainsFunc(faults, func(f Fault) bool { return f.Branches() != nil }) {
		return faults
	}
	if len(faults) == 1 {
		return narrowUnion(faults[0]) // which may be too long to copy
	}
	narrowed := make([]Fault, 0, len(faults))
	for _, f := range faults {
		if f.Branches() == nil {
			narrowed = append(narrowed, f)
		} else {
			narrowed = append(narrowed, narrowUnion(f)...)
		}
	}
	return narrowed
}

func narrowUnion(union Fault) []Fault {
	var ofType, meant [][]Fault // whose type the value has; whose constants it has too
	var wanted []string
	var tags []Fault
	for _, branch := range union.Branches() {
		branch = narrow(branch)
		if i := slices.IndexFunc(branch, func(f Fault) bool {
			_, ok := f.cause.(*kind.Type)
			return ok && f.Path.depth() == union.Path.depth()
		}); i >= 0 {
			wanted = append(wanted, branch[i].Wanted()...)
			continue
		}
		slices.SortStableFunc(branch, func(a, b Fault) int { return a.Path.Compare(b.Path) })
		ofType = append(ofType, branch)
		if i := slices.IndexFunc(branch, func(f Fault) bool {
			members, ok := f.cause.(choices)
			return f.tag || ok && (f.Path.depth() == union.Path.depth() || f.Path.depth() == union.Path.depth()+1 && len(members) == 1)
		}); i >= 0 {
			tags = append(tags, branch[i])
		} else {
			meant = append(meant, branch)
		}
	}

	switch {
	case len(ofType) == 0:
		slices.Sort(wanted)
		union.cause, union.options = wrongType, &options{wanted: slices.Compact(wanted)}
	case len(ofType) == 1:
		return ofType[0]
	case len(meant) == 1:
		return meant[0]
	case len(meant) > 1:
		union.options = &options{branches: meant}
	case !slices.ContainsFunc(tags, func(f Fault) bool { return f.Path.Compare(tags[0].Path) != 0 }):
		var all choices
		for _, f := range tags {
			all = append(all, f.cause.(choices)...)
		}
		union = tags[0]
		union.cause = all
	default:
		union.options = &options{branches: ofType}
	}
	return []Fault{union}
}
