package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileBytes = 16 << 20

// readText returns a file as UTF-8 with a line feed after every line, however it was saved.
func readText(path string) ([]byte, error) {
	data, err := readBytes(path)
	if err != nil {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err // the caller names the file
		}
		return nil, err
	}

	// Without a byte-order mark, UTF-16 shows in its first character, which is ASCII.
	unmarked := encoding.Nop
	switch {
	case len(data) < 2:
	case data[0] == 0:
		unmarked = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case data[1] == 0:
		unmarked = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	}
	data = bytes.TrimPrefix(data, []byte("\uFEFF")) // or the decoder would replace bad bytes in silence
	if data, _, err = transform.Bytes(unicode.BOMOverride(unmarked.NewDecoder()), data); err != nil {
		return nil, fmt.Errorf("%w; save it as UTF-8", err)
	}
	data = bytes.ReplaceAll(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))

	number := 0
	for line := range bytes.Lines(data) {
		if number++; !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, fmt.Errorf("line %d is neither UTF-8 nor UTF-16; save the file as UTF-8", number)
		}
	}
	if !bytes.HasSuffix(data, []byte("\n")) {
		data = append(data, '\n')
	}
	return data, nil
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
