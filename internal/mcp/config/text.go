package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileBytes = 16 << 20

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// readText returns a file as UTF-8, with a line feed after every line.
func readText(path string) ([]byte, error) {
	data, err := readBytes(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err // The caller names the file.
	}
	if err != nil {
		return nil, err
	}
	unmarked := encoding.Nop
	if zero := bytes.IndexByte(data, 0); zero == 0 || zero == 1 { // LoadMCPConfig takes UTF-16 without its mark too
		unmarked = unicode.UTF16(zero == 1, unicode.IgnoreBOM)
	}
	// After a UTF-8 mark, the decoder would replace bad bytes in silence.
	text, _, err := transform.String(unicode.BOMOverride(unmarked.NewDecoder()), strings.TrimPrefix(string(data), "\uFEFF"))
	text = strings.TrimSuffix(lineEnds.Replace(text), "\n") + "\n"
	for i, line := range strings.Split(text, "\n") {
		if !utf8.ValidString(line) || strings.Contains(line, "\x00") {
			return nil, fmt.Errorf("line %d is neither UTF-8 nor UTF-16; save the file as UTF-8", i+1)
		}
	}
	return []byte(text), err
}

func readBytes(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	data, err := io.ReadAll(io.LimitReader(f, maxFileBytes+1))
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("it is larger than %d MiB; is it the right file?", maxFileBytes>>20)
	}
	return data, err
}
