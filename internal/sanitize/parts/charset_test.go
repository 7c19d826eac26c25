package parts

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolreg/toolreg/internal/sanitize/scrub"
)

func TestTextDataIsReadInItsDeclaredCharset(t *testing.T) {
	f := scrub.Filter{Rules: scrub.Builtin.With(nil, []string{"clé-42"})}
	for _, c := range []struct{ mime, data, wantMIME, want string }{
		{"text/csv; charset=iso-8859-1", "caf\xe9", "text/csv; charset=utf-8", "café"},
		{`text/csv; header=present; Charset="CP1252"`, "\x80 5", "text/csv; charset=utf-8; header=present", "€ 5"},
		{"text/plain; charset=koi8-r", "\xc4\xc1", "text/plain; charset=utf-8", "да"},
		{"application/xml; charset=Shift_JIS", "\x93\xfa\x96\x7b", "application/xml; charset=utf-8", "日本"},
		{"text/plain; charset=utf-16", "\xfe\xff\x00h\x00\xe9", "text/plain; charset=utf-8", "hé"},
		{"text/plain; charset=utf-16le", "[\x00I\x00N\x00S\x00T\x00]\x00", "text/plain; charset=utf-8", "[·INST]"},
		{"text/plain; charset=latin1", "cl\xe9-42", "text/plain; charset=utf-8", "[REDACTED]"},
		{"text/plain;charset=UTF-8", "\ufeffcafé", "text/plain;charset=UTF-8", "\ufeffcafé"},
		{"text/plain; charset=unheard-of", "caf\xe9", "text/plain; charset=unheard-of", "caf\uFFFD"},
		{"text/plain; charset=iso-2022-kr", "plain", "text/plain; charset=iso-2022-kr", "plain"},
		{"image/png; charset=latin1", "\x89PNG", "image/png; charset=latin1", "\x89PNG"},
	} {
		clean, _ := Scrub([]part{{Data: []byte(c.data), MIME: c.mime}}, f)
		assert.Equal(t, []part{{Data: []byte(c.want), MIME: c.wantMIME}}, clean, c.mime)
		again, _ := Scrub(clean, f)
		assert.Equal(t, clean, again, c.mime)
	}
}
