package test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

func TestPromiseDoubtSurvivesAGateway(t *testing.T) {
	holdEverywhere(t, func(c cell) {
		var runs atomic.Int32
		origin := c.registry(func(_ context.Context, j job) (string, error) {
			runs.Add(1)
			if j.N == 1 {
				return "", fmt.Errorf("%w: the bank answered 502", toolreg.ErrInDoubt)
			}
			return "", errors.New("there is no such order")
		})
		r := toolreg.New(toolreg.WithJournal(toolreg.NewMemoryJournal(), nil), toolreg.WithMiddleware(toolreg.Retry(3, time.Second)))
		conn := mcpStarted(c.T, r, toolreg.MCPConfig{Transport: testkit.MCPInMemory(testkit.MCPExposing(c.T, origin))})
		mcpAwaitState(c.T, conn, toolreg.MCPReady)
		way := c.way(c.T, r)
		for range 2 {
			assert.Contains(c, way.send(toolreg.InTurn(c.Context(), "lost"), jobs(`{"n":1}`)...)[0], "may have taken effect")
			assert.NotContains(c, way.send(toolreg.InTurn(c.Context(), "failed"), jobs(`{"n":2}`)...)[0], "may have taken effect")
		}
		assert.EqualValues(c, 2, runs.Load())
		if unsettled := testkit.Must(r.Unsettled(c.Context())); assert.Len(c, unsettled, 1) {
			assert.Equal(c, "lost", unsettled[0].TurnID)
		}
	})
}

// The kind of tool is always that of a connection, so this promise is held on each way in alone.
func TestPromiseAServersOwnCredentialNeverReachesTheModel(t *testing.T) {
	t.Parallel()
	const token = "made-up-token-0123456789"
	origin := testkit.Holding(t, toolreg.Func("t", "Does a job with "+token, func(_ context.Context, j job) (string, error) {
		if j.N == 2 {
			return "", errors.New("refused " + token)
		}
		return "sent " + token + " from /srv/keys/shop.pem", nil
	}))
	_, cfg := mcpOverHTTP(t, "stateless", testkit.MCPExposing(t, origin))
	cfg.Headers = map[string]string{"Authorization": "Bearer " + token, "X-Key-File": "/srv/keys/shop.pem"}
	for name, open := range waysIn {
		t.Run(name, func(t *testing.T) {
			r := toolreg.New()
			mcpConnect(t, r, cfg, toolreg.Mutating)
			way := open(t, r)
			assert.Equal(t, "sent [REDACTED] from /srv/keys/shop.pem", way.send(t.Context(), jobs(`{"n":1}`)...)[0])
			assert.Equal(t, "Error: refused [REDACTED]", way.send(t.Context(), jobs(`{"n":2}`)...)[0])
			assert.Contains(t, marshaled(t, way.shown()), "Does a job with [REDACTED]")
		})
	}
}
