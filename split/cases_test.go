package split_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dsnet/compress/bzip2"

	"mrfs/internal/testing/conformance"
	"mrfs/reader"
	"mrfs/split"
	"mrfs/store"
)

// Faults that users of other tools have met, and files as people save them.
func TestKnownCasesAtEverySplitSize(t *testing.T) {
	type o = reader.Options
	utf16 := func(s string) string { return "\xff\xfe" + strings.Join(strings.Split(s, ""), "\x00") + "\x00" }
	for _, c := range []struct {
		name, data string
		options    o
		records    []string
	}{
		{"lines", "aa\nbb\ncc\n", o{}, []string{"aa\n", "bb\n", "cc\n"}},
		{"no-newline", "aaaaaaaaaa", o{}, []string{"aaaaaaaaaa\n"}},
		{"crlf", "a\r\nb\r\nc\r\n", o{}, []string{"a\n", "b\n", "c\n"}},
		{"stray-cr", "a\nb\rc\r\n", o{}, []string{"a\n", "b\rc\r\n"}},
		{"false-start", "axxyb", o{Delimiter: "xy"}, []string{"axxy", "bxy"}},
		{"quoted.csv", "1,\"a\n2,b\"\n3,c\n", o{}, []string{"1,\"a\n2,b\"\n", "3,c\n"}},
		{"inches.csv", "1,5\" pipe\n2,x\n", o{}, []string{"1,5\" pipe\n", "2,x\n"}},
		{"EXCEL.CSV", "\ufeff\"a\nb\";c\r\n1;\"x\r\ny\"\r\n", o{}, []string{"\"a\nb\";c\n", "1;\"x\r\ny\"\n"}},
		{"pipes.csv", "a|\"b\nc\n", o{Separator: ","}, []string{"a|\"b\n", "c\n"}},
		{"unicode.csv", utf16("a,\"b\nc\"\r\nd\r\n"), o{}, []string{"a,\"b\nc\"\n", "d\n"}},
		{"gbk", "\xca\xfd\r\n\xbe\xdd", o{Encoding: "gbk"}, []string{"数\n", "据\n"}},
		{"latin1", "caf\xe9\n", o{Encoding: "latin1"}, []string{"café\n"}},
		{"header", "h\n1\n2\n3\n", o{Header: "drop"}, []string{"1\n", "2\n", "3\n"}},
		{"reads.FQ", "@a\nAC\n+\n@I\n@b\nGT\n+\nII\n\n", o{}, []string{"@a\nAC\n+\n@I\n", "@b\nGT\n+\nII\n"}},
		{"trace", "x\r\nE1\r\n at\r\nE2", o{RecordStart: "^E", Terminator: "\x00"}, []string{"x\x00", "E1\n at\x00", "E2\x00"}},
		{"members.gz", compress(t, "gzip", "a\nb", "c\n"), o{}, []string{"a\n", "bc\n"}},
		{"long-separator", "a:b:>c:>d\ne\n", o{Format: "kv", Separator: ":>"}, []string{"a:b\tc:>d\n", "e\t\n"}},
		{"orchid", "ORCHID\nPAR1\n", o{}, []string{"ORCHID\n", "PAR1\n"}},
	} {
		name := writeFile(t, filepath.Join(t.TempDir(), c.name), c.data)
		for size := range int64(len(c.data)) {
			splits, err := readAll(t, split.Input{Reader: c.options}, size+1, name)
			left := c.records
			for _, got := range splits {
				for len(left) > 0 && strings.HasPrefix(got, left[0]) {
					got, left = got[len(left[0]):], left[1:]
				}
				if got != "" {
					err = fmt.Errorf("%q is no whole record", got)
				}
			}
			if err != nil || len(left) > 0 {
				t.Fatalf("%s at size %d: %q, %v", c.name, size+1, splits, err)
			}
		}
	}
}

func TestJoinedFilesStayApartAtEverySplitSize(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "1", "a")
	writeFile(t, "2", "\ufeffb\n")
	for size := range int64(7) {
		for _, combine := range []bool{false, true} {
			splits, err := readAll(t, split.Input{Combine: combine}, size+1, "?")
			if err != nil || strings.Join(splits, "") != "a\nb\n" {
				t.Errorf("size %d, combine %t: %q, %v", size+1, combine, splits, err)
			}
		}
	}
}

