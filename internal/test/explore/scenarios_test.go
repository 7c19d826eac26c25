package explore

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// A scenario is a tool named pay, and some deliveries that come at once.
type scenario struct {
	once, idempotent, needsApproval bool

	quota   bool // middleware refuses a call once its order has been paid
	handsOn bool // the handler starts a job, which counts as its write until it is called off
	retries bool // Retry wraps the tool
	injects bool // the user is injected, and each turn has one of its own name

	limit      int  // a rule refuses the calls beyond this many
	asksBeyond bool // that rule asks instead

	// first is how the first run of the handler ends. Every later one pays.
	first ending

	turns, orders []string // each turn pays each of the orders
	faults        int      // the most that an execution has
	deliveries    func(desk) []delivery
}

// An ending says whether a run makes its write, and what it then returns.
type ending struct {
	skipsWrite bool
	panics     bool
	err        error
}

// A delivery is what one actor does.
type delivery struct {
	turn     string
	stranger string // the user who sends it, if that is not the turn's own
	send     func(context.Context) []toolreg.Result
}

var (
	oneTurn    = []string{"a"}
	twoTurns   = []string{"a", "b"}
	threeTurns = []string{"a", "b", "c"}
	oneOrder   = []string{"1"}

	noEffect = ending{skipsWrite: true, err: toolreg.ErrNoEffect}
)

// turnsOf returns the deliveries of turns that each pay the order 1.
func turnsOf(turns ...string) func(desk) []delivery {
	return func(d desk) (all []delivery) {
		for _, turn := range turns {
			all = append(all, d.turn(turn, "1"))
		}
		return all
	}
}

// answersOf returns the deliveries of answers to copies of one paused call.
func answersOf(answers ...func(*toolreg.Pending)) func(desk) []delivery {
	return func(d desk) (all []delivery) {
		paused := d.now(d.turn("a", "1"))
		for _, answer := range answers {
			all = append(all, d.resume("a", paused, answer))
		}
		return all
	}
}

// withStranger has another user than the turn's send the last of some deliveries.
func withStranger(deliveries func(desk) []delivery) func(desk) []delivery {
	return func(d desk) []delivery {
		all := deliveries(d)
		all[len(all)-1].stranger = "z"
		return all
	}
}

const byHand = "paid by hand"

func approve(p *toolreg.Pending)  { p.Approve() }
func deny(p *toolreg.Pending)     { p.Deny("no") }
func complete(p *toolreg.Pending) { p.Complete(toolreg.Text(byHand), nil) }
func refuse(p *toolreg.Pending)   { p.Complete(toolreg.Output{}, toolreg.ErrDenied) }

func approveAnother(p *toolreg.Pending) {
	p.Call.Args = `{"order":"2"}`
	p.Approve()
}

