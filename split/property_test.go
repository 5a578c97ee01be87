package split_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"mrfs/internal/testing/testenv"
	"mrfs/reader"
	"mrfs/split"
)

// A model parses a whole file in the plainest way, and shares no code with the reader.
type model struct {
	reader.Options
	anyEnd bool
}

type modelRecord struct {
	offset int
	value  string
}

// lineEnd is the length of the line end at the start of s.
func (m model) lineEnd(s string) int {
	switch {
	case m.Delimiter != "" && strings.HasPrefix(s, m.Delimiter):
		return len(m.Delimiter)
	case m.Delimiter != "":
		return 0
	case (m.anyEnd || m.Format == "csv" && m.Newline == "auto") && strings.HasPrefix(s, "\r\n"):
		return 2
	case strings.HasPrefix(s, "\n"), m.anyEnd && strings.HasPrefix(s, "\r"):
		return 1
	}
	return 0
}

// lines also gives the first line's end. It is not ok if a quote stays open.
func (m model) lines(data string) (lines []modelRecord, firstEnd string, ok bool) {
	i := len(data) - len(strings.TrimPrefix(data, "\ufeff"))
	offset, start, quoted, escapedEnd := 0, i, false, -1
	for i < len(data) {
		n := m.lineEnd(data[i:])
		switch {
		case data[i:i+1] == m.Escape:
			i++
			escapedEnd = i + 1
		case quoted && strings.HasPrefix(data[i:], `""`):
			i++
		case quoted:
			quoted = data[i] != '"'
		case m.Format == "csv" && data[i] == '"':
			quoted = i == start || data[i-1:i] == m.Separator && i != escapedEnd
		case n > 0:
			if lines = append(lines, modelRecord{offset, data[start:i]}); len(lines) == 1 {
				firstEnd = data[i : i+n]
			}
			i += n - 1
			offset, start = i+1, i+1
		}
		i++
	}
	if start < len(data) {
		lines = append(lines, modelRecord{offset, data[start:]})
	}
	return lines, firstEnd, !quoted
}

func (m model) records(data string) (records []modelRecord, ok bool) {
	_, firstEnd, _ := model{m.Options, true}.lines(data)
	m.anyEnd = m.Newline == "any" || m.Newline == "auto" && strings.HasPrefix(firstEnd, "\r")
	lines, _, ok := m.lines(data)
	if partial := len(lines) % int(max(m.RecordLines, 1)); partial > 0 {
		for _, line := range lines[len(lines)-partial:] {
			ok = ok && strings.Trim(line.value, " \t\r") == ""
		}
		lines = lines[:len(lines)-partial]
	}
	start := regexp.MustCompile(m.RecordStart)
	for i, line := range lines {
		if i == 0 || int64(i)%max(m.RecordLines, 1) == 0 && start.MatchString(line.value) {
			records = append(records, line)
		} else {
			records[len(records)-1].value += "\n" + line.value
		}
	}
	return records, ok
}

func (m model) render(r modelRecord) string {
	if m.Format == "kv" {
		key, value, _ := strings.Cut(r.value, m.Separator)
		r.value = key + "\t" + value
	}
	if m.Key == "offset" {
		r.value = fmt.Sprint(r.offset, "\t", r.value)
	}
	if m.Delimiter != "" {
		return r.value + m.Delimiter
	}
	return r.value + "\n"
}

// checkSplits holds splits to be the model's records, in order, each whole in one split.
func checkSplits(t fataler, o reader.Options, data string, splits []string, err error) {
	m := model{Options: o}
	records, ok := m.records(data)
	if o.MaxRecord > 0 && slices.ContainsFunc(records, func(r modelRecord) bool { return int64(len(r.value)) > o.MaxRecord }) {
		ok = false
	}
	if (err == nil) != ok {
		t.Fatalf("got error %v; the model says ok=%t", err, ok)
	}
	if !ok {
		return
	}
	header := ""
	if o.Header != "none" && len(records) > 0 {
		if o.Header == "repeat" {
			header = m.render(records[0])
		}
		records = records[1:]
	}
	for i, got := range splits {
		want, count := header, int64(0)
		for ; len(want) < len(got) && len(records) > 0; count++ {
			want, records = want+m.render(records[0]), records[1:]
		}
		if got != want || o.Lines > 0 && count != o.Lines && len(records) > 0 {
			t.Fatalf("split %d is %q, want %q", i, got, want)
		}
	}
	if len(records) > 0 {
		t.Fatalf("records are lost: %v", records)
	}
}

