package paging

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/outline"
	"github.com/toolreg/toolreg/internal/sanitize/cut"
)

// A Query asks for one page of a document.
type Query struct {
	Path   string // a JSON Pointer
	Offset int
	Find   string
	Fields map[string]bool // the keys to keep of each item or member; all if it is empty
}

// ErrNoRoom is the error of a limit in which a page could not make progress.
var ErrNoRoom = errors.New("the host's limit on the size of a result leaves no room for this page")

// Page returns the answer to a query, as JSON of at most limit bytes. Zero is no limit.
// Any error but ErrNoRoom is the query's fault, and says what the document has.
func (d *Document) Page(q Query, limit int) (string, error) {
	if limit <= 0 {
		limit = math.MaxInt32
	}
	// Pieces of clean text can make up a token when they are put together, and breaking that needs room.
	for room := limit; room > 0; {
		p, err := d.read(q, room)
		if err != nil {
			return "", err
		}
		page := Text{Body: p.String(), IsJSON: true}.scrubbed(d.filter).Body
		if len(page) <= limit {
			return page, nil
		}
		room -= max(len(page)-limit, (limit-room)/2) // The steps grow, so that there are few.
	}
	return "", ErrNoRoom
}

// read returns the page of a query, which is to take at most room bytes.
func (d *Document) read(q Query, room int) (*page, error) {
	p := &page{query: q, room: room, isPartial: d.text.Partial}
	if d.isRoot(q.Path) {
		p.query.Path = ""
	}
	if !d.text.IsJSON {
		if p.query.Path != "" {
			return nil, fmt.Errorf("the result is one string of %d bytes, and has no paths; leave the path out, and give an offset or a text to find", len(d.text.Body))
		}
		return p, d.readString(p, d.text.Body)
	}

	v, err := d.at(p.query.Path)
	switch {
	case err != nil:
		return nil, err
	case v.Kind() == outline.Array || v.Kind() == outline.Object:
		return p, d.readEntries(p, v)
	case v.Kind() == outline.String || len(v.Text()) > room-len(`{"value":,"total":1}`):
		return p, d.readString(p, d.decode(v)) // A number that no page could hold is read as its digits.
	case q.Offset != 0 || q.Find != "":
		return nil, fmt.Errorf("the value there is %s, which has no parts; leave out offset and find", d.describe(v))
	default:
		p.value = v.Text()
		p.total = 1
		p.end = 1
		return p, nil
	}
}

// A page is an answer while it is being made.
type page struct {
	query     Query
	room      int  // what is left for the contents of its value and of its lists
	isPartial bool // the document is

	value   string // as JSON
	total   int
	end     int      // the offset after the last thing that it holds
	omitted []string // as JSON
	foundAt []string // as JSON
	notes   []string // which need no escapes
}

// begin starts a page of some of total things, which are called by the name of their unit.
// It takes from the room what any such page needs, and checks the offset.
func (p *page) begin(total int, unit string) error {
	p.total = total
	p.end = p.query.Offset
	p.room -= len(`{"value":[],"total":,"next_offset":}`) + 2*len(strconv.Itoa(total))
	if p.isPartial {
		p.room -= noteBytes(cut.NotKept)
	}
	if p.query.Find != "" {
		p.room -= len(`,"found_at":[]`)
		unit = "matches"
	}
	if offset := p.query.Offset; offset < 0 || offset >= max(total, 1) {
		return fmt.Errorf("the offset is out of range: there are %d %s, so give one from 0 to %d", total, unit, max(total-1, 0))
	}
	return nil
}

// finish gives the page its value. It fails if a reader would get no further.
func (p *page) finish(value string) error {
	p.value = value
	if p.isPartial && p.end >= p.total {
		p.notes = append(p.notes, cut.NotKept)
	}
	if p.total > 0 && p.end == p.query.Offset {
		return ErrNoRoom
	}
	return nil
}

// noteBytes returns how much a note adds to a page at most.
func noteBytes(note string) int { return len(`,"note":""`) + len(note) }

// omittedBytes is what the list of omitted values takes, besides its pointers.
const omittedBytes = len(`,"omitted":[]`)

// String returns the page as JSON.
func (p *page) String() string {
	var b strings.Builder
	b.WriteString(`{"value":`)
	b.WriteString(p.value)
	b.WriteString(`,"total":` + strconv.Itoa(p.total))
	if p.end < p.total {
		b.WriteString(`,"next_offset":` + strconv.Itoa(p.end))
	}
	if p.omitted != nil {
		b.WriteString(`,"omitted":[` + strings.Join(p.omitted, ",") + `]`)
	}
	if p.query.Find != "" {
		b.WriteString(`,"found_at":[` + strings.Join(p.foundAt, ",") + `]`)
	}
	if p.notes != nil {
		b.WriteString(`,"note":"` + strings.Join(p.notes, "; ") + `"`)
	}
	b.WriteString("}")
	return b.String()
}

// previewBytes is how much is shown of an item or a line that is too large for a page.
// It is small, since the model will ask for that item next if it wants it.
const previewBytes = 512

func quoted(s string) string { return string(jsontree.AppendQuote(nil, s)) }
