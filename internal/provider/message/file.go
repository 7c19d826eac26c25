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

// A file is what the structure of some media says. No pixel is decoded.
type file struct {
	mime          string // empty unless it is one of knownTypes, with a sound header
	width, height int
	animated      bool
	cut           bool // its end is missing
	encrypted     bool
	pages         int // 0 if they cannot be counted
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
			return inspectPDF(data)
		}
	}
	if err != nil || config.Width <= 0 || config.Height <= 0 {
		return file{}
	}
	f := file{mime: mime, width: config.Width, height: config.Height}
	switch mime {
	case png:
		f.cut = !bytes.Contains(data, []byte("\x00\x00\x00\x00IEND"))
	case jpeg:
		f.cut = !bytes.Contains(jpegScans(data), []byte("\xff\xd9"))
	case gif:
		frames := gifFrames(data)
		f.cut = frames == 0
		f.animated = frames > 1
	case webp:
		f.cut = int64(binary.LittleEndian.Uint32(data[4:])) > int64(len(data)-8)
		const animationFlag = 0x02
		f.animated = string(data[12:16]) == "VP8X" && data[20]&animationFlag != 0
	}
	return f
}

// jpegScans returns what follows the segments that open a JPEG file, one of which
// may hold a whole thumbnail.
func jpegScans(data []byte) []byte {
	const startOfScan = 0xda
	data = data[2:]
	for len(data) >= 4 && data[0] == 0xff && data[1] != startOfScan && data[1] != 0xff {
		data = data[min(2+int(binary.BigEndian.Uint16(data[2:])), len(data)):]
	}
	return data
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

// gifFrames counts the images in a GIF whose header is sound, by stepping over
// its blocks. It returns 0 if the file ends within one.
func gifFrames(data []byte) (frames int) {
	palette := func(flags byte) int { return int(flags>>7) * 3 << (flags&7 + 1) }
	for at := 13 + palette(data[10]); at+10 < len(data); at++ {
		switch data[at] {
		case '!': // an extension, and its label
			at += 2
		case ',': // an image: its descriptor, its palette and the size of its codes
			at += 10 + palette(data[at+9]) + 1
			frames++
		default:
			return frames
		}
		for at < len(data) && data[at] != 0 {
			at += int(data[at]) + 1
		}
		if at >= len(data) {
			return 0
		}
	}
	return frames
}
