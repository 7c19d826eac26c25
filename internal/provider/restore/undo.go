package restore

import (
	"strings"

	"github.com/toolreg/toolreg/internal/jsontree"
)

// A Mender rewrites a text that is not JSON as dispatch will, if it can.
type Mender func(text string) (mended string, ok bool)

// Undo returns arguments as the tool's own schema spells them. Those that are so
// already come back byte for byte. mend is nil where repair is off.
func (p *Plan) Undo(text string, mend Mender) string {
	if p == nil {
		return text
	}
	doc, faulty := read(text, mend)
	if doc == nil {
		return text
	}
	w := walk{Plan: p, inStrings: mend != nil, steps: baseSteps + stepsPerByte*len(text)}
	if w.value(doc, []reading{{p.root, true}}, 0); !w.spend(0) {
		w.renameAll(doc, p.names)
	} else if len(p.told) > 0 {
		w.renameAll(doc, p.told)
	}
	if w.changes == 0 {
		return text
	}
	undone := doc.String()
	if faulty {
		// The fault is kept where it can be, for dispatch to repair and report.
		for _, kept := range []string{p.replaceAliases(text), replaceObject(text, undone)} {
			if again, _ := read(kept, mend); again != nil && again.String() == undone {
				return kept
			}
		}
	}
	return undone
}

func read(text string, mend Mender) (doc *jsontree.Node, faulty bool) {
	doc, err := jsontree.Parse(text)
	if err == nil || mend == nil {
		return doc, false
	}
	if mended, ok := mend(text); ok {
		doc, _ = jsontree.Parse(mended) // nil for what is still not JSON
	}
	return doc, true
}

// replaceAliases may hit more than keys, so its result has to be checked.
func (p *Plan) replaceAliases(text string) string {
	var pairs []string
	for shown, name := range p.names {
		quoted := string(jsontree.AppendQuote(nil, name))
		pairs = append(pairs, `"`+shown+`"`, quoted, `'`+shown+`'`, `'`+strings.ReplaceAll(quoted[1:len(quoted)-1], `'`, `\'`)+`'`)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// replaceObject keeps what surrounds the object in text, such as a code fence.
func replaceObject(text, object string) string {
	start, end := strings.IndexByte(text, '{'), strings.LastIndexByte(text, '}')
	if start < 0 || end < start {
		return object
	}
	return text[:start] + object + text[end+1:]
}
