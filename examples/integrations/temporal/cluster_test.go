//go:build unix

package tooltemporal_test

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/toolreg/toolreg"
	tooltemporal "github.com/toolreg/toolreg/examples/integrations/temporal"
)

// A cluster is one test's task queue, its worker processes, and the world that
// their tools act on. The world keeps a visit whose label starts with "held"
// waiting, after its effect, until the test releases it.
type cluster struct {
	t       *testing.T
	ctx     context.Context
	config  workerConfig
	workers map[int]*exec.Cmd // by pid
	run     client.WorkflowRun
	calls   []toolreg.Call

	held   chan visit
	mu     sync.Mutex
	labels []string
}

type visit struct {
	label   string
	pid     int
	release func()
}

func newCluster(t *testing.T, workers int) *cluster {
	needServer(t)
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	c := &cluster{t: t, ctx: ctx, workers: map[int]*exec.Cmd{}, held: make(chan visit, 16)}
	world := httptest.NewServer(c)
	t.Cleanup(world.Close)
	c.config = workerConfig{Server: server.address, Queue: t.Name() + rand.Text(), World: world.URL, Journal: filepath.Join(t.TempDir(), "journal.db")}
	t.Cleanup(c.killAll)
	for range workers {
		c.addWorker()
	}
	return c
}

func (c *cluster) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	label := r.FormValue("label")
	c.mu.Lock()
	c.labels = append(c.labels, label)
	c.mu.Unlock()
	if strings.HasPrefix(label, "held") {
		pid, err := strconv.Atoi(r.FormValue("pid"))
		assert.NoError(c.t, err)
		ctx, release := context.WithCancel(r.Context())
		c.held <- visit{label, pid, release}
		<-ctx.Done()
	}
}

// effects returns the label of each visit so far, in order.
func (c *cluster) effects() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.labels)
}

func (c *cluster) nextHeld() visit {
	select {
	case v := <-c.held:
		return v
	case <-c.ctx.Done():
		require.FailNow(c.t, "no tool was run", "effects so far: %q", c.effects())
		return visit{}
	}
}

func (c *cluster) addWorker() {
	config, err := json.Marshal(c.config)
	require.NoError(c.t, err)
	self, err := os.Executable()
	require.NoError(c.t, err)
	cmd := exec.Command(self)
	cmd.Env, cmd.Stderr = append(os.Environ(), workerEnv+"="+string(config)), os.Stderr
	_, err = cmd.StdinPipe() // cmd holds it open
	require.NoError(c.t, err)
	require.NoError(c.t, cmd.Start())
	c.workers[cmd.Process.Pid] = cmd
}

func (c *cluster) kill(pid int) {
	require.Contains(c.t, c.workers, pid)
	assert.NoError(c.t, c.workers[pid].Process.Kill())
	assert.EqualError(c.t, c.workers[pid].Wait(), "signal: killed")
	delete(c.workers, pid)
}

func (c *cluster) killAll() {
	for pid := range c.workers {
		c.kill(pid)
	}
}

func (c *cluster) stop(pid int) {
	require.Contains(c.t, c.workers, pid)
	assert.NoError(c.t, c.workers[pid].Process.Signal(os.Interrupt))
}

func call(name, label string) toolreg.Call {
	return toolreg.Call{ID: "call_" + label, Name: name, Args: fmt.Sprintf(`{"label":%q}`, label)}
}

func (c *cluster) start(turn tooltemporal.Turn, calls ...toolreg.Call) {
	turn.Calls, turn.LostAfter = calls, cmp.Or(turn.LostAfter, 3*time.Second)
	run, err := server.client.ExecuteWorkflow(c.ctx, client.StartWorkflowOptions{TaskQueue: c.config.Queue}, tooltemporal.Workflow, turn)
	require.NoError(c.t, err)
	c.run, c.calls = run, calls
}

// pending waits until n calls are pending.
func (c *cluster) pending(n int) (waiting []toolreg.Pending) {
	require.EventuallyWithT(c.t, func(t *assert.CollectT) {
		answer, err := server.client.QueryWorkflow(c.ctx, c.run.GetID(), "", tooltemporal.PendingQuery)
		require.NoError(t, err)
		waiting = nil
		require.NoError(t, answer.Get(&waiting))
		require.Len(t, waiting, n)
	}, patience, 50*time.Millisecond)
	return waiting
}

func (c *cluster) decide(decision any) {
	require.NoError(c.t, server.client.SignalWorkflow(c.ctx, c.run.GetID(), "", tooltemporal.DecisionSignal, decision))
}

func (c *cluster) cancel() {
	require.NoError(c.t, server.client.CancelWorkflow(c.ctx, c.run.GetID(), ""))
}

// ok is the kind of a success.
const ok toolreg.Kind = ""

// results waits for the turn, and checks that each call has one result, in order
// and of the given kind. It also replays the history beside an empty registry.
func (c *cluster) results(want ...toolreg.Kind) []toolreg.Result {
	var results []toolreg.Result
	require.NoError(c.t, c.run.Get(c.ctx, &results))
	require.Len(c.t, results, len(c.calls))
	require.Len(c.t, want, len(c.calls))
	for i, res := range results {
		assert.Equal(c.t, c.calls[i].ID, res.CallID)
		assert.Equal(c.t, c.calls[i].Name, res.Name)
		kind := ok
		if failure, failed := errors.AsType[*toolreg.Error](res.Err); failed {
			kind = failure.Kind
		}
		assert.Equal(c.t, want[i], kind, "call %d: %s", i, res.Text())
	}

	// The replay is to show determinism. Its one-second clock would make it a timed test.
	replayer, err := worker.NewWorkflowReplayerWithOptions(worker.WorkflowReplayerOptions{DisableDeadlockDetection: true})
	require.NoError(c.t, err)
	tooltemporal.Register(workflowsOnly{WorkflowReplayer: replayer}, toolreg.New(), nil)
	assert.NoError(c.t, replayer.ReplayWorkflowExecution(c.ctx, server.client.WorkflowService(), quiet,
		client.DefaultNamespace, workflow.Execution{ID: c.run.GetID(), RunID: c.run.GetRunID()}))
	return results
}

// workflowsOnly lets a replayer, which runs no activities, stand for a worker.
type workflowsOnly struct {
	worker.WorkflowReplayer
	worker.ActivityRegistry
	worker.NexusServiceRegistry
}

func (workflowsOnly) RegisterActivityWithOptions(any, activity.RegisterOptions) {}
