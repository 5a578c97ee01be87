package seqfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"mrfs/internal/codec"
	"mrfs/internal/format/container"
	"mrfs/internal/testing/testenv"
)

func write(t testing.TB, spec, codecName string, lines ...string) []byte {
	t.Helper()
	types, err := ParseTypes(spec)
	if err != nil {
		t.Fatal(err)
	}
	var file bytes.Buffer
	w, err := NewWriter(&file, types, codec.ByName(codecName))
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range lines {
		if line == "|" { // a sync mark, sooner than the writer would put one
			err = w.flush()
		} else {
			err = w.AppendLine([]byte(line))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

// read returns the lines of a range, and the stored forms behind them.
func read(file []byte, start, end int64, generic Type) (lines, stored []string, err error) {
	r, err := NewReader(bytes.NewReader(file), int64(len(file)), start, end, 1<<20)
	if err != nil {
		return nil, nil, err
	}
	types, _ := TypesOf(r.KeyClass, r.ValueClass, generic)
	for {
		rec, err := r.Next()
		if errors.Is(err, io.EOF) {
			return lines, stored, nil
		}
		key, keyErr := types.Key.Parse(rec.Key)
		value, valueErr := types.Value.Parse(rec.Value)
		if err != nil || keyErr != nil || valueErr != nil {
			return lines, stored, errors.Join(err, keyErr, valueErr)
		}
		var parts []string
		for _, f := range []Field{key, value} {
			if f.Tag != "" {
				parts = append(parts, f.Tag)
			}
			parts = append(parts, string(f.AppendText(nil)))
		}
		lines = append(lines, strings.Join(parts, "\t"))
		stored = append(stored, fmt.Sprintf("%x %x", rec.Key, rec.Value))
	}
}

func readAll(file []byte) ([]string, error) {
	lines, _, err := read(file, 0, math.MaxInt64, Type{})
	return lines, err
}

func TestLinesRoundTrip(t *testing.T) {
	generic, _ := Generic([]string{"int", "text", "null"})
	for _, c := range []struct{ spec, line, want string }{
		{"text,text", "k\tv\tw", ""},
		{"text,text", "alone", "alone\t"},
		{"int,long", "-2147483648\t9223372036854775807", ""},
		{"vint,vlong", "-113\t-9223372036854775808", ""},
		{"vint,boolean", " 128\tTRUE\r", "128\ttrue"},
		{"float,double", "1.4E-45\t4.9E-324", ""},
		{"float,double", "0.001\t9.99E-4", ""},
		{"float,double", "9999999.0\t1.0E7", ""},
		{"float,double", "-0.0\t-Infinity", ""},
		{"float,double", "NaN\t100", "NaN\t100.0"},
		{"bytes,bytes", "0aFF\t0a ff", "0a ff\t0a ff"},
		{"null,bytes", "", "(null)\t"},
		{"null,text", "a\tb", "(null)\ta\tb"},
		{"null,text", "(null)\ta", ""},
		{"text,null", "a", "a\t(null)"},
		{"int,null", "1\t(null)", ""},
		{"null,null", "(null)\t(null)", ""},
		{"text,generic:int:text:null", "k\ttext\ta\tb", ""},
		{"text,generic:int:text:null", "k\tnull", "k\tnull\t(null)"},
		{"generic:int:text:null,text", "int\t7\tv", ""},
	} {
		if c.want == "" {
			c.want = c.line
		}
		for _, name := range append(codec.Names(), "none") {
			got, _, err := read(write(t, c.spec, name, c.line), 0, math.MaxInt64, generic)
			if err != nil || !slices.Equal(got, []string{c.want}) {
				t.Errorf("%s, %s: %q came back as %q, %v", c.spec, name, c.line, got, err)
			}
		}
	}
}

func TestWriterStoresWhatHadoopStored(t *testing.T) {
	for _, w := range writables {
		file, err := os.ReadFile(testenv.RepoPath("testdata/conformance/data/sequence/types", w.name+".seq"))
		if err != nil {
			t.Fatal(err)
		}
		lines, want, err := read(file, 0, math.MaxInt64, Type{})
		if err != nil || len(lines) == 0 {
			t.Fatal(w.name, err)
		}
		r, _ := NewReader(bytes.NewReader(file), int64(len(file)), 0, 0, 0)
		types, _ := TypesOf(r.KeyClass, r.ValueClass, Type{})
		spec := types.Key.plain.name + "," + types.Value.plain.name
		if _, got, err := read(write(t, spec, "none", lines...), 0, math.MaxInt64, Type{}); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: stored %q, %v; want %q", spec, got, err, want)
		}
	}
}

func TestBadTypesAndLines(t *testing.T) {
	for _, spec := range []string{"", "text", "text,text,text", "text,string", "text,generic", "text,generic:", "generic:generic:int,int"} {
		if _, err := ParseTypes(spec); err == nil {
			t.Errorf("types %q were accepted", spec)
		}
	}
	for _, c := range []struct{ spec, line, want string }{
		{"int,text", "2147483648\tv", `the key "2147483648" is not of type int: value out of range`},
		{"text,long", "k", `the value "" is not of type long: invalid syntax`},
		{"text,float", "k\t1e39", "out of range"},
		{"text,bytes", "k\t0 a", "pairs of hex digits"},
		{"text,boolean", "k\t1", "true or false"},
		{"text,generic:int:text", "k\tlong\t1", `the value starts with "long", not with a type (int, text)`},
	} {
		types, _ := ParseTypes(c.spec)
		var file bytes.Buffer
		w, _ := NewWriter(&file, types, nil)
		if err := w.AppendLine([]byte(c.line)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s %q: got %v, want %s", c.spec, c.line, err, c.want)
		}
		_ = w.Close()
		if lines, err := readAll(file.Bytes()); err != nil || len(lines) > 0 {
			t.Errorf("%s %q left %q, %v", c.spec, c.line, lines, err)
		}
	}
}

func checkSplits(t *testing.T, file []byte, size int64, want []string) (busy int) {
	t.Helper()
	var got []string
	for start := int64(0); start < int64(len(file)); start += size {
		lines, _, err := read(file, start, start+size, Type{})
		if err != nil {
			t.Fatalf("range at %d of %d: %v", start, size, err)
		}
		got, busy = append(got, lines...), busy+min(len(lines), 1)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("ranges of %d bytes hold %d records, want %d", size, len(got), len(want))
	}
	return busy
}

var (
	smallScript = []string{"a\t1", "b\t2", "|", "c\t3", "|", "\t", "e\t\xff\xff\xff\xff"}
	smallLines  = slices.DeleteFunc(slices.Clone(smallScript), func(s string) bool { return s == "|" })
)

func TestEveryRecordOnce(t *testing.T) {
	for _, name := range []string{"none", "lz4"} {
		file := write(t, "text,text", name, smallScript...)
		for size := range int64(len(file)) {
			checkSplits(t, file, size+1, smallLines)
		}
	}
}

func TestLargeFilesSplit(t *testing.T) {
	var lines []string
	for i := range 2200 {
		lines = append(lines, fmt.Sprintf("%d\t%01000d", i, i))
	}
	for _, name := range []string{"none", "snappy"} {
		file := write(t, "int,text", name, lines...)
		if busy := checkSplits(t, file, int64(len(file)/30), lines); busy < 3 {
			t.Errorf("%s: only %d ranges have records", name, busy)
		}
	}
}

func TestSyncAcrossTheSearchWindow(t *testing.T) {
	file := write(t, "text,text", "none", "a\t"+strings.Repeat("x", 70_000), "|", "b\t2")
	mark := int64(bytes.LastIndex(file, []byte(container.Escape)))
	for start := mark - 64<<10 - 2; start < mark-64<<10+22; start++ {
		if got, _, err := read(file, start, math.MaxInt64, Type{}); err != nil || !slices.Equal(got, []string{"b\t2"}) {
			t.Errorf("from %d: %q, %v", start, got, err)
		}
	}
}

func TestTruncationIsAnError(t *testing.T) {
	for _, name := range []string{"none", "gzip"} {
		file := write(t, "text,text", name, smallScript...)
		whole := 0
		for n := range file {
			if _, err := readAll(file[:n]); err == nil {
				whole++
			}
		}
		// A file may end after its header, a record, a block or a sync mark.
		if want := map[string]int{"none": 1 + 4 + 2, "gzip": 1 + 2 + 3}[name]; whole != want {
			t.Errorf("%s: %d cuts went unseen, want %d", name, whole, want)
		}
	}
}

func TestDamagedSyncFailsTheRangeBefore(t *testing.T) {
	for _, name := range []string{"none", "gzip"} {
		file := write(t, "text,text", name, "a\t1", "|", "b\t2")
		header := len(write(t, "text,text", name))
		mark := bytes.LastIndex(file, file[header-container.MarkerSize:header]) - len(container.Escape)
		for i := range len(container.Escape) + container.MarkerSize {
			damaged := bytes.Clone(file)
			damaged[mark+i] ^= 0x80
			if _, _, err := read(damaged, 0, int64(mark), Type{}); err == nil {
				t.Errorf("%s: damage in byte %d of the mark went unseen", name, i)
			}
		}
	}
}

func TestBadFiles(t *testing.T) {
	plain, blocked := string(write(t, "text,text", "none")), string(write(t, "text,text", "gzip"))
	sync := container.Escape + blocked[len(blocked)-container.MarkerSize:]
	huge := "k\t" + strings.Repeat("x", 1<<20)
	for _, c := range []struct{ file, want string }{
		{"", "not a SequenceFile"},
		{"hello, world", "not a SequenceFile"},
		{"SEQ\x05", "version 5"},
		{"SEQ\x06\x8c\x7f\xff\xff\xff", "class name claims"},
		{strings.Replace(blocked, "GzipCodec", "LzopCodec", 1), "LzopCodec"},
		{plain + "\x7f\xff\xff\xff\x00\x00\x00\x01a", "2147483647 bytes are due"},
		{plain + "\x00\x00\x00\x01\x00\x00\x00\x02a", "claims a key of 2"},
		{plain + "\x00\x00\x00\x03\x00\x00\x00\x02\x05a\x00", "no Text"},
		{blocked + "\x01\x00\x00\x00\x00", "no sync mark"},
		{blocked + sync + "\x01\x00\x00\x00\x00", "less than its lengths"},
		{blocked + sync + "\x01\x03abc\x00\x00\x00", "gzip"},
		{strings.Replace(string(write(t, "text,text", "lz4", "a\tb", "c\td")), "\x02\x0b\x00\x00\x00\x02", "\x01\x0b\x00\x00\x00\x02", 1), "more than its records"},
		{string(write(t, "text,text", "none", huge)), container.ErrTooLong.Error()},
		{string(write(t, "text,text", "zstd", huge)), container.ErrTooLong.Error()},
	} {
		if _, err := readAll([]byte(c.file)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.30q: got %v, want %q", c.file, err, c.want)
		}
	}
}

func FuzzReader(f *testing.F) {
	f.Add(write(f, "text,text", "none", smallScript...), uint16(90))
	f.Add(write(f, "vlong,bytes", "snappy", "300\t0a", "|", "-1\t"), uint16(0))
	f.Add(write(f, "float,generic:double:vint", "none", "1\tdouble\t2", "3\tvint\t4"), uint16(0))
	generic, _ := Generic([]string{"double", "vint"})
	f.Fuzz(func(t *testing.T, file []byte, cut uint16) {
		all, _, err := read(file, 0, math.MaxInt64, generic)
		before, _, beforeErr := read(file, 0, int64(cut), generic)
		_, _, _ = read(file, int64(cut), math.MaxInt64, generic) // a value may forge a mark, so any result will do
		if err == nil && (beforeErr != nil || len(before) > len(all) || !slices.Equal(before, all[:len(before)])) {
			t.Fatalf("up to %d: %q, %v; of %q", cut, before, beforeErr, all)
		}
	})
}

func FuzzAppendLine(f *testing.F) {
	f.Add("float,generic:double:bytes", "1e9\tbytes\t0a ff")
	f.Add("generic:vint:text,null", "vint\t-200")
	f.Add("long,double", "1\t2e-320")
	f.Fuzz(func(t *testing.T, spec, line string) {
		types, err := ParseTypes(spec)
		if err != nil {
			return
		}
		key, value := types.cut([]byte(line))
		for side, text := range map[*Type][]byte{&types.Key: key, &types.Value: value} {
			stored, err := side.store(nil, text)
			if err != nil {
				continue
			}
			field, err := side.Parse(stored)
			if err != nil {
				t.Fatal(err)
			}
			var shown []byte
			if field.Tag != "" {
				shown = []byte(field.Tag + "\t")
			}
			if again, err := side.store(nil, field.AppendText(shown)); err != nil || !bytes.Equal(again, stored) {
				t.Fatalf("%q was stored as %x, and then as %x, %v", text, stored, again, err)
			}
		}
	})
}
