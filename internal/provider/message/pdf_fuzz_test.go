package message

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// FuzzPDF reads any bytes as a file. As a string in a file, they change nothing that is found.
func FuzzPDF(f *testing.F) {
	f.Add("<</Type/Pages/Count 900>> trailer <</Encrypt 4 0 R/ID[<ab>(a\\))]>>")
	f.Add("<</Type/ObjStm>>stream\nx\x9c\x03\x00endstream")
	escaped := strings.NewReplacer(`\`, `\\`, "(", `\(`, ")", `\)`, "\n", `\n`)
	f.Fuzz(func(t *testing.T, text string) {
		require.GreaterOrEqual(t, inspectPDF([]byte(text)).pages, 0)
		got := inspectPDF([]byte("%PDF-1.7\n1 0 obj <</Type/Pages/Count 3>> 2 0 obj <</Title(" + escaped.Replace(text) + ")>>"))
		require.Equal(t, file{mime: pdf, pages: 3}, got)
	})
}
