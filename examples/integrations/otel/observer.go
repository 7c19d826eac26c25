// Package toolotel reports a registry's calls to OpenTelemetry, in the form that
// the GenAI semantic conventions give to tool executions.
package toolotel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/toolreg/toolreg"
)

const scope = "github.com/toolreg/toolreg/examples/integrations/otel"

// unknownTool stands for every name that is not registered. A model can invent
// any number of those, and each would otherwise start a time series.
const unknownTool = "_OTHER"

// Observer returns an observer that makes a span named "execute_tool
// {gen_ai.tool.name}" for each call, including refused and skipped ones. Spans that a
// handler starts are its children. The span's length goes in the histogram
// gen_ai.execute_tool.duration, in seconds.
//
// The span and the histogram have these attributes:
//   - gen_ai.tool.name is the tool's name, or _OTHER for any name that is not
//     registered.
//   - gen_ai.tool.type is "function".
//   - error.type is a failure's [toolreg.Kind], such as invalid_args.
//
// The span also has these:
//   - gen_ai.operation.name is "execute_tool".
//   - gen_ai.tool.call.id and gen_ai.tool.description are set where there is one.
//   - toolreg.answered_by names those who approved the call, or the one who denied it.
//     This attribute is the recipe's own.
//
// No text of arguments, outputs or errors is recorded.
func Observer(traces trace.TracerProvider, metrics metric.MeterProvider) (toolreg.Observer, error) {
	tracer := traces.Tracer(scope)
	duration, err := metrics.Meter(scope).Float64Histogram("gen_ai.execute_tool.duration",
		metric.WithUnit("s"),
		metric.WithDescription("The duration of a single tool execution."),
		metric.WithExplicitBucketBoundaries(0.01, 0.02, 0.04, 0.08, 0.16, 0.32, 0.64, 1.28, 2.56, 5.12, 10.24, 20.48, 40.96, 81.92),
	)
	if err != nil {
		return nil, fmt.Errorf("making the duration histogram: %w", err)
	}

	return func(ctx context.Context, inv toolreg.Invocation) (context.Context, func(toolreg.Result)) {
		name := cmp.Or(inv.Definition.Name, unknownTool)
		labels := []attribute.KeyValue{
			attribute.String("gen_ai.tool.name", name),
			attribute.String("gen_ai.tool.type", "function"),
		}
		began := time.Now()
		ctx, span := tracer.Start(ctx, "execute_tool "+name,
			trace.WithSpanKind(trace.SpanKindInternal),
			trace.WithTimestamp(began),
			trace.WithAttributes(attribute.String("gen_ai.operation.name", "execute_tool")),
			trace.WithAttributes(labels...),
		)
		if id := inv.Call.ID; id != "" {
			// The ID is not ours, and an attribute must be valid UTF-8.
			span.SetAttributes(attribute.String("gen_ai.tool.call.id", toolreg.SanitizeTokens.Apply(id)))
		}
		if description := inv.Definition.Description; description != "" {
			span.SetAttributes(attribute.String("gen_ai.tool.description", description))
		}

		return ctx, func(res toolreg.Result) {
			ended := time.Now()
			if failure, ok := errors.AsType[*toolreg.Error](res.Err); ok {
				kind := attribute.String("error.type", string(failure.Kind))
				labels = append(labels, kind)
				span.SetAttributes(kind)
				span.SetStatus(codes.Error, "")
			}
			if len(res.AnsweredBy) > 0 {
				span.SetAttributes(attribute.StringSlice("toolreg.answered_by", res.AnsweredBy))
			}
			duration.Record(ctx, ended.Sub(began).Seconds(), metric.WithAttributes(labels...))
			span.End(trace.WithTimestamp(ended))
		}
	}, nil
}