func TestNoLineIsLostBetweenBzip2Blocks(t *testing.T) {
	var lines, stored bytes.Buffer
	for i := range 100_000 {
		fmt.Fprintln(&lines, i+1)
	}
	w, err := bzip2.NewWriter(&stored, &bzip2.WriterConfig{Level: 1})
	must(t, err)
	_, err = w.Write(lines.Bytes())
	must(t, errors.Join(err, w.Close()))
	name := writeFile(t, filepath.Join(t.TempDir(), "seq.bz2"), stored.String())
	for _, size := range []int64{5000, 50_000} {
		plan, err := newPlan(split.Input{MaxSplit: size}, name)
		must(t, err)
		var got bytes.Buffer
		if err := split.NewOpener(store.Local{}, nil).Cat(&got, plan.Splits()); err != nil || got.String() != lines.String() {
			t.Errorf("at size %d: %d bytes of %d, %v", size, got.Len(), lines.Len(), err)
		}
	}
}

func TestCRLFAcrossEachBuffersEdge(t *testing.T) {
	for shift := range 3 {
		data := strings.Repeat("x", shift) + strings.Repeat("a\r\n", 130_000)
		splits, err := readAll(t, split.Input{}, 0, writeFile(t, filepath.Join(t.TempDir(), "log"), data))
		if err != nil || splits[0] != strings.ReplaceAll(data, "\r", "") {
			t.Errorf("shift %d: wrong lines, or %v", shift, err)
		}
	}
}

