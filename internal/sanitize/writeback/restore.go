package writeback

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// A Repair is what Restore made of a call that quotes altered text.
type Repair struct {
	Args       string   // with each original put back that can be
	Properties []string // of the strings that this changed
	Refusal    *Refusal // why a write cannot be made whole, or nil

	texts []text // the strings that a write puts in the source
}

// Restore puts back what sanitizing altered in the readings, wherever the arguments of
// a call quote it. It returns nil if they quote nothing that was altered.
func Restore(args string, readings []*Reading, rules *scrub.Rules) *Repair {
	if !slices.ContainsFunc(readings, (*Reading).isAltered) {
		return nil
	}
	doc, err := jsontree.Parse(args)
	if err != nil {
		return nil
	}
	readings = withLaterRedaction(readings, args, rules)
	arguments := argumentsIn(doc)
	contents := contentsOf(arguments, readings)
	contents = append(contents, innerKeys(doc)...)
	if !slices.ContainsFunc(contents, signsOf(readings).areIn) {
		return nil
	}

	hasReturns := slices.ContainsFunc(contents, func(c *content) bool { return strings.Contains(c.Shown, "\r") })
	rules = withTokensOf(readings, rules)
	r := restorer{views: viewsOf(readings, rules, hasReturns), rules: rules}
	r.meanings = meaningsIn(readings, r.views, rules)
	for _, reading := range readings {
		if reading.survey != nil {
			r.surveys = append(r.surveys, reading.survey)
		}
	}
	r.markEdits(contents, doc)

	var repair Repair
	for _, c := range contents {
		if !c.isMarked {
			r.mark(c)
		}
		c.guardScript()
		repair.apply(c)
	}
	if repair.Properties == nil && repair.Refusal == nil {
		return nil
	}
	repair.Args = args
	if repair.Properties != nil {
		repair.Args = doc.String()
	}
	return &repair
}

// withTokensOf returns rules with the tokens of those who made the readings. A subset,
// or a registry behind a wrapper, may have broken one that the writer does not know.
func withTokensOf(readings []*Reading, rules *scrub.Rules) *scrub.Rules {
	var tokens []string
	for _, r := range readings {
		tokens = append(tokens, r.tokens...)
	}
	return rules.With(tokens, nil)
}

// A content is a string of a call that may quote the source.
type content struct {
	text            // as it would be shown, and in the end with the marks of what it quotes
	own      []mark // what the model has itself written that sanitizing alters
	value    *string
	property string
	parent   *jsontree.Node // nil for a key

	isCommand     bool // it is one line, and it is run or is how the call names the source
	mayNameSource bool // no other argument is just a name of the source
	isOld         bool // it is the text that an edit looks for
	isMarked      bool
}

func newContent(value *string, property string, parent *jsontree.Node) *content {
	// The string is compared as it would be shown, so that one which has its originals already keeps them.
	sent := trace(*value, scrub.Filter{Rules: scrub.Builtin})
	return &content{text: text{Shown: sent.Shown}, own: sent.Marks, value: value, property: property, parent: parent}
}

// contentsOf returns the arguments other than those that are just a name of the source.
func contentsOf(arguments []argument, readings []*Reading) (contents []*content) {
	names := map[string]bool{}
	for _, r := range readings {
		for _, n := range r.names {
			names[n.Value] = true
		}
	}
	hasName := false
	for _, a := range arguments {
		switch {
		case a.isID: // It may be that of a shell's session, beside which a command still names the file.
		case names[a.node.Text] && a.canName():
			hasName = true
		default:
			contents = append(contents, newContent(&a.node.Text, a.property, a.parent))
		}
	}
	for _, c := range contents {
		c.mayNameSource = !hasName
		c.isCommand = isScriptKey(c.property) && c.couldBeCommand()
	}
	if !hasName {
		findCommand(contents, withFiles(names))
	}
	return contents
}

// couldBeCommand reports whether c is one line, and no part of an edit.
func (c *content) couldBeCommand() bool {
	return !hasLineFeed(c.Shown) && !isOldKey(c.property) && !isNewKey(c.property)
}

// withFiles returns names and the files in those of them that are commands.
func withFiles(names map[string]bool) map[string]bool {
	all := maps.Clone(names)
	for name := range names {
		for _, file := range filesIn(name) {
			all[path.Base(file)] = true
		}
	}
	return all
}

// maxCommandTries bounds how many strings are tried as the one that names the source.
const maxCommandTries = 16

