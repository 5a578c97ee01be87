package split_test

import (
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"mrfs/reader"
	"mrfs/split"
)

// A file with lines above its rows must give the splits' records of one without.
func TestSkippedAndMatchedLinesAreNoRecords(t *testing.T) {
	name := filepath.Join(t.TempDir(), "data")
	rapid.Check(t, func(t *rapid.T) {
		lines := func(label string, choices ...string) []string {
			return rapid.SliceOfN(rapid.SampledFrom(choices), 0, 5).Draw(t, label)
		}
		titles, header := lines("titles", `% a,"b`, "%", "%"+strings.Repeat("x", 5000)), lines("header", `#a,"b`, "#c;d")
		rows := append([]string{"0,0"}, lines("rows", "1,2", "% 3", "#4", "")...)
		o := reader.Options{
			Format: rapid.SampledFrom([]string{"csv", "text", "nline"}).Draw(t, "format"),
			Skip:   rapid.SampledFrom([]string{"^%", string(rune('0' + len(titles)))}).Draw(t, "skip"),
			Header: rapid.SampledFrom([]string{"none", "repeat", "drop"}).Draw(t, "header mode"),
			Codec:  rapid.SampledFrom([]string{"none", "none", "bzip2", "gzip"}).Draw(t, "codec"),
		}
		switch {
		case o.Header == "none":
			header = nil
		case len(header) == 0:
			header = []string{"a,b"}
		default:
			o.HeaderMatch = "^#"
		}
		text := func(lines []string, end string) string { return strings.Join(append(lines, ""), end) }
		end := rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "end")
		pieces := []string{rapid.SampledFrom([]string{"", "\ufeff"}).Draw(t, "BOM") + text(titles, end), text(header, end), text(rows, end)}
		stored := strings.Join(pieces, "")
		if o.Codec != "none" {
			stored = compress(t, o.Codec, pieces...)
		}
		size := int64(len(stored)/40 + rapid.IntRange(1, 30).Draw(t, "size"))
		splits, err := readAll(t, split.Input{Reader: o}, size, writeFile(t, name, stored))
		var got string
		for _, s := range splits {
			rest, found := strings.CutPrefix(s, text(header, "\n"))
			if o.Header == "repeat" && !found {
				t.Fatalf("the split %q lacks the header %q", s, header)
			} else if o.Header == "repeat" {
				s = rest
			}
			got += s
		}
		if want := text(rows, "\n"); got != want || err != nil {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
	})
}
