package protocol

import (
	"slices"
	"strings"
	"testing"
)

func TestLinesHoweverTheyArrive(t *testing.T) {
	const (
		written = "a::b::c::d\r\nshort::x\r\r\n\nmac\re::f::\nlast"
		want    = "a::b=c::d\nshort::x=\n=\n=\nmac=\ne::f=\nlast=\n"
	)
	for size := 1; size <= len(written); size++ {
		var got strings.Builder
		w := Lines{Separator: "::", KeyFields: 2, Join: "="}.NewWriter(&got)
		for piece := range slices.Chunk([]byte(written), size) {
			if n, err := w.Write(piece); n != len(piece) || err != nil {
				t.Fatal(n, err)
			}
		}
		if err := w.Close(); err != nil || got.String() != want {
			t.Errorf("in writes of %d: got %q, %v", size, &got, err)
		}
	}
}
