//go:build unix

package journal_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/toolreg/toolreg"
)

// replicaEnv holds a replicaConfig, and makes the test binary a replica. It reads
// jobs from stdin until that closes, and writes the results of each to stdout. It
// writes null when it has connected, and when it holds.
const replicaEnv = "TOOLREG_TEST_REPLICA"

type replicaConfig struct {
	Database database
	Ledger   string // the file in which each write leaves a line, which is its effect
}

// A job is one delivery of a turn.
type job struct {
	Turn   int
	KillAt point
	Passes int32         // how often the process passes that point first
	Delay  time.Duration // for anyMoment
	Quota  bool          // middleware refuses a write that the ledger has already
	Hold   bool          // the first write waits, after its effect, for one more job

	Rush *rush // if set, the replica makes these calls in place of the turn's
}

type point string

const (
	beforeIntent  point = "before the intent"
	afterIntent   point = "after the intent"
	inHandler     point = "inside the handler"
	beforeOutcome point = "before the outcome"
	afterOutcome  point = "after the outcome"
	anyMoment     point = "on a timer"
)

// Each turn calls these in order. A refund waits for approval, and has a business key.
var tools = []string{"charge", "refund", "notify"}

// subject returns what the i'th call of a turn acts on. Two turns ask for each refund.
func subject(turn, i int) string {
	if tools[i] == "refund" {
		turn /= 2
	}
	return fmt.Sprint(tools[i], "-", turn)
}

func mode(turn int) toolreg.BatchMode {
	return []toolreg.BatchMode{toolreg.ParallelReads, toolreg.Parallel, toolreg.SequentialStopOnError}[turn%3]
}

