package shuffle

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"testing"
)

func TestStreamingLinesAndOrder(t *testing.T) {
	for _, c := range []struct {
		Streaming
		keyFields int
		in, want  string
	}{
		{Streaming{}, 0, "b\r\na\t1\rc\t\n\n", "\t\na\t1\nb\t\nc\t\n"},
		{Streaming{MapSeparator: "::"}, 2, "a::b::c::d\na::a\n", "a::a\t\na::b\tc::d\n"},
		{Streaming{ReduceSeparator: ","}, 0, "b\t1\t2\na\n", "a,\nb,1\t2\n"},
		{
			Streaming{MapSeparator: ".", KeySeparator: ".", CompareOptions: "-k2,2nr"}, 4,
			"11.12.1.2\n11.14.2.3\n11.9.4.1\n11\n", "11.14.2.3\t\n11.12.1.2\t\n11.9.4.1\t\n11\t\n",
		},
		{Streaming{CompareOptions: "-n"}, 0, "10\n-2\n9.5\n\n 7\n", "\t\n-2\t\n 7\t\n9.5\t\n10\t\n"},
		{Streaming{CompareOptions: "-r -k 1.2,1.2 -k2n"}, 2, "xa\t10\nyb\t1\nza\t9\n", "yb\t1\t\nza\t9\t\nxa\t10\t\n"},
		{Streaming{CompareOptions: "-k2,2"}, 0, "b\t1\na\t2\n", "b\t1\na\t2\n"}, // it sees only the key
	} {
		if got := shuffle(t, Options{KeyFields: c.keyFields, Streaming: &c.Streaming}, c.in)[0]; got != c.want {
			t.Errorf("%+v of %q = %q, want %q", c.Streaming, c.in, got, c.want)
		}
	}
}

func TestStreamingReadsACombinerAsAReducer(t *testing.T) {
	o := Options{KeyFields: 2, Streaming: &Streaming{MapSeparator: "."}}
	identity := func(in io.Reader, out io.Writer) error { _, err := io.Copy(out, in); return err }
	got, err := tryShuffle(t, o, identity, "b.1.x\na.2.y.z\n")
	if want := "a.2\ty.z\nb.1\tx\n"; err != nil || got[0] != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestAggregate(t *testing.T) {
	o := Options{Reduce: Aggregate, Streaming: &Streaming{}}
	got := shuffle(t, o,
		"LongValueSum:a:b\t1\nLongValueSum:a:b\t1\nLongValueMax:m\t-5\nLongValueMin:m\t9\nDoubleValueSum:d\t0.1\nDoubleValueSum:e\t1e7\n"+
			"StringValueMax:s\t😀\nStringValueMin:s\tb\nUniqValueCount:u\tx\nUniqValueCount:u\ty\nValueHistogram:h\tx\nValueHistogram:h\ty\t2\n",
		"LongValueSum:a:b\t+40\nLongValueMax:m\t-10\nLongValueMin:m\t10\nDoubleValueSum:d\t0.2\n"+
			"StringValueMax:s\t\uff21\nStringValueMin:s\tab\nUniqValueCount:u\tx\nValueHistogram:h\tx\t5\n")[0]
	want := "d\t0.30000000000000004\ne\t1.0E7\nm\t-5\nm\t9\na:b\t42\ns\t\uff21\ns\tab\nu\t2\nh\t2\t2\t6\t6\t4.0\t2.0\n"
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	for in, want := range map[string]string{
		"word\t1":                "is not FUNCTION:ID",
		"LongValueSum:a\t1.5":    "is not a 64-bit integer",
		"DoubleValueSum:a\tx":    "is not a number",
		"ValueHistogram:a\tx\ty": "ends in a count",
	} {
		if _, err := tryShuffle(t, o, nil, in); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", in, err, want)
		}
	}
}

func TestKeyFieldsAreHadoops(t *testing.T) {
	table, err := os.ReadFile("testdata/keyfields.tsv")
	if err != nil {
		t.Fatal(err)
	}
	for row := range strings.Lines(string(table)) {
		f := strings.Split(strings.TrimSuffix(row, "\n"), "\t")
		l, err := newLayout(Options{Streaming: &Streaming{KeyPartitioner: true, KeySeparator: f[1], PartitionOptions: f[0], CompareOptions: f[0]}})
		a, errA := hex.DecodeString(f[2])
		b, errB := hex.DecodeString(f[3])
		if err := errors.Join(err, errA, errB); err != nil {
			t.Fatal(err)
		}
		x, xLen := l.record(a)
		y, yLen := l.record(b)
		got := fmt.Sprint(bytes.Compare(x[:xLen], y[:yLen]))
		// Hadoop orders equal numbers by what happens to lie around them.
		equalNumbers := got == "0" && strings.Contains(f[0], "n")
		if got != f[5] && f[5] != "?" && !equalNumbers {
			t.Errorf("%q: %q against %q = %s, want %s", f[0], a, b, got, f[5])
		}
		l.partitions = math.MaxInt32
		if got := fmt.Sprint(l.partitionOfKey(a)); got != f[4] {
			t.Errorf("%q: %q is in partition %s, want %s", f[0], a, got, f[4])
		}
	}
}