// findCommand finds the shortest line among contents that holds a name, or that a name holds.
func findCommand(contents []*content, names map[string]bool) {
	var command *content
	for _, c := range contents[:min(len(contents), maxCommandTries)] {
		if !c.couldBeCommand() || command != nil && len(c.Shown) >= len(command.Shown) {
			continue
		}
		for name := range names {
			if holds(c.Shown, name) || holds(name, c.Shown) {
				command = c
				break
			}
		}
	}
	if command != nil {
		command.isCommand = true
	}
}

// innerKeys returns the keys of the objects inside the arguments, which are data when a call writes JSON as a value.
func innerKeys(doc *jsontree.Node) (keys []*content) {
	var walk func(n *jsontree.Node, property string)
	walk = func(n *jsontree.Node, property string) {
		for _, item := range n.Elements() {
			walk(item, property)
		}
		for i, m := range n.Fields() {
			if strings.ContainsFunc(m.Name, func(r rune) bool { return !isInWord(r) }) {
				keys = append(keys, newContent(&n.Members[i].Name, property, nil))
			}
			walk(m.Value, m.Name)
		}
	}
	for _, m := range doc.Fields() {
		walk(m.Value, m.Name)
	}
	return keys
}

// A restorer finds what the strings of one call quote.
type restorer struct {
	views    []*view
	surveys  []*survey
	meanings map[kind]meaning
	rules    *scrub.Rules
}

// markEdits marks each pair of contents that is an edit. Its new text follows the old one,
// so that the two agree on which of the source's marks the edit covers.
func (r *restorer) markEdits(contents []*content, root *jsontree.Node) {
	siblings := map[*jsontree.Node][]*content{}
	for _, c := range contents {
		if c.parent.Is(jsontree.Object) && !c.isCommand {
			siblings[c.parent] = append(siblings[c.parent], c)
		}
	}
	for _, c := range contents {
		group := siblings[c.parent]
		delete(siblings, c.parent)
		old, replacement := r.editIn(group, c.parent == root)
		if old == nil {
			continue
		}
		old.isOld = true
		r.mark(old)
		d := newDraft(replacement.Shown)
		if !slices.ContainsFunc(old.Marks, mark.isLost) {
			views := r.viewsFor(replacement)
			d.replace(old.text, views)
			r.settleBySurveys(d, views, false)
		}
		r.finish(replacement, d.marks())
	}
}

// mark finds the marks of a content that stands alone.
func (r *restorer) mark(c *content) {
	if c.isCommand || c.Shown == "" {
		r.finish(c, nil)
		return
	}
	views := r.viewsFor(c)
	for _, v := range views {
		if marks, found := v.exactQuote(c.Shown, c.isOld); found {
			r.finish(c, marks)
			return
		}
	}
	d := newDraft(c.Shown)
	r.settleBySurveys(d, views, c.isOld)
	d.quote(views)
	if !c.isOld {
		r.refuseGuesses(d, views)
	}
	r.finish(c, d.marks())
}

// viewsFor returns the views that c may quote. The originals of a structured
// result are escaped, and so are right only in a string that is JSON too.
func (r *restorer) viewsFor(c *content) []*view {
	if strings.Contains(c.Shown, `":`) || strings.HasPrefix(c.Shown, `["`) {
		return r.views
	}
	return slices.DeleteFunc(slices.Clone(r.views), func(v *view) bool { return v.Structured })
}

// finish gives c the marks of what it quotes, together with its own and those that need no quote.
func (r *restorer) finish(c *content, quoted []mark) {
	c.isMarked = true
	c.Marks = withMore(c.own, quoted)
	c.Marks = withLookalikes(c.text, r.meanings, r.rules)
	if losesCut(c.Shown, r.views) {
		c.Marks = []mark{{Cause: cut}}
	}
}

// apply puts the originals back in c, or notes why it cannot.
func (r *Repair) apply(c *content) {
	if i := slices.IndexFunc(c.Marks, mark.isLost); i >= 0 {
		if r.Refusal == nil {
			r.Refusal = refusalOf(c, c.Marks[i])
		}
		return
	}
	original := c.original()
	if original == *c.value {
		return
	}
	*c.value = original
	if !slices.Contains(r.Properties, c.property) && len(r.Properties) < maxProperties {
		r.Properties = append(r.Properties, c.property)
	}
	if !c.isOld {
		r.texts = append(r.texts, c.text)
	}
}

// maxProperties bounds how many properties a repair lists.
const maxProperties = 8