var scenarios = map[string]scenario{
	"one turn twice":             {turns: oneTurn, orders: oneOrder, faults: 2, deliveries: turnsOf("a", "a")},
	"one turn three times":       {turns: oneTurn, orders: oneOrder, faults: 1, deliveries: turnsOf("a", "a", "a")},
	"Once, one turn twice":       {once: true, turns: oneTurn, orders: oneOrder, faults: 1, deliveries: turnsOf("a", "a")},
	"Once, two turns":            {once: true, turns: twoTurns, orders: oneOrder, faults: 1, deliveries: turnsOf("a", "b")},
	"Once, three deliveries":     {once: true, turns: twoTurns, orders: oneOrder, deliveries: turnsOf("a", "a", "b")},
	"Once, an idempotent tool":   {once: true, idempotent: true, turns: twoTurns, orders: oneOrder, faults: 1, deliveries: turnsOf("a", "b")},
	"a quota":                    {quota: true, turns: oneTurn, orders: oneOrder, faults: 1, deliveries: turnsOf("a", "a")},
	"a refusal, one turn twice":  {once: true, first: ending{skipsWrite: true, err: toolreg.ErrDenied}, turns: oneTurn, orders: oneOrder, deliveries: turnsOf("a", "a")},
	"a refusal, two turns":       {once: true, first: ending{skipsWrite: true, err: toolreg.ErrDenied}, turns: twoTurns, orders: oneOrder, deliveries: turnsOf("a", "b")},
	"no effect":                  {once: true, first: noEffect, turns: oneTurn, orders: oneOrder, deliveries: turnsOf("a", "a")},
	"a failure after the write":  {once: true, first: ending{err: errors.New("down")}, turns: twoTurns, orders: oneOrder, faults: 1, deliveries: turnsOf("a", "b")},
	"a panic after the write":    {once: true, first: ending{panics: true}, turns: oneTurn, orders: oneOrder, faults: 1, deliveries: turnsOf("a", "a")},
	"three answers":              {needsApproval: true, turns: oneTurn, orders: oneOrder, deliveries: answersOf(approve, deny, complete)},
	"Once, approve and deny":     {once: true, needsApproval: true, turns: oneTurn, orders: oneOrder, faults: 1, deliveries: answersOf(approve, deny)},
	"Once, approve and complete": {once: true, needsApproval: true, turns: oneTurn, orders: oneOrder, faults: 1, deliveries: answersOf(approve, complete)},
	"Once, complete twice":       {once: true, needsApproval: true, turns: oneTurn, orders: oneOrder, deliveries: answersOf(complete, complete)},
	"Once, an edited approval":   {once: true, needsApproval: true, turns: oneTurn, orders: oneOrder, faults: 1, deliveries: answersOf(approve, approveAnother)},

	"a turn of two writes, twice": {turns: oneTurn, orders: []string{"1", "2"}, faults: 1, deliveries: func(d desk) []delivery {
		return []delivery{d.turn("a", "1", "2"), d.turn("a", "1", "2")}
	}},
	"a quota in a turn that stops at an error": {quota: true, turns: oneTurn, orders: []string{"1", "2"}, deliveries: func(d desk) []delivery {
		d.mode = toolreg.SequentialStopOnError
		return []delivery{d.turn("a", "1", "2"), d.turn("a", "1", "2")}
	}},
	"a job is called off beside a new turn": {once: true, handsOn: true, turns: twoTurns, orders: oneOrder, faults: 1, deliveries: func(d desk) []delivery {
		job := d.now(d.turn("a", "1"))
		d.world.writes = nil
		return []delivery{d.resume("a", job, deny), d.turn("b", "1")}
	}},
	"a job is completed beside a new turn": {once: true, handsOn: true, turns: twoTurns, orders: oneOrder, faults: 1, deliveries: func(d desk) []delivery {
		return []delivery{d.resume("a", d.now(d.turn("a", "1")), complete), d.turn("b", "1")}
	}},
	"a late answer beside the next job": {once: true, handsOn: true, turns: []string{"a", "b", "c", "d"}, orders: oneOrder, faults: 1, deliveries: func(d desk) []delivery {
		job := d.now(d.turn("a", "1"))
		waiter := d.now(d.turn("b", "1"))
		d.world.writes = nil
		d.now(d.resume("a", job, refuse))
		return []delivery{d.resume("b", waiter, refuse), d.turn("c", "1")}
	}},
	"two calls end one job": {once: true, handsOn: true, turns: threeTurns, orders: oneOrder, deliveries: func(d desk) []delivery {
		job := d.now(d.turn("a", "1"))
		waiter := d.now(d.turn("b", "1"))
		d.world.writes = nil
		return []delivery{d.resume("a", job, refuse), d.resume("b", waiter, complete)}
	}},
	"Settle beside a delivery": {once: true, first: ending{skipsWrite: true, panics: true}, turns: twoTurns, orders: oneOrder, faults: 1, deliveries: func(d desk) []delivery {
		key := d.now(d.turn("a", "1"))[0].Key
		time.Sleep(lapse)
		return []delivery{d.settle(key, toolreg.ErrNoEffect), d.turn("a", "1")}
	}},
	"Settle beside the completion of a job": {once: true, handsOn: true, turns: twoTurns, orders: oneOrder, faults: 1, deliveries: func(d desk) []delivery {
		job := d.now(d.turn("a", "1"))
		return []delivery{d.settle(job[0].Key, nil), d.resume("a", job, complete)}
	}},
	"a late denial of a settled job beside a new turn": {once: true, handsOn: true, turns: twoTurns, orders: oneOrder, faults: 1, deliveries: func(d desk) []delivery {
		job := d.now(d.turn("a", "1"))
		d.world.writes = nil
		d.now(d.settle(job[0].Key, toolreg.ErrNoEffect))
		return []delivery{d.resume("a", job, deny), d.turn("b", "1")}
	}},
	"Settle frees a job beside its denial": {once: true, handsOn: true, turns: twoTurns, orders: oneOrder, deliveries: func(d desk) []delivery {
		job := d.now(d.turn("a", "1"))
		d.world.writes = nil
		return []delivery{d.settle(job[0].Key, toolreg.ErrNoEffect), d.resume("a", job, deny)}
	}},

	"Retry after no effect":       {retries: true, first: noEffect, turns: oneTurn, orders: oneOrder, faults: 1, deliveries: turnsOf("a", "a")},
	"Once, Retry after no effect": {once: true, retries: true, first: noEffect, turns: twoTurns, orders: oneOrder, deliveries: turnsOf("a", "b")},
	"Once, Retry after the write": {once: true, retries: true, first: ending{err: toolreg.ErrUnavailable}, turns: oneTurn, orders: oneOrder, deliveries: turnsOf("a", "a")},

	"Inject, two users send one turn": {injects: true, turns: oneTurn, orders: oneOrder, faults: 1, deliveries: withStranger(turnsOf("a", "a"))},
	"Inject, a stranger resumes too":  {injects: true, needsApproval: true, turns: oneTurn, orders: oneOrder, faults: 1, deliveries: withStranger(answersOf(approve, approve))},

	"Beyond, two turns for one place":      {limit: 1, turns: twoTurns, orders: oneOrder, faults: 1, deliveries: turnsOf("a", "b")},
	"Beyond asks, two turns for one place": {limit: 1, asksBeyond: true, turns: twoTurns, orders: oneOrder, deliveries: turnsOf("a", "b")},
	"Beyond, one turn twice":               {limit: 2, turns: threeTurns, orders: oneOrder, faults: 1, deliveries: turnsOf("a", "a")},
	"Beyond, after no effect":              {limit: 1, first: noEffect, turns: twoTurns, orders: oneOrder, faults: 1, deliveries: turnsOf("a", "a")},
}