func serve(configJSON string) error {
	var config replicaConfig
	if err := json.Unmarshal([]byte(configJSON), &config); err != nil {
		return err
	}
	ledger, err := os.OpenFile(config.Ledger, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	db, err := sql.Open(config.Database.Driver, config.Database.Source)
	if err != nil {
		return err
	}
	ctx, jobs, replies := context.Background(), json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	_ = db.PingContext(ctx) // only to connect early; SQLite may be locked just now
	if err := replies.Encode(nil); err != nil {
		return err
	}
	for journal := toolreg.Journal(nil); jobs.More(); {
		d := &delivery{ledger: ledger, hold: func() error { return errors.Join(replies.Encode(nil), jobs.Decode(new(job))) }}
		if err := jobs.Decode(&d.job); err != nil {
			return err
		}
		if journal == nil {
			if journal, err = toolreg.NewSQLJournal(ctx, db); err != nil {
				return err
			}
		}
		d.Journal = journal
		if err := replies.Encode(d.run(ctx)); err != nil {
			return err
		}
	}
	return nil
}

// A delivery is a job under way. It wraps the journal to die between its steps.
type delivery struct {
	job
	toolreg.Journal
	ledger *os.File
	hold   func() error
	passed atomic.Int32
}

func (d *delivery) run(ctx context.Context) []toolreg.Result {
	if d.Rush != nil {
		return d.rush(ctx)
	}
	if d.KillAt == anyMoment {
		time.AfterFunc(d.Delay, die)
		defer time.Sleep(patience) // so that it dies in this job and not the next
	}
	asking := toolreg.WithPermissions(toolreg.Permissions{Ask: []string{"refund"}})
	registry := toolreg.New(toolreg.WithJournal(d, nil), asking, toolreg.WithMiddleware(d.quota)).MustRegister([]toolreg.Tool{
		toolreg.Func("charge", "", d.write),
		toolreg.Func("refund", "", d.write, toolreg.Once("subject")),
		toolreg.Func("notify", "", d.write),
	})
	var calls []toolreg.Call
	for i, name := range tools {
		calls = append(calls, toolreg.Call{ID: subject(d.Turn, i), Name: name, Args: fmt.Sprintf(`{"subject":%q}`, subject(d.Turn, i))})
	}
	results := registry.DispatchBatch(toolreg.InTurn(ctx, fmt.Sprint("turn ", d.Turn)), calls, mode(d.Turn))
	for _, res := range results {
		if res.Pending != nil {
			res.Pending.Approve()
		}
	}
	return registry.Resume(ctx, results)
}

// quota is middleware with state that all replicas share. It allows one write for each
// subject, and so refuses a turn that comes again.
func (d *delivery) quota(ctx context.Context, inv toolreg.Invocation, next func(context.Context) (toolreg.Output, error)) (toolreg.Output, error) {
	made, err := os.ReadFile(d.ledger.Name())
	if err != nil {
		return toolreg.Output{}, err
	}
	if d.Quota && bytes.Contains(made, []byte(inv.Call.ID+" ")) {
		return toolreg.Output{}, fmt.Errorf("%w: the quota is used up; try again later", toolreg.ErrUnavailable)
	}
	return next(ctx)
}

type writeArgs struct {
	Subject string `json:"subject"`
}

// write returns a receipt that no other run would.
func (d *delivery) write(_ context.Context, a writeArgs) (string, error) {
	receipt := rand.Text()
	d.pass(inHandler)
	_, err := fmt.Fprintln(d.ledger, a.Subject, receipt)
	d.pass(inHandler)
	if d.Hold && a.Subject == subject(d.Turn, 0) {
		err = errors.Join(err, d.hold())
	}
	return receipt, err
}

func (d *delivery) Swap(ctx context.Context, key string, prev, next []byte) (bool, error) {
	before, after := beforeOutcome, afterOutcome
	if prev == nil {
		before, after = beforeIntent, afterIntent
	}
	if next != nil {
		d.pass(before)
		defer d.pass(after)
	}
	return d.Journal.Swap(ctx, key, prev, next)
}

func (d *delivery) pass(p point) {
	if p == d.KillAt && d.passed.Add(1) > d.Passes {
		die()
	}
}

func die() {
	_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
	time.Sleep(patience)
}

// A replica is the tests' end of such a process. Any one goroutine may use it.
type replica struct {
	t       *testing.T
	config  replicaConfig
	cmd     *exec.Cmd // nil while there is no process
	stdin   io.WriteCloser
	replies *json.Decoder
}

func startReplica(t *testing.T, config replicaConfig) *replica {
	r := &replica{t: t, config: config}
	t.Cleanup(r.close)
	if !r.start() {
		t.FailNow()
	}
	return r
}

func (r *replica) start() bool {
	config, badConfig := json.Marshal(r.config)
	self, noSelf := os.Executable()
	cmd := exec.Command(self)
	// The race detector would otherwise linger for a second at each exit.
	cmd.Env, cmd.Stderr = append(os.Environ(), replicaEnv+"="+string(config), "GORACE=atexit_sleep_ms=0 halt_on_error=1"), os.Stderr
	stdin, noStdin := cmd.StdinPipe()
	stdout, noStdout := cmd.StdoutPipe()
	if !assert.NoError(r.t, errors.Join(badConfig, noSelf, noStdin, noStdout, cmd.Start())) {
		return false
	}
	r.cmd, r.stdin, r.replies = cmd, stdin, json.NewDecoder(stdout)
	_, err := r.reply()
	return assert.NoError(r.t, err)
}

// reply ends a process that hangs, with another signal than the one that is expected.
func (r *replica) reply() (results []toolreg.Result, err error) {
	process := r.cmd.Process
	defer time.AfterFunc(patience, func() { _ = process.Signal(syscall.SIGQUIT) }).Stop()
	err = r.replies.Decode(&results)
	return results, err
}

// take returns the results of a job, or nil if the process holds or was killed. A
// new process takes the next job of one that was killed.
func (r *replica) take(j job) []toolreg.Result {
	if r.cmd == nil && !r.start() {
		return nil
	}
	assert.NoError(r.t, json.NewEncoder(r.stdin).Encode(j))
	results, err := r.reply()
	if err != nil {
		assert.NotEmpty(r.t, j.KillAt, "the replica ended: %v", err)
		_ = r.stdin.Close()
		assert.EqualError(r.t, r.cmd.Wait(), "signal: killed")
		r.cmd = nil
	}
	return results
}

func (r *replica) close() {
	if r.cmd != nil {
		assert.NoError(r.t, errors.Join(r.stdin.Close(), r.cmd.Wait()))
		r.cmd = nil
	}
}
