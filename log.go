package toolreg

import (
	"cmp"
	"context"
	"errors"
	"log/slog"

	"github.com/toolreg/toolreg/internal/guard"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// Log returns an observer that writes one record for each call. The level is Info for a
// success or a pause, Error for a panic, and Warn for any other failure. A nil logger
// means [slog.Default].
//
// Each record has tool, call_id, duration, ran, args_bytes and output_bytes. A call
// that people approved or denied adds answered_by. A failure adds error, which is its
// [Kind], and a panic adds stack. A record has no text of arguments, outputs, errors or
// notes.
//
// An [Observer] of your own can get a panic's stack from the error's cause, which has a
// method StackTrace() string.
func Log(logger *slog.Logger) Observer {
	return func(ctx context.Context, inv Invocation) (context.Context, func(Result)) {
		call := inv.Call
		return ctx, func(res Result) { logCall(ctx, cmp.Or(logger, slog.Default()), call, res) }
	}
}

func logCall(ctx context.Context, logger *slog.Logger, call Call, res Result) {
	attrs := []slog.Attr{
		slog.String("tool", loggable(call.Name)),
		slog.String("call_id", loggable(call.ID)),
		slog.Duration("duration", res.Duration),
		slog.Bool("ran", res.Ran),
		slog.Int("args_bytes", len(call.Args)),
		slog.Int("output_bytes", len(res.Text())),
	}
	if res.AnsweredBy != nil {
		attrs = append(attrs, slog.Any("answered_by", loggableNames(res.AnsweredBy)))
	}
	level := slog.LevelInfo
	if e, ok := errors.AsType[*Error](res.Err); ok {
		attrs = append(attrs, slog.String("error", string(e.Kind)))
		if e.Kind != ErrPending {
			level = slog.LevelWarn
		}
	}
	if caught, ok := errors.AsType[*guard.Panic](res.Err); ok {
		attrs = append(attrs, slog.String("stack", caught.StackTrace()))
		level = slog.LevelError
	}
	logger.LogAttrs(ctx, level, "tool call", attrs...)
}

// loggable returns a name or an ID, which may be any text, fit for a log.
func loggable(text string) string { return scrub.Clip(Sanitization{}.Apply(text), maxNameBytes) }

func loggableNames(names []string) (fit []string) {
	for _, name := range names {
		fit = append(fit, loggable(name))
	}
	return fit
}
