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
	turn string
	send func(context.Context) []toolreg.Result
}

var (
	oneTurn  = []string{"a"}
	twoTurns = []string{"a", "b"}
	oneOrder = []string{"1"}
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
	"no effect":                  {once: true, first: ending{skipsWrite: true, err: toolreg.ErrNoEffect}, turns: oneTurn, orders: oneOrder, deliveries: turnsOf("a", "a")},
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
	"two calls end one job": {once: true, handsOn: true, turns: []string{"a", "b", "c"}, orders: oneOrder, deliveries: func(d desk) []delivery {
		job := d.now(d.turn("a", "1"))
		waiter := d.now(d.turn("b", "1"))
		d.world.writes = nil
		return []delivery{d.resume("a", job, refuse), d.resume("b", waiter, complete)}
	}},
	"Settle beside a delivery": {once: true, first: ending{skipsWrite: true, panics: true}, turns: twoTurns, orders: oneOrder, faults: 1, deliveries: func(d desk) []delivery {
		key := d.now(d.turn("a", "1"))[0].Key
		time.Sleep(lapse)
		free := func(ctx context.Context) []toolreg.Result {
			_ = d.registry.Settle(ctx, key, toolreg.Output{}, toolreg.ErrNoEffect) // Its failure leaves the key listed.
			return nil
		}
		return []delivery{{send: free}, d.turn("a", "1")}
	}},
}

type payment struct {
	Order string `json:"order"`
}

func (sc scenario) registry() *toolreg.Registry {
	opts := []toolreg.Option{toolreg.WithJournal(store{}, nil)}
	if sc.needsApproval {
		opts = append(opts, toolreg.WithPermissions(toolreg.Permissions{Ask: []string{"pay"}}))
	}
	if sc.quota {
		opts = append(opts, toolreg.WithMiddleware(quota))
	}
	var toolOpts []toolreg.ToolOption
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
		if !end.skipsWrite {
			w.writes = append(w.writes, write{a.turn, p.Order})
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
	registry *toolreg.Registry
	world    *world
	mode     toolreg.BatchMode
}

// turn returns the delivery of a turn that pays the orders. Each call's ID is its order.
func (d desk) turn(id string, orders ...string) delivery {
	var calls []toolreg.Call
	for _, order := range orders {
		calls = append(calls, toolreg.Call{ID: order, Name: "pay", Args: `{"order":"` + order + `"}`})
	}
	return delivery{id, func(ctx context.Context) []toolreg.Result {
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
	return delivery{turn, func(ctx context.Context) []toolreg.Result { return d.registry.Resume(ctx, results) }}
}

// checker names the actor of the deliveries that come after the search's own.
const checker = "the checker"

// now makes a delivery at once, with no fault.
func (d desk) now(del delivery) []toolreg.Result {
	name := "the past"
	if len(d.world.actors) > 0 {
		name = checker
	}
	_, ctx := d.world.newActor(name, del.turn)
	return del.send(ctx)
}
