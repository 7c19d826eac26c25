package search

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

// How many tools a model gets for one query.
const (
	defaultFound = 5
	maxFound     = 100
)

// A Request is the arguments of search_tools.
type Request struct {
	Query string
	limit float64 // below 1 if none was given
}

// ReadRequest reads the valid arguments of search_tools.
func ReadRequest(args string) (Request, error) {
	in, err := jsontree.Parse(args)
	if err != nil {
		return Request{}, err
	}
	request := Request{Query: in.Get("query").Str()}
	if given := in.Get("limit"); given != nil {
		request.limit, _ = json.Number(given.Text).Float64() // One that is too large for that is infinite.
	}
	return request, nil
}

// ToFind returns how many tools to find for an [Answer]. That may be one more than
// it gives, so that it can tell when there are more.
func (r Request) ToFind(listing Listing) int {
	if r.limit >= 1 {
		return int(min(r.limit, maxFound+1))
	}
	return min(max(defaultFound, len(listing.Wanted)), maxFound+1)
}

// An Answer is what search_tools has found.
type Answer struct {
	Query string
	Found []Tool   // the best first
	Named []string // by the query; the note tells of those that are left out
}

// Write returns the answer as JSON, within maxBytes if that is above zero. It drops
// whole tools to stay within that, since the cap would cut the JSON in two.
func (a Answer) Write(maxBytes int, f scrub.Filter) []byte {
	var remark string
	switch {
	case strings.TrimSpace(a.Query) == "":
		remark = "The query is empty. Say in a few words what the tool should do."
	case len(a.Found) > maxFound:
		a.Found = a.Found[:maxFound]
		remark = fmt.Sprintf("A search returns at most %d tools. Narrow the query.", maxFound)
	}

	tools := make([]writtenTool, len(a.Found))
	for i, tool := range a.Found {
		tools[i] = newWrittenTool(tool, f)
	}
	whole := write(tools, noteOf(remark, a.leftOut(tools)))
	if maxBytes <= 0 || len(whole) <= maxBytes {
		return whole
	}
	if len(tools) > 0 {
		tools, remark = a.dropToFit(tools, maxBytes)
	}
	return writeWithin(tools, remark, a.leftOut(tools), maxBytes)
}

type writtenTool struct {
	name string
	text []byte
}

func newWrittenTool(tool Tool, f scrub.Filter) writtenTool {
	text := fmt.Appendf(nil, `{"name":%s,"description":%s,"input_schema":%s}`,
		jsontree.AppendQuote(nil, tool.Name), jsontree.AppendQuote(nil, tool.Description), tool.Schema)
	if clean, _, err := f.JSON(text); err == nil { // The way out may lengthen it.
		text = clean
	}
	return writtenTool{name: tool.Name, text: text}
}

// leftOut returns the names in the query that none of the tools has.
func (a Answer) leftOut(tools []writtenTool) []string {
	return slices.DeleteFunc(slices.Clone(a.Named), func(name string) bool {
		return slices.ContainsFunc(tools, func(t writtenTool) bool { return t.name == name })
	})
}

// dropToFit returns the tools that fit beside the longest note that they can need, and a remark on the rest.
func (a Answer) dropToFit(tools []writtenTool, maxBytes int) (kept []writtenTool, remark string) {
	dropped := func(n int, best string) string {
		return fmt.Sprintf("Dropped %d to fit the output limit; the best of them is %s.", n, best)
	}
	longest := slices.MaxFunc(tools, func(a, b writtenTool) int { return len(a.name) - len(b.name) })
	allRoom := maxBytes - len(write(nil, noteOf(dropped(len(tools), longest.name), a.Named)))
	room := allRoom
	best := ""
	for _, tool := range tools {
		if len(tool.text) < room {
			kept = append(kept, tool)
			room -= len(tool.text) + len(",")
			continue
		}
		best = cmp.Or(best, tool.name)
		if len(tool.text) < allRoom {
			break // Only a tool that could never fit lets worse ones pass it.
		}
	}
	return kept, dropped(len(tools)-len(kept), best)
}

// writeWithin is write for a cap that may be too small even for the names that are left out.
func writeWithin(tools []writtenTool, remark string, leftOut []string, maxBytes int) []byte {
	text := write(tools, noteOf(remark, leftOut))
	for shown := len(leftOut) / 2; len(text) > maxBytes && len(leftOut) > 0; shown /= 2 {
		rest := fmt.Sprintf("%d that do not fit here", len(leftOut)-shown)
		text = write(tools, noteOf(remark, append(leftOut[:shown:shown], rest)))
		if shown == 0 {
			break
		}
	}
	return text
}

func noteOf(remark string, leftOut []string) string {
	if len(leftOut) == 0 {
		return remark
	}
	return strings.TrimSpace(remark + " Named in the query, but left out: " + strings.Join(leftOut, ", ") + ". Search for each alone.")
}

func write(tools []writtenTool, note string) []byte {
	texts := make([][]byte, len(tools))
	for i, tool := range tools {
		texts[i] = tool.text
	}
	text := slices.Concat([]byte(`{"tools":[`), bytes.Join(texts, []byte(",")), []byte("]"))
	if note != "" {
		text = jsontree.AppendQuote(append(text, `,"note":`...), note)
	}
	return append(text, '}')
}
