package toolreg

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/toolreg/toolreg/internal/condition"
	"github.com/toolreg/toolreg/internal/conversation"
	"github.com/toolreg/toolreg/internal/journal"
	"github.com/toolreg/toolreg/internal/jsontree"
)

// A Rule refuses a call or makes it wait for people, if all of its conditions hold.
// Rules only restrict, so their order does not matter. A refusal wins, and otherwise
// the pause shows every reason and needs the largest number of approvals.
//
// Rules cover reads too, however the call arrives, and are tested again when a call is
// resumed. No rule stops a write that the journal will replay, since that does not run.
//
// Conditions see the arguments that will run: repaired, as an approver has edited them,
// with their defaults, and without injected values. A key of If or Unless is a
// top-level property, or a JSON Pointer if it begins with "/". Under a numeric bound, a
// string that is exactly a JSON number is tested as that number. Under oneOf, two matches
// count against a value only where all alternatives are for numbers, or all for strings.
// Otherwise If reads oneOf as anyOf.
//
// After and Beyond need [WithJournal], or [Registry.Register] fails. Their calls need a
// context from [InConversation].
//
// A rule with a mistake is refused, and the error gives its number and the place.
// Mistakes include an unknown key, action, keyword or format, no tools, bounds that
// cross, and \b in a pattern, which JSON reads as a backspace. Register also fails if a
// rule names a tool exactly and tests an argument that it lacks, or uses keywords that
// no value of that argument fits. A subset leaves such a tool out.
type Rule struct {
	// Tools are the tools that the rule covers, as patterns like those of [Permissions.Ask].
	Tools []string `json:"tools"`
	// Except lists tools that the rule does not cover after all. These patterns match
	// exactly, prefix included, as in [Permissions.Allow].
	Except []string `json:"except,omitempty"`

	// If holds when each of these arguments meets its JSON Schema. An absent argument is
	// tested as null with no regard to type, so a bound holds and {"const": true} does
	// not.
	//
	// If also holds of a value whose type the keywords do not speak of, such as "all"
	// under a bound, even inside "not". The keywords type, const and enum speak of every
	// value.
	If map[string]json.RawMessage `json:"if,omitempty"`
	// Unless lifts the rule when each of these arguments meets its JSON Schema. An
	// argument does not meet it if it is absent, or has a type that the keywords do not
	// speak of.
	Unless map[string]json.RawMessage `json:"unless,omitempty"`
	// After holds once a tool that matches has run in the conversation, through a registry
	// that has the rule. A call counts even if it failed, or if the journal, middleware or
	// [Pending.Complete] answered it. A call does not come after itself when it is
	// retried, redelivered or resumed.
	After []string `json:"after,omitempty"`
	// Beyond holds once this many calls that meet the rest of the rule have run in the
	// conversation. The count is exact when calls race, across replicas too.
	//
	// A call counts from just before its handler starts. It does not count if it was
	// refused or denied, wrapped [ErrNoEffect], or was completed by hand in place of its
	// run. One that is in doubt counts, even after [Registry.Settle].
	//
	// A call counts once if it is retried, redelivered or resumed. So does a wrapper
	// together with its tool, if it passes the arguments on. A read is recognized again
	// only within the next 256 additions to the conversation's memory. A call makes one
	// addition for each count, and one under [WithMaxRepeats].
	//
	// The count belongs to the rule's tools and conditions, so moving the rule or changing
	// its limit keeps it. Reason stands for a When function, so give each such rule its
	// own. Rules of one list that share a reason are told apart by their order.
	Beyond int `json:"beyond,omitempty"`
	// When is a condition that only the host can test. It runs after If and Unless, on a
	// goroutine of its own, and holds if it panics.
	When func(context.Context, Invocation) bool `json:"-"`

	// Then is what happens to a call that meets the conditions.
	Then Action `json:"then"`
	// Approvals is how many different people [RuleAsk] needs. Zero means one.
	Approvals int `json:"approvals,omitempty"`
	// Reason is for the model, and for the person who is asked.
	Reason string `json:"reason,omitempty"`
}

// An Action is what a [Rule] does to a call.
type Action string

// The actions.
const (
	RuleAsk    Action = "ask"    // the call is pending until it is approved
	RuleRefuse Action = "refuse" // the call is ErrDenied
)

// A rule is a Rule that has been read.
type rule struct {
	name string // for errors

	tools, except, after []toolPattern
	ifs, unlesses        []*condition.Condition
	beyond               int
	when                 func(context.Context, Invocation) bool
	deep                 bool // a condition may read what is inside an argument

	refuses   bool
	approvals int
	reason    string

	// These are stored, so they depend on what the rule says and not on its place in the list.
	afterMarks []string // one for each pattern of After
	count      string   // names the count of the calls that meet its other conditions
}

// compileRule reads the rule at a place in its list, counted from one.
func compileRule(given Rule, place int) (*rule, error) {
	r := &rule{
		name:      fmt.Sprintf("rule %d, for %q", place, given.Tools),
		beyond:    given.Beyond,
		when:      given.When,
		refuses:   given.Then == RuleRefuse,
		approvals: max(given.Approvals, 1),
		reason:    given.Reason,
	}
	var errs [5]error
	r.tools, errs[0] = parsePatterns(`in "tools",`, given.Tools, true)
	r.except, errs[1] = parsePatterns(`in "except",`, given.Except, false)
	r.after, errs[2] = parsePatterns(`in "after",`, given.After, true)
	r.ifs, errs[3] = parseConditions("if", given.If)
	r.unlesses, errs[4] = parseConditions("unless", given.Unless)
	if err := errors.Join(checkRule(&given), errors.Join(errs[:]...)); err != nil {
		return nil, fmt.Errorf("%s: %w", r.name, err)
	}

	isDeep := func(c *condition.Condition) bool { return !c.IsShallow() }
	r.deep = r.when != nil || slices.ContainsFunc(slices.Concat(r.ifs, r.unlesses), isDeep)
	for _, text := range given.After {
		r.afterMarks = append(r.afterMarks, conversation.ID("after", text))
	}
	r.count = countOf(&given)
	return r, nil
}

