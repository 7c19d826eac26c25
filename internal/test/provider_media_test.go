package test

import (
	"bytes"
	"encoding/base64"
	"errors"
	"image"
	"image/color"
	"image/gif"
	"image/jpeg"
	"image/png"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/providercheck"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

func blankPicture(width, height int) *image.Paletted {
	return image.NewPaletted(image.Rect(0, 0, width, height), color.Palette{color.Black, color.White})
}

func pictureOf(t *testing.T, mime string, width, height int) toolreg.Part {
	var data bytes.Buffer
	switch picture := blankPicture(width, height); mime {
	case "image/png":
		require.NoError(t, png.Encode(&data, picture))
	case "image/jpeg":
		require.NoError(t, jpeg.Encode(&data, picture, nil))
	case "image/gif":
		require.NoError(t, gif.Encode(&data, picture, nil))
	default: // the header of an extended WebP file
		w, h := width-1, height-1
		data.WriteString("RIFF\x16\x00\x00\x00WEBPVP8X\x0a\x00\x00\x00\x00\x00\x00\x00")
		data.Write([]byte{byte(w), byte(w >> 8), byte(w >> 16), byte(h), byte(h >> 8), byte(h >> 16)})
	}
	return toolreg.Part{Data: data.Bytes(), MIME: mime}
}

// showing returns what the provider reads of a tool that returns the parts between two texts.
func (f wireFormat) showing(t *testing.T, parts ...toolreg.Part) providercheck.Answer {
	out := toolreg.Output{Content: slices.Concat([]toolreg.Part{{Text: "before"}}, parts, []toolreg.Part{{Text: "after"}})}
	a := f.run(t, testkit.Holding(t, testkit.Returning("t", out, nil)), testkit.CallsTo("t")...)[0]
	assert.Regexp(t, `(?s)^before.*after$`, a.Text)
	assert.False(t, a.Failed)
	return a
}

func TestMediaGoesWhereTheFormatHasIt(t *testing.T) {
	out := toolreg.Output{Content: []toolreg.Part{
		{Text: "before"},
		{Data: pictureOf(t, "image/jpeg", 1, 1).Data, MIME: "Image/JPG; q=1"},
		{Text: " "},
		{Data: pictureOf(t, "image/png", 1, 1).Data, MIME: "image/webp"}, // mislabelled
		pictureOf(t, "image/gif", 1, 1),
		{Data: []byte("%PDF-1.7"), MIME: "application/pdf"},
		{Data: []byte("sound"), MIME: "audio/wav"},
		{Data: []byte("a,b"), MIME: "text/csv"},
		{URI: "file:///big.png", MIME: "image/png"},
	}, Meta: map[string]any{"private": "for the host"}}
	all := []string{"image/jpeg", "image/png", "image/gif", "application/pdf"}
	want := map[providercheck.API][]string{
		providercheck.Responses: all, providercheck.Anthropic: all, providercheck.Gemini: {"image/jpeg", "image/png", "application/pdf"},
		providercheck.Bedrock: all[:3], providercheck.Ollama: all[:2], providercheck.Interactions: all[:2],
	}
	inEachFormat(t, func(t *testing.T, f wireFormat) {
		a := f.run(t, testkit.Holding(t, testkit.Returning("t", out, nil)), testkit.CallsTo("t")...)[0]
		assert.Equal(t, want[f.api], a.Media)
		assert.Regexp(t, `(?s)^before.*\(attachment: audio/wav, 5 bytes\)\na,b\n\(link: file:///big.png, image/png\)$`, a.Text)

		a = f.run(t, testkit.Holding(t, testkit.Returning("t", out, errors.New("boom"))), testkit.CallsTo("t")...)[0]
		assert.Regexp(t, `(?s)^before.*Error: boom$`, a.Text)
		assert.Equal(t, f.api.FlagsFailures(), a.Failed)
		if f.api == providercheck.Anthropic || f.api == providercheck.Bedrock {
			assert.Contains(t, a.Text, "(attachment: image/gif")
		}
	})
}

func TestBytesThatAreNoImageGoAsANote(t *testing.T) {
	good := pictureOf(t, "image/png", 2, 2)
	for _, f := range wireFormats[2:] { // Chat has no media
		for _, bad := range []string{"<html>404</html>", "%PDF-1.7", "\x89PNG\r\n\x1a\n", string(good.Data[:20]), "\xff\xd8\xff", "GIF89a", "RIFF\x00\x00\x00\x00WEBPVP8 "} {
			a := f.showing(t, toolreg.Part{Data: []byte(bad), MIME: "image/png"}, good)
			assert.Equal(t, []string{"image/png"}, a.Media, "%s: %q", f.name, bad)
			assert.Contains(t, a.Text, "its bytes are not of that type")
		}
	}
	assert.Empty(t, anthropicFormat.showing(t, toolreg.Part{Data: []byte("<html>"), MIME: "application/pdf"}).Media)

	for _, pixel := range []string{"UklGRiIAAABXRUJQVlA4IBYAAAAwAQCdASoBAAEADsD+JaQAA3AAAAAA", "UklGRhoAAABXRUJQVlA4TA0AAAAvAAAAEAcQERGIiP4HAA=="} { // lossy and lossless
		assert.Len(t, anthropicFormat.showing(t, toolreg.Part{Data: testkit.Must(base64.StdEncoding.DecodeString(pixel)), MIME: "image/webp"}).Media, 1)
	}
}

func TestAnImageThatIsCutShortGoesAsANote(t *testing.T) {
	plain := pictureOf(t, "image/jpeg", 64, 64).Data
	size := len(plain) + 2
	withThumbnail := slices.Concat(plain[:2], []byte{0xff, 0xe1, byte(size >> 8), byte(size)}, plain, plain[2:])
	lossy := testkit.Must(base64.StdEncoding.DecodeString("UklGRiIAAABXRUJQVlA4IBYAAAAwAQCdASoBAAEADsD+JaQAA3AAAAAA"))
	for _, whole := range [][]byte{pictureOf(t, "image/png", 64, 64).Data, pictureOf(t, "image/gif", 64, 64).Data, plain, withThumbnail, lossy} {
		labelled := func(data []byte) toolreg.Part { return toolreg.Part{Data: data, MIME: "image/png"} }
		a := bedrockFormat.showing(t, labelled(whole[:len(whole)-8]), labelled(whole), labelled(slices.Concat(whole, []byte("padding"))))
		assert.Len(t, a.Media, 2, "%.12q", whole)
		assert.Contains(t, a.Text, "cut short")
	}
}

func TestAnImageOverALimitGoesAsANote(t *testing.T) {
	testkit.Sweep(t)
	for _, f := range []wireFormat{anthropicFormat, bedrockFormat} {
		for _, mime := range []string{"image/png", "image/jpeg", "image/gif", "image/webp"} {
			a := f.showing(t, pictureOf(t, mime, 8001, 1), pictureOf(t, mime, 8000, 1), pictureOf(t, mime, 1, 8001))
			assert.Equal(t, []string{mime}, a.Media)
			assert.Contains(t, a.Text, "too large at 8001x1 pixels")
		}
	}
	assert.Len(t, responsesFormat.showing(t, pictureOf(t, "image/webp", 6400, 4800), pictureOf(t, "image/webp", 6400, 4801)).Media, 1)

	weighing := func(n int) toolreg.Part {
		p := pictureOf(t, "image/png", 1, 1)
		p.Data = append(p.Data, make([]byte, n-len(p.Data))...)
		return p
	}
	for f, most := range map[wireFormat]int{anthropicFormat: 7_864_320, bedrockFormat: 3_932_160, geminiFormat: 15e6, interactionsFormat: 15e6} {
		send := func(parts ...toolreg.Part) []byte {
			return toolreg.New().For(f.Format).Messages([]toolreg.Result{{Output: toolreg.Output{Content: parts}}})[0]
		}
		assert.Greater(t, len(send(weighing(most))), most, f.name)
		assert.Contains(t, string(send(weighing(most+1))), "it is too large", f.name)
	}

	var film bytes.Buffer
	require.NoError(t, gif.EncodeAll(&film, &gif.GIF{Image: []*image.Paletted{blankPicture(9, 9), blankPicture(9, 9)}, Delay: []int{1, 1}, LoopCount: -1}))
	assert.Contains(t, responsesFormat.showing(t, toolreg.Part{Data: film.Bytes(), MIME: "image/gif"}).Text, "animated")
	assert.Len(t, anthropicFormat.showing(t, toolreg.Part{Data: film.Bytes(), MIME: "image/gif"}).Media, 1)
}

func TestTheImagesOfATurnShareItsLimits(t *testing.T) {
	testkit.Sweep(t)
	small, wide := pictureOf(t, "image/png", 1, 1), pictureOf(t, "image/png", 2001, 1)
	r := testkit.Holding(t, testkit.Returning("t", toolreg.Output{Content: slices.Repeat([]toolreg.Part{small}, 12)}, nil))
	answers := bedrockFormat.run(t, r, testkit.CallsTo("t", "t")...)
	assert.Equal(t, []int{12, 8}, []int{len(answers[0].Media), len(answers[1].Media)})

	heavy := toolreg.Part{Data: slices.Concat(small.Data, make([]byte, 3_500_000)), MIME: small.MIME}
	for _, f := range []wireFormat{bedrockFormat, interactionsFormat} {
		assert.Len(t, f.showing(t, slices.Repeat([]toolreg.Part{heavy}, 5)...).Media, 4, f.name)
	}

	assert.Len(t, anthropicFormat.showing(t, append(slices.Repeat([]toolreg.Part{small}, 19), wide)...).Media, 20)
	assert.Contains(t, anthropicFormat.showing(t, append(slices.Repeat([]toolreg.Part{small}, 20), wide)...).Text, "the limit is 2000")
}

func FuzzImageHeaders(f *testing.F) {
	f.Add([]byte("GIF89a\x01\x00\x01\x00\x80\x00\x00\x00\x00\x00\xff\xff\xff!\xf9\x04\x01\x00\x00\x00\x00,\x00\x00\x00\x00\x01\x00\x01\x00\x00\x02\x02D\x01\x00;"))
	f.Add([]byte("RIFF\x16\x00\x00\x00WEBPVP8X\x0a\x00\x00\x00\x00\x00\x00\x00\xff\xff\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, data []byte) {
		responsesFormat.showing(t, toolreg.Part{Data: data, MIME: "image/gif"})
	})
}
