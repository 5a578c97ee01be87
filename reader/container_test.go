package reader_test

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"mrfs/internal/codec"
	"mrfs/internal/format/seqfile"
	"mrfs/internal/testing/testenv"
	"mrfs/reader"
)

func storedAs(name string, data []byte) reader.Source {
	return reader.Source{Name: name, Data: bytes.NewReader(data), Size: int64(len(data))}
}

func fixture(t *testing.T, name string) reader.Source {
	t.Helper()
	data, err := os.ReadFile(testenv.RepoPath("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return storedAs(name, data)
}

func sequenceOf(t *testing.T, spec string, lines ...string) reader.Source {
	t.Helper()
	types, err := seqfile.ParseTypes(spec)
	if err != nil {
		t.Fatal(err)
	}
	var file bytes.Buffer
	w, _ := seqfile.NewWriter(&file, types, nil)
	for _, line := range lines {
		if err := w.AppendLine([]byte(line)); err != nil {
			t.Fatal(err)
		}
	}
	_ = w.Close()
	return storedAs("a.seq", file.Bytes())
}

// inRanges joins what the ranges of one size show.
func inRanges(src reader.Source, o reader.Options, size int64) (string, error) {
	o, err := reader.Detect(src, o)
	if err != nil {
		return "", err
	}
	f := reader.NewFile(src, o)
	if !o.Splittable(src.Name) {
		size = src.Size
	}
	var text strings.Builder
	for start := int64(0); start < src.Size; start += size {
		s, err := f.Scan(reader.Range{Start: start, End: start + size})
		if err != nil {
			return "", err
		}
		_, err = io.Copy(&text, s)
		if s.Close(); err != nil {
			return "", err
		}
	}
	return text.String(), nil
}

func TestSequenceRendering(t *testing.T) {
	text := sequenceOf(t, "text,text", "a\nb\tc\td\r\n\\")
	keys := sequenceOf(t, "text,null", "a\tb", "ab", "abc", "b")
	raw := sequenceOf(t, "double,bytes", "1e7\t41 0a")
	generic := sequenceOf(t, "text,generic:int:text", "k\tint\t1", "l\ttext\ta\nb")
	for _, c := range []struct {
		src  reader.Source
		o    reader.Options
		want string
	}{
		{text, reader.Options{}, `a\nb` + "\tc\td" + `\r\n\` + "\n"},
		{text, reader.Options{Terminator: "\x00"}, "a\nb\tc\td\r\n\\\x00"},
		{keys, reader.Options{Filter: "percent:3"}, `a\tb` + "\t(null)\nb\t(null)\n"},
		{keys, reader.Options{Filter: "regex:a|ab"}, "ab\t(null)\n"},
		{keys, reader.Options{Filter: `regex:a.*?\Qc`}, "abc\t(null)\n"},
		{raw, reader.Options{}, "1.0E7\t41 0a\n"},
		{raw, reader.Options{Raw: true}, "1.0E7\tA\n\n"},
		{raw, reader.Options{Binary: true}, "416312d000000000\t00000002410a\n"},
		{generic, reader.Options{Generic: "int, text"}, "k\tint\t1\nl\ttext\t" + `a\nb` + "\n"},
		{generic, reader.Options{}, "k\t0000000001\nl\t0103610a62\n"},
	} {
		if got, err := inRanges(c.src, c.o, 7); err != nil || got != c.want {
			t.Errorf("%+v: got %q, %v; want %q", c.o, got, err, c.want)
		}
	}
}

func TestSequenceExactBytes(t *testing.T) {
	for _, c := range []struct{ spec, line, key, value string }{
		{"int,bytes", "-5\t00 0a", "-5", "\x00\n"},
		{"null,text", "a\r\n", "", "a\r\n"},
		{"bytes,generic:int:text", "ff\ttext\tv", "\xff", "v"},
	} {
		s, err := reader.NewFile(sequenceOf(t, c.spec, c.line), reader.Options{Format: "sequence", Generic: "int,text"}).Scan(reader.Everything())
		if err != nil {
			t.Fatal(err)
		}
		if rec, err := s.Next(); err != nil || rec.Key == nil || string(rec.Key) != c.key || string(rec.Value) != c.value {
			t.Errorf("%s: got %+v, %v", c.spec, rec, err)
		}
		s.Close()
	}
}

func TestHadoopsGenericWritable(t *testing.T) {
	listing, _ := io.ReadAll(fixture(t, "conformance/generic.tsv").Data.(io.Reader))
	var want string
	for line := range strings.Lines(string(listing)) {
		fields := strings.Split(line, "\t")
		want += fields[0] + "\t" + map[string]string{"0": "int", "1": "text"}[fields[1]] + "\t" + fields[2] + "\n"
	}
	src := fixture(t, "conformance/generic.seq")
	var warnings []string
	src.Warn = func(message string) { warnings = append(warnings, message) }
	if got, err := inRanges(src, reader.Options{Generic: "int,text"}, 100); err != nil || got != want || warnings != nil {
		t.Errorf("got %q, %v, warnings %q", got, err, warnings)
	}
	if _, err := inRanges(src, reader.Options{}, 100); err != nil || len(warnings) != 1 || !strings.Contains(warnings[0], "oracle.MultiValueWritable") {
		t.Errorf("without generic: %v, warnings %q", err, warnings)
	}
}

func TestContainerErrors(t *testing.T) {
	generic, table := fixture(t, "conformance/generic.seq"), fixture(t, "rcfile/plain.rc")
	short := table
	short.Size = 200
	for _, c := range []struct {
		src  reader.Source
		o    reader.Options
		want string
	}{
		{generic, reader.Options{Generic: "int"}, "generic.seq: offset 78: a record's value: it has type number 1"},
		{generic, reader.Options{Generic: "text,long"}, "in their class's order"},
		{generic, reader.Options{MaxRecord: 5}, "offset 78: a record is longer than max-record"},
		{generic, reader.Options{Format: "rcfile"}, "use --format sequence"},
		{fixture(t, "rcfile/old-plain.rc"), reader.Options{Format: "sequence"}, "use --format rcfile"},
		{short, reader.Options{}, "plain.rc: offset 56: truncated or corrupt RCFile"},
	} {
		if _, err := inRanges(c.src, c.o, c.src.Size); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%+v: got %v, want %q", c.o, err, c.want)
		}
	}
	for _, o := range []reader.Options{{Filter: "regex"}, {Filter: "regex:("}, {Filter: "md5:-1"}, {Filter: "percent:5%"}, {Filter: "top:1"}, {Generic: "int,"}} {
		if o.Validate() == nil {
			t.Errorf("%+v was accepted", o)
		}
	}
}

func TestRCFileRendering(t *testing.T) {
	for end, want := range map[string]string{"\n": `a\tb\r\nc`, "\x00": "a\tb\r\nc"} {
		text, err := inRanges(fixture(t, "rcfile/old-gzip.rc"), reader.Options{Terminator: end}, 1000)
		if rows := strings.Split(text, end); err != nil || len(rows) != 401 || !strings.HasSuffix(rows[1], "\t\t"+want+"\tsame") {
			t.Errorf("ending in %q: %.200q, %v", end, text, err)
		}
	}
}

func TestContainersGiveEveryRecordOnce(t *testing.T) {
	names := []string{"rcfile/plain.rc", "rcfile/old-plain.rc", "rcfile/old-gzip.rc", "conformance/data/sequence/none.seq"}
	for _, c := range []string{"gzip", "bzip2", "snappy", "lz4"} {
		names = append(names, "rcfile/"+c+".rc", "conformance/data/sequence/record-"+c+".seq", "conformance/data/sequence/block-"+c+".seq")
	}
	for _, name := range names {
		src := fixture(t, name)
		want, err := inRanges(src, reader.Options{}, src.Size)
		if err != nil || want == "" {
			t.Fatal(name, err)
		}
		sizes := []int64{src.Size / 3, src.Size / 101}
		if name == "rcfile/plain.rc" {
			sizes = append(sizes, 1, 19, 20, 21)
		}
		for _, size := range sizes {
			if got, err := inRanges(src, reader.Options{}, size); err != nil || got != want {
				t.Errorf("%s in ranges of %d: %d bytes, %v; want %d", name, size, len(got), err, len(want))
			}
		}
	}
}

// Joined streams put bzip2's block edges anywhere: in a line, a CRLF or a delimiter.
func TestCodecsGiveEveryRecordOnce(t *testing.T) {
	piece := rapid.StringOfN(rapid.RuneFrom([]rune("ab\r\n\n\"")), 0, 6, -1)
	options := []reader.Options{
		{Format: "text"}, {Format: "text", Newline: "any"}, {Format: "text", Delimiter: "aba"}, {Format: "text", Header: "drop"},
		{Format: "text", RecordStart: "^a"}, {Format: "text", RecordLines: 2}, {Format: "kv", Separator: "b"}, {Format: "csv"},
	}
	rapid.Check(t, func(t *rapid.T) {
		pieces, o := rapid.SliceOfN(piece, 1, 6).Draw(t, "pieces"), rapid.SampledFrom(options).Draw(t, "options")
		plain := storedAs("a", []byte(strings.Join(pieces, "")))
		want, wantErr := inRanges(plain, o, plain.Size)
		for _, name := range codec.Names() {
			c := codec.ByName(name)
			var file bytes.Buffer
			for _, piece := range pieces {
				w, _ := c.NewWriter(&file)
				_, _ = io.WriteString(w, piece)
				_ = w.Close()
			}
			size := rapid.Int64Range(1, int64(file.Len())).Draw(t, "size")
			if got, err := inRanges(storedAs("a"+c.Ext, file.Bytes()), o, size); got != want || (err == nil) != (wantErr == nil) {
				t.Fatalf("%s: got %q, %v; want %q, %v", name, got, err, want, wantErr)
			}
		}
	})
}
