package route

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"
)

// Any row can be cut, and one that encoding/csv takes gives the same fields.
func FuzzCSVRow(f *testing.F) {
	f.Add(`a,"b ""c"",` + "\n" + `d",,""`)
	f.Add(`5" pipe;"x`)
	f.Fuzz(func(t *testing.T, text string) {
		row, comma := []byte(text), []byte(",")
		guessSeparator(row)
		open := endsInQuote(row, comma, false)
		var got []string
		for more := true; more; {
			var field []byte
			field, row, more = cutField(row, comma)
			got = append(got, string(unquote(field)))
		}
		want, err := csv.NewReader(strings.NewReader(text)).ReadAll()
		oneRow := err == nil && len(want) == 1 && strings.Trim(text, "\n") == text && !strings.Contains(text, "\r")
		if oneRow && (open || !slices.Equal(got, want[0])) {
			t.Errorf("%q gives %q, open: %t; want %q", text, got, open, want[0])
		}
	})
}

func FuzzTemplate(f *testing.F) {
	f.Add("dt={key}/{key}.{file}", "../_a//.")
	f.Fuzz(func(t *testing.T, text, key string) {
		template, err := ParseTemplate(text)
		if err != nil {
			return
		}
		path := template.Path(key, "file", "task", "")
		for name := range strings.SplitSeq(path, "/") {
			if name == "" || name[0] == '.' || name[0] == '_' || len(name) > maxName || strings.Contains(name, "\x00") {
				t.Errorf("%q with the key %q gives %q", text, key, path)
			}
		}
	})
}
