package tooltemporal

import (
	"encoding/json"
	"slices"

	"go.temporal.io/sdk/temporal"

	"github.com/toolreg/toolreg"
)

const check = "; it may have taken effect, so check before calling it again"

// No registry redacts or caps these, so their text is fixed.
var (
	tooLarge = toolreg.Error{Kind: toolreg.ErrInvalidOutput, Message: "the tool ran, but its result is too large to deliver"}
	canceled = toolreg.Error{Kind: toolreg.ErrCanceled, Message: "the turn was canceled while this call was waiting"}
)

// lost is the failure of calls that were handed to workers, none of which answered.
func lost(err error) toolreg.Error {
	kind := toolreg.ErrUnavailable
	if temporal.IsCanceledError(err) {
		kind = toolreg.ErrCanceled
	}
	return toolreg.Error{Kind: kind, Message: "no result came back from the tool" + check, InDoubt: true}
}

func failed(res toolreg.Result, failure toolreg.Error) toolreg.Result {
	failure.InDoubt = failure.InDoubt || res.Key != "" // only a write that was begun has a key
	res.Output, res.Err, res.Pending = toolreg.Text(res.Sanitization.Apply("Error: "+failure.Message)), &failure, nil
	return res
}

// giveUp ends the calls that are pending.
func giveUp(results []toolreg.Result, failure toolreg.Error) {
	for i, res := range results {
		if res.Pending != nil {
			results[i] = failed(res, failure)
		}
	}
}

// fit gives up the largest results until the rest are well under Temporal's limit
// of 2 MiB for a payload.
func fit(results []toolreg.Result) ([]toolreg.Result, error) {
	sizes, total := make([]int, len(results)), 0
	for i, res := range results {
		stored, err := json.Marshal(res)
		if err != nil {
			return nil, err
		}
		if res.Pending == nil { // a pending call must stay, since others may wait for it
			sizes[i], total = len(stored), total+len(stored)
		}
	}
	for total > 3<<19 {
		i := slices.Index(sizes, slices.Max(sizes))
		results[i], sizes[i], total = failed(results[i], tooLarge), 0, total-sizes[i]
	}
	return results, nil
}
