package shuffle

import (
	"io"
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

func TestKeyFieldHash(t *testing.T) {
	for _, c := range []struct {
		options, key string
		want         int32
	}{
		{"", "hello", 99162322},
		{"", "é😀", (0xe9*31+0xd83d)*31 + 0xde00},
		{"", "\xe4\xb8a", 0xfffd*31 + 'a'},
		{"-k1,1", "é.x", -61*31 - 87},
		{"-k2,2", "a.hello.c", 99162322},
		{"-k1,2", "a.b.c", ('a'*31+'.')*31 + 'b'},
		{"-k3 -k1,1", "a.b.c", 'c'*31 + 'a'},
		{"-k1.2,1.3", "abcd", 'b'*31 + 'c'},
		{"-k1.2,1.3", "ab.d", 'b'*31 + '.'}, // characters run on into the next field
		{"-k2,2", "a", 0},
		{"-k2,2", "a..c", 0},
		{"-k2,9", "a.b", 'b'},
	} {
		h, err := newHadoopLayout(&Streaming{KeyPartitioner: true, KeySeparator: ".", PartitionOptions: c.options})
		if err != nil {
			t.Fatal(err)
		}
		if got := h.hash([]byte(c.key)); got != c.want {
			t.Errorf("%q of %q = %d, want %d", c.options, c.key, got, c.want)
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
