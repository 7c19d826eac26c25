package message

import (
	"cmp"
	"strings"
)

// A chatStream joins the fragments of calls. Servers that imitate Chat leave out
// or repeat any of the index, the id and the name, so each is only a clue.
type chatStream struct {
	turn
	byID     map[scalar]*draft
	progress map[*draft]*progress
	terse    bool // a fragment has had no name, so the server does not repeat names
}

// join adds a fragment to its call, and returns that.
func (s *chatStream) join(f *chatCall) *draft {
	if s.byID == nil {
		s.byID = map[scalar]*draft{}
		s.progress = map[*draft]*progress{}
	}
	if f.ID.is("null", "None", "undefined") { // The server has printed its own word for no id.
		f.ID = ""
	}
	if strings.HasPrefix(string(f.Index), "-") {
		f.Index = ""
	}
	d := s.continued(f)
	if d == nil {
		d = new(f.draft())
		s.open(f.Index, d)
		s.progress[d] = new(progress)
	}
	p := s.progress[d]
	name := string(f.Function.Name)
	fragment := stringIn(f.Function.Arguments)
	if f.Function.Arguments.Kind() == '{' {
		fragment = string(f.Function.Arguments)
	}
	p.renamed = p.renamed || p.closed && name != "" && d.ID == ""
	if p.renamed && strings.TrimSpace(fragment) != "" {
		// Nothing but more text after a whole object shows that the tool is called again.
		d = &draft{Call: d.Call, foreign: d.foreign}
		p = new(progress)
		s.open(f.Index, d)
		s.progress[d] = p
	}
	if name != "" && name != d.Name && len(d.Name) < maxNameBytes {
		d.Name += name
	}
	d.ID = cmp.Or(d.ID, string(f.ID))
	if f.ID != "" {
		s.byID[f.ID] = d
	}
	s.terse = s.terse || name == ""
	p.read(fragment)
	d.extend(f.Function.Arguments)
	return d
}

// maxNameBytes is past the length of any tool's name. It keeps the joining of one linear.
const maxNameBytes = 1024

// continued returns the call that a fragment belongs to, or nil if it opens one.
func (s *chatStream) continued(f *chatCall) *draft {
	d := s.at[f.Index]
	name := string(f.Function.Name)
	newIndex := d == nil && f.Index != ""
	if len(s.drafts) == 0 || newIndex && (name != "" || f.ID != "" && s.byID[f.ID] == nil) {
		return nil
	}
	if d == nil {
		d = s.drafts[len(s.drafts)-1]
	}
	if f.ID != "" && string(f.ID) != d.ID {
		// A server that gives each fragment an id of its own gives only the first a name.
		midway := name == "" && stringIn(f.Function.Arguments) != "" && !s.progress[d].closed
		if s.byID[f.ID] != nil || !midway {
			d = s.byID[f.ID]
		}
	}
	switch {
	case d == nil || name == "" || d.Name == "":
		return d
	case name != d.Name && (d.ID == "" || d.joined != nil): // otherwise it is the rest of the name
		return nil
	case name == d.Name && d.ID == "" && s.terse && s.progress[d].depth == 0:
		return nil
	default:
		return d
	}
}

// A progress follows the brackets of arguments as they arrive.
type progress struct {
	depth           int
	quoted, escaped bool
	closed          bool // the object has ended
	renamed         bool // and the tool has been named since
}

func (p *progress) read(fragment string) {
	for _, c := range []byte(fragment) {
		switch {
		case p.escaped:
			p.escaped = false
		case p.quoted:
			p.quoted = c != '"'
			p.escaped = c == '\\'
		case c == '"':
			p.quoted = true
		case c == '{':
			p.depth++
			p.closed = false
		case c == '}':
			p.depth--
			p.closed = p.depth == 0
		}
	}
}
