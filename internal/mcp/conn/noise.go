package conn

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// This file tells messages from the other things that a process prints, since
// whatever is printed without a line end stands before the next reply.

// quoteTime is how long a reply that may be a log's quotation waits for the real one. Tests shorten it.
var quoteTime = time.Second

// maxBraces is how many places in a line are tried as the start of a message.
const maxBraces = 8

var (
	// escapes matches terminal escapes, control characters and byte-order marks.
	escapes = regexp.MustCompile(`\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\a\x1b]*(?:\a|\x1b\\)|[ -/]*[0-~])|[\x00-\x08\x0e-\x1f\x{FEFF}]`)

	// brokenOff matches a display of progress that a message has run into, with no space between.
	brokenOff = regexp.MustCompile(`(?:\.\.|…|%)$`)

	// quoting matches text that a message continues, as the next word or as a value.
	quoting = regexp.MustCompile(`(?:\pL\s|[=>'"])\s*$`)
)

// lastWords returns as much of the noise as is looked at. The patterns would take
// seconds over megabytes of it, and no reply could be read meanwhile.
func lastWords(noise []byte) []byte { return noise[max(0, len(noise)-4<<10):] }

func withoutEscapes(noise []byte) []byte {
	end := lastWords(noise)
	return slices.Concat(noise[:len(noise)-len(end)], escapes.ReplaceAll(end, nil))
}

// afterNoise returns the message that ends a line, if there is one, and what is printed before it.
func afterNoise(line []byte) (noise []byte, msg jsonrpc.Message) {
	if !bytes.Contains(line, []byte(`"jsonrpc"`)) {
		return nil, nil
	}
	// A byte-order mark may stand inside a message too, so that part is left alone.
	if first, last := bytes.IndexByte(line, '{'), bytes.LastIndexByte(line, '}'); 0 <= first && first < last {
		line = slices.Concat(withoutEscapes(line[:first]), line[first:last], withoutEscapes(line[last:]))
	}
	start := 0
	for range maxBraces {
		brace := bytes.IndexByte(line[start:], '{')
		if brace < 0 {
			break
		}
		start += brace
		if json.Valid(line[start:]) {
			msg, _ = jsonrpc.DecodeMessage(line[start:])
			return line[:start], msg
		}
		start++
	}
	return nil, nil
}

// meantAsMessage tells a broken message from a line of a log, which may be JSON
// and may quote a message.
func meantAsMessage(line []byte) bool {
	dec := jsontext.NewDecoder(bytes.NewBuffer(line), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if open, _ := dec.ReadToken(); open.Kind() != '{' {
		return false
	}
	for {
		name, err := dec.ReadToken()
		if err == nil && name.String() == "jsonrpc" {
			return true
		}
		if err != nil || dec.SkipValue() != nil {
			// Some servers write the version last.
			return bytes.HasSuffix(bytes.ReplaceAll(line, []byte(" "), nil), []byte(`"jsonrpc":"2.0"}`)) && !json.Valid(line) && dec.StackDepth() > 0
		}
	}
}
