package reader

import (
	"bytes"
	"compress/gzip"
	"io"
	"strings"
	"testing"
)

func TestDecodersKeptForLinesAreBoundedInTotal(t *testing.T) {
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, _ = io.WriteString(w, strings.Repeat("line\n", 10))
	_ = w.Close()
	var f *File
	for range 3 * maxParked() {
		f = NewFile(Source{Name: "a.gz", Data: bytes.NewReader(zipped.Bytes()), Size: int64(zipped.Len())}, Options{Format: "nline"})
		scan, err := f.Scan(Range{End: 9, From: &Mark{}, Until: 10})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := scan.WriteTo(io.Discard); err != nil {
			t.Fatal(err)
		}
		scan.Close()
	}
	if n := len(parked.windows); n > maxParked() || f.unpark(Mark{Offset: 10}) == nil {
		t.Errorf("%d decoders are kept, or not the last", n)
	}
}
