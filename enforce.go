package toolreg

import (
	"context"
	"slices"
	"strings"

	"github.com/toolreg/toolreg/internal/args"
	"github.com/toolreg/toolreg/internal/conversation"
	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/jsontree"
)

// enforce is the stage that holds a checked call to the rules. It refuses the call, or
// tells the gate which approvals it needs. A call that the journal will answer does
// not run, so no rule stands in its way.
func enforce(next stage) stage {
	return func(ctx context.Context, req *request) (Output, *Error) {
		applying, failure := req.applyingRules(ctx)
		if failure == nil {
			failure = refusalBy(applying)
		}
		if failure != nil && !req.isTaken(ctx) {
			return Output{}, failure
		}
		if failure == nil && applying != nil {
			req.history.demandApprovals(applying)
		}
		return next(ctx, req)
	}
}

// applyingRules returns the rules whose conditions all hold.
func (req *request) applyingRules(ctx context.Context) ([]*rule, *Error) {
	concerned, failure := req.concernedRules(ctx)
	if failure != nil || concerned == nil {
		return nil, failure
	}
	req.history.concern(concerned)

	var applying []*rule
	for i, rules := range concerned {
		if !slices.ContainsFunc(rules, (*rule).remembers) {
			applying = append(applying, rules...)
			continue
		}
		read := func(ctx context.Context, book conversation.Book, callID string) ([]*rule, error) {
			m, err := book.Read(ctx)
			if err != nil {
				return nil, err
			}
			return fittingHistory(rules, m, callID), nil
		}
		fitting, failure := inBook(ctx, req, req.route.ruleSets[i].shelf, read)
		if failure != nil {
			return nil, failure
		}
		applying = append(applying, fitting...)
	}
	return applying, nil
}

// fittingHistory returns those of the rules whose After and Beyond hold of a call.
func fittingHistory(rules []*rule, m *conversation.Memory, callID string) []*rule {
	return slices.DeleteFunc(slices.Clone(rules), func(r *rule) bool { return !r.fitsHistory(m, callID) })
}

// maxInlineRuleBytes keeps the tests of arguments so short that they need not be left
// behind when the context ends.
const maxInlineRuleBytes = 1 << 10

// concernedRules returns the rules whose If, Unless and When hold, for each of the route's
// sets. It returns nil if there are none.
func (req *request) concernedRules(ctx context.Context) ([][]*rule, *Error) {
	find := func() (concerned [][]*rule, _ *Error) {
		text, doc := req.argsToTest()
		for i := range req.route.ruleSets {
			set := &req.route.ruleSets[i]
			for _, r := range set.rules {
				if !r.fitsArgs(doc) || r.when != nil && !req.whenHolds(ctx, r, &set.stop, text) {
					continue
				}
				if concerned == nil {
					concerned = make([][]*rule, len(req.route.ruleSets))
				}
				concerned[i] = append(concerned[i], r)
			}
		}
		if ctx.Err() != nil {
			return nil, interrupted(ctx)
		}
		return concerned, nil
	}
	if len(req.call.Args) <= maxInlineRuleBytes && len(req.route.stops) == 1 {
		return find()
	}
	return contained(ctx, req.route, find)
}

// argsToTest returns the arguments that will run, as text for When and as a tree. The tree
// is nil if they are no JSON, and each argument is then absent. Where the defaults are
// known beforehand no rule has a When, and the text is "".
func (req *request) argsToTest() (string, *jsontree.Node) {
	rt := req.route
	defaults := rt.ruleSets[0].defaults
	if defaults == nil || len(rt.stops) > 1 || len(rt.ruleSets) > 1 {
		text := req.argsThatWillRun()
		doc, _ := jsontree.ParseLean(text)
		return text, doc
	}
	doc, _ := jsontree.ParseLean(req.call.Args)
	for _, m := range defaults.Members {
		if doc.Is(jsontree.Object) && doc.Get(m.Name) == nil {
			doc.Members = append(doc.Members, m)
		}
	}
	return "", doc
}

// argsThatWillRun returns the arguments as the handler will understand them. An inner
// registry with another schema may repair them further, and has its own defaults.
func (req *request) argsThatWillRun() string {
	outer := req.route.tool()
	text := req.call.Args
	for _, inner := range req.route.stops[1:] {
		text = outer.withDefaults(text)
		if inner.tool.input != outer.input {
			if checked, refusal := inner.tool.check(Call{Args: text}, req.argsRules()); refusal == nil {
				text = checked.args
			}
		}
		outer = inner.tool
	}
	return outer.withAllDefaults(text)
}

// whenHolds reports whether a rule's When holds. It does unless it says otherwise. It gets
// the arguments as a Pending spells them, so that a host can compare the two.
func (req *request) whenHolds(ctx context.Context, r *rule, at *stop, text string) bool {
	inv := Invocation{Call: Call{ID: req.call.ID, Name: at.tool.raw.Name, Args: args.Legible(text)}, Definition: at.shownDefinition()}
	holds, err := guard.Run(ctx, func() (bool, error) { return r.when(req.carry(ctx), inv), nil })
	return holds || err != nil
}

// refusalBy returns the error of a call that one of the rules refuses, or nil.
func refusalBy(rules []*rule) *Error {
	refusing := slices.DeleteFunc(slices.Clone(rules), func(r *rule) bool { return !r.refuses })
	if len(refusing) == 0 {
		return nil
	}
	message := "a rule forbids it"
	if reasons := reasonsOf(refusing); reasons != "" {
		message = reasons
	}
	return &Error{Kind: ErrDenied, Message: message, notRun: true}
}

// reasonsOf joins the reasons of rules, each once.
func reasonsOf(rules []*rule) string {
	var reasons []string
	for _, r := range rules {
		if r.reason != "" && !slices.Contains(reasons, r.reason) {
			reasons = append(reasons, r.reason)
		}
	}
	return strings.Join(reasons, "; ")
}
