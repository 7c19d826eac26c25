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

// ReadRequest returns the query in the valid arguments of search_tools, and how
// many tools to find for [Answer]. That may be one more than it gives, so that it
// can tell when there are more.
func ReadRequest(args string) (query string, n int, err error) {
	in, err := jsontree.Parse(args)
	if err != nil {
		return "", 0, err
	}
	n = defaultFound
	if given := in.Get("limit"); given != nil {
		if limit, _ := json.Number(given.Text).Float64(); limit >= 1 { // one that is too large for that is infinite
			n = int(min(limit, maxFound+1))
		}
	}
	return in.Get("query").Str(), n, nil
}

// Answer writes what search_tools answers, within maxBytes if that is above zero.
func Answer(query string, found []Tool, maxBytes int, f scrub.Filter) []byte {
	var note string
	switch {
	case strings.TrimSpace(query) == "":
		note = "The query is empty. Say in a few words what the tool should do."
	case len(found) > maxFound:
		found, note = found[:maxFound], fmt.Sprintf("A search returns at most %d tools. Narrow the query.", maxFound)
	}
	return list(found, note, maxBytes, f)
}

// list drops whole tools to stay within limit, since the cap would cut the JSON in two.
func list(found []Tool, note string, limit int, f scrub.Filter) []byte {
	write := func(tools [][]byte, note string) []byte {
		text := slices.Concat([]byte(`{"tools":[`), bytes.Join(tools, []byte(",")), []byte("]"))
		if note != "" {
			text = jsontree.AppendQuote(append(text, `,"note":`...), note)
		}
		return append(text, '}')
	}
	tools := make([][]byte, len(found))
	for i, tool := range found {
		tools[i] = fmt.Appendf(nil, `{"name":%s,"description":%s,"input_schema":%s}`,
			jsontree.AppendQuote(nil, tool.Name), jsontree.AppendQuote(nil, tool.Description), tool.Schema)
		if clean, _, err := f.JSON(tools[i]); err == nil { // the way out may lengthen it
			tools[i] = clean
		}
	}
	if all := write(tools, note); limit <= 0 || len(all) <= limit || len(found) == 0 {
		return all
	}

	dropped := func(n int, best string) string {
		return fmt.Sprintf("Dropped %d to fit the output limit; the best of them is %s.", n, best)
	}
	longest := slices.MaxFunc(found, func(a, b Tool) int { return len(a.Name) - len(b.Name) }).Name
	whole := limit - len(write(nil, dropped(len(found), longest)))
	var kept [][]byte
	best, room := "", whole
	for i, tool := range tools {
		if len(tool) < room {
			kept, room = append(kept, tool), room-len(tool)-1
			continue
		}
		if best = cmp.Or(best, found[i].Name); len(tool) < whole {
			break // only a tool that could never fit lets worse ones pass it
		}
	}
	return write(kept, dropped(len(found)-len(kept), best))
}
