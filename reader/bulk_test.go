package reader

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"mrfs/internal/codec"
	"mrfs/internal/format/dialect"
)

func TestShortcutsEqualReadingRecordByRecord(t *testing.T) {
	piece := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{
		"a", "aaaaa", "\n", "\n", "\n", "\r", "\ufeff", ",", `,"a"`, `,""`, ";\"\n\"\"\"", "\n\"\n\"", `a"`, "\xa2\x8a",
	}), 1, 12), func(parts []string) string { return strings.Join(parts, "") })
	rapid.Check(t, func(t *rapid.T) {
		o := Options{
			Format:    rapid.SampledFrom([]string{"text", "csv", "csv"}).Draw(t, "format"),
			Codec:     rapid.SampledFrom([]string{"none", "gzip", "bzip2"}).Draw(t, "codec"),
			Newline:   rapid.SampledFrom([]string{"auto", "any", "lf"}).Draw(t, "newline"),
			Header:    rapid.SampledFrom([]string{"none", "drop"}).Draw(t, "header"),
			MaxRecord: rapid.SampledFrom([]int64{0, 5}).Draw(t, "max-record"),
		}
		var stored bytes.Buffer
		for _, text := range rapid.SliceOfN(piece, 1, 5).Draw(t, "pieces") {
			text = strings.Repeat(text, rapid.SampledFrom([]int{1, 2, 30, 700}).Draw(t, "repeats"))
			if c := codec.ByName(o.Codec); c != nil {
				w, _ := c.NewWriter(&stored)
				_, _ = io.WriteString(w, text)
				_ = w.Close()
			} else {
				stored.WriteString(text)
			}
		}
		size := int64(stored.Len())
		f := NewFile(Source{Data: bytes.NewReader(stored.Bytes()), Size: size}, o)
		long := NewFile(f.src, o)
		_ = long.sniff()
		long.framing.whole = nil
		cut := rapid.Int64Range(1, size).Draw(t, "cut")
		for _, r := range []Range{{End: cut}, {Start: cut, End: size}} {
			fast, err := f.Scan(r)
			if err != nil {
				continue
			}
			slow, _ := long.Scan(r)
			got, gotErr := io.ReadAll(fast)
			var want []byte
			for _, err = slow.Next(); err == nil; _, err = slow.Next() {
				want, _ = slow.render(want)
			}
			if !bytes.Equal(got, want) || (gotErr == nil) != (ignoreEOF(err) == nil) || fast.count != slow.count || fast.to != slow.to {
				t.Fatalf("%+v: %d records in %d bytes, %v; want %d in %d, %v", r, fast.count, len(got), gotErr, slow.count, len(want), err)
			}
			fast.Close()
			slow.Close()
		}
	})
}

func BenchmarkCSVBoundaries(b *testing.B) {
	for name, row := range map[string]string{
		"few quotes": "1234,host001,2024-05-01T00:00:00Z,INFO,\"GET, /api/v2/users/1234\",4096,12ms\n",
		"all quoted": `"1234","host001","2024-05-01T00:00:00Z","INFO","GET","/api/v2/users/1234","4096"` + "\n",
	} {
		data := bytes.Repeat([]byte(row), 3000)
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				dialect.CSV.WholeRows(data, true)
			}
		})
	}
}
