package test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

func TestPromiseAWriteThatAStreamSendsTwiceRunsOnce(t *testing.T) {
	const call = `{"index":%d,"id":"a","function":{"name":"t","arguments":"{\"n\":1}"}}`
	turn := testkit.Must(toolreg.New().For(toolreg.OpenAIChat).ReadTurn(chatEvents(fmt.Sprintf(call, 0), fmt.Sprintf(call, 1))))
	holdEverywhere(t, func(c cell) {
		var seen []job
		way := c.open(func(_ context.Context, j job) (string, error) {
			seen = append(seen, j)
			return "done", nil
		})
		assert.Equal(c, []string{"done"}, way.send(c.Context(), turn.Calls...))
		assert.Equal(c, []job{{N: 1}}, seen)
	})
}

func TestPromiseEachCallInTheTextOfAStoredTurnGetsOneResult(t *testing.T) {
	reply := saying(`[TOOL_CALLS]t[ARGS]{"n":9007199254740993}<function=t><parameter=n>0</parameter></function>`)
	turn := testkit.Must(toolreg.New().For(toolreg.OpenAIChat).With(toolreg.TextCalls()).ReadTurn(reply))
	turn = throughJSON(t, []toolreg.Turn{turn})[0]
	holdEverywhere(t, func(c cell) {
		way := c.open(func(_ context.Context, j job) (string, error) { return fmt.Sprint("job ", j.N), nil })
		texts := way.send(c.Context(), turn.Calls...)
		if assert.Len(c, texts, 2) {
			assert.Equal(c, "job 9007199254740993", texts[0])
			assert.Contains(c, texts[1], "/n: expected at least 1")
		}
	})
}