var textOptions = []reader.Options{
	{Format: "text"},
	{Format: "text", Delimiter: "a"},
	{Format: "text", Delimiter: "ab"},
	{Format: "text", Delimiter: "aa"},
	{Format: "text", Delimiter: "aba"},
	{Format: "text", Delimiter: "\n\n"},
	{Format: "text", RecordStart: "^a"},
	{Format: "text", RecordLines: 2},
	{Format: "text", RecordLines: 3, Lines: 2},
	{Format: "kv", Separator: "ab"},
	{Format: "nline", Lines: 1},
	{Format: "nline", Lines: 3},
	{Format: "csv", Separator: ","},
	{Format: "csv", Separator: ";", Lines: 2},
	{Format: "csv", Separator: ",", Escape: "b"},
}

// tokens are drawn in runs too, so that records outgrow the reader's first buffers.
var tokens = rapid.Custom(func(t *rapid.T) string {
	token := rapid.OneOf(
		rapid.SampledFrom([]string{"\n", "a", "\r", "\r\n", "b", `"`, ",", "\ufeff", ";", "ab", `,"a"`}),
		rapid.Map(rapid.ByteMax(0xfd), func(b byte) string { return string([]byte{b}) }),
		rapid.SampledFrom([]string{"\n", "a"}),
	).Draw(t, "token")
	if rapid.IntRange(0, 99).Draw(t, "long") == 57 && !strings.ContainsAny(token, "\r\n") {
		return strings.Repeat(token, rapid.IntRange(1000, 4200).Draw(t, "times"))
	}
	return token
})

func TestEveryRecordOnce(t *testing.T) {
	testenv.NeedTools(t, "xz")
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	dir := t.TempDir()
	for _, base := range textOptions {
		t.Run(fmt.Sprintf("%s%q%q%d,%d", base.Format, base.Delimiter, base.RecordStart, base.RecordLines, base.Lines), rapid.MakeCheck(func(t *rapid.T) {
			o := base
			o.Newline = rapid.SampledFrom([]string{"auto", "any", "lf"}).Draw(t, "newline")
			o.Header = rapid.SampledFrom([]string{"none", "none", "repeat", "drop"}).Draw(t, "header")
			o.Key = rapid.SampledFrom([]string{"", "", "offset"}).Draw(t, "key")
			pieces := rapid.SliceOfN(rapid.Map(rapid.SliceOfN(tokens, 0, 20), func(s []string) string { return strings.Join(s, "") }), 1, 5).Draw(t, "pieces")
			data := strings.Join(pieces, "")
			stored := data
			o.Codec = "none"
			if rapid.Bool().Draw(t, "compressed") {
				kind := rapid.SampledFrom(storedKinds).Draw(t, "kind")
				o.Codec, o.SplitCompressed, stored = kind.codec, kind.cut, kind.store(t, pieces)
			}
			if o.Format == "text" && !o.MultiLine() && rapid.IntRange(0, 4).Draw(t, "limited") == 3 {
				o.MaxRecord = rapid.Int64Range(1, 20).Draw(t, "max-record")
			}
			least := int64(len(stored)/200 + 1)
			if o.Codec != "none" {
				least = int64(len(stored)/8 + 1)
			}
			size := rapid.Int64Range(least, int64(len(stored))+least).Draw(t, "size")
			splits, err := readAll(t, split.Input{Reader: o}, size, writeFile(t, filepath.Join(dir, "data"), stored))
			checkSplits(t, o, data, splits, err)
		}))
	}
}

func TestEveryFixedRecordOnce(t *testing.T) {
	name := filepath.Join(t.TempDir(), "data")
	rapid.Check(t, func(t *rapid.T) {
		data := string(rapid.SliceOf(rapid.Byte()).Draw(t, "data"))
		o := reader.Options{Format: "fixed", RecordSize: rapid.Int64Range(1, 4).Draw(t, "record-size")}
		splits, err := readAll(t, split.Input{Reader: o}, rapid.Int64Range(1, 9).Draw(t, "size"), writeFile(t, name, data))
		torn := func(s string) bool { return int64(len(s))%o.RecordSize != 0 }
		if (err != nil) != torn(data) || err == nil && (strings.Join(splits, "") != data || slices.ContainsFunc(splits, torn)) {
			t.Fatalf("got %q, %v", splits, err)
		}
	})
}

func FuzzText(f *testing.F) {
	for kind := range textOptions {
		f.Add("\ufeffa,\"b\r\n\"\"\"\r\nab\naaba\r\n\nb", uint8(kind), uint8(kind))
	}
	name := filepath.Join(f.TempDir(), "data")
	f.Fuzz(func(t *testing.T, data string, kind, size uint8) {
		if strings.HasPrefix(data, "\xff\xfe") || strings.HasPrefix(data, "\xfe\xff") || len(data) > 300 {
			t.Skip("the model knows no UTF-16, and long inputs add only time")
		}
		o := textOptions[int(kind)%len(textOptions)]
		o.Newline, o.Header = "auto", []string{"none", "repeat", "drop"}[kind%3]
		splits, err := readAll(t, split.Input{Reader: o}, int64(size)+1, writeFile(t, name, data))
		checkSplits(t, o, data, splits, err)
	})
}
