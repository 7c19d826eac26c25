package toolreg

import (
	"cmp"

	"github.com/toolreg/toolreg/internal/journal"
	"github.com/toolreg/toolreg/internal/jsontree"
)

// A write is how the journal knows what a call does. Both fields are "" if they need
// injected values that cannot be had.
type write struct {
	business string // the key; "" without Once
	digest   string // of the tool's name and all the arguments
}

// describeWrite returns the write of a call with checked arguments, and the same as
// earlier versions had it. They took each value of a business key as it was spelled,
// and left out the defaults that only a schema states, which an approved call has.
func (req *request) describeWrite(scope scopeID, args keyArgs, canonicalArgs string) (now, before write) {
	tool := req.route.tool()
	if tool.hasInjectedKey() && args.whole == "" {
		return write{}, write{}
	}
	filled := tool.withAllDefaults(args.shown)
	formerArgs := canonicalArgs
	if filled != args.shown {
		canonicalArgs = journal.CanonicalText(filled)
		formerArgs = journal.CanonicalText(tool.withDefaults(args.shown))
	}
	if tool.once == nil {
		now.digest = journal.Digest("arguments", req.journalName(), canonicalArgs)
		before = now
		if formerArgs != canonicalArgs {
			before.digest = journal.Digest("arguments", req.journalName(), formerArgs)
		}
		return now, before
	}

	whole := cmp.Or(args.whole, args.shown)
	values, _ := jsontree.Parse(whole) // It is nil for arguments that a person has spoilt.
	before = req.writeWithKey(scope.former, values, formerArgs)
	shown, _ := jsontree.Parse(filled)
	if req.route.respellKey(whole, values, shown) {
		canonicalArgs = journal.Canonical(shown)
	}
	return req.writeWithKey(scope.digest, values, canonicalArgs), before
}

// writeWithKey returns the write of a tool with Once. values has the properties of its key.
func (req *request) writeWithKey(scope string, values *jsontree.Node, canonicalArgs string) write {
	tool := req.route.tool()
	texts := []string{"once", scope, req.journalName()}
	for _, property := range tool.once[0] {
		texts = append(texts, property, journal.Canonical(cmp.Or(values.Get(property), jsontree.NewNull())))
	}
	business := journal.Digest(texts...)

	about := []string{"arguments", req.journalName(), canonicalArgs}
	if tool.hasInjectedKey() { // The journal takes calls with one digest to have one business key.
		about = append(about, business)
	}
	return write{business: business, digest: journal.Digest(about...)}
}

// respellKey gives each property of the business key the one spelling of its decoded
// value, in both trees of the arguments. It reports false if the tool decodes none.
func (rt *route) respellKey(whole string, values, shown *jsontree.Node) bool {
	decoder := cmp.Or(rt.last().tool.wrapped, rt.last().tool).decoder
	if decoder == nil || !values.Is(jsontree.Object) || !shown.Is(jsontree.Object) {
		return false
	}
	for _, property := range rt.tool().once[0] {
		value := decoder.Respell(whole, property)
		if value == nil {
			continue
		}
		values.Set(property, value)
		if shown.Get(property) != nil {
			shown.Set(property, value)
		}
	}
	return true
}