type payment struct {
	Order string `json:"order"`
	User  string `json:"user,omitempty"`
}

func (sc scenario) registry() *toolreg.Registry {
	opts := []toolreg.Option{toolreg.WithJournal(store{}, nil)}
	if sc.needsApproval {
		opts = append(opts, toolreg.WithPermissions(toolreg.Permissions{Ask: []string{"pay"}}))
	}
	if sc.quota {
		opts = append(opts, toolreg.WithMiddleware(quota))
	}
	if sc.retries {
		opts = append(opts, toolreg.WithMiddleware(toolreg.Retry(2, 0)))
	}
	if sc.limit > 0 {
		rule := toolreg.Rule{Tools: []string{"pay"}, Beyond: sc.limit, Then: toolreg.RuleRefuse}
		if sc.asksBeyond {
			rule.Then = toolreg.RuleAsk
		}
		opts = append(opts, toolreg.WithPermissions(toolreg.Permissions{Rules: []toolreg.Rule{rule}}))
	}
	var toolOpts []toolreg.ToolOption
	if sc.injects {
		toolOpts = append(toolOpts, toolreg.Inject("user", func(ctx context.Context) (any, error) { return actorOf(ctx).user, nil }))
	}
	if sc.once {
		toolOpts = append(toolOpts, toolreg.Once("order"))
	}
	if sc.idempotent {
		toolOpts = append(toolOpts, toolreg.Idempotent())
	}
	return toolreg.New(opts...).MustRegister(toolreg.Func("pay", "", sc.pay, toolOpts...))
}