// id returns what names the rule in an approval, when it needs this many people.
func (r *rule) id(approvals int) string {
	return conversation.ID("rule", r.count, strconv.Itoa(r.beyond), strconv.Itoa(approvals))
}

// tellApart gives a count of its own to each rule that only its When tells from an earlier one.
func tellApart(rules []*rule) {
	seen := map[string]int{}
	for _, r := range rules {
		if r.when == nil {
			continue
		}
		earlier := seen[r.count]
		seen[r.count]++
		if earlier > 0 {
			r.count = conversation.ID("twin", r.count, strconv.Itoa(earlier))
		}
	}
}

// checkRule returns a mistake in the plain fields of a rule, if there is one.
func checkRule(r *Rule) error {
	switch {
	case len(r.Tools) == 0:
		return errors.New(`"tools" is empty; name the tools, or write ["*"] for all`)
	case r.Then != RuleAsk && r.Then != RuleRefuse:
		return fmt.Errorf(`"then" is %q; write "ask" or "refuse", and use "except" or "unless" for what may run`, r.Then)
	case r.Beyond < 0:
		return errors.New(`"beyond" is negative; write how many calls may run`)
	case r.Approvals < 0:
		return errors.New(`"approvals" is negative; write how many people must approve`)
	case r.Approvals > 0 && r.Then == RuleRefuse:
		return errors.New(`it has "approvals", and no one can approve what is refused; write "then": "ask", or drop them`)
	default:
		return nil
	}
}

func parseConditions(field string, schemas map[string]json.RawMessage) ([]*condition.Condition, error) {
	var conditions []*condition.Condition
	for _, key := range slices.Sorted(maps.Keys(schemas)) {
		c, err := condition.New(key, schemas[key])
		if err != nil {
			return nil, fmt.Errorf("%q of %q: %w", key, field, err)
		}
		conditions = append(conditions, c)
	}
	return conditions, nil
}

// countOf returns the name of a rule's count, which its tools and conditions decide.
func countOf(r *Rule) string {
	texts := []string{"count"}
	for _, patterns := range [][]string{r.Tools, r.Except, r.After} {
		distinct := slices.Compact(slices.Sorted(slices.Values(patterns)))
		texts = append(texts, strings.Join(distinct, "\n"))
	}
	for _, schemas := range []map[string]json.RawMessage{r.If, r.Unless} {
		texts = append(texts, strconv.Itoa(len(schemas)))
		for _, key := range slices.Sorted(maps.Keys(schemas)) {
			texts = append(texts, key, journal.CanonicalText(string(schemas[key])))
		}
	}
	if r.When != nil { // A function has no name that lasts, so the reason stands for it.
		texts = append(texts, r.Reason)
	}
	return conversation.ID(texts...)
}

// covers reports whether the rule is about a tool.
func (r *rule) covers(c candidate) bool { return matchesAny(r.tools, c) && !matchesAny(r.except, c) }

// counts reports whether the rule has Beyond.
func (r *rule) counts() bool { return r.beyond > 0 }

// remembers reports whether the rule needs the conversation's memory.
func (r *rule) remembers() bool { return r.after != nil || r.counts() }

// fitsArgs reports whether If holds of the arguments, and Unless does not.
func (r *rule) fitsArgs(args *jsontree.Node) bool {
	for _, c := range r.ifs {
		if !c.MayHold(args) {
			return false
		}
	}
	isUnmet := func(c *condition.Condition) bool { return !c.SurelyHolds(args) }
	return r.unlesses == nil || slices.ContainsFunc(r.unlesses, isUnmet)
}

// isArmed reports whether After holds of a call. m may be nil unless the rule remembers.
func (r *rule) isArmed(m *conversation.Memory, callID string) bool {
	return r.after == nil || m.HasAny(r.afterMarks, callID)
}

// fitsHistory reports whether After and Beyond hold of a call. m may be nil unless the rule remembers.
func (r *rule) fitsHistory(m *conversation.Memory, callID string) bool {
	return r.isArmed(m, callID) && (r.beyond == 0 || m.Others(r.count, callID) >= r.beyond)
}

// checkAgainst returns why the rule cannot have been meant for a tool that it names exactly.
func (r *rule) checkAgainst(tool *entry) error {
	isExact := func(p toolPattern) bool { return p.text == tool.raw.Name }
	if r.ifs == nil && r.unlesses == nil || !slices.ContainsFunc(r.tools, isExact) || !r.covers(tool.candidate()) {
		return nil
	}
	schema, _ := jsontree.Parse(string(tool.raw.InputSchema)) // It has compiled.
	for _, c := range slices.Concat(r.ifs, r.unlesses) {
		if err := c.CheckAgainst(schema); err != nil {
			return fmt.Errorf("%s: it tests %q, but %w", r.name, c.Key, err)
		}
	}
	return nil
}
