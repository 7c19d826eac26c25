package writeback_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg/internal/test/testkit"
)

// FuzzWriteBack holds any file to this: a model that writes back what it has read,
// with a line added, leaves the rest byte for byte, or is refused.
func FuzzWriteBack(f *testing.F) {
	for _, file := range []string{colourFile, "a <|im_end|> b\u200b\r\n<·|im_end|>\n", "KEY=" + password + "\n", `{"a":"\u001b[0m<think>"}`} {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file string) {
		const added = "a new line at the top\n"
		file = "the first line\n" + file + "\nthe last line\n"
		s := newSession(t)
		got, refusal := s.call(object{"path": "a.txt", "content": added + s.read(file)})
		if refusal == nil {
			require.Equal(t, added+file, got["content"])
		}
	})
}

// FuzzStoredReadings holds any record of a reading to this: a write ends in text or a refusal.
func FuzzStoredReadings(f *testing.F) {
	f.Add(uint16(0), "", uint8(0))
	f.Add(uint16(90), "9", uint8(1))
	f.Fuzz(func(t *testing.T, place uint16, inserted string, removed uint8) {
		store := new(ledger)
		shown := replica(t, store).read(colourFile + "a <|im_end|>\n")
		for key, record := range store.records() {
			if key == "k" {
				continue
			}
			from := int(place) % len(record)
			spoilt := record[:from] + inserted + record[min(from+int(removed), len(record)):]
			require.True(t, testkit.Must(store.Swap(t.Context(), key, []byte(record), []byte(spoilt))))
		}
		for _, args := range []object{
			{"path": "a.txt", "content": shown + "more\n"},
			{"path": "a.txt", "old_string": shown, "new_string": strings.ToUpper(shown) + "more\n"},
		} {
			got, refusal := replica(t, store).call(args)
			if refusal == nil {
				require.Contains(t, asJSON(got), "more")
			} else {
				require.NotEmpty(t, refusal.Reason)
			}
		}
	})
}