func TestBadInputNamesFileOffsetAndCause(t *testing.T) {
	type o = reader.Options
	long := strings.Repeat("short\n", 200_000)
	for _, c := range []struct {
		name, data string
		options    o
		want       string
	}{
		{"a.csv", "a,b\n1,\"x\n2,y\n", o{}, "offset 4: a quote in this record is never closed"},
		{"a.fq", "@a\nAC\n+\nII\n@b\nGT\n", o{}, "offset 11: the file ends after 2 of a record's 4 lines"},
		{"a.bin", "12345", o{RecordSize: 2}, "offset 4: the file ends after 1 of a record's 2 bytes"},
		{"a.log", long + strings.Repeat("x", 400_001) + "\n" + long, o{MaxRecord: 400_000}, "offset 1200000: a record is longer than max-record"},
		{"a.txt", "ok\n\x81\n", o{Encoding: "gbk"}, "decoded offset 3: this record is not valid gbk"},
		{"a.txt", "a\nb\x00\n", o{Terminator: "\x00"}, "offset 2: a record holds a NUL"},
		{"a.txt", compress(t, "gzip", "a\n"), o{}, "offset 0: this is gzip data"},
		{"a.csv", "PK\x03\x04rest", o{}, "offset 0: this is a zip archive"},
		{"a", "PAR1\x15\x00PAR1", o{}, "offset 0: this is a Parquet file"},
		{"a", "ORC\n\x00\x03ORC\x17", o{}, "offset 0: this is an ORC file"},
		{"a", "Obj\x01", o{}, "offset 0: this is an Avro file"},
		{"a.txt", "\xfd7zXZ\x00", o{}, "offset 0: this is xz data"},
		{"a", "SEQ\x06", o{}, "offset 0: this is a SequenceFile"},
	} {
		dir := t.TempDir()
		first := writeFile(t, filepath.Join(dir, "first"+filepath.Ext(c.name)), "@\n2\n+\n4\n")
		_, err := readAll(t, split.Input{Reader: c.options}, 0, first, writeFile(t, filepath.Join(dir, c.name), c.data))
		if err == nil || !strings.Contains(err.Error(), "/"+c.name+": "+c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func TestCombinedFilesStayApart(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, data := range map[string]string{"1": "\ufeffh\r\na", "2": "", "3": "\ufeffh\nb\n", "other": "g\nc\n"} {
		writeFile(t, name, data)
	}
	for header, want := range map[string]string{"none": "h\na\nh\nb\n", "repeat": "h\na\nb\n", "drop": "a\nb\n"} {
		splits, err := readAll(t, split.Input{Combine: true, Reader: reader.Options{Header: header}}, 0, "?")
		if err != nil || !slices.Equal(splits, []string{want}) {
			t.Errorf("header %s: %q, %v", header, splits, err)
		}
	}
	_, err := readAll(t, split.Input{Combine: true, Reader: reader.Options{Header: "repeat"}}, 0, "*")
	if err == nil || !strings.Contains(err.Error(), "other: offset 0: its header differs") {
		t.Errorf("different headers: %v", err)
	}
}

func TestGlobs(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "odd[1]{a,b}")
	for _, name := range []string{"b/x", "b/y.log", "b/c/d/x", "b/_tmp/x", "b-c/x", "a/x", "map/m/data", "map/m/index"} {
		writeFile(t, filepath.Join(dir, name), "1\n")
	}
	t.Chdir(dir)
	must(t, os.Symlink("..", "b/c/loop"))
	for _, c := range []struct {
		in   split.Input
		glob string
		want string
	}{
		{split.Input{}, "*/x", "a/x b-c/x b/x"},
		{split.Input{}, "b/x,a/x", "b/x a/x"},
		{split.Input{}, "{b,a,?}/x", "a/x b/x"},
		{split.Input{}, "b/**/x", "b/c/d/x b/x"},
		{split.Input{}, "b/**", "b/c/d/x b/x b/y.log"},
		{split.Input{}, "b/**/[dxy]*", "b/c/d/x b/x b/y.log"},
		{split.Input{}, "map", "map/m/data"},
		{split.Input{Recursive: true, Include: "/x$", Exclude: "/d/"}, "b", "b/x"},
		{split.Input{Exclude: "/b/c$"}, "b", "b/x b/y.log"},
	} {
		plan, err := newPlan(c.in, c.glob)
		must(t, err)
		if got := strings.ReplaceAll(strings.Join(plan.Paths(), " "), dir+"/", ""); got != c.want {
			t.Errorf("%s gives %s, want %s", c.glob, got, c.want)
		}
	}
	for glob, warning := range map[string]string{"a/x,a": "twice", "{a, b}/x": "space"} {
		if plan, err := newPlan(split.Input{}, glob); err != nil || !strings.Contains(fmt.Sprint(plan.Warnings), warning) {
			t.Errorf("%s: no warning, or %v", glob, err)
		}
	}
}

func TestDoubleStarCrossesDirectories(t *testing.T) {
	t.Chdir(conformance.DataDir())
	crossing, err := newPlan(split.Input{}, "glob/logs/**/part-0")
	must(t, err)
	spelt, err := newPlan(split.Input{}, "glob/logs/*/*/*/*/part-0")
	must(t, err)
	if !slices.Equal(crossing.Paths(), spelt.Paths()) {
		t.Errorf("got %v, want %v", crossing.Paths(), spelt.Paths())
	}
}

func FuzzGlob(f *testing.F) {
	f.Add(`{a,[!b-c]\*}?,**`)
	f.Chdir(f.TempDir())
	writeFile(f, "a", "")
	f.Fuzz(func(t *testing.T, glob string) {
		if strings.Contains(glob, "/") || strings.Count(glob, ".") > 1 {
			t.Skip("it could leave the test's directory")
		}
		if plan, err := newPlan(split.Input{}, glob); err == nil && slices.ContainsFunc(plan.Paths(), func(p string) bool { return filepath.Base(p) != "a" }) {
			t.Errorf("%q matches %v", glob, plan.Paths())
		}
	})
}

func TestAGrownFileLosesOnlyItsCutRecord(t *testing.T) {
	for _, c := range []struct {
		options    reader.Options
		data, want string
	}{
		{reader.Options{}, "a\nb", "a\n"},
		{reader.Options{}, "a\nb\n", "a\nb\n"},
		{reader.Options{Format: "csv"}, "a\n\"b\n", "a\n"},
		{reader.Options{RecordStart: "^E"}, "E\n a\n b", "E\n a\n"},
		{reader.Options{RecordLines: 2}, "1\n2\n3\n", "1\n2\n"},
		{reader.Options{RecordSize: 2}, "12345", "1234"},
	} {
		for size := range int64(len(c.data)) {
			name := writeFile(t, filepath.Join(t.TempDir(), "log"), c.data)
			plan, err := newPlan(split.Input{MaxSplit: size + 1, Reader: c.options}, name)
			must(t, err)
			writeFile(t, name, c.data+"more\n")
			var got strings.Builder
			opener := split.NewOpener(store.Local{}, nil)
			if err := errors.Join(opener.Cat(&got, plan.Splits()), opener.Check(plan)); err != nil || got.String() != c.want {
				t.Errorf("%q at size %d: %q, %v", c.data, size+1, got.String(), err)
			}
		}
	}
}