func quota(ctx context.Context, inv toolreg.Invocation, next func(context.Context) (toolreg.Output, error)) (toolreg.Output, error) {
	a := actorOf(ctx)
	usedUp := false
	err := a.do(step{what: "read the quota"}, func() string {
		usedUp = slices.ContainsFunc(a.world.writes, func(x write) bool { return x.order == inv.Call.ID })
		return map[bool]string{true: "used up", false: "free"}[usedUp]
	})
	if err != nil || usedUp {
		return toolreg.Output{}, toolreg.ErrDenied
	}
	return next(ctx)
}

func (sc scenario) pay(ctx context.Context, p payment) (string, error) {
	a := actorOf(ctx)
	w := a.world
	var end ending
	err := a.do(step{what: "pay " + p.Order}, func() string {
		w.runs++
		if w.runs == 1 && a.name != checker {
			end = sc.first
		}
		if end.skipsWrite {
			a.ranInVain = true
		} else {
			a.wrote = true
			w.writes = append(w.writes, write{turn: a.turn, order: p.Order, user: p.User, by: a.name})
		}
		return map[bool]string{true: "it is the first", false: "it is not the first"}[w.runs == 1]
	})
	switch {
	case end.panics:
		panic("the handler fails")
	case sc.handsOn:
		return "", toolreg.ErrPending
	default:
		return "paid", errors.Join(err, end.err)
	}
}

// A desk makes deliveries in one world.
type desk struct {
	registry     *toolreg.Registry
	world        *world
	mode         toolreg.BatchMode
	conversation string // is empty unless a rule needs one, since it adds steps
}

// turn returns the delivery of a turn that pays the orders. Each call's ID is its order.
func (d desk) turn(id string, orders ...string) delivery {
	var calls []toolreg.Call
	for _, order := range orders {
		calls = append(calls, toolreg.Call{ID: order, Name: "pay", Args: `{"order":"` + order + `"}`})
	}
	return delivery{turn: id, send: func(ctx context.Context) []toolreg.Result {
		ctx = toolreg.InConversation(ctx, d.conversation)
		return d.registry.DispatchBatch(toolreg.InTurn(ctx, id), calls, d.mode)
	}}
}

// resume returns the delivery of an answer to a copy of a paused turn.
func (d desk) resume(turn string, paused []toolreg.Result, answer func(*toolreg.Pending)) delivery {
	results := slices.Clone(paused)
	results[0].Pending = new(toolreg.Pending)
	if err := json.Unmarshal(testkit.Must(json.Marshal(paused[0].Pending)), results[0].Pending); err != nil {
		panic(err)
	}
	answer(results[0].Pending)
	return delivery{turn: turn, send: func(ctx context.Context) []toolreg.Result { return d.registry.Resume(ctx, results) }}
}

// settle returns the delivery of an operator's finding.
func (d desk) settle(key string, outcome error) delivery {
	return delivery{send: func(ctx context.Context) []toolreg.Result {
		_ = d.registry.Settle(ctx, key, toolreg.Text("settled"), outcome) // Its failure leaves the key listed.
		return nil
	}}
}

// checker names the actor of the deliveries that come after the search's own.
const checker = "the checker"

// now makes a delivery at once, before the search begins.
func (d desk) now(del delivery) []toolreg.Result {
	_, ctx := d.world.newActor("the past", del)
	return del.send(ctx)
}
