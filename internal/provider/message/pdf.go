package message

import (
	"bytes"
	"compress/zlib"
	"io"
	"regexp"
	"strconv"
)

var (
	pdfStream     = regexp.MustCompile(`>>\s*stream\r?\n`)
	pdfEncryption = regexp.MustCompile(`/Encrypt\s*(?:\d+\s+\d+\s+R|<<)`)
	pdfPageTree   = regexp.MustCompile(`/Type\s*/Pages\b`)
	pdfCount      = regexp.MustCompile(`/Count\s+(\d{1,9})(\s+\d+\s+R)?`)
)

// maxInflatedBytes bounds the work on the compressed objects of one file.
const maxInflatedBytes = 32 << 20

// inspectPDF reads a PDF's dictionaries for its encryption and its number of pages.
// It steps over the contents of streams, apart from those that hold objects.
func inspectPDF(data []byte) file {
	f := file{mime: pdf}
	room := int64(maxInflatedBytes)
	for len(data) > 0 {
		objects := data
		var stream []byte
		data = nil
		if at := pdfStream.FindIndex(objects); at != nil {
			stream, data, _ = bytes.Cut(objects[at[1]:], []byte("endstream"))
			objects = objects[:at[1]]
		}
		f.readDictionaries(objects)
		if bytes.Contains(objects, []byte("/ObjStm")) {
			inflated := inflate(stream, room)
			room -= int64(len(inflated))
			f.readDictionaries(inflated)
		}
	}
	return f
}

// inflate returns as much of a compressed stream as can be read, up to a limit.
func inflate(stream []byte, limit int64) []byte {
	r, err := zlib.NewReader(bytes.NewReader(stream))
	if err != nil {
		return stream // It may not be compressed.
	}
	inflated, _ := io.ReadAll(io.LimitReader(r, limit)) // What came before a fault is still of use.
	return inflated
}

// maxPDFDepth is far past the nesting of any real dictionary.
const maxPDFDepth = 32

// readDictionaries gives readEntries the text of each dictionary, without its strings
// and the dictionaries inside it.
func (f *file) readDictionaries(objects []byte) {
	var open [][]byte
	for i := 0; i < len(objects); i++ {
		top := len(open) - 1
		switch rest := objects[i:]; {
		case bytes.HasPrefix(rest, []byte("<<")) && len(open) < maxPDFDepth:
			if top >= 0 {
				open[top] = append(open[top], "<<"...)
			}
			open = append(open, nil)
			i++
		case top < 0:
		case bytes.HasPrefix(rest, []byte(">>")):
			f.readEntries(open[top])
			open = open[:top]
			i++
		case rest[0] == '(', rest[0] == '<':
			i += pdfStringLength(rest) - 1
		default:
			open[top] = append(open[top], rest[0])
		}
	}
}

// pdfStringLength returns the length of the literal or hexadecimal string that text begins with.
func pdfStringLength(text []byte) int {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '(':
			depth++
		case ')':
			depth--
			if depth == 0 {
				return i + 1
			}
		case '>':
			if text[0] == '<' {
				return i + 1
			}
		}
	}
	return len(text)
}

// readEntries notes what one dictionary says. The root of the page tree counts all the
// pages, and an update to the file puts a new root after the old one.
func (f *file) readEntries(entries []byte) {
	f.encrypted = f.encrypted || pdfEncryption.Match(entries)
	if !pdfPageTree.Match(entries) || bytes.Contains(entries, []byte("/Parent")) {
		return
	}
	if count := pdfCount.FindSubmatch(entries); count != nil && count[2] == nil {
		f.pages, _ = strconv.Atoi(string(count[1])) // It has at most nine digits.
	}
}
