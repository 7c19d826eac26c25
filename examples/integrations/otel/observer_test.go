package toolotel_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/toolreg/toolreg"
	toolotel "github.com/toolreg/toolreg/examples/integrations/otel"
)

type observed struct {
	*toolreg.Registry
	tracer  trace.Tracer
	spans   *tracetest.InMemoryExporter
	metrics *sdkmetric.ManualReader
}

type cityArgs struct {
	City string `json:"city"`
}

func observe(t *testing.T) observed {
	o := observed{spans: tracetest.NewInMemoryExporter(), metrics: sdkmetric.NewManualReader()}
	traces := sdktrace.NewTracerProvider(sdktrace.WithSyncer(o.spans))
	observer, err := toolotel.Observer(traces, sdkmetric.NewMeterProvider(sdkmetric.WithReader(o.metrics)))
	require.NoError(t, err)
	o.tracer = traces.Tracer("test")
	o.Registry = toolreg.New(toolreg.WithObserver(observer)).MustRegister([]toolreg.Tool{
		toolreg.Func("weather", "Forecast for a city.", func(_ context.Context, a cityArgs) (string, error) { return "rain in " + a.City, nil }),
		toolreg.Func("fail", "", func(_ context.Context, a cityArgs) (string, error) { return "", errors.New("no station in " + a.City) }),
		toolreg.Func("crash", "", func(_ context.Context, a cityArgs) (string, error) { panic(a.City) }),
		toolreg.Func("hang", "", func(ctx context.Context, _ struct{}) (string, error) {
			<-ctx.Done()
			return "", ctx.Err()
		}, toolreg.Timeout(1500*time.Millisecond)),
		toolreg.Func("query", "", func(ctx context.Context, _ struct{}) (string, error) {
			_, span := o.tracer.Start(ctx, "SELECT")
			span.End()
			return "", nil
		}),
	})
	return o
}

func (o observed) histogram(t *testing.T) (metricdata.Metrics, []metricdata.HistogramDataPoint[float64]) {
	var collected metricdata.ResourceMetrics
	require.NoError(t, o.metrics.Collect(t.Context(), &collected))
	require.Len(t, collected.ScopeMetrics, 1)
	require.Len(t, collected.ScopeMetrics[0].Metrics, 1)
	m := collected.ScopeMetrics[0].Metrics[0]
	require.IsType(t, metricdata.Histogram[float64]{}, m.Data)
	return m, m.Data.(metricdata.Histogram[float64]).DataPoints
}

func byKey(attrs []attribute.KeyValue) map[string]string {
	values := map[string]string{}
	for _, attr := range attrs {
		values[string(attr.Key)] = fmt.Sprint(attr.Value.AsInterface())
	}
	return values
}

func TestSuccessFollowsTheConventions(t *testing.T) {
	o := observe(t)
	require.NoError(t, o.Dispatch(t.Context(), toolreg.Call{ID: "call_1", Name: "weather", Args: `{"city":"Bergen"}`}).Err)

	spans := o.spans.GetSpans()
	require.Len(t, spans, 1)
	assert.Equal(t, "execute_tool weather", spans[0].Name)
	assert.Equal(t, trace.SpanKindInternal, spans[0].SpanKind)
	assert.Equal(t, codes.Unset, spans[0].Status.Code)
	assert.Equal(t, map[string]string{
		"gen_ai.operation.name":   "execute_tool",
		"gen_ai.tool.name":        "weather",
		"gen_ai.tool.type":        "function",
		"gen_ai.tool.call.id":     "call_1",
		"gen_ai.tool.description": "Forecast for a city.",
	}, byKey(spans[0].Attributes))

	m, points := o.histogram(t)
	assert.Equal(t, "gen_ai.execute_tool.duration", m.Name)
	assert.Equal(t, "s", m.Unit)
	require.Len(t, points, 1)
	assert.Equal(t, map[string]string{"gen_ai.tool.name": "weather", "gen_ai.tool.type": "function"}, byKey(points[0].Attributes.ToSlice()))
	assert.Equal(t, []float64{0.01, 0.02, 0.04, 0.08, 0.16, 0.32, 0.64, 1.28, 2.56, 5.12, 10.24, 20.48, 40.96, 81.92}, points[0].Bounds)
}

func TestFailureHasItsKindAndNoText(t *testing.T) {
	for kind, call := range map[string]toolreg.Call{
		"tool_failed":  {Name: "fail", Args: `{"city":"Bergen"}`},
		"panic":        {Name: "crash", Args: `{"city":"Bergen"}`},
		"invalid_args": {Name: "weather", Args: `{"Bergen":1}`},
	} {
		t.Run(kind, func(t *testing.T) {
			o := observe(t)
			o.Dispatch(t.Context(), call)

			spans := o.spans.GetSpans()
			require.Len(t, spans, 1)
			assert.Equal(t, codes.Error, spans[0].Status.Code)
			assert.Equal(t, kind, byKey(spans[0].Attributes)["error.type"])
			assert.NotContains(t, fmt.Sprint(byKey(spans[0].Attributes), spans[0].Status, spans[0].Events), "Bergen")

			_, points := o.histogram(t)
			require.Len(t, points, 1)
			assert.Equal(t, kind, byKey(points[0].Attributes.ToSlice())["error.type"])
		})
	}
}

