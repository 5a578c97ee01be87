package reader

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"mrfs/internal/codec"
)

func TestTakingLinesEqualsRenderingThem(t *testing.T) {
	piece := rapid.StringOfN(rapid.RuneFrom([]rune("aaa\n\n\n\r\ufeff")), 1, 12, -1)
	rapid.Check(t, func(t *rapid.T) {
		o := Options{
			Format:    "text",
			Codec:     rapid.SampledFrom([]string{"none", "gzip", "bzip2"}).Draw(t, "codec"),
			Newline:   rapid.SampledFrom([]string{"auto", "any", "lf"}).Draw(t, "newline"),
			Header:    rapid.SampledFrom([]string{"none", "drop"}).Draw(t, "header"),
			MaxRecord: rapid.SampledFrom([]int64{0, 5}).Draw(t, "max-record"),
		}
		var stored bytes.Buffer
		for _, text := range rapid.SliceOfN(piece, 1, 5).Draw(t, "pieces") {
			text = strings.Repeat(text, rapid.SampledFrom([]int{1, 2, 700}).Draw(t, "repeats"))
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
		cut := rapid.Int64Range(1, size).Draw(t, "cut")
		for _, r := range []Range{{End: cut}, {Start: cut, End: size}} {
			fast, err := f.Scan(r)
			if err != nil {
				continue
			}
			slow, _ := f.Scan(r)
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
