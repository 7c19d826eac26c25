package message

import (
	"encoding/json"
	"slices"
	"strings"
)

// A history says how an API holds the model's turn in a conversation. A turn is
// a list of blocks, which most APIs put inside one message.
type history struct {
	role string // of that message; empty if each block is an item of the conversation
	list string // the key of its blocks
	// textKey is where the message has its text, if that is not among the blocks.
	textKey string
	// zeroed says that the SDK's structs write a zero value for each field that was absent.
	zeroed bool

	// For a turn that the API sent. gather joins its pieces. The blocks that isCall
	// picks are the turn's drafts, in order.
	gather func(*gathering)
	isCall func(block *node) bool
	textOf func(block *node) string // may be nil
	// fillForeign, if set, gives a call that is not the client's the arguments that a stream brought,
	// or an object in place of faulty ones.
	fillForeign func(block *node, args string)
	// refused, if set, reports whether the API would refuse a block.
	refused func(block *node, cut bool) bool

	// For any turn. fill writes a call into a block, which may be empty.
	fill      func(block *node, c Call)
	textBlock func(string) *node
	sign      func(blocks []*node, firstCall int) []*node // adds a placeholder signature; may be nil
}

// A gathering is a turn as its provider sent it, while it is put together.
type gathering struct {
	joiner
	pieces   []*node
	streamed bool
	turn     *turn

	message *node // the fields beside the blocks
	blocks  []*node
}

// A Kept is a turn as its provider sent it.
type Kept struct {
	Text string

	api     *API
	turn    *turn
	message *node
	blocks  []*node
}

// Keep joins all that the model said in a reply.
func (r *Reply) Keep() *Kept {
	h := &r.api.history
	g := gathering{joiner: joiner{}, pieces: each(r.body.pieces, treeOf), streamed: r.body.streamed, turn: r.turn, message: h.newMessage()}
	if h.zeroed && r.body.zeroed {
		for _, piece := range g.pieces {
			dropZeros(piece)
		}
	}
	h.gather(&g)

	var said strings.Builder
	if h.textKey != "" {
		said.WriteString(textIn(get(g.message, h.textKey)))
	} else {
		for _, block := range g.blocks {
			said.WriteString(h.textOf(block))
		}
	}
	return &Kept{Text: said.String(), api: r.api, turn: r.turn, message: g.message, blocks: g.blocks}
}

// textIn returns the text of content that is a string or a list of parts.
func textIn(content *node) string {
	var said strings.Builder
	said.WriteString(content.Str())
	for _, part := range content.Elements() {
		if word(part, "type").is("text", "output_text") {
			said.WriteString(get(part, "text").Str())
		}
	}
	return said.String()
}

// CutText shortens the text to what came before the calls in it. The API has TextCalls.
func (k *Kept) CutText(rest string) {
	k.Text = rest
	key := k.api.history.textKey
	parts := objects(k.message, key)
	if parts == nil {
		setText(k.message, key, rest)
		return
	}
	remove(k.message, key)
	push(k.message, key, slices.DeleteFunc(parts, func(part *node) bool { return word(part, "type") == "text" })...)
	if rest != "" {
		push(k.message, key, plainTextBlock(rest))
	}
}

// Write returns what to append to the conversation. calls are the reply's, in order, as the
// API takes them; any beyond those were read from the text. It reports false if the reply
// is so malformed that the calls cannot be placed.
func (k *Kept) Write(calls []Call, asObject func(args string) string) (items []json.RawMessage, ok bool) {
	h := &k.api.history
	drafts := k.turn.drafts
	var blocks []*node
	for _, block := range k.blocks {
		if !h.isCall(block) {
			if h.refused == nil || !h.refused(block, k.turn.how >= cutOff) {
				blocks = append(blocks, block)
			}
			continue
		}
		if len(drafts) == 0 {
			return nil, false
		}
		d := drafts[0]
		drafts = drafts[1:]
		switch {
		case d.needsAnswer():
			h.fill(block, calls[0])
			calls = calls[1:]
		case !d.foreign:
			continue // It is withdrawn and gets no answer, so it may not stand in the history.
		case h.fillForeign != nil && (d.joined != nil || !isObject([]byte(d.Args))):
			h.fillForeign(block, asObject(d.Args))
		}
		blocks = append(blocks, block)
	}
	blocks = append(blocks, each(calls, h.callBlock)...)
	return h.items(k.message, blocks), len(drafts) == 0
}

// WriteTurn returns what to append to the conversation for a turn that has only text and
// calls. Their ids, names and arguments are as the API takes them.
func (api *API) WriteTurn(said string, calls []Call) []json.RawMessage {
	h := &api.history
	message := h.newMessage()
	var blocks []*node
	switch {
	case strings.TrimSpace(said) == "":
	case h.textKey != "":
		setText(message, h.textKey, said)
	default:
		blocks = append(blocks, h.textBlock(said))
	}
	firstCall := len(blocks)
	blocks = append(blocks, each(calls, h.callBlock)...)
	if h.sign != nil && len(calls) > 0 {
		blocks = h.sign(blocks, firstCall)
	}
	return h.items(message, blocks)
}

func (h *history) newMessage() *node { return object(text("role", h.role)) }

func (h *history) callBlock(c Call) *node {
	block := object()
	h.fill(block, c)
	return block
}

// items returns the items of a conversation that hold a turn. An empty turn has none,
// since most APIs refuse an empty message.
func (h *history) items(message *node, blocks []*node) []json.RawMessage {
	if len(blocks) == 0 && !saysAnything(message) {
		return nil
	}
	if h.role == "" {
		return each(blocks, encode)
	}
	setText(message, "role", h.role)
	remove(message, h.list)
	if len(blocks) > 0 {
		push(message, h.list, blocks...)
	} else if h.textKey != "" && get(message, h.textKey) == nil {
		setText(message, h.textKey, "")
	}
	return []json.RawMessage{encode(message)}
}

// saysAnything reports whether a message has a field with some content, besides its role.
func saysAnything(message *node) bool {
	for _, m := range message.Members {
		if m.Name != "role" && (m.Value.Str() != "" || len(m.Value.Items)+len(m.Value.Members) > 0) {
			return true
		}
	}
	return false
}

func plainTextBlock(s string) *node { return object(text("type", "text"), text("text", s)) }

func isBlank(s *node) bool { return strings.TrimSpace(s.Str()) == "" }

// setID writes the id of a call that need not have one.
func setID(block *node, id string) {
	if id == "" {
		remove(block, "id")
	} else {
		setText(block, "id", id)
	}
}

func asVerbatim(args string) *node { return &node{Text: args} }
