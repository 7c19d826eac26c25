package message

import (
	"bytes"
	"encoding/binary"
	"image"
	imagegif "image/gif"
	imagejpeg "image/jpeg"
	imagepng "image/png"
	"net/http"
)

const (
	png  = "image/png"
	jpeg = "image/jpeg"
	gif  = "image/gif"
	webp = "image/webp"
	pdf  = "application/pdf"
)

var knownTypes = []string{png, jpeg, gif, webp, pdf}

// A file is what the headers of some media say. No pixel is decoded.
type file struct {
	mime          string // empty unless it is one of knownTypes, with a sound header
	width, height int
	animated      bool
}

func inspect(data []byte) file {
	var config image.Config
	var err error
	mime := http.DetectContentType(data)
	switch r := bytes.NewReader(data); mime {
	case png:
		config, err = imagepng.DecodeConfig(r)
	case jpeg:
		config, err = imagejpeg.DecodeConfig(r)
	case gif:
		config, err = imagegif.DecodeConfig(r)
	case webp:
		config.Width, config.Height = webpSize(data)
	default:
		if bytes.Contains(data[:min(len(data), 1024)], []byte("%PDF-")) { // readers let anything come before it
			return file{mime: pdf}
		}
	}
	if err != nil || config.Width <= 0 || config.Height <= 0 {
		return file{}
	}
	return file{mime, config.Width, config.Height, mime == gif && gifFrames(data) > 1}
}

// webpSize reads the first chunk of a WebP file, in each of the forms of RFC 9649.
func webpSize(data []byte) (width, height int) {
	if len(data) < 25 {
		return 0, 0
	}
	le := binary.LittleEndian
	switch kind, chunk := string(data[12:16]), data[20:]; {
	case kind == "VP8L" && chunk[0] == 0x2f:
		bits := le.Uint32(chunk[1:])
		return int(bits&0x3fff) + 1, int(bits>>14&0x3fff) + 1
	case len(chunk) < 10:
	case kind == "VP8 " && string(chunk[3:6]) == "\x9d\x01\x2a":
		return int(le.Uint16(chunk[6:]) & 0x3fff), int(le.Uint16(chunk[8:]) & 0x3fff)
	case kind == "VP8X":
		return int(le.Uint32(chunk[3:])>>8) + 1, int(le.Uint32(chunk[6:])>>8) + 1
	}
	return 0, 0
}

// gifFrames counts the images in a GIF whose header is sound, by stepping over its blocks.
func gifFrames(data []byte) (frames int) {
	palette := func(flags byte) int { return int(flags>>7) * 3 << (flags&7 + 1) }
	for at := 13 + palette(data[10]); at+10 < len(data); at++ {
		switch data[at] {
		case '!': // an extension, and its label
			at += 2
		case ',': // an image: its descriptor, its palette and the size of its codes
			at, frames = at+10+palette(data[at+9])+1, frames+1
		default:
			return frames
		}
		for at < len(data) && data[at] != 0 {
			at += int(data[at]) + 1
		}
	}
	return frames
}
