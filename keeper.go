package toolreg

import (
	"context"

	"github.com/toolreg/toolreg/internal/sanitize/cut"
	"github.com/toolreg/toolreg/internal/sanitize/parts"
)

// A keeper keeps the whole text of a result that is about to be cut: for the model under
// WithPaging, and for the host under WithSpill. The zero keeper keeps nothing.
type keeper struct {
	ctx     context.Context
	request *request
}

// keeper returns the keeper of the call's result. The result that an inner
// registry's observers are told is not kept.
func (req *request) keeper(ctx context.Context) keeper {
	if req.stopIndex > 0 {
		return keeper{}
	}
	return keeper{ctx, req}
}

// keepsWhole reports whether a registry that ctx is serving keeps the whole of a result that it cuts.
func keepsWhole(ctx context.Context) bool {
	for req := range requestFrom(ctx).andCallers {
		for _, stop := range req.route.stops {
			if stop.settings.paging || stop.settings.spill != nil {
				return true
			}
		}
	}
	return false
}

// keep returns where it has put the whole of a text, and a note for each failure.
func (k keeper) keep(text *released, way exit) (whole cut.Whole, notes []string) {
	spilled := way.filter.Clean(text.spilled)
	if k.request == nil {
		return cut.Whole{Spill: spilled}, nil
	}
	if spilled == "" {
		spilled, notes = k.spill(text.whole, way.filter)
	}
	whole, note := k.keepPages(text.whole, way, text.limit)
	whole.Spill = spilled
	if note != "" {
		notes = append(notes, note)
	}
	return whole, notes
}

// earlierWhole returns where an earlier cut has put the whole of a text. That cut was made
// by dispatch if the result is a stored one, and otherwise behind the tool, as by an MCP server.
func (k keeper) earlierWhole(content []Part, limit int) cut.Whole {
	if k.request == nil {
		return cut.WholeOf(parts.Text(content))
	}
	return cut.WholeOfOutput(parts.Text(content), limit)
}