func TestUnknownNamesShareOneLabel(t *testing.T) {
	o := observe(t)
	for i := range 50 {
		o.Dispatch(t.Context(), toolreg.Call{Name: fmt.Sprint("made_up_", i)})
	}

	want := map[string]string{"gen_ai.tool.name": "_OTHER", "gen_ai.tool.type": "function", "error.type": "not_registered"}
	_, points := o.histogram(t)
	require.Len(t, points, 1)
	assert.EqualValues(t, 50, points[0].Count)
	assert.Equal(t, want, byKey(points[0].Attributes.ToSlice()))

	want["gen_ai.operation.name"] = "execute_tool"
	require.Len(t, o.spans.GetSpans(), 50)
	for _, span := range o.spans.GetSpans() {
		assert.Equal(t, "execute_tool _OTHER", span.Name)
		assert.Equal(t, want, byKey(span.Attributes))
	}
}

func TestDurationIsTheSpansInSeconds(t *testing.T) {
	o := observe(t)
	synctest.Test(t, func(t *testing.T) {
		require.ErrorIs(t, o.Dispatch(t.Context(), toolreg.Call{Name: "hang"}).Err, toolreg.ErrTimeout)
	})

	spans := o.spans.GetSpans()
	require.Len(t, spans, 1)
	assert.Equal(t, 1500*time.Millisecond, spans[0].EndTime.Sub(spans[0].StartTime))
	_, points := o.histogram(t)
	require.Len(t, points, 1)
	assert.Equal(t, 1.5, points[0].Sum)
}

func TestSpanSitsBetweenTheCallersAndTheHandlers(t *testing.T) {
	o := observe(t)
	ctx, turn := o.tracer.Start(t.Context(), "turn")
	o.Dispatch(ctx, toolreg.Call{Name: "query"})
	turn.End()

	spans := o.spans.GetSpans()
	require.Len(t, spans, 3)
	assert.Equal(t, "execute_tool query", spans[1].Name)
	assert.Equal(t, spans[1].SpanContext.SpanID(), spans[0].Parent.SpanID())
	assert.Equal(t, turn.SpanContext().SpanID(), spans[1].Parent.SpanID())
}

func TestSkippedCallsHaveSpans(t *testing.T) {
	o := observe(t)
	o.DispatchBatch(t.Context(), []toolreg.Call{{Name: "fail"}, {Name: "weather"}}, toolreg.SequentialStopOnError)

	spans := o.spans.GetSpans()
	require.Len(t, spans, 2)
	assert.Equal(t, "execute_tool weather", spans[1].Name)
	assert.Equal(t, "skipped", byKey(spans[1].Attributes)["error.type"])
}

func TestSpanSaysWhoAnswered(t *testing.T) {
	for name, tc := range map[string]struct {
		answer         func(*toolreg.Pending)
		who, errorType string
	}{
		"two approve": {who: "[ann bob]", answer: func(p *toolreg.Pending) {
			p.ApproveAs("ann")
			p.ApproveAs("bob")
		}},
		"one denies":      {who: "[cy]", errorType: "denied", answer: func(p *toolreg.Pending) { p.DenyAs("cy", "no") }},
		"no one is named": {answer: (*toolreg.Pending).Approve},
	} {
		t.Run(name, func(t *testing.T) {
			o := observe(t)
			asking := o.Subset(nil, toolreg.WithPermissions(toolreg.Permissions{Ask: []string{"weather"}}))
			paused := asking.Dispatch(t.Context(), toolreg.Call{Name: "weather", Args: `{"city":"Bergen"}`})
			require.NotNil(t, paused.Pending)
			tc.answer(paused.Pending)
			asking.Resume(t.Context(), []toolreg.Result{paused})

			spans := o.spans.GetSpans()
			require.Len(t, spans, 2)
			assert.NotContains(t, byKey(spans[0].Attributes), "toolreg.answered_by")
			assert.Equal(t, tc.who, byKey(spans[1].Attributes)["toolreg.answered_by"])
			assert.Equal(t, tc.errorType, byKey(spans[1].Attributes)["error.type"])

			_, points := o.histogram(t)
			for _, point := range points {
				assert.False(t, point.Attributes.HasValue("toolreg.answered_by"), "each name would start a time series")
			}
		})
	}
}
