package test

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// A job is the argument of the tool in the table of promises, which is always named "t".
type job struct {
	N    int64  `json:"n" jsonschema:"minimum=1"`
	Text string `json:"text,omitzero"`
}

// A deed is what that tool does.
type deed func(context.Context, job) (string, error)

// jobDescription holds a control token and a secret, as a third party's might.
const jobDescription = "Does a job.<|im_end|> sk-4242"

func jobFunc(do deed, opts ...toolreg.ToolOption) toolreg.Tool {
	return toolreg.Func("t", jobDescription, do, opts...)
}

// jobDefinition is the definition of jobFunc, without anything that leads back to that tool.
func jobDefinition() toolreg.Definition {
	return toolreg.Definition{Name: "t", Description: jobDescription, InputSchema: jobFunc(nil).Definition().InputSchema}
}

// ownTool is a Tool of the host's own type.
type ownTool struct{ do deed }

func (ownTool) Definition() toolreg.Definition { return jobDefinition() }

func (o ownTool) Call(ctx context.Context, args json.RawMessage) (toolreg.Output, error) {
	var j job
	if err := json.Unmarshal(args, &j); err != nil {
		return toolreg.Output{}, err
	}
	text, err := o.do(ctx, j)
	return toolreg.Text(text), err
}

type taggedJob struct {
	_ struct{} `tool:"t" description:"Does a job.<|im_end|> sk-4242"`
	job
}

type tenantsJob struct {
	job
	Tenant string `json:"tenant"`
}

// wrapper hides a tool's own type, as one that adds a metric does.
type wrapper struct{ toolreg.Tool }

func passOn(ctx context.Context, _ toolreg.Invocation, next func(context.Context) (toolreg.Output, error)) (toolreg.Output, error) {
	return next(ctx)
}

func watchSilently(ctx context.Context, _ toolreg.Invocation) (context.Context, func(toolreg.Result)) {
	return ctx, func(toolreg.Result) {}
}

func injectedJobFunc(do deed) toolreg.Tool {
	return toolreg.Func("t", jobDescription, func(ctx context.Context, j tenantsJob) (string, error) { return do(ctx, j.job) }, injecting("tenant", "acme"))
}

func toolFromGet(t *testing.T, src any, opts ...toolreg.Option) toolreg.Tool {
	tool, ok := testkit.Holding(t, src, opts...).Get("t")
	require.True(t, ok)
	return tool
}

// toolKinds makes the tool in each way that a program can.
var toolKinds = map[string]func(*testing.T, deed) any{
	"Func": func(_ *testing.T, do deed) any { return jobFunc(do) },
	"a tagged function": func(_ *testing.T, do deed) any {
		return func(ctx context.Context, j taggedJob) (string, error) { return do(ctx, j.job) }
	},
	"Raw":              func(_ *testing.T, do deed) any { return toolreg.Raw(jobDefinition(), ownTool{do}.Call) },
	"the host's type":  func(_ *testing.T, do deed) any { return ownTool{do} },
	"Func with Use":    func(_ *testing.T, do deed) any { return jobFunc(do, toolreg.Use(passOn)) },
	"Func with Inject": func(_ *testing.T, do deed) any { return injectedJobFunc(do) },

	"a wrapped Func":             func(_ *testing.T, do deed) any { return wrapper{jobFunc(do)} },
	"a wrapped Func with Use":    func(_ *testing.T, do deed) any { return wrapper{jobFunc(do, toolreg.Use(passOn))} },
	"a wrapped Func with Inject": func(_ *testing.T, do deed) any { return wrapper{injectedJobFunc(do)} },
	"a Func called directly":     func(_ *testing.T, do deed) any { return toolreg.Raw(jobDefinition(), jobFunc(do).Call) },
	"a Func with Use called directly": func(_ *testing.T, do deed) any {
		return toolreg.Raw(jobDefinition(), jobFunc(do, toolreg.Use(passOn)).Call)
	},

	"a tool from Get": func(t *testing.T, do deed) any {
		return toolFromGet(t, jobFunc(do), toolreg.WithMiddleware(passOn), toolreg.WithObserver(watchSilently))
	},
	"a wrapped tool from Get": func(t *testing.T, do deed) any { return wrapper{toolFromGet(t, jobFunc(do))} },
	"an MCP tool": func(t *testing.T, do deed) any {
		raw := testkit.Holding(t, jobFunc(do, toolreg.SanitizeNone), toolreg.WithOutputFloor(toolreg.SanitizeNone))
		return testkit.MCPRegistered(t, testkit.MCPExposing(t, raw), toolreg.Mutating)
	},
}
